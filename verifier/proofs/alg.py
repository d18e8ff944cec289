"""The proof for ALG: its reference implementation on symbols, and the costs that follow."""

import sys
from collections.abc import Callable
from functools import partial
from types import FrameType, SimpleNamespace

from lutui.algorithms.alg import claims
from lutui.algorithms.alg.reference import AlgReference, Test, either, negated
from lutui.engine.claims import Claim
from verifier.proofs.logic import Logic, Order, StepFailed, Table, Value
from verifier.proofs.pairs import conclude_totals, eps_inverse, meets, moved

REPAIRS_END = Claim("repairs-end", "ours", "lines 2.3 and 3.3 end, within (1+ε)·x swaps")
THREE_SWAPS = Claim("algorithm-2", "ours", "Algorithm 2 pays at most 3 for each swap by PRED")
TOTALS = *claims.ON_THE_TOTAL, claims.SMOOTHNESS_SHARP

_CHANGED_BY_LOOPS = {"x", "inv", "swaps", "frontier"}


def inversions(logic: Logic, x: Order, y: Order, item: Value) -> Value:
    """|INV|, by its definition."""
    return logic.count_items(lambda other: (x(other) < x(item)) & (y(other) > y(item)))


def block_law(k: Value, p: Value, block_p: Value, q: Value, block_q: Value) -> Value:
    """All that the loops need to know of blocks, for any two positions p and q."""
    first = either(p >= 1, (block_p >= 1) & ((block_p == 1) == (p <= k)), True)
    rises = (block_p <= block_q) & ((q > p + 2) | (block_q <= block_p + 1))
    return first & ((p != 0) | (block_p == 0)) & either((p >= 0) & (p <= q), rises, True)


