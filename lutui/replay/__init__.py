"""A run as frames and sentences, with seeking, for the app and for exports. It has no Textual.

A `Setup` says what to show, and opens as a `Run`. `RequestFrames` is one of the run's requests, cut
into frames, and a `Cursor` is a point in it, with the lists and the costs there. An algorithm's
`Explainer` puts a cursor into words; the base class needs only the algorithm's declaration.
Cursors never change, so a thread can work out the next one while the screen draws the last.
"""
