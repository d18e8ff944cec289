"""A report as text or JSON."""

import os
import re
from collections import Counter
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from lutui.cli.console import console
from lutui.engine.trace import Scene
from lutui.support.text import shell_command, visible
from verifier import report
from verifier.report import Finding, Report, Verdict

MARGIN = 17  # room for the longest verdict
MOST_NAMED = 4  # traces
MARKS = {
    Verdict.PROVED: ("✔", "bold green"),
    Verdict.HELD: ("✓", "green"),
    Verdict.REFUTED: ("✗", "bold red"),
    Verdict.VACUOUS: ("○", "cyan"),
    Verdict.NOT_APPLICABLE: ("–", "cyan"),
    Verdict.INCONCLUSIVE: ("?", "yellow"),
}


def verdict_text(finding: Finding) -> Text:
    mark, style = MARKS[finding.verdict]
    if finding.claim.erratum and finding.verdict is Verdict.REFUTED:
        return Text(f"{mark} erratum", "magenta")
    return Text(f"{mark} {finding.verdict}", style)


def as_json(report: Report, paths: list[str | None]) -> dict[str, Any]:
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
    # Where claims reached different sizes, each states its own.
    keys = report.figures.keys() - ({"items", "eps"} if "reach" in report.figures else set())
    stated = ((key, report.figures[key]) for key in _SETTINGS if key in keys)
    return visible(" · ".join(f"{key.replace('_', ' ')} {_shown(value)}" for key, value in stated))


def print_report(report: Report) -> None:
    """The verdicts come last, where they stay on screen."""
    out = console()
    if settings := settings_line(report):
        out.print(settings, style="bold")
    if report.chart is not None:
        from lutui.cli.sweep_chart import draw

        out.print(f"\n{report.chart.title}", style="bold")
        out.print(draw(report.chart, out.width if out.is_terminal else 80))
        out.print(*report.chart.notes, style="dim", width=min(out.width, 110))
    for table in report.tables:
        out.print()
        out.print(table.title, style="bold")
        out.print(_drawn(table))
    if report.findings:
        out.print()
    for finding in report.findings:
        _print_finding(out, finding, report.brief)
    traces = report.figures.get("traces", {})
    if len(traces) > MOST_NAMED:
        folder = os.path.dirname(next(iter(traces.values())))
        out.print(f"\nThe {len(traces)} traces are in {visible(folder)}, for lutui replay")
    for name, path in traces.items() if len(traces) <= MOST_NAMED else ():
        out.print(
            visible(f"{name}: {_replay_command(path, report.examples[name].scene)}"), soft_wrap=True
        )
    if len(report.findings) > 1:
        counts = Counter(verdict_text(finding).plain[2:] for finding in report.findings)
        if counts["erratum"] > 1:
            counts["errata"] = counts.pop("erratum")
        out.print("\n" + ", ".join(f"{n} {word}" for word, n in counts.items()), style="bold")


def _replay_command(path: str, scene: Scene) -> str:
    """It names the algorithm, since a trace never loads a class."""
    model = ["--cost-model", scene.cost_model] if scene.cost_model else []
    return shell_command("lutui", "replay", path, "--algorithm", scene.algorithm, *model)


def _print_finding(out: Console, finding: Finding, brief: bool) -> None:
    claim, margin = finding.claim, verdict_text(finding)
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


def _drawn(source: report.Table) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, column in enumerate(source.columns):
        numeric = all(re.match(r"[\d–]", str(row[index])) for row in source.rows)
        table.add_column(column, justify="right" if numeric else "left", overflow="fold")
    for row in source.rows:
        table.add_row(*(visible(str(cell)) for cell in row))
    return table


_SETTINGS = (
    "algorithm",
    "cases",
    "requests",
    "items",
    "states",
    "eps",
    "predictor",
    "seed",
    "cost_model",
)


def _shown(value: Any) -> str:
    return f"{value:,}" if isinstance(value, int) else str(value)


def _closeness(finding: Finding) -> str:
    if finding.closest is None or finding.verdict not in (Verdict.HELD, Verdict.PROVED):
        return ""
    return f"closest {finding.closest:.0%} of the bound: "
