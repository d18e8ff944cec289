"""Search in the viewer: the probes closing in on the request."""

from functools import cached_property

from lutui.advice.runs import spell
from lutui.advice.search import ALGORITHMS, TITLES, SearchRun, SortedArray, search
from lutui.app.advice.view import (
    ADVICE,
    ALG,
    TRUTH,
    ProblemView,
    Setting,
    clamp,
    cycled,
    evenly_spaced,
)
from lutui.render.canvas import FAINT, MUTED, Canvas
from lutui.render.chart import Axis, Curve, draw_chart
from lutui.support.text import visible

RULES = {
    "1": "Probe the predicted position p. If r is not there, halve the side it is on.",
    "doubling": "Probe p, then 1, 2, 4, … places on until r is passed. Halve the last gap.",
    "binary": "Ignore the prediction, and probe the middle of what is left.",
}
STRIP_ROWS = 3  # for the array: positions, values and probe numbers
STRIP_RADIUS = 40  # the most positions shown on either side of a probe
VALUE_WIDTH = 12


class SearchView(ProblemView):
    """Shows a search, a probe at a time."""

    name = "Search"
    problem = (
        "Find the requested value r in a sorted array A of n values, with as few probes as"
        " possible. A probe looks at one position. A predictor names the position p where it"
        " expects r, and it may be wrong."
    )
    rules = RULES
    run: SearchRun
    title = "Where r can still be"
    side_chart_title = "Probes for each prediction"

    def __init__(self, run: SearchRun | None = None) -> None:
        if run is None:
            primes = [n for n in range(2, 312) if all(n % d for d in range(2, n))]
            run = search(SortedArray(primes), 149, 22)
        self.run = run
        self.steps = run.cost
        self.ranges = [(1, run.n)]  # where the request may be, after each step
        for probe in run.probes:
            low, high = self.ranges[-1]
            self.ranges.append((probe + 1, high) if probe < run.actual else (low, probe - 1))
        self.ranges[-1] = (run.probes[-1], run.probes[-1])

    def settings(self) -> list[Setting]:
        """What the user can change: the algorithm, the prediction and the request."""
        run = self.run

        def with_algorithm(by: int) -> ProblemView:
            """The view with the next algorithm, or the previous one."""
            name = cycled(ALGORITHMS, run.algorithm, by)
            return SearchView(search(run.array, run.request, run.predicted, name))

        def with_prediction(by: int) -> ProblemView:
            """The view with the predicted position moved by so much."""
            predicted = clamp(run.predicted + by, 1, run.n)
            return SearchView(search(run.array, run.request, predicted, run.algorithm))

        def with_request(by: int) -> ProblemView:
            """The view with the request moved by so many positions."""
            # Count from the last copy of the request, or going up would never leave it.
            edge = search(run.array, run.request, run.n if by > 0 else 1).actual
            request = run.array.values[clamp(edge + by, 1, run.n) - 1]
            return SearchView(search(run.array, request, run.predicted, run.algorithm))

        return [
            Setting("", TITLES[run.algorithm], with_algorithm),
            Setting("predicted p", str(run.predicted), with_prediction),
            Setting("requested r", spell(run.request), with_request),
        ]

    def terms(self) -> str:
        """Markup that defines the terms on the screen."""
        return (
            "[b]ALG[/] is the algorithm. It pays 1 for each probe.\n"
            "[b]OPT[/] is the optimum. It knows where r is, and probes once.\n"
            "[b]η[/]   is the prediction's error: how far p is from r's position."
        )

    def narrate(self, step: int) -> str:
        """A sentence on what that step's probe found, and where that leaves the request."""
        low, high = self.ranges[step]
        if step == self.steps:
            conclusion = "r is found"
        elif low == high:
            conclusion = f"r is at position {low}"
        else:
            conclusion = f"r is in positions {low} to {high}"
        return f"Probe {step}: {self._comparison(step)}, so {conclusion}."

    def _comparison(self, step: int) -> str:
        """What that step's probe found, such as `A[7] = 17 < r`."""
        probe = self.run.probes[step - 1]
        sign = "<" if probe < self.run.actual else ">"
        return f"A[{probe}] = {self._value_text(probe)} {'=' if step == self.steps else sign} r"

    def _value_text(self, position: int) -> str:
        """The array's value at a position, cut to fit."""
        return visible(spell(self.run.array.values[position - 1]), VALUE_WIDTH)

    def draw(self, canvas: Canvas, step: int) -> None:
        """Draw the array, and under it a row for each probe so far, with the range it searched."""
        self._draw_values(canvas, step)
        run = self.run
        left = 3  # after the probes' numbers
        comparisons = [self._comparison(number) for number in range(1, self.steps + 1)]
        width = max(canvas.width - left - max(map(len, comparisons)) - 2, 1)

        def columns(low: int, high: int) -> range:
            """The screen columns that stand for these positions of the array."""
            start = left + (low - 1) * width // run.n
            return range(start, max(left + high * width // run.n, start + 1))

        def middle(position: int) -> int:
            """The middle one of a position's screen columns."""
            span = columns(position, position)
            return span[len(span) // 2]

        top = STRIP_ROWS + 1 if canvas.height > 10 else STRIP_ROWS
        canvas.put(left, top, "1", FAINT)
        canvas.put(left + width - len(str(run.n)), top, str(run.n), FAINT)
        if middle(run.predicted) == middle(run.actual):
            canvas.put(middle(run.actual) - 1, top, "p▾r", TRUTH)
        else:
            for position, name, style in (run.predicted, "p", ADVICE), (run.actual, "r", TRUTH):
                if position == min(run.predicted, run.actual):
                    canvas.put(middle(position) - 1, top, f"{name}▾", f"bold {style}")
                else:
                    canvas.put(middle(position), top, f"▾{name}", f"bold {style}")
        rows = canvas.height - top - 1
        pitch = clamp(rows // self.steps, 1, 4)
        first = max(1, min(step, self.steps - 1) + 2 - rows // pitch)
        for row, number in enumerate(range(first, min(step + 1, self.steps) + 1)):
            y = top + 1 + row * pitch
            span = columns(*self.ranges[number - 1])
            canvas.put(left, y, "┈" * width, FAINT)
            canvas.put(span.start, y, "━" * len(span), ALG if number >= step else MUTED)
            if number <= step:
                if number == self.steps:
                    glyph, style = "◆", TRUTH
                else:
                    glyph, style = "●", "" if number == step else MUTED
                canvas.put(0, y, f"{number:2}", MUTED)
                canvas.put(middle(run.probes[number - 1]), y, glyph, f"bold {style}")
                canvas.put(left + width + 2, y, comparisons[number - 1], style)

    def _draw_values(self, canvas: Canvas, step: int) -> None:
        """Draw the array around the latest probe. Values that are ruled out fade."""
        run = self.run
        low, high = self.ranges[step]
        centre = run.probes[step - 1] if step else run.predicted
        near = range(max(centre - STRIP_RADIUS, 1), min(centre + STRIP_RADIUS, run.n) + 1)
        texts = {at: self._value_text(at) for at in near}
        cell = max(len(str(near[-1])), *map(len, texts.values())) + 2
        shown = min(canvas.width // cell, len(near))
        start = clamp(centre - shown // 2, near[0], near[-1] - shown + 1)
        for at in range(start, start + shown):
            x = (canvas.width - shown * cell) // 2 + (at - start) * cell
            style = "" if low <= at <= high else f"strike {FAINT}"
            if step and at == centre:
                style = f"bold reverse {TRUTH if step == self.steps else ALG}"
            canvas.put(x, 0, str(at).center(cell), ADVICE if at == run.predicted else MUTED)
            canvas.put(x + 1, 1, texts[at].center(cell - 2), style)
            if at in run.probes[:step]:
                canvas.put(x, 2, f"▴{run.probes.index(at) + 1}".center(cell), ALG)

    @cached_property
    def _cost_curves(self) -> list[Curve]:
        """Probes against the predicted position, for this algorithm and for binary search."""
        run = self.run
        places = sorted({*evenly_spaced(1, run.n, 100), run.actual})

        def costs(name: str) -> list[tuple[int, int]]:
            """An algorithm's number of probes at each of the sampled predictions."""
            return [(p, search(run.array, run.request, p, name).cost) for p in places]

        names = dict.fromkeys([run.algorithm, "binary"])
        return [Curve("now", [(run.predicted, run.cost)], ADVICE, "◉")] + [
            Curve(TITLES[name], costs(name), style, mark, joined=False)
            for name, style, mark in zip(names, (ALG, MUTED), "•·", strict=False)
        ]

    def draw_side_chart(self, canvas: Canvas) -> None:
        """Chart the number of probes against the predicted position."""
        draw_chart(
            canvas, self._cost_curves, Axis("predicted p", whole=True), Axis("probes", whole=True)
        )
