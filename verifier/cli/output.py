"""A report as text or JSON."""

import os
from collections import Counter

from rich.console import Console
from rich.text import Text

from lutui.cli.console import console
from lutui.engine.trace import Scene
from lutui.render.table import print_table
from lutui.support.text import shell_command, visible
from verifier.report import Finding, Report, Verdict

MARGIN = 17  # room for the longest verdict
MAX_LISTED_TRACES = 4  # more are given only by their folder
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
    keys = report.figures.keys() - ({"items", "eps"} if "reach" in report.figures else set())
    stated = {key.replace("_", " "): report.figures[key] for key in SETTINGS if key in keys}
    return visible(" · ".join(f"{name} {_setting_text(value)}" for name, value in stated.items()))


def print_report(report: Report) -> None:
    """Print a report's settings, chart and tables, and last its verdicts, to stay on screen."""
    out = console()
    if settings := settings_line(report):
        out.print(settings, style="bold")
    if report.chart is not None:
        out.print(f"\n{report.chart.title}", style="bold")
        out.print(report.chart.text(out.width if out.is_terminal else 80))
        out.print(*report.chart.notes, style="dim", width=min(out.width, 110))
    for table in report.tables:
        print_table(out, table.columns, table.rows, table.title)
    if report.findings:
        out.print()
    for finding in report.findings:
        _print_finding(out, finding, report.brief)
    traces = report.figures.get("traces", {})
    if len(traces) > MAX_LISTED_TRACES:
        folder = os.path.dirname(next(iter(traces.values())))
        out.print(f"\nThe {len(traces)} traces are in {visible(folder)}, for lutui replay")
    else:
        for name, path in traces.items():
            command = _replay_command(path, report.examples[name].scene)
            out.print(visible(f"{name}: {command}"), soft_wrap=True)
    if len(report.findings) > 1:
        counts = Counter(verdict_text(finding).plain[2:] for finding in report.findings)
        if counts["erratum"] > 1:
            counts["errata"] = counts.pop("erratum")
        out.print("\n" + ", ".join(f"{n} {word}" for word, n in counts.items()), style="bold")


def _replay_command(path: str, scene: Scene) -> str:
    """The command that replays a saved trace. It names the algorithm, which a trace never loads."""
    model = ["--cost-model", scene.cost_model] if scene.cost_model else []
    return shell_command("lutui", "replay", path, "--algorithm", scene.algorithm, *model)


def _print_finding(out: Console, finding: Finding, brief: bool) -> None:
    """Print a verdict and its claim. If `brief`, one that went as expected gets one line."""
    claim = finding.claim
    margin = verdict_text(finding)
    margin.pad_right(MARGIN - len(margin))
    expected = finding.verdict in (Verdict.PROVED, Verdict.HELD) or claim.erratum
    if brief and expected:
        paragraphs = [Text.assemble((claim.id, "bold"), (f"  {visible(finding.scope)}", "dim"))]
    else:
        paragraphs = [
            Text.assemble((claim.id, "bold"), visible(f"  {claim.statement}  ({claim.source})")),
            Text(visible(finding.scope), "dim"),
            Text(visible(_closeness(finding) + finding.detail)),
        ]
    for paragraph in filter(None, paragraphs):
        for line in paragraph.wrap(out, max(out.width - MARGIN, 20)):
            line.rstrip()
            out.print(Text.assemble(margin, line), soft_wrap=True)
            margin = Text(" " * MARGIN)
    if finding.replay and not (brief and expected):  # unwrapped, so that it can be copied
        out.print(" " * MARGIN + visible(finding.replay), style="bold", soft_wrap=True)


def _setting_text(value: object) -> str:
    """A setting's value as text, with commas in a whole number."""
    return f"{value:,}" if isinstance(value, int) else str(value)


def _closeness(finding: Finding) -> str:
    """A prefix that says how near a claim that stands came to its bound, or an empty string."""
    if finding.closest is None or finding.verdict not in (Verdict.HELD, Verdict.PROVED):
        return ""
    return f"closest {finding.closest:.0%} of the bound: "
