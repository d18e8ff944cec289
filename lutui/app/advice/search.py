"""Probes closing in on the request."""

from functools import cached_property

from lutui.advice.runs import spell
from lutui.advice.search import ALGORITHMS, TITLES, SearchRun, SortedArray, search
from lutui.app.advice.view import ADVICE, ALG, TRUTH, Knob, ProblemView, clamp, cycled, spread
from lutui.render.canvas import FAINT, MUTED, Canvas
from lutui.render.chart import Axis, Curve, draw_chart
from lutui.support.text import visible

RULES = {
    "1": "Probe the predicted position p. If r is not there, halve the side it is on.",
    "doubling": "Probe p, then 1, 2, 4, … places on until r is passed. Halve the last gap.",
    "binary": "Ignore the prediction, and probe the middle of what is left.",
}
STRIP_ROWS = 3


class SearchView(ProblemView):
    name = "Search"
    problem = (
        "Find the requested value r in a sorted array A of n values, with as few probes as"
        " possible. A probe looks at one position. A predictor names the position p where it"
        " expects r, and it may be wrong."
    )
    run: SearchRun
    title = "Where r can still be"
    aside_title = "Probes for each prediction"

    def __init__(self, run: SearchRun | None = None) -> None:
        if run is None:
            primes = [n for n in range(2, 312) if all(n % d for d in range(2, n))]
            run = search(SortedArray(primes), 149, 22)
        self.run, self.steps = run, run.cost
        self.ranges = [(1, run.n)]  # where the request may be, after each step
        for probe in run.probes:
            low, high = self.ranges[-1]
            low, high = (probe + 1, high) if probe < run.actual else (low, probe - 1)
            self.ranges.append((low, high))
        self.ranges[-1] = (run.probes[-1], run.probes[-1])

    def knobs(self) -> list[Knob]:
        run, values = self.run, self.run.array.values

        def with_(
            algorithm: str = run.algorithm, p: int = run.predicted, at: int = 0
        ) -> ProblemView:
            request = values[clamp(run.actual + at, 1, run.n) - 1]
            return SearchView(search(run.array, request, clamp(p, 1, run.n), algorithm))

        def next_request(by: int) -> ProblemView:
            # Count from the last copy of the request, or turning up would never leave it.
            edge = search(run.array, run.request, run.n if by > 0 else 1).actual
            return with_(at=edge + by - run.actual)

        return [
            Knob(
                "", TITLES[run.algorithm], lambda by: with_(cycled(ALGORITHMS, run.algorithm, by))
            ),
            Knob("predicted p", str(run.predicted), lambda by: with_(p=run.predicted + by)),
            Knob("requested r", spell(run.request), next_request),
        ]

    def rule(self) -> str:
        return RULES[self.run.algorithm]

    def terms(self) -> str:
        return (
            "[b]ALG[/] is the algorithm. It pays 1 for each probe.\n"
            "[b]OPT[/] is the optimum. It knows where r is, and probes once.\n"
            "[b]η[/]   is the prediction's error: how far p is from r's position."
        )

    def narrate(self, step: int) -> str:
        low, high = self.ranges[step]
        rest = "r is found" if step == self.steps else f"r is in positions {low} to {high}"
        rest = f"r is at position {low}" if low == high and step < self.steps else rest
        return f"Probe {step}: {self._answer(step)}, so {rest}."

    def _answer(self, step: int) -> str:
        probe = self.run.probes[step - 1]
        sign = "=" if step == self.steps else "<" if probe < self.run.actual else ">"
        return f"A[{probe}] = {visible(spell(self.run.array.values[probe - 1]), 12)} {sign} r"

    def draw(self, canvas: Canvas, step: int) -> None:
        self._draw_values(canvas, step)
        run, left = self.run, 3
        answers = [self._answer(probe) for probe in range(1, self.steps + 1)]
        width = max(canvas.width - left - max(map(len, answers)) - 2, 1)

        def cells(low: int, high: int) -> range:
            start = left + (low - 1) * width // run.n
            return range(start, max(left + high * width // run.n, start + 1))

        def middle(position: int) -> int:
            return cells(position, position)[len(cells(position, position)) // 2]

        top = STRIP_ROWS + (canvas.height > 10)
        canvas.put(left, top, "1", FAINT)
        canvas.put(left + width - len(str(run.n)), top, str(run.n), FAINT)
        if middle(run.predicted) == middle(run.actual):
            canvas.put(middle(run.actual) - 1, top, "p▾r", TRUTH)
        else:
            for position, name, style in (run.predicted, "p", ADVICE), (run.actual, "r", TRUTH):
                on_left = position == min(run.predicted, run.actual)
                mark = f"{name}▾" if on_left else f"▾{name}"
                canvas.put(middle(position) - on_left, top, mark, f"bold {style}")
        rows = canvas.height - top - 1
        pitch = clamp(rows // self.steps, 1, 4)
        first = max(1, min(step, self.steps - 1) + 2 - rows // pitch)
        for row, number in enumerate(range(first, min(step + 1, self.steps) + 1)):
            y, span = top + 1 + row * pitch, cells(*self.ranges[number - 1])
            canvas.put(left, y, "┈" * width, FAINT)
            canvas.put(span.start, y, "━" * len(span), ALG if number >= step else MUTED)
            if number <= step:
                style = TRUTH if number == self.steps else "" if number == step else MUTED
                glyph = "◆" if number == self.steps else "●"
                canvas.put(0, y, f"{number:2}", MUTED)
                canvas.put(middle(run.probes[number - 1]), y, glyph, f"bold {style}")
                canvas.put(left + width + 2, y, answers[number - 1], style)

    def _draw_values(self, canvas: Canvas, step: int) -> None:
        """The array around the latest probe. Values that are ruled out fade."""
        run, (low, high) = self.run, self.ranges[step]
        centre = run.probes[step - 1] if step else run.predicted
        near = range(max(centre - 40, 1), min(centre + 40, run.n) + 1)
        texts = {at: visible(spell(run.array.values[at - 1]), 12) for at in near}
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
    def _costs(self) -> list[Curve]:
        run = self.run
        places = sorted({*spread(1, run.n, 100), run.actual})

        def costs(name: str) -> list[tuple[int, int]]:
            return [(p, search(run.array, run.request, p, name).cost) for p in places]

        names = dict.fromkeys([run.algorithm, "binary"])
        return [Curve("now", [(run.predicted, run.cost)], ADVICE, "◉")] + [
            Curve(TITLES[name], costs(name), style, mark, joined=False)
            for name, style, mark in zip(names, (ALG, MUTED), "•·", strict=False)
        ]

    def draw_aside(self, canvas: Canvas) -> None:
        draw_chart(canvas, self._costs, Axis("predicted p", whole=True), Axis("probes", whole=True))
