"""`verify arithmetic`: an algorithm's steps on all small numbers, whatever the lists are."""

from dataclasses import replace
from itertools import islice

import numpy as np

from lutui.algorithms import ALGORITHMS
from lutui.engine.claims import Claim, Metrics
from lutui.support import progress
from lutui.support.spec import Named, require
from verifier.report import Finding, Job, Report, Verdict
from verifier.subject import Subject


def arithmetic(algorithm: Named | None = None) -> Job:
    """Check an algorithm's steps on all small numbers, as `lutui verify arithmetic` does.

    By default, those of every algorithm that declares its arithmetic.
    """
    declaring = [name for name, kind in ALGORITHMS.entries.items() if kind.verification.arithmetic]
    refusal = f"only {', '.join(declaring)} come down to a few numbers"
    report = Report()
    for subject in map(Subject.named, [algorithm] if algorithm else declaring):
        require(subject.algorithm.verification.arithmetic is not None, refusal)
        report = replace(report, findings=[*report.findings, check_arithmetic(subject)])
        yield report


def check_arithmetic(subject: Subject, most_blocks: int | None = None) -> Finding:
    """The finding on the subject's inequalities, over all its blocks of steps or the first few."""
    declared = subject.algorithm.verification.arithmetic
    tested = subject.tested.verification.arithmetic
    assert declared is not None and tested is not None
    claim = Claim(f"{subject.name}: arithmetic", "ours", declared.statement)
    steps = 0
    with progress.task(f"Trying {subject.name}'s steps") as advance:
        for metrics in islice(tested.steps(), most_blocks):
            for inequality in declared.inequalities:
                left, right = inequality.sides(metrics)
                if (failing := ~(left <= right)).any():
                    row = _row(metrics, int(failing.argmax()))
                    given = ", ".join(f"{name} = {value}" for name, value in row._asdict().items())
                    detail = f"{inequality.with_numbers(row)}, where {given}"
                    return Finding(claim, Verdict.REFUTED, declared.scope, detail)
            steps += len(failing)
            advance(len(failing))
    verdict = Verdict.PROVED if declared.complete and most_blocks is None else Verdict.HELD
    return Finding(claim, verdict, f"{steps:,} steps: {declared.scope}")


def _row(metrics: Metrics, index: int) -> Metrics:
    """One step's metrics from a block of them, where a single number stands for a whole column."""
    return type(metrics)(*(each[index].tolist() if np.ndim(each) else each for each in metrics))
