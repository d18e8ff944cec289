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
from lutui.replay.explainer import (
    Explainer,
    Gauge,
    ItemDetail,
    Mark,
    Tone,
    from_to,
    loop_frames,
    shorten,
)
from lutui.replay.frames import PRED, Cursor, Frame, ListOrders, RequestFrames
from lutui.support.text import counted

MTF = "mtf-eps"
ON_RED = {REPAIR_II, SWAP_QJ, ORDER_JQP, ORDER_JPQ}  # the lines that red positions explain
MOST_NAMED = 8  # items of an INV set; a larger one is only counted


class ItemInvariant(NamedTuple):
    """One item's numbers in ALG's invariant: its three positions, and the size of its INV set."""

    k: int
    x: int
    y: int
    z: int
    inv: int

    @property
    def slack_i(self) -> int:
        """How far inequality (I) is from breaking; negative while it is broken."""
        left, right = inequality_i(self.k, self.inv, self.x)
        return right - left

    @property
    def slack_ii(self) -> int:
        """How far inequality (II) is from breaking; negative while it is broken."""
        left, right = inequality_ii(self.k, self.x, self.z)
        return right - left

    @property
    def i_in_numbers(self) -> str:
        """Inequality (I) in numbers, with the sign that is true of them."""
        return f"{self.k}·{self.inv} {'≥' if self.slack_i < 0 else '<'} {self.x}"

    @property
    def ii_in_numbers(self) -> str:
        """Inequality (II) in numbers, with the sign that is true of them."""
        return f"{self.x} {'>' if self.slack_ii < 0 else '≤'} {self.k}·{self.z}"

    @property
    def broken(self) -> str:
        """The name of an inequality that the item breaks, "(II)" before "(I)"; else empty."""
        if self.slack_ii < 0:
            return "(II)"
        return "(I)" if self.slack_i < 0 else ""


