"""Ski rental in the viewer: the season's timeline, and consistency against robustness."""

from collections.abc import Callable
from functools import cached_property

from lutui.advice.runs import Number, rounded, spell
from lutui.advice.ski import ALGORITHMS, TITLES, TRUST_NAMES, SkiRun, paid_by, rent_or_buy, tradeoff
from lutui.app.advice.view import (
    ADVICE,
    ALG,
    TRUTH,
    TWENTIETH,
    ProblemView,
    Setting,
    clamp,
    cycled,
    evenly_spaced,
    shifted_share,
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
    """Shows a season of ski rental, a day at a time."""

    name = "Ski rental"
    problem = (
        "You will ski for S days, but do not know S. Renting costs 1 a day; buying costs B,"
        " once. A forecast predicts p days, and it may be wrong. On which day do you buy?"
    )
    rules = RULES
    run: SkiRun
    title = "Paid so far, day by day"
    side_chart_title = "Trust: gain and risk"
    always_shows_side_chart = True

    def __init__(self, run: SkiRun | None = None) -> None:
        self.run = run or rent_or_buy(price=10, days=14, predicted=18, algorithm="7")
        self.steps = self.run.days

    def settings(self) -> list[Setting]:
        """What the user can change: the algorithm, the prediction, the trust, S and B."""
        run = self.run

        def changed(
            price: int = run.price,
            days: int = run.days,
            predicted: int = run.predicted,
            trust: Number = run.trust,
        ) -> ProblemView:
            """The view with some of the inputs replaced, and kept within their ranges."""
            price, days, predicted = max(price, 1), max(days, 1), max(predicted, 0)
            if run.algorithm == "4":
                trust = clamp(int(trust), 1, price)
            return SkiView(rent_or_buy(price, days, predicted, run.algorithm, trust))

        def with_algorithm(by: int) -> ProblemView:
            """The view with the next algorithm, or the previous one."""
            name = cycled(ALGORITHMS, run.algorithm, by)
            return SkiView(rent_or_buy(run.price, run.days, run.predicted, name))

        def with_trust(by: int) -> ProblemView:
            """The view with k moved by so many days, or α by so many twentieths."""
            trust = run.trust + by if letter == "k" else shifted_share(run.trust, by, margin=1)
            return changed(trust=trust)

        letter = TRUST_NAMES.get(run.algorithm)
        return [
            Setting("", TITLES[run.algorithm], with_algorithm),
            Setting(
                "predicted p", str(run.predicted), lambda by: changed(predicted=run.predicted + by)
            ),
            *([Setting(f"trust {letter}", spell(run.trust), with_trust)] if letter else []),
            Setting("days S", str(run.days), lambda by: changed(days=run.days + by)),
            Setting("price B", str(run.price), lambda by: changed(price=run.price + by)),
        ]

    def terms(self) -> str:
        """Markup that defines the terms on the screen."""
        return (
            "[b]ALG[/] is the algorithm. [b]OPT[/], the optimum, knows S and pays min(S, B).\n"
            "[b]Consistency[/] is the worst ALG ÷ OPT if p is right; [b]robustness[/], for any p.\n"
            "[b]Trust[/] trades one for the other. [b]η[/] is the forecast's error, |p − S|."
        )

    def narrate(self, step: int) -> str:
        """A sentence on what is done on that day, and what ALG and OPT have paid."""
        run = self.run
        if run.buy_day is None or step < run.buy_day:
            action = "rent"
        else:
            action = "buy" if step == run.buy_day else "ski for free"
        last = ", the last" if step == run.days else ""
        return (
            f"Day {step:,}{last}: {action}. ALG has paid {paid_by(step, run.buy_day, run.price):,}."
            f" For a season that ends today, OPT pays {min(step, run.price):,}."
        )

    def draw(self, canvas: Canvas, step: int) -> None:
        """Draw the season's timeline, with a bar for the total paid by each day up to `step`."""
        run = self.run
        horizon = max(run.days, run.predicted, run.price, run.buy_day or 0)
        left = len(str(run.cost)) + 1
        width = max(canvas.width - left, 1)
        columns = min(width, horizon)
        pitch = width // columns
        bar = max(pitch - 1, 1)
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
            x = left + column * pitch
            day = min(last, step)
            if first > step:
                canvas.put(x + bar // 2, line, "·" if first <= run.days else " ", MUTED)
                continue
            if run.buy_day is None or day < run.buy_day:
                glyph = "○"
            else:
                glyph = "◆" if first <= run.buy_day else "●"
            canvas.put(x + bar // 2, line, glyph, ALG)
            for row, (block, style) in enumerate(self._bar(day, max(line - top, 2))):
                canvas.put(x, line - 1 - row, block * bar, style)

        def column_of(day: int) -> int:
            """The screen column of a day."""
            return left + max(day * columns - 1, 0) // horizon * pitch + bar // 2

        self._draw_marks(canvas, line + 1, column_of)

    def _bar(self, day: int, rows: int) -> list[tuple[str, str]]:
        """The blocks and styles, from the bottom up, of the bar for what is paid by that day.

        Any excess over OPT gets at least one block.
        """
        run = self.run
        paid = paid_by(day, run.buy_day, run.price)
        best = min(day, run.price)
        if paid == best:
            full, part = divmod(max(paid * rows * 8 // run.cost, 1), 8)
            tip = [(EIGHTHS[part], TRUTH)] if part else []
            return [("█", TRUTH)] * full + tip
        cells = max(round(paid * rows / run.cost), 2)
        optimal = clamp(round(best * rows / run.cost), 1, cells - 1)
        return [("█", TRUTH)] * optimal + [("▒", EXCESS)] * (cells - optimal)

    def _draw_marks(self, canvas: Canvas, y: int, column_of: Callable[[int], int]) -> None:
        """Label the buying day, B, S and p on two rows. A label with no space loses its arrow."""
        run = self.run
        ours = [(run.buy_day, "buy", ALG)] if run.buy_day else []
        rows = (
            [*ours, (run.price, "B", MUTED)],
            [(run.days, "S", TRUTH), (run.predicted, "p", ADVICE)],
        )
        for row, marks in enumerate(rows, y):
            *earlier, (day, name, style) = sorted(marks)
            text, x = f"{name} {day}", column_of(day)
            start = x if x + len(text) < canvas.width else x - len(text)
            end = canvas.put(start, row, f"▴{text}" if start == x else f"{text}▴", style)
            for day, name, style in earlier:
                text, x = f"{name} {day}", column_of(day)
                if x + len(text) + 1 < start:
                    canvas.put(x, row, f"▴{text}", style)
                elif len(text) <= x < start:
                    canvas.put(x - len(text), row, f"{text}▴", style)
                else:
                    beside = start - len(text) - 1
                    canvas.put(beside if beside >= 0 else end + 1, row, text, style)

    @cached_property
    def _tradeoff_curves(self) -> list[Curve]:
        """Robustness against consistency: this run's, and Algorithm 4's and 7's at each trust."""
        run = self.run

        def points(name: str, trusts: list[Number]) -> list[tuple[float, float]]:
            """An algorithm's consistency and robustness at each trust, where both are finite."""
            pairs = (tradeoff(name, run.price, trust) for trust in trusts)
            return [(float(right), float(wrong)) for right, wrong in pairs if wrong is not None]

        right, wrong = tradeoff(run.algorithm, run.price, run.trust)
        now = f"now {rounded(round(right, 2))}, {rounded(round(wrong, 2)) if wrong else '∞'}"
        alphas: list[Number] = [i * TWENTIETH for i in range(1, 19)]
        return [
            Curve(now, points(run.algorithm, [run.trust]), ADVICE, "◉"),
            Curve(
                "Alg. 4", points("4", [*evenly_spaced(1, run.price, 10)]), MUTED, "○", joined=False
            ),
            Curve("Alg. 7", points("7", alphas), ALG, "•", joined=False),
        ]

    def draw_side_chart(self, canvas: Canvas) -> None:
        """Chart robustness against consistency, for each trust."""
        draw_chart(canvas, self._tradeoff_curves, Axis("consistency"), Axis("robustness"))
