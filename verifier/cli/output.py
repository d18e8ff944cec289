"""A report as text or JSON."""

import os
from collections import Counter, defaultdict
from dataclasses import replace

from rich.console import Console
from rich.text import Text

from lutui.cli.console import console
from lutui.engine.trace import Scene
from lutui.render.table import print_table
from lutui.support.text import shell_command, visible
from verifier.report import ENGINE_CHECKS, HEADLINES, Finding, Report, Verdict

MARGIN = 17  # room for the longest verdict
MAX_LISTED_TRACES = 4  # more are given only by their folder
_LAST_GROUPS = "lecture notes", "self-checks"
SETTINGS = [
    "algorithm",
    "cases",
    "requests",
    "items",
    "states",
    "eps",
    "predictor",
    "seed",
    "cost_model",
]
MARKS = {
    Verdict.PROVED: ("✔", "bold green"),
    Verdict.HELD: ("✓", "green"),
    Verdict.REFUTED: ("✗", "bold red"),
    Verdict.VACUOUS: ("○", "cyan"),
    Verdict.NOT_APPLICABLE: ("–", "cyan"),
    Verdict.INCONCLUSIVE: ("?", "yellow"),
}


def verdict_text(finding: Finding) -> Text:
    """A finding's verdict as a coloured mark and word, such as `✓ held`."""
    mark, style = MARKS[finding.verdict]
    if finding.claim.erratum and finding.verdict is Verdict.REFUTED:
        return Text(f"{mark} erratum", "magenta")
    return Text(f"{mark} {finding.verdict}", style)


def as_json(report: Report, paths: list[str | None]) -> dict[str, object]:
    """The report as `--json` prints it. `paths` has each finding's saved witness, if any."""
    claims = [
        {
            "id": finding.claim.id,
            "verdict": finding.verdict,
            "scope": finding.scope,
            "witness": path,
            "source": finding.claim.source,
            "statement": finding.claim.statement,
            "erratum": finding.claim.erratum,
            "detail": finding.detail,
            "closest": finding.closest if (finding.closest or 0) < float("inf") else None,
            "replay": finding.replay,
            "reach": report.figures.get("reach", {}).get(finding.claim.id),
        }
        for finding, path in zip(report.findings, paths, strict=True)
    ]
    return {"claims": claims, **report.figures}


def settings_line(report: Report) -> str:
    """The settings that a report is for, on one line: `algorithm alg · items 12 · …`."""
    # Where claims reached different sizes, each states its own.
    keys = report.figures.keys() - (
        {"items", "eps", "states"} if "reach" in report.figures else set()
    )
    stated = {key.replace("_", " "): report.figures[key] for key in SETTINGS if key in keys}
    return visible(" · ".join(f"{name} {_setting_text(value)}" for name, value in stated.items()))


def print_report(report: Report, verbose: bool = False) -> None:
    """Print a report's settings, chart and tables, and last its verdicts, to stay on screen."""
    out, brief = console(), report.brief and not verbose
    if settings := settings_line(report):
        out.print(settings, style="bold")
    if report.chart is not None:
        out.print(f"\n{report.chart.title}", style="bold")
        out.print(report.chart.text(out.width if out.is_terminal else 80))
        out.print(*report.chart.notes, style="dim", width=min(out.width, 110))
    for table in report.tables if brief else report.tables + report.details:
        print_table(out, table.columns, table.rows, table.title)
    if report.findings and (settings or report.tables or not brief):
        out.print()
    if brief:
        _print_summary(out, report.findings)
    else:
        for finding in report.findings:
            _print_finding(out, finding)
    traces = report.figures.get("traces", {})
    if len(traces) > MAX_LISTED_TRACES:
        folder = os.path.dirname(next(iter(traces.values())))
        out.print(f"\nThe {len(traces)} traces are in {visible(folder)}, for lutui replay")
    else:
        for name, path in traces.items():
            command = _replay_command(path, report.examples[name].scene)
            out.print(visible(f"{name}: {command}"), soft_wrap=True)
    if report.notes:
        out.print("", *report.notes, sep="\n", style="dim", width=min(out.width, 110))
    if brief and report.findings:
        out.print(
            Text.assemble("\n", (_counts(report.findings), "bold"), ". --verbose has the rest.")
        )
    elif len(report.findings) > 1:
        out.print("\n" + _counts(report.findings), style="bold")


def _counts(findings: list[Finding]) -> str:
    """How many findings have each verdict, as `3 proved, 1 held`."""
    counts = Counter(verdict_text(finding).plain[2:] for finding in findings)
    if counts["erratum"] > 1:
        counts["errata"] = counts.pop("erratum")
    return ", ".join(f"{n} {word}" for word, n in counts.items())


