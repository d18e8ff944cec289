"""An algorithm's run as frames and sentences, for the app and for exports.

An `Episode` is one request, cut into frames, and a `Moment` is a point in it. An algorithm's
`Story` says what each moment means; the base class reads that from the algorithm's declaration.
Moments never change, so a thread can work out the next one while the screen draws the last.
"""

from lutui.engine.story.board import Board
from lutui.engine.story.explaining import QUOTE, CodeLine, Fact, Listing, Mark, Story, short
from lutui.engine.story.gauges import Gauge, Optimum, Readings, Tone, brief
from lutui.engine.story.moment import PRED, RAW, Aftermath, Beat, Cast, Episode, Frame, Moment

__all__ = [
    "PRED",
    "QUOTE",
    "RAW",
    "Aftermath",
    "Beat",
    "Board",
    "Cast",
    "CodeLine",
    "Episode",
    "Fact",
    "Frame",
    "Gauge",
    "Listing",
    "Mark",
    "Moment",
    "Optimum",
    "Readings",
    "Story",
    "Tone",
    "brief",
    "short",
]
