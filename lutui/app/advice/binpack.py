"""Bin packing in the viewer: the bins filling, by class."""

from bisect import bisect_left
from fractions import Fraction
from functools import cached_property
from math import ceil

from lutui.advice import binpack
from lutui.advice.binpack import FIRST_FIT, RESERVE, ROBUST, ROOM, TITLES, PackRun, SizeClass, pack
from lutui.advice.inputs import read_sizes
from lutui.advice.runs import Number, rounded
from lutui.app.advice.view import ALG, TRUTH, ProblemView, Setting, clamp, cycled, shifted_share
from lutui.render.canvas import FAINT, MUTED, Canvas

COLOURS = {
    SizeClass.TINY: "$text-success",
    SizeClass.SMALL: "$text-primary",
    SizeClass.CRITICAL: "$text-warning",
    SizeClass.LARGE: "$text-error",
    SizeClass.MIXED: MUTED,
}
NARROWEST, WIDEST = 6, 11  # a bin's columns, with its walls
TALLEST = 20  # a bin's rows


class BinsView:
    """Draws a run's bins side by side. If they do not all fit, an overview goes below."""

    def __init__(self, run: PackRun) -> None:
        self.run = run
        self.steps = len(run.items.sizes)
        self.contents: list[list[int]] = [[] for _ in self.run.packing.bins]
        for item, index in enumerate(self.run.packing.bin_of):
            self.contents[index].append(item)

    def size_text(self, item: int) -> str:
        """An item's size as a short decimal."""
        size = Fraction(self.run.items.sizes[item], self.run.items.capacity)
        if size < Fraction(1, 1000):
            return "<0.001"
        return f"{float(size):.3f}".removesuffix("0")

    def draw(self, canvas: Canvas, step: int) -> None:
        """Draw the items still to come, and the bins as they are after so many items."""
        run = self.run
        x = canvas.put(0, 0, "To come:" if step < self.steps else "All packed.", MUTED)
        for item in range(step, min(step + canvas.width // 4, self.steps)):
            if x + 2 + len(self.size_text(item)) > canvas.width:
                break
            x = canvas.put(x + 2, 0, self.size_text(item), COLOURS[run.items.kinds[item]])
        opened = bisect_left(self.contents, step, key=lambda items: items[0])
        # The layout is for all the bins that will be, so that none moves as others open.
        width = clamp(canvas.width // run.cost, NARROWEST, WIDEST)
        most = max(canvas.width // width, 1)
        latest = run.packing.bin_of[step - 1] if step else 0
        first = max(min(latest // most * most, run.cost - most), 0)
        shown = range(first, min(first + most, opened))
        crowded = run.cost > most
        floor = canvas.height - (3 if crowded else 2)
        highest_row = 2 if canvas.height > 14 else 1
        rows = range(floor - 1, max(floor - TALLEST, highest_row) - 1, -1)
        bin_width = width - 1 if width > 7 else width  # wide bins have a gap between them
        for index in shown:
            self._draw_bin(canvas, (index - first) * width, bin_width, rows, index, step)
        if crowded:
            self._draw_overview(canvas, opened, shown, step)

    def _packed(self, index: int, step: int) -> list[int]:
        """The items in bin `index` after so many steps."""
        return self.contents[index][: bisect_left(self.contents[index], step)]

    def _draw_bin(
        self, canvas: Canvas, x: int, width: int, rows: range, index: int, step: int
    ) -> None:
        """Draw bin `index` with its items after so many steps. `rows` run upward from its floor."""
        items = self.run.items
        kind = self.run.packing.bins[index]
        inside = width - 2
        contents = self._packed(index, step)
        wall = "bold" if contents[-1] == step - 1 else FAINT
        classes = {items.kinds[item] for item in contents}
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
        for bottom, top, group in self._layers(contents, len(rows)):
            size = self.size_text(group[0])
            size = size if len(size) <= inside else size.replace("0.", ".", 1)
            label = size if len(group) == 1 else f"×{len(group)}"
            style = f"reverse {COLOURS[items.kinds[max(group, key=items.sizes.__getitem__)]]}"
            if step - 1 in group:
                style = f"bold {style}"
            for level in range(bottom, top):
                text = label if level == (bottom + top) // 2 and len(label) <= inside else ""
                if level == bottom > 0:  # a line parts it from the item below
                    canvas.put(x + 1, rows[level], text.center(inside, "▁"), f"underline {style}")
                else:
                    canvas.put(x + 1, rows[level], text.center(inside), style)

    def _layers(self, contents: list[int], height: int) -> list[tuple[int, int, list[int]]]:
        """Stack a bin's items in `height` rows, as layers: bottom row, top row and items.

        An item that is too thin for a row joins the layer below.
        """
        layers: list[tuple[int, int, list[int]]] = []
        load = top = 0
        for item in contents if height else ():
            load += self.run.items.sizes[item]
            bottom, top = top, max(round(load * height / self.run.items.capacity), 1)
            if top > bottom:
                layers.append((bottom, top, []))
            layers[-1][2].append(item)
        return layers

    def _draw_overview(self, canvas: Canvas, opened: int, shown: range, step: int) -> None:
        """Draw how full all the bins are in the last row, highlighting those that are shown."""
        run = self.run
        y = canvas.height - 1
        left = canvas.put(0, y, f"{opened:,} open ".rjust(len(f"{run.cost:,} open ")), MUTED)
        columns = min(canvas.width - left, run.cost)
        for column in range(columns):
            index, following = (at * run.cost // columns for at in (column, column + 1))
            if index < opened:
                load = sum(run.items.sizes[item] for item in self._packed(index, step))
                block = " ⡀⡄⡆⡇"[ceil(Fraction(4 * load, run.items.capacity))]
                lit = " on $panel" if index < shown.stop and following > shown.start else ""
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
    """Shows a run of bin packing, an item at a time."""

    name = "Bin packing"
    problem = (
        "Items arrive one at a time. Put each in a bin of size 1, for good, and use as few bins"
        " as possible. Two critical items never share a bin, but each leaves room for tiny ones."
        " So it pays to know how many will come."
    )
    rules = RULES
    run: PackRun
    title = "Bins, in order of opening"
    side_chart_title = "Against right advice"

    def __init__(self, run: PackRun | None = None) -> None:
        self.run = run or pack(read_sizes(EXAMPLE))
        self.steps = len(self.run.items.sizes)
        self._bins = BinsView(self.run)

    def settings(self) -> list[Setting]:
        """What the user can change: the algorithm, and its prediction, trust and room."""
        run = self.run

        def changed(
            predicted: Number | None, alpha: Number = run.alpha, room: Number = run.room
        ) -> ProblemView:
            """The view of the same items and algorithm, packed with these settings."""
            return PackView(pack(run.items, run.algorithm, predicted, alpha, room, run.opt))

        def with_algorithm(by: int) -> ProblemView:
            """The view with the next algorithm, or the previous one."""
            name = cycled(binpack.ALGORITHMS, run.algorithm, by)
            return PackView(pack(run.items, name, room=run.room, opt=run.opt))

        def with_prediction(by: int) -> ProblemView:
            """The view with c moved by so many items, or r by so many twentieths."""
            if run.algorithm == RESERVE:
                return changed(max(int(run.predicted) + by, 0))
            r = shifted_share(run.predicted, by)
            # Stop at the right r on the way, as it is seldom a twentieth.
            passed = min(r, run.predicted) < run.actual < max(r, run.predicted)
            return changed(run.actual if passed else r)

        def with_trust(by: int) -> ProblemView:
            """The view with α moved by so many twentieths."""
            return changed(run.predicted, shifted_share(run.alpha, by))

        def with_other_room(by: int) -> ProblemView:
            """The view with the room switched between 1/3 and 1/6. A right prediction stays so."""
            kept = None if run.predicted == run.actual else run.predicted
            return changed(kept, room=binpack.PRINTED_ROOM if run.room == ROOM else ROOM)

        settings = [Setting("", TITLES[run.algorithm], with_algorithm)]
        if letter := binpack.PREDICTED_NAMES.get(run.algorithm):
            settings.append(Setting(f"predicted {letter}", rounded(run.predicted), with_prediction))
            if run.algorithm == ROBUST:
                settings.append(Setting("trust α", rounded(run.alpha), with_trust))
            settings.append(Setting("room", str(run.room), with_other_room))
        return settings

    def terms(self) -> str:
        """Markup that defines the terms on the screen."""
        limits = "up to 1/3", "up to 1/2", "up to 2/3", "above"
        classes = zip(COLOURS.items(), limits, strict=False)
        sizes = "  ".join(f"[b {style}]{kind}[/] {limit}" for (kind, style), limit in classes)
        return (
            f"Sizes: {sizes}\n"
            "[b]ALG[/] is the algorithm's number of bins; [b]OPT[/] is the fewest possible.\n"
            + ADVICE_TERMS[self.run.algorithm].format(rounded(self.run.actual))
        )

    def narrate(self, step: int) -> str:
        """A sentence on that step's item, and the bin that it goes in."""
        run = self.run
        item = step - 1
        index = run.packing.bin_of[item]
        verb = "opens" if self._bins.contents[index][0] == item else "joins"
        kind = "" if run.algorithm == FIRST_FIT else f"{run.packing.bins[index]} "
        size = f"{run.items.kinds[item]}, of size {self._bins.size_text(item)}"
        return f"Item {step:,} is {size}. It {verb} {kind}bin {index + 1:,}."

    def draw(self, canvas: Canvas, step: int) -> None:
        """Draw the bins as they are after so many items."""
        self._bins.draw(canvas, step)

    @cached_property
    def _costs(self) -> dict[str, int]:
        """The bins used by this run, by each algorithm with right advice, and at least by OPT."""
        run = self.run
        costs = {"This run": run.cost}
        for name in binpack.ALGORITHMS:
            other = pack(run.items, name, room=run.room, opt=run.opt)
            trust = f", α = {other.alpha}" if name == ROBUST else ""
            costs[TITLES[name] + trust] = other.cost
        return costs | {"OPT, at least": int(run.opt.lower)}

    def draw_side_chart(self, canvas: Canvas) -> None:
        """Draw a bar for this run's bins, and for each algorithm's with right advice."""
        most = max(self._costs.values())
        width = canvas.width - len(f" {most:,}")
        pitch = clamp(canvas.height // 5, 2, 3)
        for row, (name, cost) in enumerate(self._costs.items()):
            style = {0: ALG, len(self._costs) - 1: TRUTH}.get(row, MUTED)
            canvas.put(0, row * pitch, name, style)
            canvas.put(0, row * pitch + 1, f"{'▇' * (cost * width // most)} {cost:,}", style)
