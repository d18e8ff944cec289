"""`verify mutants`: the verifier's own test. Every planted bug must be caught."""

from collections.abc import Iterator

from lutui import progress
from lutui.verdicts import Claim, Finding, Report, Table, Verdict
from verifier.fuzz.attack import Plan
from verifier.fuzz.campaign import play, rounds
from verifier.subject import Subject, declared_mutants

CAUGHT = Claim("mutants", "ours", "every planted bug is caught")
CASES = 1_000  # for each mutant, at most


def hunt(name: str, seed: int) -> list[Finding]:
    """What the fuzzer first refutes of a mutant."""
    plan = Plan(Subject.named(f"mutant:{name}"), seed)
    for round in rounds(plan, CASES):
        if caught := [f for f in play(plan, round).closest.values() if f.witness is not None]:
            return caught
    return []


def verify_mutants(seed: int = 0) -> Iterator[Report]:
    caught: dict[str, list[Finding]] = {}
    mutants = declared_mutants()
    with progress.task("Hunting mutants", len(mutants)) as advance:
        for name in mutants:
            yield _report(caught, seed)
            caught[name] = hunt(name, seed)
            advance(1)
    yield _report(caught, seed)


def _report(caught: dict[str, list[Finding]], seed: int) -> Report:
    mutants = declared_mutants()
    by = {name: [finding.claim.id for finding in findings] for name, findings in caught.items()}
    scope = f"{sum(map(bool, by.values()))} of {len(mutants)} caught"
    if missed := [name for name in mutants if not by.get(name)]:
        finding = Finding(CAUGHT, Verdict.INCONCLUSIVE, scope, f"not caught: {', '.join(missed)}")
    else:
        finding = Finding(CAUGHT, Verdict.HELD, scope)
    rows = [(name, mutants[name][1].what, ", ".join(ids) or "nothing") for name, ids in by.items()]
    listed = [{"name": name, "caught": bool(ids), "caught_by": ids} for name, ids in by.items()]
    return Report(
        [finding],
        {"seed": seed, "mutants": listed},
        [Table("Mutants", ("mutant", "what is wrong", "caught by"), rows)],
    )
