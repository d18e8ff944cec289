"""How thrifty and hedge are explained: their frames, sentences and gauges."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import ClassVar

from lutui.algorithms.switching import hedge, thrifty
from lutui.algorithms.switching.lists import SwitchingRunner, TwoLists
from lutui.engine.claims import Metrics, number
from lutui.engine.moves import FREE_MOVE, MTF_MOVE, PAID_MOVE, PRED_MOVE, PRED_SWAP
from lutui.replay.frames import PRED, Cursor, Frame
from lutui.replay.gauges import Gauge, Readings, Tone
from lutui.replay.story import Listing, Story
from lutui.support.text import counted

MTF = "mtf"

HOME_AND_AWAY = (
    "Home and away",
    "Its list is always one of two: PRED's, when it is at home, or that of move-to-front, MTF, "
    "when it is away. Changing costs the distance between them: the pairs that they order "
    "differently. That is d before a request and d′ after it. On a request, PRED pays p and MTF z.",
)


class SwitchingStory(Story):
    changes: ClassVar[Sequence[int]]  # the lines that change lists
    shown_with: ClassVar[Mapping[int, Sequence[int]]]  # a line, and those whose frame it may join
    briefs: ClassVar = {
        PAID_MOVE: "  at home: pay for them too",
        FREE_MOVE: "  move e as the chosen list did",
    }
    paid_lines: ClassVar = {
        **dict.fromkeys([PRED_MOVE, MTF_MOVE, FREE_MOVE], False),
        **dict.fromkeys([PRED_SWAP, PAID_MOVE], True),
    }

    def frames(self) -> Iterator[Frame]:
        """A change of list is one frame, however many swaps it takes."""
        frames: list[Frame] = []
        for line, group in groupby(super().frames(), lambda frame: frame.line):
            parts = list(group)
            if line in self.changes:
                parts = [
                    Frame(line, [move for part in parts for move in part.moves], parts[-1].notes)
                ]
            if frames and line in self.shown_with.get(frames[-1].line, ()):  # type: ignore[arg-type]
                parts[0] = parts[0]._replace(notes=[*frames.pop().notes, *parts[0].notes])
            frames += parts
        return iter(frames)

    def listings(self) -> list[Listing]:
        (listing,) = super().listings()
        rows = zip(self.cast.algorithm.lines, listing.lines, strict=True)
        lit = [row._replace(lit={line, *self.shown_with.get(line, ())}) for line, row in rows]
        return [listing._replace(lines=lit)]

    @property
    def start(self) -> TwoLists:
        """Its state before the request."""
        assert isinstance(self.episode.before, SwitchingRunner)
        return self.episode.before.state

    def values(self, cursor: Cursor) -> dict[str, int]:
        kept = zip(self.cast.algorithm.variables, self.start.numbers.tolist(), strict=False)
        return dict(kept) | cursor.variables

    def place(self, cursor: Cursor) -> str:
        if cursor.midway and cursor.frame.line in self.changes:
            return "changing lists"
        return "away, with MTF" if self.values(cursor)["away"] else "at home, with PRED"

    def arrival(self, cursor: Cursor) -> str:
        if any(row.line == PRED_SWAP for row in self.episode.log):
            return super().arrival(cursor)
        y, z = (cursor.board.position(spec, self.episode.item or 0) for spec in (PRED, MTF))
        return (
            f"{self.requested} is requested. PRED has it at position {y:,}, and MTF has it at "
            f"position {z:,}. {self.label} looks at that before it serves."
        )

    def change(self, cursor: Cursor) -> str:
        way, whose = ("away", "MTF") if self.values(cursor)["away"] else ("home", "PRED")
        paid = sum(move.paid for move in cursor.frame.moves)
        return f"{self.label} goes {way}: it pays {paid:,} to put its list in {whose}'s order"

    def plays(self) -> Sequence[Metrics]:
        return []


class ThriftyStory(SwitchingStory):
    changes = thrifty.GO_HOME, thrifty.GO_AWAY
    shown_with: ClassVar = {thrifty.SAVE: [thrifty.WEIGH_LEAVING]}
    briefs: ClassVar = SwitchingStory.briefs | {
        thrifty.WEIGH_STAYING: "if away: update the margin",
        thrifty.GO_HOME: "  if it is below 0: go home",
        thrifty.SAVE: "  update the savings",
        thrifty.WEIGH_LEAVING: "if home: funds ← min(lead, savings)",
        thrifty.GO_AWAY: "  if funds ≥ 3 × distance: go away",
    }
    paid_lines: ClassVar = SwitchingStory.paid_lines | dict.fromkeys(changes, True)

    def money(self, times_k: int) -> str:
        return number(times_k / self.k, 2 if self.k <= 100 else 6)

    def opening(self) -> str:
        return (
            "thrifty keeps to PRED's list, its home, and saves what it may pay beyond PRED's cost. "
            "With enough saved, it can go away to the list of move-to-front, MTF."
        )

    def explain(self, cursor: Cursor, line: int) -> str:
        now = self.values(cursor)
        savings, d = self.money(now["savings"]), now["d"]
        if line == thrifty.WEIGH_STAYING:
            return (
                "While away, thrifty has a margin: how much ground it will lose to PRED before it "
                f"goes home. With this request, the margin becomes {self.money(now['margin'])}."
            )
        if line == thrifty.GO_HOME:
            return f"The margin is spent, so {self.change(cursor)}. Its savings are now {savings}."
        if line == thrifty.SAVE:
            return f"Its savings are now {savings}, and the way home would cost {d:,}."
        if line == thrifty.WEIGH_LEAVING and not now["lead"]:
            return f"Its savings are now {savings}. MTF has no recent lead over PRED, so it stays."
        if line == thrifty.WEIGH_LEAVING:
            leaves = any(frame.line == thrifty.GO_AWAY for frame in self.episode.frames)
            return (
                f"Its savings are now {savings}, and MTF's recent lead over PRED is "
                f"{now['lead']:,}. The way away would cost {d:,}, and both must reach 3 times "
                f"that: {'they have' if leaves else 'not yet'}."
            )
        if line == thrifty.GO_AWAY:
            return f"{self.change(cursor)}. Its savings are now {savings}, enough for the way home."
        return super().explain(cursor, line)

    def role(self, cursor: Cursor, spec: str) -> str | None:
        if spec != self.primary:
            return super().role(cursor, spec)
        return f"{self.place(cursor)} · savings {self.money(self.values(cursor)['savings'])}"

    def step_gauges(self, cursor: Cursor, readings: Readings) -> dict[str, Gauge]:
        now = self.values(cursor)
        d, savings = now["d"], now["savings"]
        when = "before this request" if cursor.number and "d" not in cursor.variables else "now"
        if now["away"]:
            share, held = self.k * d / max(savings, 1), self.k * d <= savings
            statement = f"way home {d:,} {'≤' if held else '>'} savings {self.money(savings)}"
            tone = Tone.GOOD if held else Tone.BAD
            return {
                "t1": Gauge(
                    "Away: it can always pay its way home", statement, when, (share, share), tone
                )
            }
        funds = min(self.k * now["lead"], savings)
        share = funds / max(3 * self.k * d, 1)
        statement = f"funds {self.money(funds)}; it leaves at 3 × {d:,}"
        title = "Home: funds are min(lead, savings)"
        return {"t1": Gauge(title, statement, when, (share, share), Tone.WARY)}

    def about(self) -> list[tuple[str, str]]:
        savings = (
            "Savings",
            "What thrifty could spend and still be within 1+ε of PRED. MTF's lead is how much less "
            "than PRED it has paid of late, and the funds are the smaller of the two. thrifty "
            "leaves when they are 3 times the distance. What is then left over after the way there "
            "and back is its stake, and the most that its margin can be. It needs no coin.",
        )
        return [HOME_AND_AWAY, savings, super().about()[-1]]


def percent(chance: float) -> str:
    return f"{100 * chance:.3g}%"


class HedgeStory(SwitchingStory):
    changes = (hedge.CHANGE,)
    shown_with: ClassVar = {hedge.COMPARE: [hedge.RAISE, hedge.LOWER]}
    briefs: ClassVar = SwitchingStory.briefs | {
        hedge.COMPARE: "u ← MTF's gain on this request",
        hedge.RAISE: "if u > 0: raise q",
        hedge.LOWER: "else: lower q, to ε/4 at least",
        hedge.TOSS: "toss, to be away with chance q",
        hedge.CHANGE: "  if the coin says so: change",
        hedge.REMEMBER: "  D ← the largest distance so far",
    }
    paid_lines: ClassVar = SwitchingStory.paid_lines | {hedge.CHANGE: True}

    def frames(self) -> Iterator[Frame]:
        """With no chance of a change, there is no toss to show."""
        return (f for f in super().frames() if f.line != hedge.TOSS or f.notes[0].target)

    @property
    def first_q(self) -> float:
        """Before the request. The runner starts it at 0, to make the opening toss."""
        return max(float(self.start.reals[0]), 0.25 / self.k)

    def q(self, cursor: Cursor) -> float:
        return cursor.variables["q"] / hedge.UNIT if "q" in cursor.variables else self.first_q

    def opening(self) -> str:
        return (
            "hedge keeps to PRED's list, its home, or goes away to that of move-to-front, MTF. "
            "It is away with a chance q, which grows while MTF does better."
        )

    def explain(self, cursor: Cursor, line: int) -> str:
        now = self.values(cursor)
        if line in (hedge.RAISE, hedge.LOWER):
            old, new = percent(self.first_q), percent(self.q(cursor))
            how = (
                f"{'rises' if now['u'] > 0 else 'falls'} from {old} to"
                if old != new
                else "stays at"
            )
            why = "MTF gains on PRED" if now["u"] > 0 else "MTF gains nothing on PRED"
            if now["g"]:
                why += ", once their growing distance is counted"
            return f"{why}: q, the chance of being away, {how} {new}."
        if line == hedge.TOSS:
            changes = any(frame.line == hedge.CHANGE for frame in self.episode.frames)
            chance, coin = percent(now["chance"] / hedge.UNIT), "change" if changes else "stay"
            return f"To match q, it must change lists with chance {chance}. The coin says {coin}."
        if line == hedge.CHANGE:
            return f"{self.change(cursor)}."
        if line == hedge.REMEMBER:
            return (
                f"PRED and MTF now order {counted(now['d'], 'pair')} differently. The record is "
                f"{now['D']:,}, and the larger that is, the more slowly q changes."
            )
        return super().explain(cursor, line)

    def role(self, cursor: Cursor, spec: str) -> str | None:
        if spec != self.primary:
            return super().role(cursor, spec)
        return f"{self.place(cursor)} · chance of away {percent(self.q(cursor))}"

    def step_gauges(self, cursor: Cursor, readings: Readings) -> dict[str, Gauge]:
        q = self.q(cursor)
        statement = f"q, the chance of being away: {percent(q)}"
        return {
            "q": Gauge("Between PRED and MTF", statement, self.place(cursor), (q, q), Tone.WARY)
        }

    def about(self) -> list[tuple[str, str]]:
        chance = (
            "The chance q",
            "hedge is away with chance q, which is never below ε/4. D is the largest distance so "
            "far, and g how much a request adds to it. MTF's gain is u = p − z − 2g. Each request "
            "multiplies q by a factor that depends on u/D, so q needs only about log(1/ε) steps to "
            "go from one end to the other.",
        )
        return [HOME_AND_AWAY, chance, super().about()[-1]]
