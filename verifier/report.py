"""What a check can conclude, and the report that gathers the conclusions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from lutui.engine.claims import Claim

if TYPE_CHECKING:
    from lutui.advice.runs import AdviceRun
    from lutui.engine.trace import Trace  # which would load NumPy for `lutui advice` and `--help`
    from lutui.render.figure import Chart

REFUTED_STATUS, UNDECIDED_STATUS = 1, 3

Json = dict[str, Any]  # an object in the output of --json


class Verdict(StrEnum):
    """What a check says of a claim."""

    PROVED = "proved"  # every case in the scope was checked, exactly
    HELD = "held"  # no violation in the cases tried, and they could have shown one
    REFUTED = "refuted"
    VACUOUS = "vacuous"  # nothing could have broken the claim here
    NOT_APPLICABLE = "not-applicable"  # the claim's hypothesis is not met
    INCONCLUSIVE = "inconclusive"  # the OPT bracket, confidence bound or budget did not decide


@dataclass(frozen=True)
class Finding:
    """The verdict on one claim, with its evidence."""

    claim: Claim
    verdict: Verdict
    scope: str  # what was checked
    detail: str = ""  # the closest or the broken inequality, with its numbers
    closest: float | None = None  # the highest share of the bound that was used; above 1 breaks it
    witness: "Trace | None" = None  # a refutation in list update, to be saved and replayed
    replay: str | None = None  # the command that shows the refutation again
    closest_trace: "Trace | None" = None  # if it is not refuted, the run that came closest
    advice_run: "AdviceRun | None" = None  # either of those, for a claim of the lecture notes
    group: str = ""  # in a brief report, the findings of a group share one line


# The claims that people ask about, in the order in which a brief report gives them.
HEADLINES = "invariant", "per-request", "robustness", "smoothness", "competitive", "assertions"
# If one of these is refuted, the code that runs is not the algorithm that the claims are about.
ENGINE_CHECKS = "conformance", "coin-rate", "coins", "lazy-step", "opt-bracket"


def grouped(finding: Finding, rival: str = "") -> Finding:
    """The finding, in its group for a brief report. A rival's also gets its name before its id."""
    if rival:
        claim = replace(finding.claim, id=f"{rival}: {finding.claim.id}")
        return replace(finding, claim=claim, group=rival)
    return finding if finding.claim.id in HEADLINES else replace(finding, group="other claims")


class Table(NamedTuple):
    """Figures to print beside the findings."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass
class Report:
    """All that a mode has found: verdicts, measurements, and the traces that show them."""

    findings: list[Finding] = field(default_factory=list)
    figures: Json = field(default_factory=dict)  # further keys of the JSON
    tables: list[Table] = field(default_factory=list)  # the same figures, for people
    details: list[Table] = field(default_factory=list)  # tables that a brief report leaves out
    examples: dict[str, "Trace"] = field(default_factory=dict)  # traces that show a figure
    chart: "Chart | None" = None
    brief: bool = False  # unless asked for more, print only a summary and what went wrong
    notes: Sequence[str] = ()  # to print below the verdicts

    @property
    def exit_status(self) -> int:
        """1 if a claim is refuted, else 3 if one is inconclusive, else 0. Errata do not count."""
        verdicts = {f.verdict for f in self.findings if not f.claim.erratum}
        if Verdict.REFUTED in verdicts:
            return REFUTED_STATUS
        return UNDECIDED_STATUS if Verdict.INCONCLUSIVE in verdicts else 0


Job = Iterator[Report]  # the report so far, again and again; the last one is final
