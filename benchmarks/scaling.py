"""Everything else that users call, at a usual size and at ten times that."""

import gzip
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import lutui
from benchmarks.timing import LUTUI, call, command
from verifier import api

MINE = Path(__file__).parents[1] / "examples" / "mine.py"
SEED = 2027  # not one that anything was tuned on

Case = tuple[Callable[[], object] | None, tuple[object, ...]]  # the API call, and the command


def _file(folder: Path, format: str, m: int) -> Path:
    keys = lutui.generate(f"zipf:n=5000,m={m}", SEED).requests
    table = pl.DataFrame({"time": np.arange(m), "key": keys}).with_columns(
        pl.format("/page/{}", "key").alias("key")
    )
    path = folder / f"trace-{m}.{format}"
    if format in ("txt", "txt.gz", "log"):
        line = (
            '127.0.0.1 - - [01/Jan/2020:00:00:00 +0000] "GET {} HTTP/1.1" 200 1'
            if format == "log"
            else "{}"
        )
        text = "\n".join(table.select(pl.format(line, "key")).to_series()).encode()
        path.write_bytes(gzip.compress(text, 1) if format == "txt.gz" else text)
    elif format == "native":
        lutui.write(lutui.generate(f"uniform:n=5000,m={m}", SEED), path)
    else:
        {"csv": table.write_csv, "jsonl": table.write_ndjson, "parquet": table.write_parquet}[
            format
        ](path)
    return path


def _reading(folder: Path, format: str, m: int) -> Case:
    path = _file(folder, format, m)
    return partial(lutui.read, path), ("run", path, "--algorithms", "mtf", "--limit", m)


def _running(source: str, algorithms: str, predictor: str, m: int, exact: bool = False) -> Case:
    spec = f"{source},m={m}"
    options = (
        "--algorithms",
        algorithms,
        "--predictor",
        predictor,
        "--seed",
        SEED,
        *["--exact"] * exact,
    )
    run = partial(
        lutui.compare, lutui.generate(spec, SEED), algorithms, predictor=predictor, exact=exact
    )
    return run, ("run", "--generate", spec, *options)


def _model(folder: Path, column: str, m: int) -> Case:
    """A table with a noisy model's output for each request."""
    keys = lutui.generate(f"zipf:n=5000,m={m}", SEED).requests
    gaps = m / np.bincount(keys)[keys] * np.random.default_rng(SEED).lognormal(0, 0.5, m)
    path = folder / "model.csv"
    pl.DataFrame({"key": keys, "gap": gaps, "score": 1 / gaps}).write_csv(path)
    options = {"column": "key", f"{column}_column": column}
    flags = "--column", "key", f"--{column}-column", column
    return lambda: lutui.compare(lutui.read(path, **options)), ("run", path, *flags)


def _matching(folder: Path, m: int) -> Case:
    path, pattern = _file(folder, "log", m), r"GET (\S+)"
    options = "--format", "lines", "--pattern", pattern, "--algorithms", "mtf"
    return partial(lutui.read, path, format="lines", pattern=pattern), ("run", path, *options)


def _live(algorithm: str, m: int) -> Case:
    keys = lutui.generate(f"zipf:n=50000,m={m}", SEED).requests.tolist()
    return lambda: list(map(lutui.LiveList(algorithm).request, keys)), ()


def _command(*words: str) -> Callable[[int], Case]:
    return lambda size: (None, tuple(word.format(size) for word in words))


def _verifying(source: str, predictor: str, m: int) -> Case:
    spec = f"{source},m={m}"
    check = partial(api.check_trace, lutui.generate(spec, SEED), predictor=predictor)
    return check, ("verify", "trace", "--generate", spec, "--predictor", predictor, "--seed", SEED)


def _sweeping(seeds: int) -> Case:
    spec = "phases:n=200,m=20000"
    return partial(lutui.sweep, spec, seeds=seeds, fresh=True), (
        "sweep",
        "--generate",
        spec,
        "--seeds",
        seeds,
        "--fresh",
    )


def cases(folder: Path) -> Iterator[tuple[str, int, Callable[[int], Case]]]:
    for format in ("txt", "txt.gz", "csv", "jsonl", "parquet", "log", "native"):
        yield f"Read {format} (requests)", 300_000, partial(_reading, folder, format)
    yield "Read with `--pattern` (requests)", 300_000, partial(_matching, folder)
    for name in "decay", "window", "true", "lookahead":
        work = f"ALG with {name}, n = 300 (requests)"
        yield work, 100_000, partial(_running, "phases:n=300", "alg", name)
    for column in "score", "gap":
        work = f"All algorithms with `--{column}-column`, n = 5,000 (requests)"
        yield work, 100_000, partial(_model, folder, column)
    for name in "alg", "mtf":
        yield f"A live list, {name} (requests)", 10_000, partial(_live, name)
    expectation = partial(_running, "phases:n=300", "hedge", "decay", exact=True)
    yield "`--exact` for hedge, n = 300 (requests)", 100_000, expectation
    steps = _command("run", "--generate", "phases:m={}", "--steps", "steps.csv", "--force")
    yield "`run --steps` (requests)", 100_000, steps
    page = _command("export", "--generate", "phases:n=12,m={}", "-o", "page.html", "--force")
    yield "`export` as a web page (requests)", 30, page
    yield (
        "Own predictor (requests)",
        10_000,
        partial(_running, "phases:n=300", "alg", f"{MINE}:Regulars"),
    )
    yield (
        "Own policy (requests)",
        10_000,
        partial(_running, "phases:n=300", f"{MINE}:Halfway", "decay"),
    )
    yield "Exact OPT, n = 9 (requests)", 100, partial(_running, "zipf:n=9", "opt", "decay")
    yield (
        "OPT's bracket, n = 3,000 (requests)",
        100_000,
        partial(_running, "zipf:n=3000", "opt", "decay"),
    )
    yield (
        "`--exact`, n = 12 (requests)",
        10,
        partial(_running, "zipf:n=12,s=3", "bit", "decay", exact=True),
    )
    yield "`verify trace`, n = 300 (requests)", 50_000, partial(_verifying, "phases:n=300", "decay")
    yield "The same, paid swaps (requests)", 20_000, partial(_verifying, "phases:n=300", "window")
    yield (
        "`verify fuzz` (cases)",
        200,
        lambda size: (partial(api.fuzz, cases=size), ("verify", "fuzz", "--cases", size)),
    )
    yield "`sweep` (seeds)", 20, _sweeping
    papers = _command("sweep", "--preset", "paper", "--seeds", "{}", "--fresh")
    yield "`sweep --preset paper` (seeds)", 5, papers


def rows(folder: Path, only: str) -> Iterator[tuple[str, ...]]:
    for name, size, make in cases(folder):
        if not re.search(only, name):
            continue
        times = []
        for scale in (1, 10):
            function, arguments = make(size * scale)
            warm_up = 2 if scale == 1 else 1
            times.append(call(function, warm_up).seconds if function else 0)
            run = partial(command, *LUTUI, *arguments, repeats=warm_up, cwd=folder)
            times.append(run().seconds if arguments else 0)
        yield (
            name,
            f"{size:,}",
            *(f"{times[i]:.2f} → {times[i + 2]:.2f} s" if times[i] else "" for i in (0, 1)),
        )
