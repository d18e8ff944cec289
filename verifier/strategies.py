"""Hypothesis strategies for traces, for property tests of your own. They need the extra `test`."""

from collections.abc import Sequence

import numpy as np
from hypothesis import strategies as st

from lutui.engine.settings import Eps, parse_eps
from lutui.engine.trace import Trace


@st.composite
def traces(
    draw: st.DrawFn,
    lengths: Sequence[int] = range(1, 14),
    paid: bool = True,
    requests: int = 25,
    eps: Sequence[Eps] = ("1/2", "1/3", "1/4", "1/10"),
) -> Trace:
    """Traces with a prediction, ε-coins, one of the list `lengths` and one of the values `eps`.

    Each has from 1 to so many `requests`. Its prediction may pay for swaps only if `paid`.
    """
    n = draw(st.sampled_from(lengths))
    reordering = st.none() | st.permutations(range(n)) if paid else st.none()
    row = st.tuples(st.integers(0, n - 1), st.integers(0, n), st.booleans(), reordering)
    rows = draw(st.lists(row, min_size=1, max_size=requests))
    items, to, coins, orders = zip(*rows, strict=True)
    return Trace(
        [str(item) for item in range(n)],
        np.array(items, np.int32),
        np.array(to, np.int32),
        {t: np.array(order, np.int32) for t, order in enumerate(orders) if order is not None},
        coins=np.array(coins, np.int8),
        k=parse_eps(draw(st.sampled_from(eps))),
    )
