"""What happens to a counterexample: it is shrunk, repeated, and here saved with its command."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

from lutui.engine.trace import Trace
from lutui.support.spec import is_users
from lutui.support.text import path_argument, shell_command
from verifier.report import Finding, Report


def save(trace: Trace, folder: str, stem: str) -> str:
    """Write the trace into the folder, and return its path as a command's argument.

    The name holds a digest of the trace, so that no other file is ever replaced.
    """
    arrays = [trace.requests, trace.to, trace.coins, *trace.orders.values()]
    about = list(trace.names), trace.k, trace.witness, trace.scene, list(trace.orders)
    content = repr(about).encode() + b"".join(a.tobytes() for a in arrays if a is not None)
    digest = hashlib.sha256(content).hexdigest()[:8]
    path = Path(folder, f"{re.sub(r'[^a-z0-9.]+', '-', stem.lower())}-{digest}.jsonl")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        from lutui.traces import write  # most runs save nothing, and this import is a large one

        write(trace, path)
    return path_argument(path)


def _replay_command(finding: Finding, path: str | None) -> str | None:
    """The command that shows a refutation again, from its witness saved at this path."""
    if path is None or finding.witness is None or finding.witness.witness is None:
        return finding.replay
    algorithm = finding.witness.witness.algorithm
    named = ["--algorithm", algorithm] if is_users(algorithm) else []
    if predictor := finding.witness.witness.predictor:
        named = ["--predictor", predictor]
    return shell_command("lutui", "verify", "trace", path, *named)


def saved(report: Report, folder: str) -> tuple[Report, list[str | None]]:
    """Save the traces. Returns the report with the commands that replay them, and their paths."""
    paths = [save(f.witness, folder, f.claim.id) if f.witness else None for f in report.findings]
    pairs = zip(report.findings, paths, strict=True)
    findings = [replace(f, replay=_replay_command(f, path)) for f, path in pairs]
    examples = {name: save(trace, folder, name) for name, trace in report.examples.items()}
    figures = report.figures | {"traces": examples} if examples else report.figures
    return replace(report, findings=findings, figures=figures), paths
