"""What one exported file holds: an example or a course of them, worked or set as exercises."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from lutui.export.example import (
    LONGEST_WHOLE,
    ListState,
    ShownRequest,
    WorkedExample,
    worked_example,
)
from lutui.replay.explainer import PROBLEM
from lutui.replay.frames import PRED
from lutui.replay.run import Run
from lutui.support.spec import require
from lutui.support.text import counted, visible

TERMS = [
    PROBLEM,
    (
        "Cost models",
        "In the full cost model an access costs the item's position. In the partial one it costs "
        "one less, so the front is free.",
    ),
    (
        "Competitive, smooth and robust",
        "An algorithm is c-competitive if it pays at most c times OPT, but for a constant. With a "
        "predictor, it is c-smooth if it pays at most c times PRED, and c-robust if it pays at "
        "most c times OPT whatever the prediction. If it tosses coins, its mean cost counts. A "
        "small number ε sets the trade: the smaller it is, the more the predictor is trusted.",
    ),
    (
        "The potential Φ",
        "A measure of how far an algorithm is from OPT. A request's amortized cost is its cost "
        "plus the change in Φ. If Φ starts at 0 and is never negative, and no amortized cost is "
        "over c times OPT's, then the algorithm is c-competitive.",
    ),
]


class Handout(NamedTuple):
    """Worked examples in order, with the definitions of their words."""

    examples: list[WorkedExample]
    definitions: list[tuple[str, str]]  # each with its heading
    exercise: bool

    @classmethod
    def of(
        cls, runs: list[Run], first: int = 1, last: int | None = None, exercise: bool = False
    ) -> "Handout":
        """The handout of these runs, each from request `first` to `last`."""
        runs = [_for_an_exercise(run) if exercise else run for run in runs]
        examples = [worked_example(run, first, last) for run in runs]
        return cls(examples, _definitions(runs), exercise)

    @property
    def is_course(self) -> bool:
        return len(self.examples) > 1

    @property
    def title(self) -> str:
        course = f"List update, in {counted(len(self.examples), 'scene')}"
        return course if self.is_course else self.examples[0].title

    @property
    def sheets(self) -> list[WorkedExample]:
        """The examples as they are to be printed: without their answers, if they are exercises."""
        return [_without_answers(each) if self.exercise else each for each in self.examples]

    def instructions(self, example: WorkedExample) -> str:
        """What an exercise asks for, and what it gives; nothing, for a worked example."""
        given = " and ".join(each.label for each in example.lists if each.given)
        task = "Fill in each list's order and moves after every request, and the costs."
        return f"{task}{given and f' The moves of {given} are given.'}" if self.exercise else ""


def following(run: Run) -> Iterator[Run]:
    """The run, and each scene that its `next` leads to, with the same options.

    It stops at one that has come before.
    """
    options, seen = run.setup, set()
    while (path := os.path.realpath(run.setup.path or "")) not in seen:
        seen.add(path)
        yield run
        if not run.scene.next:
            return
        scene = run.next_scene()
        run = replace(options, source=scene.source, seeded=False, path=scene.path).open()


def _definitions(runs: list[Run]) -> list[tuple[str, str]]:
    """The general terms, and then what the app's help says of each primary algorithm."""
    sections = dict(TERMS)
    for run in runs:
        sections |= {
            run.explainer.label: run.algorithm.summary,
            **dict(run.explainer.help_sections()),
        }
    sections.pop(
        "What is claimed of it", None
    )  # it lists the verifier's claims, and defines nothing
    return [
        (visible(heading), "\n".join(map(visible, text.splitlines())))
        for heading, text in sections.items()
    ]


def _for_an_exercise(run: Run) -> Run:
    """The run with PRED drawn, if the other lists cannot be worked out without it."""
    require(
        run.trace.n <= LONGEST_WHOLE,
        f"an exercise shows the whole list, so it can have at most {LONGEST_WHOLE} items;"
        f" this one has {run.trace.n:,}",
    )
    needed = any(run.checkpointed[spec].algorithm.uses_pred for spec in run.drawn)
    return run.with_rivals([*run.rivals, PRED]) if needed and PRED not in run.drawn else run


def _without_answers(example: WorkedExample) -> WorkedExample:
    """The example with its start, its requests, its coins and the moves that are given."""
    given = [each.given for each in example.lists]

    def blanked(state: ListState, is_given: bool) -> ListState:
        """One list with no cost, and with no items unless they are given."""
        items = state.items if is_given else []
        return ListState(items, None, None, [""] * len(items), [""] * len(items), 0, [], "")

    def posed(request: ShownRequest) -> ShownRequest:
        """One request with nothing of what is to be worked out, nor any words that tell it."""
        end = request.steps[-1]
        step = end._replace(
            sentence="", lists=[*map(blanked, end.lists, given)], shaded="", panels=[]
        )
        moves = [
            each if is_given else "" for each, is_given in zip(request.moves, given, strict=True)
        ]
        return request._replace(caption="", watched=None, steps=[step], moves=moves, costs=[])

    start, *requests = example.requests
    return example._replace(requests=[start, *map(posed, requests)])
