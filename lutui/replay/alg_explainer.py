"""How ALG is explained: its frames, sentences, marks and gauges."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import groupby
from types import SimpleNamespace
from typing import ClassVar, NamedTuple

import numpy as np

from lutui.algorithms.alg.claims import PER_REQUEST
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
    Blocks,
    Explainer,
    Gauge,
    ItemDetail,
    Mark,
    Tone,
    from_to,
    loop_frames,
)
from lutui.replay.frames import PRED, Cursor, Frame, ListOrders, RequestFrames
from lutui.support.text import counted

MTF = "mtf-eps"
MOST_NAMED = 8  # items of an INV set; a larger one is only counted


class ItemInvariant(NamedTuple):
    """One item's numbers in ALG's invariant, which is |INV| < block ≤ z.

    Its left half is the paper's inequality (I), and its right half is (II).
    """

    block: int
    z: int
    inv: int

    @property
    def allowed(self) -> range:
        """The blocks that the item may be in."""
        return range(self.inv + 1, self.z + 1)

    @property
    def in_numbers(self) -> str:
        """The invariant in numbers, with the signs that are true of them."""
        first = "<" if self.inv < self.block else "≥"
        second = "≤" if self.block <= self.z else ">"
        return f"|INV|={self.inv:,} {first} block {self.block:,} {second} z={self.z:,}"

    @property
    def broken(self) -> str:
        """The name of an inequality that the item breaks, "(II)" before "(I)"; else empty."""
        if self.block > self.z:
            return "(II)"
        return "(I)" if self.inv >= self.block else ""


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
        SWAP_QJ: " if q is in j's block: p j q",
        ORDER_JQP: " else if (II) stops q: j q p",
        ORDER_JPQ: " else: j p q",
    }
    paid_lines: ClassVar = {
        **dict.fromkeys([PRED_MOVE, FOLLOW, MTF_MOVE, RESCUE], False),
        **dict.fromkeys([PRED_SWAP, REPAIR_I, REPAIR_II, SWAP_QJ, ORDER_JQP, ORDER_JPQ], True),
    }
    coin_line = TOSS

    def invariant(self, lists: ListOrders, item: int) -> ItemInvariant:
        """The invariant's numbers for one item in these lists."""
        block = self.block_of(lists.position(self.primary, item))
        inv = len(lists.inverted(self.primary, PRED, item))
        return ItemInvariant(block, lists.position(MTF, item), inv)

    def block_of(self, position: int) -> int:
        """The number of the block that holds this position of ALG's list."""
        return (position - 1) // self.k + 1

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
            RESCUE: f"ALG has {e} at position {x:,}, in block 1 already: no rescue.",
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
        block = self.block_of(move.target)
        if move.line == RESCUE:
            return (
                f"The rescue: whatever PRED says, ALG moves {e} {way}, the end of block 1, for "
                "free."
            )
        if move.line == REPAIR_II or _restores_q(move):
            return f"To repair (II), ALG pays 1 to move {e} {way}, back into block {block:,}."
        if move.line in (REPAIR_I, SWAP_QJ):
            return f"To repair (I), ALG pays 1 to move {e} {way}, past {passed}."
        if move.line == PRED_SWAP:
            ignored = (
                "" if self._next_repair(cursor) else " That breaks nothing, so ALG ignores it."
            )
            return f"PRED pays 1 to move {e} {way}, past {passed}.{ignored}"
        if move.line in (ORDER_JQP, ORDER_JPQ):
            spare = f" (II) lets {passed} go a block back." if move.line == ORDER_JPQ else ""
            return (
                f"ALG pays 2 to move {e} {way}: block {block:,} allows one item fewer wrongly "
                f"ahead, so one swap would not do.{spare}"
            )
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
        text = f" Now {self.name(move.item)}, in block {now.block:,}, breaks"
        if move.line == REPAIR_II or _restores_q(move):
            limit = f"it may go no deeper than block {now.z:,}"
            return f"{text} (II): at position {now.z:,} in MTF_ε, {limit}."
        return (
            f"{text} (I): it has {counted(now.inv, 'item')} wrongly ahead of it, and that block "
            f"allows {now.block - 1:,}."
        )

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
                "ALG's list is cut into blocks of 1/ε positions. An item is at x in ALG, y in PRED "
                "and z in MTF_ε. Its INV set is the items that are wrongly ahead of it: before it "
                "in ALG but after it in PRED. ALG keeps, for every item:\n"
                "  (I)   |INV| < its block   so it pays little more than PRED\n"
                "  (II)  its block ≤ z       so it is safe if PRED is wrong\n"
                "The paper writes these as |INV| < ε·x and ε·x ≤ z, and calls the last position of "
                "each block red.\nOn average over the coin, ALG pays at most 1+6ε times PRED and "
                "3/ε² times OPT, if PRED makes only free moves. One unlucky run may pay more.",
            ),
        ]

    def blocks(self, cursor: Cursor, spec: str, marked: int | None) -> Blocks | None:
        """ALG's blocks, with the range of the marked item, or else of the one under repair."""
        if spec != self.primary:
            return None
        repair = self._next_repair(cursor) or (cursor.move if cursor.frame.pays else None)
        item = repair.item if marked is None and repair is not None else marked
        if item is None:
            return Blocks(self.k)
        now, name = self.invariant(cursor.lists, item), self.lineup.short_name(item, 8)
        return Blocks(self.k, now.allowed, f"for {name}: {now.inv:,} < block ≤ {now.z:,}")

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
        name = self.lineup.short_name(inspected, 8)
        return Mark("~", f"wrongly ahead of {name}", Tone.WARNING)

    def item_details(self, cursor: Cursor, item: int) -> list[ItemDetail]:
        """An item's three positions, its INV set, and the invariant in its numbers."""
        now = self.invariant(cursor.lists, item)
        details = [
            detail._replace(label=f"{letter}, its {detail.label}")
            for letter, detail in zip("xyz", super().item_details(cursor, item), strict=True)
        ]
        members = cursor.lists.inverted(self.primary, PRED, item)[:MOST_NAMED].tolist()
        names = " ".join(self.lineup.short_name(member, 12) for member in members)
        fits = len(names) <= 16 and now.inv <= MOST_NAMED
        inv = f"{{{names}}}" if fits else counted(now.inv, "item")
        details.append(ItemDetail("INV, wrongly ahead", inv))
        verdict, tone = (f"breaks {now.broken}", Tone.BAD) if now.broken else ("holds", Tone.GOOD)
        details.append(ItemDetail(now.in_numbers, verdict, now.in_numbers, tone))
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


def _restores_q(move: Move) -> bool:
    """Whether this is the last swap of Algorithm 2's dearest case, which brings q back."""
    return move.line == ORDER_JQP and move.paid == 1
