"""Witnesses are what people share."""

import shlex
from pathlib import Path

import pytest

import lutui

SECRET = "/reset?token=hunter2"
KEYS = [f"/user/private-{number}" for number in range(8)] + [SECRET] * 40


def witnesses(cli, *options):
    Path("private-log.txt").write_text("\n".join(KEYS))
    result = cli("verify", "trace", "private-log.txt", *options, "--json")
    refuted = [claim for claim in result.json["claims"] if claim["witness"]]
    assert refuted
    for claim in refuted:
        assert cli(*shlex.split(claim["replay"])[1:]).status == 1
    return result, refuted


@pytest.mark.parametrize("algorithm", ["transpose", "mutant:no-3.2", "mine.py:Stays"])
def test_a_witness_holds_none_of_the_logs_keys(cli, algorithm):
    Path("mine.py").write_text("class Stays:\n def serve(self, request): pass\n")
    setting = "--predictor", "static", "--eps", "1/3", "--robust", "1.1"
    result, refuted = witnesses(cli, "--algorithm", algorithm, *setting)
    for text in (result.out, *(Path(claim["witness"]).read_text() for claim in refuted)):
        assert "private" not in text and "hunter2" not in text


def test_it_keeps_the_names_that_the_failure_needs_and_says_so(cli):
    Path("mine.py").write_text(
        "class Shy:\n"
        " def serve(self, request):\n"
        "  if 'token' not in request.item:\n"
        "   request.move_to(1)\n"
    )
    options = "--algorithm", "mine.py:Shy", "--smooth", 2, "--robust", 2
    result, refuted = witnesses(cli, *options)
    assert "keeps 1 real name" in result.err
    for claim in refuted:
        assert "keeps 1 real name" in claim["detail"]
        assert [name for name in lutui.read(claim["witness"]).names if "/" in name] == [SECRET]


@pytest.mark.slow
def test_workers_change_nothing_on_a_long_list_either(cli):
    bounds = "--algorithm", "mtf", "--smooth", 1000, "--robust", 1000, "-n", 300, "--eps", "1/3"
    one, two = (
        cli("verify", "fuzz", *bounds, "--cases", 30, "--json", "--workers", workers).json
        for workers in (1, 2)
    )
    assert one == two and one["cases"] == 30
