"""How thrifty and hedge are explained: their frames, sentences and gauges."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import ClassVar

from lutui.algorithms.switching import hedge, thrifty
from lutui.algorithms.switching.lists import SwitchingRunner, TwoLists
from lutui.engine.claims import Metrics, number
from lutui.engine.moves import FREE_MOVE, MTF_MOVE, PAID_MOVE, PRED_MOVE, PRED_SWAP, Move
from lutui.replay.explainer import Explainer, Gauge, Listing, Tone
from lutui.replay.frames import PRED, Cursor, Frame, FrameKind, RequestFrames
from lutui.support.text import counted

MTF = "mtf"

HOME_AND_AWAY = (
    "Home and away",
    "Its list is always one of two: PRED's, when it is at home, or that of move-to-front, MTF, "
    "when it is away. Changing costs the distance between them: the pairs that they order "
    "differently. That is d before a request and d′ after it. On a request, PRED pays p and MTF z.",
)


class SwitchingExplainer(Explainer):
    """Explains an algorithm whose list is always PRED's (at home) or MTF's (away)."""

    change_lines: ClassVar[Sequence[int]]  # the lines that change lists
    # A line, and those whose frame it may join.
    shown_with: ClassVar[Mapping[int | FrameKind, Sequence[int]]]
    brief_code: ClassVar = {
        PAID_MOVE: "  at home: pay for them too",
        FREE_MOVE: "  move e as the chosen list did",
    }
    paid_lines: ClassVar = {
        **dict.fromkeys([PRED_MOVE, MTF_MOVE, FREE_MOVE], False),
        **dict.fromkeys([PRED_SWAP, PAID_MOVE], True),
    }

    def frames(self, log: Sequence[Move], heads: bool) -> Iterator[Frame]:
        """Cut a request's log into frames. A change of list is one, however many swaps it takes."""
        frames: list[Frame] = []
        for line, group in groupby(super().frames(log, heads), lambda frame: frame.line):
            parts = list(group)
            if line in self.change_lines:
                moves = [move for part in parts for move in part.moves]
                parts = [Frame(line, moves, parts[-1].notes)]
            if frames and line in self.shown_with.get(frames[-1].line, ()):
                parts[0] = parts[0]._replace(notes=[*frames.pop().notes, *parts[0].notes])
            frames += parts
        return iter(frames)

    def listings(self) -> list[Listing]:
        """The pseudocode, where a line is also highlighted in the frames that it joins."""
        (listing,) = super().listings()
        rows = [
            row._replace(highlighted_at={line, *self.shown_with.get(line, ())})
            for line, row in zip(self.algorithm.lines, listing.lines, strict=True)
        ]
        return [listing._replace(lines=rows)]

    def variables(self, cursor: Cursor) -> dict[str, int]:
        """The algorithm's variables at the cursor: as this request set them, or else as before."""
        before = zip(self.algorithm.variables, _state_before(cursor).numbers.tolist(), strict=False)
        return dict(before) | cursor.variables

    def describe_place(self, cursor: Cursor) -> str:
        """A few words on whether the algorithm is at home, away or on its way."""
        if cursor.midway and cursor.frame.line in self.change_lines:
            return "changing lists"
        return "away, with MTF" if self.variables(cursor)["away"] else "at home, with PRED"

    def describe_arrival(self, cursor: Cursor) -> str:
        """The sentence that announces a request, with where PRED and MTF have its item."""
        if cursor.request.has_line(PRED_SWAP):
            return super().describe_arrival(cursor)
        y, z = (self.requested_position(cursor, spec) for spec in (PRED, MTF))
        return (
            f"{self.requested_name(cursor)} is requested. PRED has it at position {y:,}, and MTF "
            f"has it at position {z:,}. {self.label} looks at that before it serves."
        )

    def describe_change(self, cursor: Cursor) -> str:
        """A clause on which list the algorithm changes to in this frame, and what that costs."""
        way, whose = ("away", "MTF") if self.variables(cursor)["away"] else ("home", "PRED")
        paid = sum(move.paid for move in cursor.frame.moves)
        return f"{self.label} goes {way}: it pays {paid:,} to put its list in {whose}'s order"

    def step_metrics(self, request: RequestFrames) -> Sequence[Metrics]:
        """No metrics: the gauges need only the algorithm's variables."""
        return []


