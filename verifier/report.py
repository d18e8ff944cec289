"""What a check can conclude, and the report that gathers the conclusions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from lutui.engine.claims import Claim

if TYPE_CHECKING:
    from lutui.advice.runs import AdviceRun
    from lutui.engine.trace import Trace  # which would load NumPy for `lutui advice` and `--help`
    from lutui.render.figure import Chart


class Verdict(StrEnum):
    PROVED = "proved"  # every case in the scope was checked, exactly
    HELD = "held"  # no violation in the cases tried, and they could have shown one
    REFUTED = "refuted"
    VACUOUS = "vacuous"  # nothing could have broken the claim here
    NOT_APPLICABLE = "not-applicable"  # the claim's hypothesis is not met
    INCONCLUSIVE = "inconclusive"  # the OPT bracket, confidence bound or budget did not decide


@dataclass(frozen=True)
class Finding:
    claim: Claim
    verdict: Verdict
    scope: str  # what was checked
    detail: str = ""  # the closest call, or the broken inequality, with its numbers
    closest: float | None = None  # the highest share of the bound that was used; above 1 breaks it
    witness: "Trace | None" = None  # a refutation in list update, to be saved and replayed
    replay: str | None = None  # the command that shows the refutation again
    closest_call: "Trace | None" = None  # of a claim that is not refuted, to be looked at
    advice_run: "AdviceRun | None" = None  # either of those, for a claim of the lecture notes


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)  # further keys of the JSON
    tables: list[Table] = field(default_factory=list)  # the same figures, for people
    examples: dict[str, "Trace"] = field(default_factory=dict)  # traces that show a figure
    chart: "Chart | None" = None
    brief: bool = False  # print one line for each claim that went as expected

    @property
    def exit_status(self) -> int:
        verdicts = {f.verdict for f in self.findings if not f.claim.erratum}
        if Verdict.REFUTED in verdicts:
            return 1
        return 3 if Verdict.INCONCLUSIVE in verdicts else 0
