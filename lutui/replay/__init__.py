"""A run as frames and sentences, with seeking, for the app and for exports. It has no Textual.

`RequestFrames` is one request, cut into frames, and a `Cursor` is a point in it. An algorithm's
`Story` says what each point means; the base class reads that from the algorithm's declaration.
Cursors never change, so a thread can work out the next one while the screen draws the last.
"""
