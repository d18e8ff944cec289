"""Subtly wrong classical rules, which the checks must catch."""

from lutui.engine.algorithm import Mutant

_RULES = "algorithms.classical"

# fmt: off
MTF = {
    "shy-mtf": Mutant(
        "MTF stops at position 2 when it comes from past 256", _RULES,
        "        return 1\n", "        return 1 + (position > 256)\n"),
}
TIMESTAMP = {
    "late-timestamp": Mutant(
        "TIMESTAMP's clock wraps round at 65,536", _RULES,
        "put(last, item, t + 1)", "put(last, item, (t + 1) % 2**16)", after=65_535),
}
COMB = {
    "loaded-comb": Mutant(
        "COMB picks BIT with probability 3/5", _RULES,
        "(2, 5), Fraction(2, 5), Fraction(1, 10), Fraction(1, 10)",
        "(3, 10), Fraction(3, 10), Fraction(1, 5), Fraction(1, 5)"),
}
# fmt: on