def _replay_command(path: str, scene: Scene) -> str:
    """The command that replays a saved trace. It names the algorithm, which a trace never loads."""
    model = ["--cost-model", scene.cost_model] if scene.cost_model else []
    return shell_command("lutui", "replay", path, "--algorithm", scene.algorithm, *model)


def _print_summary(out: Console, findings: list[Finding]) -> None:
    """Print the headline claims, a line for each group of others, and in full what went wrong."""
    failures = [finding for finding in findings if _went_wrong(finding)]
    groups = defaultdict[str, list[Finding]](list)
    for finding in findings:
        if not _went_wrong(finding):
            groups[finding.group].append(finding)
    for finding in sorted(groups.pop("", []), key=lambda each: HEADLINES.index(each.claim.id)):
        is_proved = finding.verdict is Verdict.PROVED and finding.closest is not None
        detail = "" if is_proved else finding.detail
        _print_finding(out, replace(finding, scope=finding.scope.partition("; ")[0], detail=detail))
    for name in sorted(groups, key=_LAST_GROUPS.count):
        _print_group(out, name, groups[name])
    if failures and len(failures) < len(findings):
        out.print()
    for cause, *effects in _by_cause(failures):
        _print_finding(out, cause)
        for verdict in (Verdict.REFUTED, Verdict.INCONCLUSIVE):
            if ids := [each.claim.id for each in effects if each.verdict is verdict]:
                _print_beside(out, Text(), [Text(visible(f"Also {verdict}: {', '.join(ids)}"))])


def _went_wrong(finding: Finding) -> bool:
    """Whether a finding makes the exit status other than 0."""
    return finding.verdict in (Verdict.REFUTED, Verdict.INCONCLUSIVE) and not finding.claim.erratum


def _by_cause(failures: list[Finding]) -> list[list[Finding]]:
    """The failures in lists that have one cause, each led by the finding that shows it best.

    If an algorithm's engine is wrong, that is the cause of all its other failures. Otherwise those
    with one and the same message belong together.
    """
    faults = {
        finding.claim.id.rpartition(": ")[0]: finding
        for finding in reversed(failures)
        if finding.verdict is Verdict.REFUTED and finding.claim.id.endswith(ENGINE_CHECKS)
    }
    causes = {fault.detail: [fault] for fault in faults.values()}
    for finding in failures:
        cause = faults.get(finding.claim.id.rpartition(": ")[0], finding)
        if finding not in causes.setdefault(cause.detail, []):
            causes[cause.detail].append(finding)
    return [*causes.values()]


def _print_group(out: Console, name: str, findings: list[Finding]) -> None:
    """Print one line for several claims: the verdict on their main bounds, which it states."""
    main = [each for each in findings if each.claim.id.partition(": ")[2] in HEADLINES]
    ranked = sorted(
        main or findings, key=lambda each: (each.claim.erratum, each.verdict is Verdict.PROVED)
    )
    stated = findings if len(findings) == 1 else main
    summary = " and ".join(each.claim.statement for each in stated) or _counts(findings)
    line = Text.assemble((name, "bold"), f"  {summary}")
    _print_beside(out, verdict_text(ranked[0]), [line])


def _print_finding(out: Console, finding: Finding) -> None:
    """Print a verdict with its claim, its scope, its evidence, and any command that replays it."""
    claim = finding.claim
    paragraphs = [
        Text.assemble((claim.id, "bold"), visible(f"  {claim.statement}  ({claim.source})")),
        Text(visible(finding.scope), "dim"),
        Text(visible(_closeness(finding) + finding.detail) if finding.detail else ""),
    ]
    _print_beside(out, verdict_text(finding), paragraphs)
    if finding.replay:  # unwrapped, so that it can be copied
        out.print(" " * MARGIN + visible(finding.replay), style="bold", soft_wrap=True)


def _print_beside(out: Console, margin: Text, paragraphs: list[Text]) -> None:
    """Print the paragraphs, wrapped, with `margin` to the left of the first line."""
    margin.pad_right(MARGIN - len(margin))
    for paragraph in filter(None, paragraphs):
        for line in paragraph.wrap(out, max(out.width - MARGIN, 20)):
            line.rstrip()
            out.print(Text.assemble(margin, line), soft_wrap=True)
            margin = Text(" " * MARGIN)


def _setting_text(value: object) -> str:
    """A setting's value as text, with commas in a whole number."""
    return f"{value:,}" if isinstance(value, int) else str(value)


def _closeness(finding: Finding) -> str:
    """A prefix that says how near a claim that stands came to its bound, or an empty string."""
    if finding.closest is None or finding.verdict not in (Verdict.HELD, Verdict.PROVED):
        return ""
    return f"closest {finding.closest:.0%} of the bound: "
