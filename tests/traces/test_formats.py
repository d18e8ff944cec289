import gzip
import io
import json
import random
import re
import struct
import sys
import tarfile
import zipfile
from concurrent.futures import CancelledError
from contextlib import nullcontext

import polars as pl
import pytest
from xopen import xopen

from lutui import traces
from lutui.support import progress


def packed(data, compression):
    file = io.BytesIO()
    with xopen(file, "wb", format=compression, threads=0) as archive:
        archive.write(data)
    return file.getvalue()


def parquet(**columns):
    file = io.BytesIO()
    pl.DataFrame(columns).write_parquet(file)
    return file.getvalue()


def test_json_lines(keys):
    lines = '{"t": 1, "key": "007"}\n\n{"key": 7}\n{"t": 2}\n{"key": 1.50}\n{"key": "null"}'
    assert keys(lines) == ["007", "7", "1.5", "null"]
    assert keys('{"t": 1, "request": {"path": "/a"}}') == ["/a"]


@pytest.mark.parametrize(
    "odd",
    [
        *("1.50", "7.0", "1e3", "1e18", "1e19", "1e30", "1e-9", "-0", "-0.0", "true", "null"),
        *(str(2**64 - 1), str(2**64 + 1), str(-(2**63) - 1), "1" * 50, '"\\ud800"', '" a"', '" "'),
    ],
)
def test_large_json_lines_read_as_small_ones(keys, request, odd):
    rows = '{"key": 1, "t": 2}\n' * 200
    content = f'{rows}{{"key": {odd}}}\n{rows}'
    small = keys(content)
    request.getfixturevalue("small_chunks")
    assert keys(content) == small


@pytest.mark.parametrize("fault", ['{"key": [1]}', '{"key": 1', "3", '{"key": 1}{"key": 2}'])
def test_faults_deep_in_json_lines_are_found(refusal, small_chunks, fault):
    rows = '{"key": 1}\n' * 400
    assert "line 401" in refusal(f"{rows}{fault}\n{rows}")


@pytest.mark.parametrize("indent", [None, 0, 2])
def test_json_in_any_layout(keys, refusal, small_chunks, indent):
    expected = [str(i * i) for i in range(500)]
    objects = [{"t": [1, "]"], "key": int(key)} for key in expected]
    array = json.dumps(objects, indent=indent)
    assert keys(array) == keys(json.dumps(list(map(int, expected)), indent=indent)) == expected
    assert keys("\n".join(json.dumps(each, indent=indent) for each in objects)) == expected
    assert keys("[" + ",\n".join(map(json.dumps, objects)) + "]") == expected
    assert "never closed" in refusal(array[:-1])
    assert "not a whole JSON object" in refusal(array[:-4])
    assert "line 1" in refusal("// exported today\n" + json.dumps(objects, indent=1))
    assert "a second array" in refusal('["a", 1]\n["b", 2]\n')


def test_binary_keys_in_parquet_are_text_or_else_hexadecimal(keys):
    assert keys(parquet(key=[b"/a", None, "é".encode()])) == ["/a", "é"]
    assert keys(parquet(key=[b"a", b"\xff\1"])) == ["61", "ff01"]
    assert keys(parquet(key=[b"\0\t", b"\0\n"])) == ["0009", "000a"]


def test_parquet(keys, refusal):
    data = parquet(time=[1, 2, 3, 4], item_id=[7, None, 5, 7])
    assert keys(data) == keys(gzip.compress(data)) == ["7", "5", "7"]
    assert "truncated" in refusal(data[:-20])
    assert keys(parquet(t=[1], request=[{"to": {"a": 1}, "path": "/a"}])) == ["/a"]
    assert keys(parquet(key=["a"], until=pl.Series([4_000_000]).cast(pl.Date))) == ["a"]
    assert keys(parquet(key=[7.0, float("nan"), 0.5, 10.0])) == ["7", "0.5", "10"]


def test_oracle_general(keys, refusal, save):
    data = b"".join(struct.pack("<IQIq", 1, key, 512, -1) for key in (2**64 - 1, 5, 5))
    assert keys(data, format="oracleGeneral") == [str(2**64 - 1), "5", "5"]
    assert len(traces.read(save(data, "x.oracleGeneral.bin"))) == 3
    assert "middle of a 24-byte record" in refusal(data[:-1], format="oracle")