class ProofLists:
    """The reference's lists, as each item's three positions. It goes first among a class's bases.

    |INV| is known only by laws that say what each move does to it. Each is linear, so it is enough
    to prove it of one item's share of the counts.
    """

    def __init__(self, logic: Logic, proves_laws: bool = False) -> None:
        self._proves_laws = proves_laws
        self.logic, self.k = logic, eps_inverse(logic)
        block = super().block  # type: ignore[misc]
        self.block = logic.function("block", block, partial(block_law, self.k))
        self.x, self.y, self.z = map(logic.order, "xyz")
        self._count_inversions("|INV|")
        self.access = self.swaps = self.frontier = 0
        self.at_the_toss: tuple[Value, Value] | None = None  # on heads: e's position, and the swaps
        self._loops: dict[FrameType | None, tuple[Value, dict[str, object]]] = {}

    def predecessor(self, item: Value) -> Value:
        logic = self.logic
        logic.prove("an item that moves is not the first", self.x(item) > 1)
        other = logic.item_at("its predecessor", self.x, self.x(item) - 1)

        def compares(inv: Table, one: Table) -> Value:
            is_inverted = self.y(other) > self.y(item)
            return either(
                is_inverted, inv(item) >= inv(other) + one(other), inv(item) <= inv(other)
            )

        step = "of two neighbours, the second has the larger |INV| just if PRED has it first"
        self._law(step, lambda: compares(self._shares(), self._share_of), compares(self.inv, _one))
        return other

    def nearest(self, test: Test) -> Value:
        return self.logic.first("the nearest", test, self.x)

    def farthest(self, test: Test) -> Value:
        return self.logic.first("the farthest", test, lambda item: -self.x(item))

    def every(self, test: Test) -> Value:
        return self.logic.every(test)

    def swap(self, item: Value) -> None:
        other, choose = self.predecessor(item), self.logic.choose
        was_inverted = self.y(other) > self.y(item)

        def changes(each: Value, old: Value, new: Value, one: Table) -> Value:
            lost, gained = (each == item) & was_inverted, (each == other) & negated(was_inverted)
            return new == old - choose(lost, one(other), 0) + choose(gained, one(item), 0)

        x = moved(self.logic, self.x, item, self.x(other))
        self._set_lists("a swap changes |INV| by its own pair", x, self.y, changes)

    def pred_moves(self, item: Value, to: Value) -> None:
        def changes(each: Value, old: Value, new: Value, one: Table) -> Value:
            return (each == item) | (new <= old)

        y = moved(self.logic, self.y, item, to)
        self._set_lists("PRED's move raises only e's |INV|", self.x, y, changes)

    def pred_swap(self, j: Value) -> None:
        i = self.logic.item_at("i", self.y, self.y(j) - 1)

        def changes(each: Value, old: Value, new: Value, one: Table) -> Value:
            return new <= old + self.logic.choose(each == j, one(i), 0)

        y = moved(self.logic, self.y, j, self.y(i))
        self._set_lists("PRED's swap raises only j's |INV|, by 1", self.x, y, changes)

    def mtf_moves(self, item: Value) -> None:
        self.z = moved(self.logic, self.z, item, 1)
        self.at_the_toss = self.x(item), self.swaps

    def loop(self, name: str, invariant: Callable[[], Value], variant: Callable[[], Value]) -> bool:
        """Prove the invariant on entry, and again after one turn from any state that meets it."""
        logic, caller = self.logic, sys._getframe(1)

        def forget() -> None:
            self.x = logic.order("x")
            self._count_inversions("|INV|")
            self.swaps, self.frontier = logic.integer("paid swaps"), logic.integer("frontier")
            logic.assume("the loop's invariant", invariant())

        if caller not in self._loops:
            logic.prove(f"{name} starts with its invariant true", invariant())
            logic.generalize(forget)
        else:
            last_variant, kept = self._loops[caller]
            now = {**caller.f_locals, **vars(self)}
            if changed := [each for each in kept if now[each] is not kept[each]]:
                raise StepFailed(f"{name} changes {changed[0]}, which its invariant cannot follow")
            logic.prove(f"{name} keeps its invariant", invariant())
            logic.prove(f"{name} comes to an end", (variant() >= 0) & (variant() < last_variant))
            logic.end_turn()
        known = (
            self._loops[caller][1] if caller in self._loops else {**caller.f_locals, **vars(self)}
        )
        kept = {n: v for n, v in known.items() if n not in _CHANGED_BY_LOOPS and n[0] != "_"}
        self._loops[caller] = variant(), kept
        return True

    def _shares(self) -> Table:
        """Each item's |INV| by its definition, which on symbols is one other item's share."""
        return partial(inversions, self.logic, self.x, self.y)

    def _share_of(self, item: Value) -> Value:
        """The count of this one item, whose shares add up to 1."""
        return self.logic.count_items(lambda each: each == item)

    def _count_inversions(self, name: str) -> None:
        """Set `inv` for the lists as they are, with what is true of it on any lists."""
        logic, shares = self.logic, self._shares()
        self.inv = logic.table(name, shares)

        def fits(inv: Value, in_alg: Value, in_pred: Value) -> Value:
            return (inv >= 0) & (inv <= in_alg) & (in_alg <= in_pred + inv)

        def of_shares(item: Value) -> Value:
            in_alg = logic.count_items(lambda other: self.x(other) < self.x(item))
            in_pred = logic.count_items(lambda other: self.y(other) < self.y(item))
            return fits(shares(item), in_alg, in_pred)

        of_sums = logic.every(lambda i: fits(self.inv(i), self.x(i) - 1, self.y(i) - 1))
        self._law("0 ≤ |INV| < x ≤ y + |INV|", partial(logic.every, of_shares), of_sums)

    def _set_lists(self, law: str, x: Order, y: Order, changes: Callable[..., Value]) -> None:
        """Replace ALG's and PRED's lists, and assume the named law of how |INV| changes.

        The law is `changes(item, old, new, one)`, of each item's old and new |INV|. `one(other)` is
        what another item adds to a count: 1, or its share when the lemma `counting` proves the law.
        """
        logic, old, old_shares = self.logic, self.inv, self._shares()
        self.x, self.y = x, y
        self._count_inversions("")

        def of_shares(item: Value) -> Value:
            return changes(item, old_shares(item), self._shares()(item), self._share_of)

        of_sums = logic.every(lambda item: changes(item, old(item), self.inv(item), _one))
        self._law(law, partial(logic.every, of_shares), of_sums)

    def _law(self, step: str, of_shares: Callable[[], Value], of_sums: Value) -> None:
        """Assume a law of |INV|. The lemma `counting` proves it instead, of one item's share."""
        if self._proves_laws:
            self.logic.prove(step, of_shares())
        else:
            self.logic.assume(step, of_sums)


