"""Guided scenes: a bundled trace each, with notes that appear from a given request on."""

from dataclasses import replace
from typing import NamedTuple

from lutui import traces
from lutui.app.model.run import Setup


class Scene(NamedTuple):
    sample: str
    title: str
    about: str
    notes: dict[int, str]
    rivals: tuple[str, ...] = ()
    partial: bool = False

    def setup(self) -> Setup:
        path = traces.samples()[self.sample]
        return Setup(
            lambda seed: replace(traces.read_with_report(path)[0], title=self.title),
            partial=self.partial,
            rivals=self.rivals,
            notes=self.notes,
        )


DEMO = Scene(
    "demo",
    "Demo",
    "A little of everything",
    {
        0: "A request costs its item's position in the list, so popular items belong at the "
        "front. A predictor says which they are, but it may be wrong.",
        1: "ALG copies the predictor's moves, which are free. So when the prediction is good, "
        "ALG pays little more than PRED.",
        3: "As insurance, each request tosses a coin. On heads ALG pulls the item forward, so "
        "that a wrong prediction cannot keep a popular item at the back.",
        4: "ALG pays for a swap ($) only to keep two promises: its order stays near PRED's (I), "
        "and no item sinks far deeper than in MTF_ε (II).",
        9: "That is the whole algorithm. Press s for scenes that show each part alone, or a to "
        "choose the requests yourself.",
        13: "",
    },
)

SCENES = (
    DEMO,
    Scene(
        "scene-good",
        "A good prediction",
        "ALG copies it, and pays no more",
        {
            0: "Three items take all the requests, and the predictor knows which. Watch ALG copy "
            "each of PRED's moves for free.",
            7: "The three are at the front of PRED and of ALG. MTF_ε has to wait for heads to "
            "learn each one, and pays for the wait.",
            16: "ALG has paid exactly what PRED has. This is smoothness: ALG is expected to pay "
            "at most (1+6ε) times PRED, so a good prediction is never wasted.",
        },
    ),
    Scene(
        "scene-rescue",
        "A bad prediction",
        "One heads rescues the item",
        {
            0: "Every request is for the last item, and the predictor never learns. While the "
            "coin falls tails, ALG trusts it and pays 12 a request.",
            4: "Heads comes once in 1/ε requests, on average. MTF_ε takes the item to its front, "
            "and ALG takes it to position 1/ε: the rescue.",
            5: "From now on PRED pays 12 a request and ALG 3. This is robustness: however bad "
            "the prediction, ALG is expected to pay at most 3/ε² times the optimum.",
        },
    ),
    Scene(
        "scene-repair-ii",
        "Repairing II",
        "Line 2.3: an item is pushed too far back",
        {
            0: "Inequality II says that no item is more than 1/ε = 3 times as deep in ALG as in "
            "MTF_ε. Watch ant, first in MTF_ε, as PRED brings others to the front.",
            3: "ant is on position 3, a red one (◆), with no slack. Following PRED pushes it to "
            "4, so line 2.3 pays to swap it back.",
            5: "Now bee is at its limit too. Only an item pushed off a red position can break "
            "II, so there are at most ε·x such swaps.",
        },
    ),
    Scene(
        "scene-repair-i",
        "Repairing I",
        "Line 3.3: rescues get in the way",
        {
            0: "Inequality I says that few of the items ahead of yours in ALG are behind it in "
            "PRED: a share ε at most. Each rescue puts one more such item ahead of many.",
            2: "A second rescued item is too many for cat and dog. Line 3.3 pays to swap them "
            "forward, nearest first, and koi falls back.",
            3: "These repairs can cost up to x, as much as the access. But they follow only "
            "heads, so on average they add ε·x.",
        },
    ),
    Scene(
        "scene-paid",
        "Paid swaps",
        "Lazy PRED, and the three cases of Algorithm 2",
        {
            0: "This predictor pays to reorder its list. Lazy PRED makes only the swaps that a "
            "request needs. Algorithm 2 ignores each one, unless that would break I.",
            2: "More of the first reordering falls due. dog will break I just behind a red "
            "position. Passing cat alone would not mend that, so it passes two items.",
            3: "At the front of the list, one inversion is enough to break I. No red position is "
            "in the way, so ALG answers with a single swap.",
            4: "Now bee breaks I behind a red position that holds ant, which has no slack in II "
            "and has to keep its place: three swaps, Algorithm 2's dearest case.",
        },
    ),
    Scene(
        "scene-lower-deterministic",
        "Deterministic lower bound",
        "Without a coin, smooth or robust but not both",
        {
            0: "PRED never moves, and the adversary always requests the algorithm's last item. "
            "First against mtf, which pays 8 a request where PRED averages 4.5: not smooth.",
            17: "Now against PRED itself, which is smooth. It pays 8 a request where mtf soon pays "
            "1: not robust. Any deterministic algorithm is caught between the two.",
            33: "ALG gets away, as a trace fixed in advance cannot know the coins. Without them, "
            "staying within 1+ε of PRED costs Ω(1/ε) times the optimum (Lemma 0.19).",
        },
        rivals=("mtf",),
    ),
    Scene(
        "scene-lower-randomized",
        "Randomized lower bound",
        "Two items are enough to force a trade-off",
        {
            0: "Two items; the front one is free (the partial model). The adversary requests "
            "whichever is more likely last. First against MTF_ε, which then pays at least half "
            "the time, on average over its coins.",
            15: "Now against ALG, which on so short a list is PRED: it pays every time, where one "
            "move would end that. To stay within 1+ε of PRED, any algorithm must be slow to move,"
            " and pays Ω(log 1/ε) times the optimum (Lemma 0.20).",
        },
        partial=True,
    ),
)