def test_bytes_start_from_0_to_255(save, keys):
    trace = traces.read(save(b"\xffa\n\0"), format="bytes")
    assert (trace.requests.tolist(), trace.n) == ([255, 97, 10, 0], 256)
    assert keys(b"a b c", format="bytes", ignore=["0x20"], limit=2) == ["a", "b"]


def test_a_word_keeps_its_combining_marks(keys):
    assert keys("nai\u0308ve, हिन्दी.", format="words") == ["nai\u0308ve", "हिन्दी"]


def test_words_are_not_cut_between_chunks(keys, small_chunks):
    assert keys("Don't stop, naïve one. " * 200, format="words") == [
        *("Don't", "stop", "naïve", "one") * 200
    ]


@pytest.mark.parametrize("compression", ["gz", "bz2", "xz", "zst"])
def test_archives_go_by_content_and_must_be_whole(keys, refusal, save, compression):
    lines = [str(i * i) for i in range(3000)]
    data = packed("\n".join(lines).encode() + b"\n", compression)
    assert keys(data) == lines
    assert keys(data + data) == lines * 2
    assert len(traces.read(save(data, "misnamed.xz"))) == 3000
    for cut in (1, 5, len(data) // 2):
        assert "truncated" in refusal(data[:-cut])
    assert "damaged" in refusal(data[:12] + b"\xff" * 40 + data[52:])


@pytest.mark.parametrize("start", [b"", b"P*M\x18\4\0\0\0\0\0\0\0"])
def test_a_zstd_file_cut_anywhere_within_a_frame_is_refused(keys, refusal, start):
    frame = packed(b"".join(b"k%d\n" % (i * i) for i in range(40)), "zst")
    data = start + frame + frame
    assert len(keys(data)) == 80
    for end in set(range(len(start) + 4, len(data))) - {len(start + frame)}:
        assert "truncated" in refusal(data[:end])


@pytest.mark.parametrize("compression", ["gz", "bz2", "xz", "zst"])
def test_damage_between_the_parts_of_an_archive_is_refused(refusal, compression):
    part = packed(random.Random(0).randbytes(40_000).hex("\n", 4).encode(), compression)
    assert "damaged" in refusal(part + b"XX" + part[2:])


@pytest.mark.parametrize("compression", ["gz", "bz2", "xz"])
@pytest.mark.parametrize("padding", [4, 200_000])
@pytest.mark.parametrize("lines", [3, 480, 2000])
def test_padding_in_an_archive_loses_nothing(keys, small_chunks, compression, padding, lines):
    first, second = (packed(key * lines, compression) + bytes(padding) for key in (b"a\n", b"b\n"))
    assert keys(first + packed(b"", compression) + second) == ["a"] * lines + ["b"] * lines


@pytest.mark.parametrize("compression", ["gz", "bz2", "xz", "zst"])
def test_a_short_second_part_that_is_damaged_or_cut_is_refused(refusal, compression):
    part = packed(b"a\nb\n" * 9, compression)
    cut = [part[:end] for end in range(1, len(part))]
    for second in [b"XX" + part[2:], part[:10] + b"\xff" * 9 + part[19:], b"c\n", *cut]:
        assert re.search("damaged|truncated", refusal(part + second))


def test_an_archive_is_measured_against_its_whole_size(keys, monkeypatch):
    monkeypatch.setattr("lutui.traces.text.FREE_UNPACKED_BYTES", 1000)
    monkeypatch.setattr("lutui.traces.text.MAX_UNPACKED_RATIO", 200)
    varied = random.Random(0).randbytes(45_000).hex("\n", 50).encode()
    text = (b"/health" * 100 + b"\n") * 12_000 + varied
    data = packed(text, "zst")
    assert 150 < len(text) / len(data) < 200
    assert len(keys(data)) == 12_900


def test_other_kinds_of_file_are_named(refusal):
    tar, zipped = io.BytesIO(), io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("trace.txt"))
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("trace.txt", "a\n")
    assert "tar archive" in refusal(tar.getvalue())
    assert "zip archive" in refusal(zipped.getvalue())
    assert "binary" in refusal(bytes(range(256)))
    assert "binary" in refusal(b"a\0b\n")
    assert "empty" in refusal(" \n\n")


