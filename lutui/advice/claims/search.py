"""Section 1 of the notes. OPT is one probe, so a cost is a ratio too."""

from lutui.advice.claims.bounds import Bound, is_right
from lutui.advice.search import SearchRun
from lutui.verdicts import Claim


def ceil_log2(number: int) -> int:
    return (number - 1).bit_length()


def _doubling_limit(run: SearchRun, opt: int) -> int:
    eta = int(run.error.absolute)
    return eta + 1 if eta < 2 else 2 * ceil_log2(eta) + 1


FINDS = Claim("search-finds", "Search", "the last probe is at the request")

BOUNDS: list[Bound[SearchRun]] = [
    Bound(
        Claim("search-consistency", "Algorithm 1", "p right: 1 probe"),
        "1",
        lambda run, opt: opt,
        is_right,
    ),
    Bound(
        Claim("search-robustness", "Algorithm 1", "probes ≤ 1 + ⌈log₂ n⌉"),
        "1",
        lambda run, opt: 1 + ceil_log2(run.n),
    ),
    Bound(
        Claim("search-doubling", "Doubling", "probes ≤ 2⌈log₂ η⌉ + 1, or η + 1 if η < 2"),
        "doubling",
        _doubling_limit,
    ),
    Bound(
        Claim("search-binary", "Binary search", "probes ≤ ⌈log₂(n+1)⌉"),
        "binary",
        lambda run, opt: ceil_log2(run.n + 1),
    ),
]