class ThriftyExplainer(SwitchingExplainer):
    """Explains thrifty by its savings, and by the price of changing lists."""

    change_lines = thrifty.GO_HOME, thrifty.GO_AWAY
    shown_with: ClassVar = {thrifty.SAVE: [thrifty.WEIGH_LEAVING]}
    brief_code: ClassVar = SwitchingExplainer.brief_code | {
        thrifty.WEIGH_STAYING: "if away: update the margin",
        thrifty.GO_HOME: "  if it is below 0: go home",
        thrifty.SAVE: "  update the savings",
        thrifty.WEIGH_LEAVING: "if home: funds ← min(lead, savings)",
        thrifty.GO_AWAY: "  if funds ≥ 3 × distance: go away",
    }
    paid_lines: ClassVar = SwitchingExplainer.paid_lines | dict.fromkeys(change_lines, True)

    def amount(self, times_k: int) -> str:
        """An amount that is kept multiplied by 1/ε, as a decimal number."""
        return number(times_k / self.k, 2 if self.k <= 100 else 6).replace("-", "−")

    def describe_start(self) -> str:
        """The sentence before the first request, which introduces thrifty."""
        return (
            "thrifty keeps to PRED's list, its home, and saves what it may pay beyond PRED's cost. "
            "With enough saved, it can go away to the list of move-to-front, MTF."
        )

    def describe_line(self, cursor: Cursor, line: int) -> str:
        """The sentence for a line, with the savings, margin or lead that it sets."""
        now = self.variables(cursor)
        savings, d = self.amount(now["savings"]), now["d"]
        if line == thrifty.WEIGH_STAYING:
            return self._describe_margin(cursor)
        if line == thrifty.GO_HOME:
            change = self.describe_change(cursor)
            return f"The margin is spent, so {change}. Its savings are now {savings}."
        if line == thrifty.SAVE:
            return f"Its savings are now {savings}, and the way home would cost {d:,}."
        if line == thrifty.WEIGH_LEAVING and not now["lead"]:
            return f"Its savings are now {savings}. MTF has no recent lead over PRED, so it stays."
        if line == thrifty.WEIGH_LEAVING:
            leaves = cursor.request.has_line(thrifty.GO_AWAY)
            return (
                f"Its savings are now {savings}, and MTF's recent lead over PRED is "
                f"{now['lead']:,}. The way away would cost {d:,}, and both must reach 3 times "
                f"that: {'they have' if leaves else 'not yet'}."
            )
        if line == thrifty.GO_AWAY:
            change = self.describe_change(cursor)
            return f"{change}. Its savings are now {savings}, enough for the way home."
        return super().describe_line(cursor, line)

    def _describe_margin(self, cursor: Cursor) -> str:
        """The sentence for line 1, which looks ahead to the end of the request."""
        now, end = self.variables(cursor), Cursor(cursor.request)
        before = int(_state_before(cursor).numbers[thrifty.MARGIN])
        pred, mtf = (end.request_costs[spec].total for spec in (PRED, MTF))
        way = _change(f"{now['d']:,}", f"{self.variables(end)['d']:,}")
        margin = _change(self.amount(before), self.amount(now["margin"]))
        full = ", the most that it can be" if now["margin"] == now["stake"] else ""
        return (
            f"On this request PRED will pay {pred:,} and MTF {mtf:,}, and the price of the way "
            f"home {way}. So thrifty's margin {margin}{full}."
        )

    def role(self, cursor: Cursor, spec: str) -> str | None:
        """The words beside a list's name: for thrifty's own, where it is and its amounts."""
        if spec != self.primary:
            return super().role(cursor, spec)
        now = self.variables(cursor)
        other = f"margin {self.amount(now['margin'])}" if now["away"] else f"lead {now['lead']:,}"
        return f"{self.describe_place(cursor)} · savings {self.amount(now['savings'])} · {other}"

    def step_gauges(self, cursor: Cursor, metrics: Sequence[Metrics]) -> dict[str, Gauge]:
        """One gauge: its savings or funds, against the price of changing lists."""
        now = self.variables(cursor)
        d, savings = now["d"], now["savings"]
        when = "before this request" if cursor.number and "d" not in cursor.variables else "now"
        if now["away"]:
            title = "Away: it can always pay its way home"
            share = self.k * d / max(savings, 1)
            sign, tone = ("≤", Tone.GOOD) if self.k * d <= savings else (">", Tone.BAD)
            statement = f"way home {d:,} {sign} savings {self.amount(savings)}"
        else:
            title, tone = "Home: funds are min(lead, savings)", Tone.WARNING
            funds = min(self.k * now["lead"], savings)
            share = funds / max(3 * self.k * d, 1)
            statement = f"funds {self.amount(funds)}; it leaves at 3 × {d:,}"
        return {"t1": Gauge(title, statement, when, (share, share), tone)}

    def help_sections(self) -> list[tuple[str, str]]:
        savings = (
            "Savings",
            "What thrifty could spend and still be within 1+ε of PRED. MTF's lead is how much less "
            "than PRED it has paid of late, and the funds are the smaller of the two. thrifty "
            "leaves when they are 3 times the distance. What is then left over after the way there "
            "and back is its stake, and the most that its margin can be. It needs no coin.",
        )
        return [HOME_AND_AWAY, savings, super().help_sections()[-1]]


