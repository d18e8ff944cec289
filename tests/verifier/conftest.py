import pytest


@pytest.fixture(autouse=True)
def few_straight_runs(monkeypatch):
    """Copies of a class get few checks here, for each takes a process. tests/user has them all."""
    monkeypatch.setattr("lutui.runs.expectation.MOST_PATHS", 8)
    monkeypatch.setattr("verifier.states.explore.MOST_WALKS", 4)
