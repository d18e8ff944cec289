"""Bins filling, by class."""

from bisect import bisect_left
from fractions import Fraction
from math import ceil

from lutui.advice.binpack import PackRun
from lutui.advice.bins import SizeClass
from lutui.app.advice.view import clamp
from lutui.canvas import FAINT, MUTED, Canvas

COLOURS = {
    SizeClass.TINY: "$text-success",
    SizeClass.SMALL: "$text-primary",
    SizeClass.CRITICAL: "$text-warning",
    SizeClass.LARGE: "$text-error",
    SizeClass.MIXED: MUTED,
}
NARROWEST, WIDEST = 6, 11  # a bin's columns, with its walls


class Shelf:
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
