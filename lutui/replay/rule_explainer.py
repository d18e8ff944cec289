"""How the classical rules are explained, by what they remember; and users' classes, by source."""

import ast
from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib.util import decode_source
from typing import ClassVar

import numpy as np

from lutui.algorithms.classical import REMEMBER, UNDRAWN
from lutui.engine.moves import ACCESS, FREE_MOVE, Move
from lutui.engine.rule import Memory, RuleRunner
from lutui.engine.runner import Rewindable
from lutui.replay.explainer import CodeLine, Explainer, ItemStates, Listing, Mark, Tone
from lutui.replay.frames import OPT, Cursor, Frame, ListOrders
from lutui.support.text import counted, visible
from lutui.user.policy import UserPolicy
from lutui.user.serving import source_line


class MtfExplainer(Explainer):
    """Explains MTF; and beside OPT, Sleator and Tarjan's proof that it is 2-competitive."""

    potential_proves = 2

    def potential(self, lists: ListOrders) -> int:
        """The number of pairs that MTF and OPT order differently."""
        own = lists.orders[self.primary]
        displaced = np.flatnonzero(own != lists.orders[OPT])
        front = own[: displaced.max(initial=0) + 1].tolist()  # the two agree on all behind these
        return sum(len(lists.inverted(self.primary, OPT, item)) for item in front)

    def help_sections(self) -> list[tuple[str, str]]:
        """The help's paragraphs on MTF; beside OPT, one on the potential too."""
        potential = (
            "The potential",
            "Φ is the number of pairs of items that MTF and OPT order differently, and ΔΦ its "
            "change on a request. Each request has MTF's cost + ΔΦ ≤ 2 × OPT's cost. Φ starts at 0 "
            "and is never negative, so in all MTF pays at most twice OPT.",
        )
        return [*super().help_sections(), *([potential] if OPT in self.lineup.rivals else [])]

    def describe_line(self, cursor: Cursor, line: int) -> str:
        """The sentence for its move; beside OPT, with what that does to the potential."""
        text, move = super().describe_line(cursor, line), cursor.move
        if move is None or cursor.request.potentials is None:
            return text
        behind = len(cursor.lists_before.inverted(self.primary, OPT, move.item))
        ahead = move.source - 1 - behind
        return (
            f"{text} It passes {counted(ahead, 'item')} that OPT has ahead of it, and {behind:,} "
            f"that OPT has behind it, so Φ gains {ahead:,} and loses {behind:,}."
        )

    def item_mark(
        self, cursor: Cursor, spec: str, item: int, inspected: int | None, detailed: bool
    ) -> Mark | None:
        """Marks, at the access, each item that only MTF has ahead of the requested one."""
        request = cursor.request
        if cursor.frame.line != ACCESS or request.potentials is None or request.item is None:
            return None
        if spec not in (self.primary, OPT):
            return None
        if item not in cursor.lists.inverted(self.primary, OPT, request.item):
            return None
        name = self.lineup.short_name(request.item, 8)
        return Mark("~", f"ahead of {name} in MTF, but behind it in OPT", Tone.WARNING)


class MemoryExplainer(Explainer):
    """Explains a rule that remembers something of each item, which its line `REMEMBER` updates."""

    @staticmethod
    def states(memory: Memory) -> ItemStates:
        """What this memory holds of each item."""
        raise NotImplementedError

    def describe_update(self, cursor: Cursor, memory: Memory) -> str:
        """The sentence for the line `REMEMBER`, given the memory as that leaves it."""
        raise NotImplementedError

    def frames(self, log: Sequence[Move], heads: bool) -> Iterator[Frame]:
        """Cut a request's log into frames, with one for the update, which is not logged."""
        for frame in super().frames(log, heads):
            yield frame
            if frame.line == ACCESS:
                yield Frame(REMEMBER)

    def describe_line(self, cursor: Cursor, line: int) -> str:
        if line != REMEMBER:
            return super().describe_line(cursor, line)
        stays = "" if cursor.request.has_line(FREE_MOVE) else " It stays where it is."
        return self.describe_update(cursor, _memory_at(cursor)) + stays

    def item_states(self, cursor: Cursor, spec: str) -> ItemStates | None:
        return self.states(_memory_at(cursor)) if spec == self.primary else None


class FrequencyExplainer(MemoryExplainer):
    """Explains frequency count by its counts."""

    @staticmethod
    def states(memory: Memory) -> ItemStates:
        (counts,) = memory
        return ItemStates("its count", lambda item: str(counts[item]))

    def describe_update(self, cursor: Cursor, memory: Memory) -> str:
        (counts,) = memory
        return f"The count of {self.requested_name(cursor)} is now {counts[cursor.request.item]:,}."


class TimestampExplainer(MemoryExplainer):
    """Explains TIMESTAMP by each item's last two requests."""

    brief_code: ClassVar = {FREE_MOVE: "pass those seen at most once since t"}

    @staticmethod
    def states(memory: Memory) -> ItemStates:
        last, second_last = memory

        def requests(item: int) -> str:
            """The numbers of the item's last two requests, as far as it has had any."""
            return ",".join(str(t) for t in (second_last[item], last[item]) if t) or "–"

        return ItemStates("its last two requests", requests)

    def describe_update(self, cursor: Cursor, memory: Memory) -> str:
        e, previous = self.requested_name(cursor), memory[1][cursor.request.item]
        if not previous:
            return f"This is the first request for {e}."
        return (
            f"The previous request for {e} was number {previous:,}, so it may pass the items that "
            "have been requested at most once since then."
        )


