"""How ALG is explained: its frames, sentences, marks and gauges."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import groupby
from types import SimpleNamespace
from typing import ClassVar, NamedTuple

import numpy as np

from lutui.algorithms.alg.claims import PER_REQUEST, inequality_i, inequality_ii
from lutui.algorithms.alg.lists import (
    FOLLOW,
    LINES,
    ORDER_JPQ,
    ORDER_JQP,
    REPAIR_I,
    REPAIR_II,
    RESCUE,
    SWAP_QJ,
    TEST_I,
    TOSS,
)
from lutui.engine.batch import Batch
from lutui.engine.claims import Metrics, number, smoothness_bound
from lutui.engine.compiled.columns import Column
from lutui.engine.moves import (
    ACCESS,
    HEADING,
    MTF_MOVE,
    PRED_MOVE,
    PRED_SWAP,
    Log,
    Move,
    branches_in,
    rows_of,
)
from lutui.engine.runner import State
from lutui.replay.frames import PRED, Board, Cursor, Frame
from lutui.replay.gauges import Gauge, Readings, Tone, setting_at
from lutui.replay.story import Fact, Mark, Story, short
from lutui.support.text import counted

MTF = "mtf-eps"
ON_RED = {REPAIR_II, SWAP_QJ, ORDER_JQP, ORDER_JPQ}  # the lines that red positions explain


class Standing(NamedTuple):
    """How an item stands with the invariant. A slack is negative while it is broken."""

    k: int
    x: int
    y: int
    z: int
    inv: int

    @property
    def slack_i(self) -> int:
        left, right = inequality_i(self.k, self.inv, self.x)
        return right - left

    @property
    def slack_ii(self) -> int:
        left, right = inequality_ii(self.k, self.x, self.z)
        return right - left

    @property
    def i(self) -> str:
        """The inequality in numbers, with the sign that is true of them."""
        return f"{self.k}·{self.inv} {'≥' if self.slack_i < 0 else '<'} {self.x}"

    @property
    def ii(self) -> str:
        return f"{self.x} {'>' if self.slack_ii < 0 else '≤'} {self.k}·{self.z}"

    @property
    def broken(self) -> str:
        return "(II)" if self.slack_ii < 0 else "(I)" if self.slack_i < 0 else ""


class AlgStory(Story):
    briefs: ClassVar = {
        ACCESS: "access e, paying its position x",
        FOLLOW: "e passes what PRED has behind it",
        REPAIR_II: "while (II) breaks: swap the farthest",
        MTF_MOVE: " MTF_ε moves e to its front",
        RESCUE: " if x > 1/ε: move e to 1/ε",
        REPAIR_I: " while (I) breaks: swap the nearest",
        TEST_I: "if j breaks (I); ALG has p q j:",
        SWAP_QJ: " if q is not on red: p j q",
        ORDER_JQP: " if q has no slack in (II): j q p",
        ORDER_JPQ: " else: j p q",
    }
    paid_lines: ClassVar = {
        **dict.fromkeys([PRED_MOVE, FOLLOW, MTF_MOVE, RESCUE], False),
        **dict.fromkeys([PRED_SWAP, REPAIR_I, *ON_RED], True),
    }
    toss = TOSS

    def standing(self, board: Board, item: int) -> Standing:
        x, y, z = (board.position(spec, item) for spec in (self.primary, PRED, MTF))
        return Standing(self.k, x, y, z, len(board.inverted(self.primary, PRED, item)))

    def frames(self) -> Iterator[Frame]:
        """A line that is reached gets a frame even if it finds nothing to do."""
        log = self.episode.log
        lazy = [row for row in log if LINES[row.line].after_paid_swap]
        by_line = {line: list(rows) for line, rows in groupby(log[len(lazy) :], lambda m: m.line)}
        yield from self.loop(PRED_SWAP, lazy) if lazy else ()
        lines = [ACCESS, PRED_MOVE]
        lines += [FOLLOW] * (PRED_MOVE in by_line or FOLLOW in by_line)
        lines += [REPAIR_II] * (FOLLOW in by_line)
        lines += [TOSS, MTF_MOVE, RESCUE, REPAIR_I] if self.episode.heads else [TOSS]
        for line in lines:
            yield from self.loop(line, by_line.get(line, []))

    def opening(self) -> str:
        return (
            "ALG follows the predictor's list, PRED, as far as that is safe: no item may sit more "
            f"than {self.k} times as deep as in MTF_ε, a cautious move-to-front."
        )

    def explain(self, cursor: Cursor, line: int) -> str:
        if line == ACCESS:
            return self.access(cursor)
        if cursor.move is None:
            return self._standstill(cursor, line)
        return self._move(cursor, cursor.move) + self._next_breach(cursor)

    def _standstill(self, cursor: Cursor, line: int) -> str:
        k, e, item = self.k, self.requested, self.episode.item or 0
        x, y = (cursor.board.position(spec, item) for spec in (self.primary, PRED))
        if line == FOLLOW and x > 1:
            ahead = self.name(cursor.board.item(self.primary, x - 1))
            return f"ALG leaves {e} at position {x:,}, behind {ahead}, as PRED has them."
        if line == TOSS and cursor.coin:
            return f"Heads (chance 1/{k}): this time ALG trusts the request over the predictor."
        return {
            PRED_MOVE: f"The predictor is content: PRED leaves {e} at position {y:,}.",
            FOLLOW: f"ALG has {e} at its front already.",
            REPAIR_II: f"No item is over {k} times as deep as in MTF_ε, so nothing needs repair.",
            TOSS: f"Tails (chance {k - 1}/{k}): nothing more moves.",
            MTF_MOVE: f"MTF_ε has {e} at its front already.",
            RESCUE: f"ALG has {e} at position {x:,}, within the first 1/ε = {k:,}: no rescue.",
            REPAIR_I: "ALG's order is still near enough to PRED's, so nothing needs repair.",
        }[line]

    def _move(self, cursor: Cursor, move: Move) -> str:
        e, way = self.name(move.item), f"from {move.source:,} to {move.target:,}"
        passed = self.name(cursor.before.item(self.cast.moved_by(move.line), move.source - 1))
        if move.line == FOLLOW:
            items = counted(move.source - move.target, "item")
            return f"ALG moves {e} {way}, for free, past {items} that PRED has behind it."
        if move.line == RESCUE:
            return f"The rescue: whatever PRED says, ALG moves {e} {way}, which is 1/ε, for free."
        if move.line in (REPAIR_I, REPAIR_II):
            which = "(I)" if move.line == REPAIR_I else "(II)"
            return f"To repair {which}, ALG pays 1 to move {e} {way}, past {passed}."
        if move.line == PRED_SWAP:
            calm = "" if self._repair_due(cursor) else " That breaks nothing, so ALG ignores it."
            return f"PRED pays 1 to move {e} {way}, past {passed}.{calm}"
        if move.line == SWAP_QJ:
            return f"{passed} was not on a red position: ALG pays 1 to move {e} {way}, past it."
        if move.line == ORDER_JQP and move.paid == 1:
            return f"ALG pays 1 to move {e} {way}, back on its red position."
        if move.line in (ORDER_JQP, ORDER_JPQ):
            spare = f" (II) lets {passed} stay back." * (move.line == ORDER_JPQ)
            return f"ALG pays 2 to move {e} {way}, for {passed} was on a red position.{spare}"
        return self.moved(move)

    def _repair_due(self, cursor: Cursor) -> Move | None:
        following = self.episode.frames[cursor.index + 1 : cursor.index + 2]
        return following[0].moves[0] if following and following[0].pays else None

    def _next_breach(self, cursor: Cursor) -> str:
        """Why the next frame pays, said while it is still to be seen."""
        if (move := self._repair_due(cursor)) is None:
            return ""
        now = self.standing(cursor.board, move.item)
        text = f" Now {self.name(move.item)}, at position {now.x:,} in ALG, breaks"
        if move.line == REPAIR_II or (move.line == ORDER_JQP and move.paid == 1):
            return f"{text} (II): that is over {self.k} times its position {now.z:,} in MTF_ε."
        ahead = f"{counted(now.inv, 'item')} ahead of it {'is' if now.inv == 1 else 'are'}"
        return f"{text} (I): {ahead} behind it in PRED, too many ({now.i})."

    def about(self) -> list[tuple[str, str]]:
        return [
            (
                "Three lists",
                "PRED is the predictor's: cheap when it is right, ruinous when it is wrong. MTF_ε "
                "is move-to-front, but only when a coin falls heads, with chance ε: slow, but on "
                "average never far from the optimum, OPT. ALG stays close to both.",
            ),
            (
                "The invariant",
                "An item is at x in ALG, y in PRED and z in MTF_ε. Its INV set is the items before "
                "it in ALG but after it in PRED. ALG keeps, for every item:\n"
                "  (I)   |INV| < ε·x   so it pays little more than PRED\n"
                "  (II)  ε·x ≤ z       so it is safe if PRED is wrong\n"
                "An item's slack is how far it is from breaking one. A red position is a multiple "
                "of 1/ε.\nOn average over the coin, ALG pays at most 1+6ε times PRED and 3/ε² "
                "times OPT, if PRED makes only free moves. One unlucky run may pay more.",
            ),
        ]

    def position_mark(
        self, cursor: Cursor, spec: str, position: int, detailed: bool
    ) -> Mark | None:
        if spec != self.primary or position % self.k:
            return None
        due = self._repair_due(cursor)
        wanted = detailed or cursor.frame.line in ON_RED or (due and due.line in ON_RED)
        return Mark("◆", "red position", Tone.BAD) if wanted else None

    def item_mark(
        self, cursor: Cursor, spec: str, item: int, inspected: int | None, detailed: bool
    ) -> Mark | None:
        board, due = cursor.board, self._repair_due(cursor)
        if spec not in (self.primary, PRED) or not (detailed or due):
            return None
        if spec == self.primary and (broken := self.standing(board, item).broken):
            return Mark("!", f"breaks {broken}", Tone.BAD)
        if due is not None and due.line != REPAIR_II:
            inspected = due.item
        elif not detailed or inspected is None:
            return None
        ahead, behind = (
            board.position(s, inspected) - board.position(s, item) for s in (self.primary, PRED)
        )
        name = short(self.cast.names[inspected], 8)
        return Mark("~", f"wrongly ahead of {name}", Tone.WARY) if ahead > 0 > behind else None

    def facts(self, cursor: Cursor, item: int) -> list[Fact]:
        now, members = (
            self.standing(cursor.board, item),
            cursor.board.inverted(self.primary, PRED, item),
        )
        facts = [
            fact._replace(about=f"{letter}, its {fact.about}")
            for letter, fact in zip("xyz", super().facts(cursor, item), strict=True)
        ]
        names = " ".join(short(self.cast.names[member], 12) for member in members[:8].tolist())
        inv = f"{{{names}}}" if len(names) <= 16 and now.inv <= 8 else counted(now.inv, "item")
        facts.append(Fact("INV, wrongly ahead", inv))
        for name, rule, numbers, slack in (
            ("(I)", " |INV|/ε < x", now.i, now.slack_i),
            ("(II)", "x ≤ z/ε", now.ii, now.slack_ii),
        ):
            verdict, tone = ("broken", Tone.BAD) if slack < 0 else (f"slack {slack:,}", Tone.GOOD)
            facts.append(Fact(f"{name} {rule}", f"{numbers}, {verdict}", f"{name} {verdict}", tone))
        return facts

    @staticmethod
    def quick_metrics(log: Log, batch: Batch, k: int) -> Metrics:
        """Those of Algorithm 1 alone, which the logged moves state outright."""
        line, _, source, _, paid = rows_of(log).T
        play, to = np.cumsum(line == HEADING) - 1, batch.to[branches_in(log).t - batch.first]

        def total(values: Column, of: int) -> Column:
            return np.bincount(play, values * (line == of), len(to)).astype(np.int64)

        y = np.maximum(total(source, PRED_MOVE), to)
        swaps = {"swaps_2_3": total(paid, REPAIR_II), "swaps_3_3": total(paid, REPAIR_I)}
        return SimpleNamespace(k=k, x=total(source, ACCESS), y=y, **swaps)

    def plays(self) -> tuple[int, int]:
        """What Algorithm 1 alone pays for the request, on tails and on heads."""
        request = self.episode.request
        assert request is not None and isinstance(self.episode.before, State)
        *_, heads = self.episode.before.branches(request, logged=True)
        assert heads.log is not None
        facts = self.quick_metrics(heads.log, request, self.k)
        tails = int(facts.x[0] + facts.swaps_2_3[0])
        return tails, tails + int(facts.swaps_3_3[0])

    def step_gauges(self, cursor: Cursor, readings: Readings) -> dict[str, Gauge]:
        return {PER_REQUEST.id: self._request_gauge(cursor, readings.plays)}

    def _request_gauge(self, cursor: Cursor, by_coin: Sequence[int]) -> Gauge:
        title = "This request, over both coins"
        if why := PER_REQUEST.not_applicable(setting_at(cursor)):
            return Gauge(title, "this request: not claimed", why)
        if not (cursor.accessed and by_coin):
            return Gauge(title, "this request: no ratio yet")
        (tails, heads), paid = by_coin, self._access_cost(cursor, PRED)
        mean, factor = tails + Fraction(heads - tails, self.k), smoothness_bound(self.k)
        held = mean <= factor * paid
        start = f"mean cost {number(mean)} {'≤' if held else '>'}"
        note = (
            f"{tails:,} on either coin" if tails == heads else f"tails {tails:,}, heads {heads:,}"
        )
        if held and cursor.coin and heads > factor * paid:
            note = f"heads {heads:,}: unlucky, not wrong"
        share = float(mean / (factor * paid))
        return Gauge(
            title,
            f"{start} (1+6ε)·{paid:,}, where PRED's access cost {paid:,}",
            note,
            (share, share),
            Tone.GOOD if held else Tone.BAD,
            f"{start} {number(factor)} × PRED's {paid:,}",
        )
