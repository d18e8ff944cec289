"""Bin packing in the viewer."""

from functools import cached_property

from lutui.advice.binpack import (
    ALGORITHMS,
    FIRST_FIT,
    PREDICTED_NAMES,
    PRINTED_ROOM,
    RESERVE,
    ROBUST,
    ROOM,
    TITLES,
    PackRun,
    pack,
)
from lutui.advice.inputs import read_sizes
from lutui.advice.runs import Number, rounded
from lutui.app.advice.shelf import COLOURS, Shelf
from lutui.app.advice.view import ALG, TRUTH, Knob, ProblemView, clamp, cycled, turned
from lutui.canvas import MUTED, Canvas

EXAMPLE = """.3 .15 .16 .45 .28 .8 .3 .14 .18 .32 .52 .25 .3 .2 .12 .31
             .55 .6 .48 .58 .62 .22 .54 .56 .51 .65"""
RULES = {
    RESERVE: "Each class has its own bins, but tiny items first try the c critical ones.",
    ROBUST: "A tiny item's new bin is critical while those bins' share is below min(r, α).",
    FIRST_FIT: "Put each item in the first bin where it fits.",
}
ADVICE_TERMS = {
    RESERVE: "[b]c[/] is the number of critical items, truly {}.\n"
    "[b]room[/] is what a critical bin gives to tiny items. ░ is reserved.",
    ROBUST: "[b]r[/] is the critical bins' share of the critical and tiny bins, truly {}.\n"
    "[b]α[/] is the trust in r; [b]room[/] is what a critical bin gives to tiny items.",
    FIRST_FIT: "First-Fit takes no advice, and mixes all sizes.",
}


class PackView(ProblemView):
    name = "Bin packing"
    problem = (
        "Items arrive one at a time. Put each in a bin of size 1, for good, and use as few bins"
        " as possible. Two critical items never share a bin, but each leaves room for tiny ones."
        " So it pays to know how many will come."
    )
    run: PackRun
    title = "Bins, in order of opening"
    aside_title = "Against right advice"

    def __init__(self, run: PackRun | None = None) -> None:
        self.run = run or pack(read_sizes(EXAMPLE))
        self.steps = len(self.run.items.sizes)
        self._shelf = Shelf(self.run)

    def knobs(self) -> list[Knob]:
        run = self.run

        def with_(
            p: Number | None, alpha: Number = run.alpha, room: Number = run.room
        ) -> ProblemView:
            return PackView(pack(run.items, run.algorithm, p, alpha, room, run.opt))

        def next_algorithm(by: int) -> ProblemView:
            name = cycled(ALGORITHMS, run.algorithm, by)
            return PackView(pack(run.items, name, room=run.room, opt=run.opt))

        def next_prediction(by: int) -> ProblemView:
            if run.algorithm == RESERVE:
                return with_(max(int(run.predicted) + by, 0))
            r = turned(run.predicted, by)
            # Stop at the right r on the way, as it is seldom a twentieth.
            passed = min(r, run.predicted) < run.actual < max(r, run.predicted)
            return with_(run.actual if passed else r)

        def other_room(by: int) -> ProblemView:
            kept = None if run.predicted == run.actual else run.predicted
            return with_(kept, room=PRINTED_ROOM if run.room == ROOM else ROOM)

        knobs = [Knob("", TITLES[run.algorithm], next_algorithm)]
        if letter := PREDICTED_NAMES.get(run.algorithm):
            knobs.append(Knob(f"predicted {letter}", rounded(run.predicted), next_prediction))
            if run.algorithm == ROBUST:
                alpha = rounded(run.alpha)
                knobs.append(
                    Knob("trust α", alpha, lambda by: with_(run.predicted, turned(run.alpha, by)))
                )
            knobs.append(Knob("room", str(run.room), other_room))
        return knobs

    def rule(self) -> str:
        return RULES[self.run.algorithm]

    def terms(self) -> str:
        limits = "up to 1/3", "up to 1/2", "up to 2/3", "above"
        classes = zip(COLOURS.items(), limits, strict=False)
        sizes = "  ".join(f"[b {style}]{kind}[/] {limit}" for (kind, style), limit in classes)
        return (
            f"Sizes: {sizes}\n"
            "[b]ALG[/] is the algorithm's number of bins; [b]OPT[/] is the fewest possible.\n"
            + ADVICE_TERMS[self.run.algorithm].format(rounded(self.run.actual))
        )

    def narrate(self, step: int) -> str:
        run = self.run
        item, index = step - 1, run.packing.bin_of[step - 1]
        verb = "opens" if self._shelf.held[index][0] == item else "joins"
        kind = "" if run.algorithm == FIRST_FIT else f"{run.packing.bins[index]} "
        size = f"{run.items.kinds[item]}, of size {self._shelf.size(item)}"
        return f"Item {step:,} is {size}. It {verb} {kind}bin {index + 1:,}."

    def draw(self, canvas: Canvas, step: int) -> None:
        self._shelf.draw(canvas, step)

    @cached_property
    def _costs(self) -> dict[str, int]:
        run = self.run
        costs = {"This run": run.cost}
        for name in ALGORITHMS:
            other = pack(run.items, name, room=run.room, opt=run.opt)
            costs[TITLES[name] + f", α = {other.alpha}" * (name == ROBUST)] = other.cost
        return costs | {"OPT, at least": int(run.opt.lower)}

    def draw_aside(self, canvas: Canvas) -> None:
        most = max(self._costs.values())
        width, pitch = canvas.width - len(f" {most:,}"), clamp(canvas.height // 5, 2, 3)
        for row, (name, cost) in enumerate(self._costs.items()):
            style = {0: ALG, len(self._costs) - 1: TRUTH}.get(row, MUTED)
            canvas.put(0, row * pitch, name, style)
            canvas.put(0, row * pitch + 1, f"{'▇' * (cost * width // most)} {cost:,}", style)
