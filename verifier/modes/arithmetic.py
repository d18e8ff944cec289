"""`verify arithmetic`: an algorithm's steps on all small numbers, whatever the lists are."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from lutui.algorithms import ALGORITHMS
from lutui.engine.claims import Claim, Metrics
from lutui.support import progress
from lutui.support.spec import Named, require
from verifier.report import Finding, Report, Verdict
from verifier.subject import Subject


def verify_arithmetic(algorithm: Named | None = None) -> Iterator[Report]:
    """By default, of every algorithm that declares its arithmetic."""
    declaring = [name for name, kind in ALGORITHMS.entries.items() if kind.verification.arithmetic]
    report = Report()
    for subject in map(Subject.named, [algorithm] if algorithm else declaring):
        offered = ", ".join(declaring)
        require(
            bool(subject.algorithm.verification.arithmetic),
            f"only {offered} come down to a few numbers",
        )
        report = replace(report, findings=[*report.findings, check_arithmetic(subject)])
        yield report


def check_arithmetic(subject: Subject, most_blocks: int | None = None) -> Finding:
    declared, tested = (
        subject.algorithm.verification.arithmetic,
        subject.tested.verification.arithmetic,
    )
    assert declared is not None and tested is not None
    claim, steps = Claim(f"{subject.name}: arithmetic", "ours", declared.statement), 0
    with progress.task(f"Trying {subject.name}'s steps") as advance:
        for facts in islice(tested.steps(), most_blocks):
            for inequality in declared.inequalities:
                left, right = inequality.sides(facts)
                if (failing := ~(left <= right)).any():
                    row = _row(facts, int(failing.argmax()))
                    given = ", ".join(f"{name} = {value}" for name, value in row._asdict().items())
                    detail = f"{inequality.with_numbers(row)}, where {given}"
                    return Finding(claim, Verdict.REFUTED, declared.scope, detail)
            steps += len(failing)
            advance(len(failing))
    verdict = Verdict.PROVED if declared.complete and most_blocks is None else Verdict.HELD
    return Finding(claim, verdict, f"{steps:,} steps: {declared.scope}")


def _row(facts: Metrics, index: int) -> Metrics:
    """A number stands for a whole column of it."""
    return type(facts)(*(each[index].tolist() if np.ndim(each) else each for each in facts))