def _one(item: Value) -> int:
    """The sum of an item's shares of itself."""
    return 1


def _on_proof_lists(reference: type[AlgReference], logic: Logic) -> Value:
    """The reference, in any state that meets the invariant."""
    alg: Value = type("Alg", (ProofLists, reference), {})(logic)
    logic.assume("the invariant held before", _invariant(alg))
    return alg


def _invariant(alg: ProofLists) -> Value:
    def is_fine(item: Value) -> Value:
        block = alg.block(alg.x(item))
        return (alg.inv(item) < block) & (block <= alg.z(item))

    return alg.every(is_fine)


def _is_same(logic: Logic, one: Order, other: Order) -> Value:
    return logic.every(lambda item: one(item) == other(item))


def _request_bounds(r: SimpleNamespace) -> Value:
    """What Algorithm 1 ensures of one request's numbers."""
    return (
        ((r.inv >= 0) & (r.inv < r.block) & (r.block <= r.z) & (r.x >= 1) & (r.x <= r.y + r.inv))
        & ((r.swaps_2_3 >= 0) & (r.swaps_2_3 < r.block))
        & ((r.swaps_3_3 >= 0) & (r.swaps_3_3 < r.x_at_3) & (r.x_at_3 <= r.x))
    )


def counting(reference: type[AlgReference], logic: Logic) -> None:
    """The laws of |INV| follow from its definition, on any lists."""
    e, to = logic.item("e"), logic.integer("to")
    lists = [type("Alg", (ProofLists, reference), {})(logic, proves_laws=True) for _ in range(3)]
    if lists[0].x(e) > 1:
        lists[0].swap(e)
    if lists[1].y(e) > 1:
        lists[1].pred_swap(e)
    logic.assume("PRED moves e forward", (to >= 1) & (to <= lists[2].y(e)))
    lists[2].pred_moves(e, to)


def algorithm_1(reference: type[AlgReference], logic: Logic) -> None:
    """Algorithm 1 keeps the invariant, its loops end, and they pay for few swaps."""
    alg = _on_proof_lists(reference, logic)
    e, to, coin = logic.item("e"), logic.integer("to"), logic.integer("heads")
    logic.assume("the coin has two sides", (coin == 0) | (coin == 1))
    heads = bool(coin)
    logic.assume("PRED moves e forward", (to >= 1) & (to <= alg.y(e)))
    x, pred, mtf = alg.x(e), moved(logic, alg.y, e, to), moved(logic, alg.z, e, 1)
    request = SimpleNamespace(x=x, y=alg.y(e), z=alg.z(e), inv=alg.inv(e), block=alg.block(x))
    mtf = mtf if heads else alg.z
    alg.serve(e, to, heads)

    line = "line 3.3" if heads else "line 2.3"
    logic.prove(f"the invariant holds after {line}", _invariant(alg))
    logic.prove("PRED and MTF_ε move", _is_same(logic, alg.y, pred) & _is_same(logic, alg.z, mtf))
    no_toss = alg.x(e), alg.swaps
    request.x_at_3, request.swaps_2_3 = (heads and alg.at_the_toss) or no_toss
    request.swaps_3_3 = alg.swaps - request.swaps_2_3
    logic.prove(
        f"few swaps are paid for up to {line}", (alg.access == x) & _request_bounds(request)
    )
    logic.conclude(REPAIRS_END, alg.swaps <= request.block - 1 + x)
    logic.observe("x afterwards", alg.x)
    logic.observe("swaps", alg.swaps)


