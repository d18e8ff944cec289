"""The season's timeline, and what trust buys and risks."""

from collections.abc import Callable
from functools import cached_property

from lutui.advice.runs import Number, rounded, spell
from lutui.advice.ski import ALGORITHMS, TITLES, TRUST_NAMES, SkiRun, rent_or_buy, tradeoff
from lutui.app.advice.view import (
    ADVICE,
    ALG,
    TRUTH,
    TWENTIETH,
    Knob,
    ProblemView,
    clamp,
    cycled,
    spread,
    turned,
)
from lutui.render.canvas import MUTED, Canvas
from lutui.render.chart import Axis, Curve, draw_chart

RULES = {
    "2": "If p ≥ B, buy on day 1. Otherwise never buy.",
    "3": "If p ≥ B, buy on day 1. Otherwise buy on day B.",
    "4": "If p ≥ B, buy on day k. Otherwise buy on day B.",
    "7": "If p ≥ B, buy on day ⌈B(1−α)⌉. Otherwise buy on day ⌈B/(1−α)⌉.",
    "no-advice": "Ignore the prediction, and buy on day B.",
}
EIGHTHS = " ▁▂▃▄▅▆▇█"
EXCESS = "$text-error"


class SkiView(ProblemView):
    name = "Ski rental"
    problem = (
        "You will ski for S days, but do not know S. Renting costs 1 a day; buying costs B,"
        " once. A forecast predicts p days, and it may be wrong. On which day do you buy?"
    )
    run: SkiRun
    title = "Paid so far, day by day"
    aside_title = "Trust: gain and risk"
    aside_is_needed = True

    def __init__(self, run: SkiRun | None = None) -> None:
        self.run = run or rent_or_buy(price=10, days=14, predicted=18, algorithm="7")
        self.steps = self.run.days

    def knobs(self) -> list[Knob]:
        run = self.run

        def with_(b: int = 0, s: int = 0, p: int = 0, trust: Number = run.trust) -> ProblemView:
            price, days = max(run.price + b, 1), max(run.days + s, 1)
            trust = clamp(int(trust), 1, price) if run.algorithm == "4" else trust
            return SkiView(
                rent_or_buy(price, days, max(run.predicted + p, 0), run.algorithm, trust)
            )

        def next_algorithm(by: int) -> ProblemView:
            name = cycled(ALGORITHMS, run.algorithm, by)
            return SkiView(rent_or_buy(run.price, run.days, run.predicted, name))

        def next_trust(by: int) -> ProblemView:
            return with_(trust=run.trust + by if letter == "k" else turned(run.trust, by, margin=1))

        letter = TRUST_NAMES.get(run.algorithm)
        return [
            Knob("", TITLES[run.algorithm], next_algorithm),
            Knob("predicted p", str(run.predicted), lambda by: with_(p=by)),
            *([Knob(f"trust {letter}", spell(run.trust), next_trust)] if letter else []),
            Knob("days S", str(run.days), lambda by: with_(s=by)),
            Knob("price B", str(run.price), lambda by: with_(b=by)),
        ]

    def rule(self) -> str:
        return RULES[self.run.algorithm]

    def terms(self) -> str:
        return (
            "[b]ALG[/] is the algorithm. [b]OPT[/], the optimum, knows S and pays min(S, B).\n"
            "[b]Consistency[/] is the worst ALG ÷ OPT if p is right; [b]robustness[/], for any p.\n"
            "[b]Trust[/] trades one for the other. [b]η[/] is the forecast's error, |p − S|."
        )

    def narrate(self, step: int) -> str:
        run, day = self.run, self.run.buy_day
        act = "rent" if day is None or step < day else "buy" if step == day else "ski for free"
        last = ", the last" if step == run.days else ""
        best = min(step, run.price)
        return (
            f"Day {step:,}{last}: {act}. ALG has paid {run.paid_by(step):,}."
            f" For a season that ends today, OPT pays {best:,}."
        )

    def draw(self, canvas: Canvas, step: int) -> None:
        run = self.run
        horizon = max(run.days, run.predicted, run.price, run.buy_day or 0)
        left = len(str(run.cost)) + 1
        width = max(canvas.width - left, 1)
        columns = min(width, horizon)
        pitch = width // columns
        bar = pitch - (pitch > 1)
        line = canvas.height - 3  # the timeline's row; the bars stand on it
        x = canvas.put(0, 0, "█ OPT", TRUTH)
        x = canvas.put(x + 2, 0, "▒ ALG's excess", EXCESS)
        canvas.put(x + 2, 0, "○ rent ◆ buy ● own", ALG)
        top = 2
        canvas.put(0, top, str(run.cost), MUTED)
        canvas.put(left - 2, line - 1, "0", MUTED)
        for column in range(columns):
            # A column stands for the days from `first` to `last`: one, unless they don't fit.
            first, last = column * horizon // columns + 1, (column + 1) * horizon // columns
            x, day = left + column * pitch, min(last, step)
            if first > step:
                canvas.put(x + bar // 2, line, "·" if first <= run.days else " ", MUTED)
                continue
            renting = run.buy_day is None or day < run.buy_day
            glyph = "○" if renting else "◆" if first <= (run.buy_day or 0) else "●"
            canvas.put(x + bar // 2, line, glyph, ALG)
            for row, (block, style) in enumerate(self._bar(day, max(line - top, 2))):
                canvas.put(x, line - 1 - row, block * bar, style)

        def place(day: int) -> int:
            return left + max(day * columns - 1, 0) // horizon * pitch + bar // 2

        self._draw_marks(canvas, line + 1, place)

    def _bar(self, day: int, rows: int) -> list[tuple[str, str]]:
        """What was paid by that day, from the bottom up. Any excess over OPT gets a cell."""
        run = self.run
        paid, best = run.paid_by(day), min(day, run.price)
        if paid == best:
            full, part = divmod(max(paid * rows * 8 // run.cost, 1), 8)
            return [("█", TRUTH)] * full + [(EIGHTHS[part], TRUTH)] * (part > 0)
        cells = max(round(paid * rows / run.cost), 2)
        optimal = clamp(round(best * rows / run.cost), 1, cells - 1)
        return [("█", TRUTH)] * optimal + [("▒", EXCESS)] * (cells - optimal)

    def _draw_marks(self, canvas: Canvas, y: int, place: Callable[[int], int]) -> None:
        """Point at the days that matter, on two rows. A mark with no space loses its arrow."""
        run = self.run
        ours = [(run.buy_day, "buy", ALG)] if run.buy_day else []
        rows = (
            [*ours, (run.price, "B", MUTED)],
            [(run.days, "S", TRUTH), (run.predicted, "p", ADVICE)],
        )
        for row, marks in enumerate(rows, y):
            *earlier, (day, name, style) = sorted(marks)
            text, x = f"{name} {day}", place(day)
            start = x if x + len(text) < canvas.width else x - len(text)
            end = canvas.put(start, row, f"▴{text}" if start == x else f"{text}▴", style)
            for day, name, style in earlier:
                text, x = f"{name} {day}", place(day)
                if x + len(text) + 1 < start:
                    canvas.put(x, row, f"▴{text}", style)
                elif len(text) <= x < start:
                    canvas.put(x - len(text), row, f"{text}▴", style)
                else:
                    beside = start - len(text) - 1
                    canvas.put(beside if beside >= 0 else end + 1, row, text, style)

    @cached_property
    def _curves(self) -> list[Curve]:
        run = self.run

        def points(name: str, trusts: list[Number]) -> list[tuple[float, float]]:
            pairs = (tradeoff(name, run.price, trust) for trust in trusts)
            return [(float(right), float(wrong)) for right, wrong in pairs if wrong is not None]

        right, wrong = tradeoff(run.algorithm, run.price, run.trust)
        now = f"now {rounded(round(right, 2))}, {rounded(round(wrong, 2)) if wrong else '∞'}"
        return [
            Curve(now, points(run.algorithm, [run.trust]), ADVICE, "◉"),
            Curve("Alg. 4", points("4", [*spread(1, run.price, 10)]), MUTED, "○", joined=False),
            Curve("Alg. 7", points("7", [i * TWENTIETH for i in range(1, 19)]), ALG, "•", False),
        ]

    def draw_aside(self, canvas: Canvas) -> None:
        draw_chart(canvas, self._curves, Axis("consistency"), Axis("robustness"))