@pytest.mark.parametrize("end", ["\r\n", "\r"])
@pytest.mark.parametrize("shift", range(1, 4))
def test_line_ends_may_fall_between_chunks(save, small_chunks, end, shift):
    trace, report = traces.read_with_report(save("a" * shift + end + f"b{end}" * 2000 + "c\nd\r"))
    assert (len(trace), trace.n, report.skipped) == (2003, 4, {})


def test_an_encoding_that_changes_is_refused(refusal, small_chunks):
    assert "starts as UTF-8" in refusal("é\n".encode() * 900 + "é\n".encode("cp1252"))


@pytest.mark.parametrize(
    ("limit", "content", "cause"),
    [
        ("keys.MAX_REQUESTS", "a\n" * 2000, "limit of 1,000 requests"),
        ("keys.MAX_ITEMS", "\n".join(map(str, range(2000))), "limit of 1,000 distinct items"),
        ("text.MAX_BLANK_RUN", "a" + "\n" * 10**7, "1,000 blank lines in a row"),
        ("text.MAX_LINES", "a" + "\n" * 2000, "limit of 1,000 lines"),
        ("text.FREE_UNPACKED_BYTES", packed(b"a\n" * 10**6, "bz2"), "unpacks to over 5,000 times"),
    ],
    ids=range(5),
)
def test_limits(refusal, monkeypatch, limit, content, cause):
    monkeypatch.setattr(f"lutui.traces.{limit}", 1000)
    assert cause in refusal(content)


def test_an_endless_line_is_refused(refusal):
    endless = gzip.compress(b"a" * 10**6) * 1000
    assert "line 2: longer than the limit" in refusal(gzip.compress(b"a\n") + endless)


def test_a_listener_can_cancel(save, small_chunks):
    calls = []

    def advance(amount):
        calls.append(amount)
        if len(calls) == 3:
            raise CancelledError

    class Impatient(progress.Listener):
        def task(self, label, total):
            return nullcontext(advance)

    with progress.listening(Impatient()), pytest.raises(CancelledError):
        traces.read(save("a\n" * 10**4))


def test_scores_and_positions(save):
    def read(content, **options):
        return traces.read(save(content), **options)

    scores = read("key,p\na,0.5\n\n*,x\nb,-2e3\n", score_column="p", ignore=["*"]).scores
    assert scores.tolist() == [0.5, -2000]
    assert read("key;p\na;0,5\nb;1,234\n", score_column=2).scores.tolist() == [0.5, 1.234]
    assert read("key,p\na,1\nb,\nb,2.0\na,9\n", position_column="p").to.tolist() == [1, 0, 2, 2]
    assert read('{"key": "a", "p": 0.5}', score_column="p").scores.tolist() == [0.5]
    assert read(parquet(key=["a"], p=[0.1]), score_column="p").scores.tolist() == [0.1]
    assert not read("key,score\na,1\n").has_prediction


def test_a_blank_score_is_no_change_and_infinite_ones_keep_their_place(save, refusal):
    content = "key,p\na,\nb,2\na,-5\nb,\nc,-inf\nc,inf\n"
    most = sys.float_info.max
    trace, report = traces.read_with_report(save(content), score_column="p")
    assert trace.scores.tolist() == [-most, 2, -5, 2, -most, most]
    assert "2 requests with no score" in report.warnings[0]
    assert "every score is blank" in refusal("key,p\na,\nb,\n", score_column="p")


def test_a_prediction_column_before_the_key_in_a_large_table(save, small_chunks):
    rows = "".join(f"{i},x,k{i % 7}\n" for i in range(900))
    trace = traces.read(save("p,note,key\n" + rows), score_column="p", limit=800)
    assert trace.scores.tolist() == list(range(800))
    assert trace.requests.tolist() == [i % 7 for i in range(800)]


@pytest.mark.parametrize(
    ("option", "value"),
    [("score", v) for v in ("nan", "high", "1,234")]
    + [("position", v) for v in ("0", "1.5", "-1", "x")],
)
def test_bad_predictions_are_refused(refusal, option, value):
    message = refusal(f"key;p\na;1\nb;{value}\n", **{f"{option}_column": "p"})
    assert f"line 3: the {option} must be" in message