class BitExplainer(MemoryExplainer):
    """Explains BIT by its bits. One shows only once its item has been requested."""

    @staticmethod
    def states(memory: Memory) -> ItemStates:
        (bits,) = memory
        return ItemStates(
            "its bit; ? until requested",
            lambda item: "?" if bits[item] == UNDRAWN else str(bits[item]),
        )

    def describe_update(self, cursor: Cursor, memory: Memory) -> str:
        bit = int(memory[0][cursor.request.item])
        return f"The bit of {self.requested_name(cursor)} was {1 - bit}, and flips to {bit}."

    def given_coins(self, end: Cursor) -> list[str]:
        """The requested item's bit, if that is not yet in sight."""
        return _hidden_bit(_memory(end.request.runner_before), _memory_at(end), end)


class CombExplainer(MemoryExplainer):
    """Explains COMB as the rule that it picks on the first request."""

    def _picked(self, cursor: Cursor) -> tuple[MemoryExplainer, slice]:
        """The explainer of the rule that it picks, and that rule's part of the memory."""
        if _memory(cursor.request.runner_after)[0][0]:
            return BitExplainer(self.lineup), slice(1, 2)
        return TimestampExplainer(self.lineup), slice(2, 4)

    def _picked_name(self, cursor: Cursor) -> str:
        """The name of the rule that it picks."""
        return "BIT" if isinstance(self._picked(cursor)[0], BitExplainer) else "TIMESTAMP"

    def role(self, cursor: Cursor, spec: str) -> str | None:
        """The words beside a list's name: for COMB's own, the rule that it has picked."""
        if spec != self.primary or not cursor.number:
            return super().role(cursor, spec)
        return f"has picked {self._picked_name(cursor)}"

    def describe_update(self, cursor: Cursor, memory: Memory) -> str:
        explainer, part = self._picked(cursor)
        return explainer.describe_update(cursor, memory[part])

    def item_states(self, cursor: Cursor, spec: str) -> ItemStates | None:
        if spec != self.primary:
            return None
        if not cursor.number:
            return ItemStates("its bit or its last requests", lambda item: "?")
        explainer, part = self._picked(cursor)
        return explainer.states(_memory_at(cursor)[part])

    def given_coins(self, end: Cursor) -> list[str]:
        """The rule that it picks, and with BIT the item's bit, if that is not yet in sight."""
        before, after = _memory(end.request.runner_before), _memory_at(end)
        return [f"COMB is {self._picked_name(end)}.", *_hidden_bit(before[1:], after[1:], end)]


def _memory(runner: Rewindable) -> Memory:
    """What a rule's runner remembers, beside its list."""
    assert isinstance(runner, RuleRunner)
    return tuple(runner.state[1:])


def _memory_at(cursor: Cursor) -> Memory:
    """The primary rule's memory at a cursor."""
    request = cursor.request
    updated = cursor.index >= request.index_of(REMEMBER)
    return _memory(request.runner_after if updated else request.runner_before)


def _hidden_bit(before: Memory, after: Memory, end: Cursor) -> list[str]:
    """A sentence on the requested item's bit before its flip, if this request first shows it."""
    old, new = (int(memory[0][end.request.item]) for memory in (before, after))
    return [f"Its bit turns out to be {1 - new}."] if old == UNDRAWN != new else []


class SourceExplainer(Explainer):
    """Explains a user's class by its own source, lit at the line that makes each move."""

    def listings(self) -> list[Listing]:
        """The class, and what it names in its file; or the declared lines, if it is not there."""
        return self._definitions or super().listings()

    @cached_property
    def _definitions(self) -> list[Listing]:
        """A listing for the class, and for each class or function of its file that it leads to."""
        assert isinstance(self.algorithm, UserPolicy)
        user = self.algorithm.user
        source = decode_source(user.source or b"")
        defined = {
            node.name: node
            for node in ast.parse(source).body
            if isinstance(node, ast.ClassDef | ast.FunctionDef)
        }
        reached = [defined.pop(user.name)] if user.name in defined else []
        for node in reached:
            names = [each.id for each in ast.walk(node) if isinstance(each, ast.Name)]
            reached += [defined.pop(name) for name in dict.fromkeys(names) if name in defined]
        return [_listing(node, source.split("\n")) for node in reached]


def _listing(definition: ast.ClassDef | ast.FunctionDef, source: Sequence[str]) -> Listing:
    """A definition's lines, but for blank ones. The access lights the first line of `serve`."""
    functions = (node for node in ast.walk(definition) if isinstance(node, ast.FunctionDef))
    serving = {function.lineno for function in functions if function.name == "serve"}
    rows = []
    for number in range(definition.lineno, (definition.end_lineno or 0) + 1):
        if code := source[number - 1].expandtabs(4).rstrip():
            lit_at = {source_line(number), ACCESS} if number in serving else {source_line(number)}
            indent = len(code) - len(code.lstrip())
            narrow = code[indent - indent // 4 :]  # a space for each level
            rows.append(CodeLine(str(number), visible(code), lit_at, visible(narrow)))
    return Listing(definition.name, rows)