class HedgeExplainer(SwitchingExplainer):
    """Explains hedge by q, its chance of being away."""

    change_lines = (hedge.CHANGE,)
    shown_with: ClassVar = {hedge.COMPARE: [hedge.RAISE, hedge.LOWER]}
    brief_code: ClassVar = SwitchingExplainer.brief_code | {
        hedge.COMPARE: "u ← MTF's gain on this request",
        hedge.RAISE: "if u > 0: raise q",
        hedge.LOWER: "else: lower q, to ε/4 at least",
        hedge.TOSS: "toss, to be away with chance q",
        hedge.CHANGE: "  if the coin says so: change",
        hedge.REMEMBER: "  D ← the largest distance so far",
    }
    paid_lines: ClassVar = SwitchingExplainer.paid_lines | {hedge.CHANGE: True}

    def frames(self, log: Sequence[Move], heads: bool) -> Iterator[Frame]:
        """Cut a request's log into frames, without the toss if there is no chance of a change."""
        frames = super().frames(log, heads)
        return (frame for frame in frames if frame.line != hedge.TOSS or frame.notes[0].target)

    def q_before(self, cursor: Cursor) -> float:
        """The chance of being away, before the cursor's request."""
        # The runner starts it at 0, below its floor of ε/4, to make the opening toss.
        return max(float(_state_before(cursor).reals[0]), 0.25 / self.k)

    def q(self, cursor: Cursor) -> float:
        """The chance of being away, at the cursor."""
        if "q" in cursor.variables:
            return cursor.variables["q"] / hedge.UNIT
        return self.q_before(cursor)

    def describe_start(self) -> str:
        """The sentence before the first request, which introduces hedge."""
        return (
            "hedge keeps to PRED's list, its home, or goes away to that of move-to-front, MTF. "
            "It is away with a chance q, which grows while MTF does better."
        )

    def describe_line(self, cursor: Cursor, line: int) -> str:
        """The sentence for a line, with the chance or the distance that it sets."""
        now = self.variables(cursor)
        if line in (hedge.RAISE, hedge.LOWER):
            old, new = _percent(self.q_before(cursor)), _percent(self.q(cursor))
            verb = "rises" if now["u"] > 0 else "falls"
            how = "stays at" if old == new else f"{verb} from {old} to"
            why = "MTF gains on PRED" if now["u"] > 0 else "MTF gains nothing on PRED"
            if now["g"]:
                why += ", once their growing distance is counted"
            return f"{why}: q, the chance of being away, {how} {new}."
        if line == hedge.TOSS:
            chance = _percent(now["chance"] / hedge.UNIT)
            coin = "change" if cursor.request.has_line(hedge.CHANGE) else "stay"
            return f"To match q, it must change lists with chance {chance}. The coin says {coin}."
        if line == hedge.CHANGE:
            return f"{self.describe_change(cursor)}."
        if line == hedge.REMEMBER:
            return (
                f"PRED and MTF now order {counted(now['d'], 'pair')} differently. The most so far "
                f"is {now['D']:,}, and the larger that is, the more slowly q changes."
            )
        return super().describe_line(cursor, line)

    def given_coins(self, end: Cursor) -> list[str]:
        """What its coin says, if it tosses one."""
        if not end.request.has_line(hedge.TOSS):
            return []
        return [f"The coin says {'change' if end.request.has_line(hedge.CHANGE) else 'stay'}."]

    def role(self, cursor: Cursor, spec: str) -> str | None:
        """The words beside a list's name: for hedge's own, where it is and its chance q."""
        if spec != self.primary:
            return super().role(cursor, spec)
        return f"{self.describe_place(cursor)} · chance of away {_percent(self.q(cursor))}"

    def step_gauges(self, cursor: Cursor, metrics: Sequence[Metrics]) -> dict[str, Gauge]:
        """One gauge: its chance of being away."""
        q = self.q(cursor)
        statement = f"q, the chance of being away: {_percent(q)}"
        place = self.describe_place(cursor)
        return {"q": Gauge("Between PRED and MTF", statement, place, (q, q), Tone.WARNING)}

    def help_sections(self) -> list[tuple[str, str]]:
        chance = (
            "The chance q",
            "hedge is away with chance q, which is never below ε/4. D is the largest distance so "
            "far, and g how much a request adds to it. MTF's gain is u = p − z − 2g. Each request "
            "multiplies q by a factor that depends on u/D, so q needs only about log(1/ε) steps to "
            "go from one end to the other.",
        )
        return [HOME_AND_AWAY, chance, super().help_sections()[-1]]


def _state_before(cursor: Cursor) -> TwoLists:
    """The algorithm's state before the cursor's request."""
    runner = cursor.request.runner_before
    assert isinstance(runner, SwitchingRunner)
    return runner.state


def _change(old: str, new: str) -> str:
    """Words for how an amount changes, as "goes from 9 to 2"."""
    return f"stays at {new}" if old == new else f"goes from {old} to {new}"


def _percent(chance: float) -> str:
    return f"{100 * chance:.3g}%"
