"""The mechanical mutants that behave as the real code does, and why.

Each is a function and its changed line, as `verify mutants --mechanical` lists those that are left.
"""

_REASONS = {
    "It only gives up a shortcut, or takes the other of two ways to the same result.": """
algorithm1.end_of_line_2_2: return x if get(lists.y, x - 0) < to else last_below(lists.y, to
algorithm2.before_request: if len(dropped) == (-1):
lists._push_back: unseen = (stop + first)
lists._push_back: unseen += count(passed)
lists._push_back: without unseen -= count(passed)
lists._push_back: if unseen == (-1):
lists.move: if source - target < 3:
lists.move: if source - target > 3:
lists.move: if (source + target) <= 3:
lists.move: if source - target <= 4:
lists.move: if source - target <= 2:
lists.mtf_moves: unseen = (source + 1)
lists.mtf_moves: unseen = source - 0
lists.mtf_moves: unseen += count(passed)
lists.mtf_moves: without unseen -= count(passed)
lists.mtf_moves: if unseen == (-1):
lists.pred_moves: unseen = (source + target)
lists.pred_moves: unseen += count(passed)
lists.pred_moves: without unseen -= count(passed)
lists.pred_moves: if unseen == (-1):
""",
    "The pass starts in the same block, or works on more of the list than it needs to.": """
algorithm1.line_3_3: for nearest in range(lists.k, old_x + 2):
algorithm2._locate: x = seen = (-1)
algorithm2._locate: while seen <= depth:
algorithm2._locate: seen += get(lists.y, x) < depth
algorithm2.before_request: _locate(lists, origin(dropped, (to + 1)))
algorithm2.before_request: _locate(lists, origin(dropped, to - 0))
algorithm2.before_request: for changed in range(min(x - 2, 1), x + 1):
algorithm2.before_request: for changed in range(max(x - 3, 1), x + 1):
algorithm2.before_request: for changed in range(max(x - 2, 0), x + 1):
algorithm2.before_request: for changed in range(max(x - 2, 1), x + 2):
lists._paid_swaps: z_of_y, depth = lists.z_of_y, origin(dropped, (to + 1))
lists._paid_swaps: z_of_y, depth = lists.z_of_y, origin(dropped, to - 0)
lists._paid_swaps: while seen <= depth:
lists._paid_swaps: seen += get(lists.y, z) < depth
lists._push_back: for start in blocks(2, lists.n):
lists._push_back: for start in blocks(0, lists.n):
lists.change_list: for z in range(0, lists.n + 1):
lists.change_list: for z in range(1, lists.n + 2):
lists.look_ahead: for start in blocks(1, z):
lists.mtf_moves: for start in blocks(2, lists.n):
lists.mtf_moves: for start in blocks(0, lists.n):
lists.pred_moves: for start in blocks(2, lists.n):
lists.pred_moves: for start in blocks(0, lists.n):
rule.past_lighter: return first_lighter(order, weights, weight, 1, (position + 1))
rule.past_lighter: return first_lighter(order, weights, weight, 1, position - 0)
""",
    "It logs or makes a move of no length.": """
algorithm1.line_2: if to <= get(lists.y, x):
lazy.follow: if to <= access:
lists.serve: if to <= y:
lists.serve: if z >= 1:
lists.serve: if z > 0:
lists.serve: if target <= access:
""",
    "The two sides are the positions of different items, or the other condition excludes a "
    "tie.": """
lists._paid_swaps: change += 1 if get(z_of_y, get(dropped, index)) <= get(z_of_y, s
lists._slide: newly_inverted = passed & (load(lists.y, start) <= y)
lists._swap: undoes_inversion = get(lists.y, x - 1) >= get(lists.y, x)
lists.look_ahead: in_both += count((load(lists.y, start) <= y) & (positions(lists.
lists.look_ahead: in_both += count((load(lists.y, start) < y) & (positions(lists.y
lists.pred_moves: no_longer_inverted = passed & (positions(lists.y, start) >= x)
lists.pred_swaps: if x_i <= x_j:
""",
    "One side is a multiple of k, and the other is one more than a multiple.": """
algorithm2.on_paid_swap: if x >= lists.k * get(lists.z, x - 1):
lists.breaks_ii: return bool(x >= lists.k * get(lists.z, x))
""",
    "By I, ALG and PRED have the same first k − 1 items, so nothing up to position k breaks I.": """
algorithm1.line_3_3: while x >= 1 and breaks_i(lists, x):
algorithm1.line_3_3: while x > 2 and breaks_i(lists, x):
algorithm1.line_3_3: while x > 0 and breaks_i(lists, x):
""",
    "An item that line 3.2 pushed back has one inversion too many, and one swap removes it.": """
algorithm1.line_3_3: x += 1
algorithm1.line_3_3: without x -= 1
algorithm1.line_3_3: x -= 2
algorithm1.line_3_3: x -= 0
""",
    "Only the order of the numbers matters, or whether they are 0.": """
classical._timestamp: put(last, item, t + 2)
lazy.plan: put(marks, get(raw, position), 2)
learning.Frequency.target: put(counts, item, get(counts, item) + 2)
""",
    "It names the same entry of a sequence that has only one.": """
classical.Bit.target: return _bit(memory[(-1)], item, position, outcome)
classical.Comb.target: put(picked_bit, (-1), 1 - outcome // 2)
classical.Comb.target: if get(picked_bit, (-1)):
learning.Frequency.target: counts = memory[(-1)]
""",
    "u is at most 2D, and q is cut off at 1 anyway. Only rounding could differ.": """
hedge.next_chance: q = 1.0 if u > 3 * farthest * (1 - q) else q * (3 * farthest / (
hedge.next_chance: q = 1.0 if u >= (3 * farthest + (1 - q)) else q * (3 * farthest
hedge.next_chance: q = 1.0 if u >= 4 * farthest * (1 - q) else q * (3 * farthest /
hedge.next_chance: q = 1.0 if u >= 3 * farthest * ((1 + q)) else q * (3 * farthest
hedge.next_chance: q = 1.0 if u >= 3 * farthest * (2 - q) else q * (3 * farthest /
hedge.next_chance: q = 2.0 if u >= 3 * farthest * (1 - q) else q * (3 * farthest /
hedge.next_chance: q = min(q, 2.0)
""",
    "An item that PRED has paid to bring to its front is not looked up again.": """
algorithm2.before_request: for changed in range(max(x - 2, 2), x + 1):
""",
    "By the time that the lead is above 0, the savings are at least 2. So funds is never 1.": """
thrifty.update_savings: if funds < max(2, 3 * k * next_d):
""",
    "It differs on one draw in 2⁵³.": """
hedge.serve_request: if draw <= chance * DRAWS:
""",
}

# These differ from the real code, but not on long lists or late.
_REASONS_IF_RESTRICTED = {
    "Only following every coin reads it, which is done from the start of short lists.": """
hedge.serve_request: without put(lists.reals, _CHANCE, chance)
""",
}
_REASONS_IF_LATE = {
    "Only the order of the times matters, and that they are above 0.": """
classical._timestamp: put(last, item, t + 0)
classical._timestamp: put(last, item, (t - 1))
""",
    "ALG's first item is always PRED's, and that has been noted by then.": """
algorithm2._locate: x = seen = 1
""",
    "COMB picks on the first request.": """
classical.Comb.target: put(picked_bit,
classical.Comb.target: without put(picked_bit,
classical.Comb.target: if t == 1:
classical.Comb.target: if t == (-1):
""",
}


def reason_for(function: str, line: str, restricted: bool, late: bool) -> str | None:
    """A long line is listed by its start."""
    reasons = _REASONS | (_REASONS_IF_RESTRICTED if restricted else {})
    for reason, lines in (reasons | (_REASONS_IF_LATE if late else {})).items():
        if f"{function}: {line}".startswith(tuple(lines.strip().splitlines())):
            return reason
    return None
