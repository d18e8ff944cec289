"""Property tests on random traces. Install the extra `test`, and run pytest on this file."""

from hypothesis import given, settings

import lutui
from verifier.api import check_trace
from verifier.strategies import traces


class ToFront:
    def serve(self, request):
        request.move_to(1)


@given(traces())
@settings(deadline=None, max_examples=30)
def test_alg_keeps_its_invariant(trace):
    verdicts = {finding.claim.id: finding.verdict for finding in check_trace(trace).findings}
    assert verdicts["invariant"] in ("held", "vacuous")


@given(traces(lengths=range(2, 6), paid=False))
@settings(deadline=None, max_examples=15)
def test_my_class_pays_at_most_twice_opt(trace):
    comparison = lutui.compare(trace, [ToFront, "opt"])
    assert comparison.results["ToFront"].cost.total <= 2 * comparison.opt.lower