def algorithm_2(reference: type[AlgReference], logic: Logic) -> None:
    """Algorithm 2 mends the invariant with at most three swaps."""
    alg, j = _on_proof_lists(reference, logic), logic.item("j")
    logic.assume("PRED has an item ahead of j", alg.y(j) > 1)
    pred, mtf = moved(logic, alg.y, j, alg.y(j) - 1), alg.z
    alg.pred_pays(j)
    logic.prove(f"the invariant holds after {alg.swaps} of Algorithm 2's swaps", _invariant(alg))
    logic.prove("PRED swaps", _is_same(logic, alg.y, pred) & _is_same(logic, alg.z, mtf))
    logic.conclude(THREE_SWAPS, (alg.swaps <= 3) & (alg.access == 0))
    logic.observe("x afterwards", alg.x)
    logic.observe("swaps", alg.swaps)


def _is_block(k: Value, position: Value, block: Value) -> Value:
    return (k * (block - 1) < position) & (position <= k * block)


def blocks(reference: type[AlgReference], logic: Logic) -> None:
    """The reference's blocks meet their law, and each ends at a multiple of k."""
    k, (x, y, u, r) = eps_inverse(logic), map(logic.integer, "xyur")
    block = partial(reference.block, SimpleNamespace(k=k))  # type: ignore[arg-type]
    logic.assume(
        "x − 1 is u blocks and r more", (x == k * u + r + 1) & (u >= 0) & (r >= 0) & (r < k)
    )
    for position in (x - 1, x, y):
        logic.deduce("a block is a ceiling", _is_block(k, position, block(position)))
    for a, b in [(block(x - 1), block(y)), (block(x - 1), u), (block(x), u)]:
        logic.deduce("blocks are whole numbers", (a < b) | (a == b) | (a == b + 1) | (a > b + 1))
    logic.prove("the law of blocks", block_law(k, x - 1, block(x - 1), y, block(y)))
    logic.prove("a red position ends a block", (r == 0) == (block(x - 1) < block(x)))


def invariant(logic: Logic) -> None:
    """|INV| < block ≤ z is the invariant as the paper writes it, and it holds at the start."""
    k, (x, z, inv, block) = eps_inverse(logic), map(logic.integer, ("x", "z", "inv", "block"))
    logic.assume("the block's definition", _is_block(k, x, block) & (x >= 1))
    logic.prove("the invariant holds at the start", (block > 0) & (block <= x))
    logic.assume("Algorithms 1 and 2 keep it", (inv < block) & (block <= z))
    metrics = SimpleNamespace(k=k, i_inv=inv, i_x=x, ii_x=x, ii_z=z)
    logic.conclude(claims.INVARIANT, meets(claims.INVARIANT, metrics))


def _per_request(k: Value, cost: Value, y: Value, z: Value) -> Value:
    """The two bounds on Algorithm 1's expected cost, of one request or of all."""
    return (cost * (k - 1) <= (k + 2) * y) & (cost <= (k + 2) * z)


def request_costs(logic: Logic) -> None:
    """Lemmas 0.8 to 0.13, and our sharper bound on one request."""
    names = "x", "y", "z", "inv", "block", "x_at_3", "swaps_2_3", "swaps_3_3"
    r = SimpleNamespace(k=eps_inverse(logic), **{name: logic.integer(name) for name in names})
    logic.assume("the block's definition", _is_block(r.k, r.x, r.block))
    logic.assume("Algorithm 1", _request_bounds(r))
    for claim in claims.ON_EACH_REQUEST:
        logic.conclude(claim, meets(claim, r))
    cost = claims.k_times_expected_cost(r)
    logic.prove("the cost against y and z", _per_request(r.k, cost, r.k * r.y, r.k * r.z))


def total_costs(logic: Logic) -> None:
    """Corollary 0.14, Lemma 0.15, and our sharper bounds on the total."""
    k = eps_inverse(logic)
    names = "E[Algorithm 1]", "E[Algorithm 2]", "PRED's accesses", "PRED's swaps", "E[MTF_ε]", "OPT"
    first, second, accesses, swaps, mtf, opt = map(logic.real, names)
    logic.assume("costs are not negative", (accesses >= 0) & (swaps >= 0) & (opt >= 0))
    logic.assume(
        "the requests add up", _per_request(k, first, accesses, mtf) & (second <= 3 * swaps)
    )
    logic.assume("MTF_ε is 1/ε-competitive", mtf <= k * opt)
    conclude_totals(logic, TOTALS, k, first + second, accesses + swaps, swaps, opt)