class AlgExplainer(Explainer):
    """Explains ALG by its invariant: which item breaks it, and which line repairs that."""

    brief_code: ClassVar = {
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
    coin_line = TOSS

    def invariant(self, lists: ListOrders, item: int) -> ItemInvariant:
        """The invariant's numbers for one item in these lists."""
        x, y, z = (lists.position(spec, item) for spec in (self.primary, PRED, MTF))
        return ItemInvariant(self.k, x, y, z, len(lists.inverted(self.primary, PRED, item)))

    def frames(self, log: Sequence[Move], heads: bool) -> Iterator[Frame]:
        """Cut a request's log into frames, with one even for a line that finds nothing to do."""
        lazy = [row for row in log if LINES[row.line].after_paid_swap]
        by_line = {line: list(rows) for line, rows in groupby(log[len(lazy) :], lambda m: m.line)}
        if lazy:
            yield from loop_frames(PRED_SWAP, lazy)
        reached = [ACCESS, PRED_MOVE]
        if PRED_MOVE in by_line or FOLLOW in by_line:
            reached.append(FOLLOW)
        if FOLLOW in by_line:
            reached.append(REPAIR_II)
        reached += [TOSS, MTF_MOVE, RESCUE, REPAIR_I] if heads else [TOSS]
        for line in reached:
            yield from loop_frames(line, by_line.get(line, []))

    def describe_start(self) -> str:
        """The sentence before the first request, which introduces ALG."""
        return (
            "ALG follows the predictor's list, PRED, as far as that is safe: no item may sit more "
            f"than {self.k} times as deep as in MTF_ε, a cautious move-to-front."
        )

    def describe_line(self, cursor: Cursor, line: int) -> str:
        """The sentence for a line: its move and any violation that follows, or why it has none."""
        if cursor.move is None:
            return self._describe_idle_line(cursor, line)
        return self._describe_line_move(cursor, cursor.move) + self._describe_violation(cursor)

    def _describe_idle_line(self, cursor: Cursor, line: int) -> str:
        """The sentence for a line that moves nothing."""
        k, e = self.k, self.requested_name(cursor)
        x, y = (self.requested_position(cursor, spec) for spec in (self.primary, PRED))
        if line == FOLLOW and x > 1:
            ahead = self.name(cursor.lists.item(self.primary, x - 1))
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

    def _describe_line_move(self, cursor: Cursor, move: Move) -> str:
        """The sentence for a move, with the reason that its line has for it."""
        e, way = self.name(move.item), from_to(move)
        spec = self.lineup.moved_by(move.line)
        passed = self.name(cursor.lists_before.item(spec, move.source - 1))
        if move.line == FOLLOW:
            items = counted(move.source - move.target, "item")
            return f"ALG moves {e} {way}, for free, past {items} that PRED has behind it."
        if move.line == RESCUE:
            return f"The rescue: whatever PRED says, ALG moves {e} {way}, which is 1/ε, for free."
        if move.line in (REPAIR_I, REPAIR_II):
            which = "(I)" if move.line == REPAIR_I else "(II)"
            return f"To repair {which}, ALG pays 1 to move {e} {way}, past {passed}."
        if move.line == PRED_SWAP:
            ignored = (
                "" if self._next_repair(cursor) else " That breaks nothing, so ALG ignores it."
            )
            return f"PRED pays 1 to move {e} {way}, past {passed}.{ignored}"
        if move.line == SWAP_QJ:
            return f"{passed} was not on a red position: ALG pays 1 to move {e} {way}, past it."
        if move.line == ORDER_JQP and move.paid == 1:
            return f"ALG pays 1 to move {e} {way}, back on its red position."
        if move.line in (ORDER_JQP, ORDER_JPQ):
            spare = f" (II) lets {passed} stay back." if move.line == ORDER_JPQ else ""
            return f"ALG pays 2 to move {e} {way}, for {passed} was on a red position.{spare}"
        return self.describe_move(move)

    def _next_repair(self, cursor: Cursor) -> Move | None:
        """The move that ALG pays for in the next frame, if it pays for one."""
        following = cursor.request.frames[cursor.index + 1 : cursor.index + 2]
        return following[0].moves[0] if following and following[0].pays else None

    def _describe_violation(self, cursor: Cursor) -> str:
        """A sentence on the broken inequality that the next frame repairs; empty if none is."""
        if (move := self._next_repair(cursor)) is None:
            return ""
        now = self.invariant(cursor.lists, move.item)
        text = f" Now {self.name(move.item)}, at position {now.x:,} in ALG, breaks"
        if move.line == REPAIR_II or (move.line == ORDER_JQP and move.paid == 1):
            return f"{text} (II): that is over {self.k} times its position {now.z:,} in MTF_ε."
        ahead = f"{counted(now.inv, 'item')} ahead of it {'is' if now.inv == 1 else 'are'}"
        return f"{text} (I): {ahead} behind it in PRED, too many ({now.i_in_numbers})."

    def help_sections(self) -> list[tuple[str, str]]:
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
        """Marks ALG's red positions, when in detail or when the lines at hand are about them."""
        if spec != self.primary or position % self.k:
            return None
        due = self._next_repair(cursor)
        next_is_on_red = due is not None and due.line in ON_RED
        wanted = detailed or cursor.frame.line in ON_RED or next_is_on_red
        return Mark("◆", "red position", Tone.BAD) if wanted else None

    def item_mark(
        self, cursor: Cursor, spec: str, item: int, inspected: int | None, detailed: bool
    ) -> Mark | None:
        """Marks an item that breaks the invariant, or is wrongly ahead of the one looked at."""
        lists, due = cursor.lists, self._next_repair(cursor)
        if spec not in (self.primary, PRED) or not (detailed or due):
            return None
        if spec == self.primary and (broken := self.invariant(lists, item).broken):
            return Mark("!", f"breaks {broken}", Tone.BAD)
        if due is not None and due.line != REPAIR_II:
            inspected = due.item
        elif not detailed or inspected is None:
            return None
        ahead_in_alg = lists.position(self.primary, item) < lists.position(self.primary, inspected)
        behind_in_pred = lists.position(PRED, item) > lists.position(PRED, inspected)
        if not (ahead_in_alg and behind_in_pred):
            return None
        name = shorten(self.lineup.names[inspected], 8)
        return Mark("~", f"wrongly ahead of {name}", Tone.WARNING)

    def item_details(self, cursor: Cursor, item: int) -> list[ItemDetail]:
        """An item's three positions, its INV set, and its slack in (I) and (II)."""
        now = self.invariant(cursor.lists, item)
        details = [
            detail._replace(label=f"{letter}, its {detail.label}")
            for letter, detail in zip("xyz", super().item_details(cursor, item), strict=True)
        ]
        members = cursor.lists.inverted(self.primary, PRED, item)[:MOST_NAMED].tolist()
        names = " ".join(shorten(self.lineup.names[member], 12) for member in members)
        fits = len(names) <= 16 and now.inv <= MOST_NAMED
        inv = f"{{{names}}}" if fits else counted(now.inv, "item")
        details.append(ItemDetail("INV, wrongly ahead", inv))
        for name, rule, numbers, slack in (
            ("(I)", " |INV|/ε < x", now.i_in_numbers, now.slack_i),
            ("(II)", "x ≤ z/ε", now.ii_in_numbers, now.slack_ii),
        ):
            verdict, tone = ("broken", Tone.BAD) if slack < 0 else (f"slack {slack:,}", Tone.GOOD)
            value = f"{numbers}, {verdict}"
            details.append(ItemDetail(f"{name} {rule}", value, f"{name} {verdict}", tone))
        return details

    def quick_metrics(self, log: Log, batch: Batch) -> Metrics:
        """The metrics of Algorithm 1 alone, which the logged moves state outright."""
        line, _, source, _, paid = rows_of(log).T
        branch = np.cumsum(line == HEADING) - 1
        to = batch.to[branches_in(log).t - batch.first]

        def total(values: Column, of: int) -> Column:
            """For each branch, the sum of the values in the rows of one line."""
            return np.bincount(branch, values * (line == of), len(to)).astype(np.int64)

        y = np.maximum(total(source, PRED_MOVE), to)
        swaps = {"swaps_2_3": total(paid, REPAIR_II), "swaps_3_3": total(paid, REPAIR_I)}
        return SimpleNamespace(k=self.k, x=total(source, ACCESS), y=y, **swaps)

    def step_metrics(self, request: RequestFrames) -> Sequence[Metrics]:
        """The metrics of the request on heads, which hold its cost on tails too."""
        assert request.batch is not None and isinstance(request.runner_before, State)
        *_, heads = request.runner_before.branches(request.batch, logged=True)
        assert heads.log is not None
        return [self.quick_metrics(heads.log, request.batch)]

    def step_gauges(self, cursor: Cursor, metrics: Sequence[Metrics]) -> dict[str, Gauge]:
        """One gauge, on the current request's mean cost."""
        return {PER_REQUEST.id: self._request_gauge(cursor, metrics)}

    def _request_gauge(self, cursor: Cursor, metrics: Sequence[Metrics]) -> Gauge:
        """The gauge of the request's mean cost over both coins, against 1+6ε times PRED's."""
        title = "This request, over both coins"
        if why := PER_REQUEST.not_applicable(cursor.setting()):
            return Gauge(title, "this request: not claimed", why)
        if not (cursor.accessed and metrics):
            return Gauge(title, "this request: no ratio yet")
        (step,) = metrics
        tails = (step.x + step.swaps_2_3).item()
        heads = tails + step.swaps_3_3.item()
        mean = tails + Fraction(heads - tails, self.k)
        paid, factor = cursor.request_costs[PRED].access, smoothness_bound(self.k)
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
