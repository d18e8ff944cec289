"""Bin packing in the viewer: the bins filling, by class."""

from bisect import bisect_left
from fractions import Fraction
from functools import cached_property
from math import ceil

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
from lutui.advice.bins import SizeClass
from lutui.advice.inputs import read_sizes
from lutui.advice.runs import Number, rounded
from lutui.app.advice.view import ALG, TRUTH, Knob, ProblemView, clamp, cycled, turned
from lutui.render.canvas import FAINT, MUTED, Canvas

COLOURS = {
    SizeClass.TINY: "$text-success",
    SizeClass.SMALL: "$text-primary",
    SizeClass.CRITICAL: "$text-warning",
    SizeClass.LARGE: "$text-error",
    SizeClass.MIXED: MUTED,
}
NARROWEST, WIDEST = 6, 11  # a bin's columns, with its walls


class BinsView:
    """A run's bins, standing side by side. Too many for the screen get an overview."""

    def __init__(self, run: PackRun) -> None:
        self.run, self.steps = run, len(run.items.sizes)
        self.held: list[list[int]] = [[] for _ in self.run.packing.bins]
        for item, index in enumerate(self.run.packing.bin_of):
            self.held[index].append(item)

    def size(self, item: int) -> str:
        size = Fraction(self.run.items.sizes[item], self.run.items.capacity)
        if size < Fraction(1, 1000):
            return "<0.001"
        return f"{float(size):.3f}".removesuffix("0")

    def draw(self, canvas: Canvas, step: int) -> None:
        run = self.run
        x = canvas.put(0, 0, "To come:" if step < self.steps else "All packed.", MUTED)
        for item in range(step, min(step + canvas.width // 4, self.steps)):
            if x + 2 + len(self.size(item)) > canvas.width:
                break
            x = canvas.put(x + 2, 0, self.size(item), COLOURS[run.items.kinds[item]])
        opened = bisect_left(self.held, step, key=lambda items: items[0])
        # The layout is for all the bins that will be, so that none moves as others open.
        width = clamp(canvas.width // run.cost, NARROWEST, WIDEST)
        most = max(canvas.width // width, 1)
        latest = run.packing.bin_of[step - 1] if step else 0
        first = max(min(latest // most * most, run.cost - most), 0)
        shown = range(first, min(first + most, opened))
        crowded = run.cost > most
        floor = canvas.height - 2 - crowded
        rows = range(floor - 1, max(floor - 21, canvas.height > 14), -1)
        for index in shown:
            self._draw_bin(canvas, (index - first) * width, width - (width > 7), rows, index, step)
        if crowded:
            self._draw_overview(canvas, opened, shown, step)

    def _packed(self, index: int, step: int) -> list[int]:
        return self.held[index][: bisect_left(self.held[index], step)]

    def _draw_bin(
        self, canvas: Canvas, x: int, width: int, rows: range, index: int, step: int
    ) -> None:
        """`rows` run upward from the bin's floor."""
        items, kind, inside = self.run.items, self.run.packing.bins[index], width - 2
        held = self._packed(index, step)
        wall = "bold" if held[-1] == step - 1 else FAINT
        classes = {items.kinds[item] for item in held}
        waiting = kind is SizeClass.CRITICAL and kind not in classes
        for level, y in enumerate(rows):
            canvas.put(x, y, f"│{' ' * inside}│", wall)
            if waiting and level >= round(self.run.room * len(rows)):
                canvas.put(x + 1, y, "░" * inside, f"{COLOURS[kind]} 50%")
        canvas.put(x, rows.start + 1, f"└{'─' * inside}┘", wall)
        canvas.label(x + width // 2, rows.start + 1, str(index + 1), MUTED)
        if kind is not SizeClass.MIXED:
            name = kind if len(kind) <= width else f"{kind[:4]}."
            canvas.put(x + (width - len(name)) // 2, rows.start + 2, name, COLOURS[kind])
        for bottom, top, group in self._layers(held, len(rows)):
            size = self.size(group[0])
            size = size if len(size) <= inside else size.replace("0.", ".", 1)
            label = size if len(group) == 1 else f"×{len(group)}"
            style = f"reverse {COLOURS[items.kinds[max(group, key=items.sizes.__getitem__)]]}"
            for level in range(bottom, top):
                text = label if level == (bottom + top) // 2 and len(label) <= inside else ""
                parted = level == bottom > 0  # by a line, from the item below
                text = text.center(inside, "▁" if parted else " ")
                emphasis = "underline " * parted + "bold " * (step - 1 in group)
                canvas.put(x + 1, rows[level], text, emphasis + style)

    def _layers(self, held: list[int], height: int) -> list[tuple[int, int, list[int]]]:
        """From which row to which the items lie. One too thin for a row joins the one below."""
        layers: list[tuple[int, int, list[int]]] = []
        load = top = 0
        for item in held if height else ():
            load += self.run.items.sizes[item]
            bottom, top = top, max(round(load * height / self.run.items.capacity), 1)
            if top > bottom:
                layers.append((bottom, top, []))
            layers[-1][2].append(item)
        return layers

    def _draw_overview(self, canvas: Canvas, opened: int, shown: range, step: int) -> None:
        run, y = self.run, canvas.height - 1
        left = canvas.put(0, y, f"{opened:,} open ".rjust(len(f"{run.cost:,} open ")), MUTED)
        columns = min(canvas.width - left, run.cost)
        for column in range(columns):
            index, following = (at * run.cost // columns for at in (column, column + 1))
            if index < opened:
                load = sum(run.items.sizes[item] for item in self._packed(index, step))
                block = " ⡀⡄⡆⡇"[ceil(Fraction(4 * load, run.items.capacity))]
                lit = " on $panel" * (index < shown.stop and following > shown.start)
                canvas.put(left + column, y, block, COLOURS[run.packing.bins[index]] + lit)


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
        self._shelf = BinsView(self.run)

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
