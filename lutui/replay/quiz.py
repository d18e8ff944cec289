"""The questions to ask about a request before it is shown, for the app and for exports."""

from typing import NamedTuple

from lutui.replay.explainer import QUOTE
from lutui.replay.frames import PRED, Cursor, RequestFrames
from lutui.replay.stepping import Replay
from lutui.support.text import counted


class Question(NamedTuple):
    """A question whose answer is a whole number. Its texts are plain."""

    given: str  # what the lists do not tell: the item, PRED's move, the coin
    text: str
    answer: int
    solution: str  # the answer, in a sentence


def questions(run: Replay, request: RequestFrames) -> list[Question]:
    """What will the request cost the primary algorithm, and where will its item go?

    They are to be asked over the lists as the previous request left them.
    """
    end, explainer = Cursor(request), run.explainer
    label, item = explainer.label, explainer.requested_name(end).replace(QUOTE, "")
    facts = [f"Request {request.number:,} is for {item}.", *explainer.given(end)]
    given = " ".join(facts).replace(QUOTE, "")

    cost = end.request_costs[run.primary]
    parts = f": {cost.access:,} for the access, and {counted(cost.paid_swaps, 'paid swap')}"
    solution = f"{label} pays {cost.total:,}{parts if cost.paid_swaps else ''}."
    asked = [Question(given, f"What will it cost {label}?", cost.total, solution)]
    if run.primary != PRED:  # whose move is given
        position = explainer.requested_position(end, run.primary)
        text = f"At which position will {label} leave {item}?"
        solution = f"{label} leaves {item} at position {position:,}."
        asked.append(Question(given, text, position, solution))
    return asked
