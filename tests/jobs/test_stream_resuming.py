"""A stream's state on logs that grow, change and rotate, and two streams on one state or output."""

import json
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from running import run
from tables import animals

from likewise.catalog import STREAM_METHODS
from likewise.files.archive import load_archive, save_archive
from likewise.files.locks import locked

TABLE = animals(200)
HEADER, *LINES = TABLE.to_csv(index=False, lineterminator="\n").encode().splitlines(keepends=True)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def log(lines, name="log.csv"):
    Path(name).write_bytes(b"".join([HEADER, *lines]))
    return name


def stream(*arguments, state="state"):
    return run("stream", *arguments, "--target", "kind", "--text-model", "none", "--json", "--state", state)


def facts(*arguments, state="state"):
    done = stream(*arguments, state=state)
    assert done.status == 0, done.err
    return json.loads(done.out)


def names():
    return sorted(path.name for path in Path().iterdir())


def masses(name="out.csv"):
    return pd.read_csv(name)["mass"].tolist()


def grown_as_if_whole(name, data, cuts, *options):
    """The output after a run at each cut, which must be that of one run, as must the classes' counts."""
    output = Path(name).with_suffix(".stream" + Path(name).suffix)
    for cut in [*cuts, len(data)]:
        Path(name).write_bytes(data[:cut])
        last = facts(name, *options)
    whole = facts(name, *options, "-o", f"whole{output.suffix}", state="whole")
    return (output.read_bytes(), last["classes"]) == (Path(f"whole{output.suffix}").read_bytes(), whole["classes"])


@pytest.mark.parametrize("method", STREAM_METHODS)
@pytest.mark.parametrize("missing", [1, 2, 20])
def test_a_log_goes_on_from_its_last_whole_line(method, missing):
    data = b"".join([HEADER, *LINES[:80]])
    cut = len(b"".join([HEADER, *LINES[:50]])) - missing  # with this row the model learns
    assert grown_as_if_whole("log.csv", data, [cut, cut], "--method", method)


@pytest.mark.parametrize("ending", [".csv", ".jsonl"])
def test_a_line_may_be_cut_anywhere(ending):
    table = TABLE[:30].assign(note=["plain"] * 26 + ['é, "so"\n1,2,3,4,ant,\nx', "Łódź", "plain", "plain"])
    text = table.to_csv(index=False, lineterminator="\n")
    data = (text if ending == ".csv" else table.to_json(orient="records", lines=True, force_ascii=False)).encode()
    start = data.index("é".encode())
    assert grown_as_if_whole(f"log{ending}", data, range(start - 3, start + 32))


def test_the_first_row_may_be_half_written():
    assert grown_as_if_whole("log.csv", b"".join([HEADER, *LINES[:30]]), [len(HEADER + LINES[0]) - 2])


def test_a_last_line_without_an_end_is_learned_and_written_once():
    log([*LINES[:49], LINES[49].strip()])
    assert [facts("log.csv", "-o", "out.csv")["rows"] for _ in range(2)] == [50, 0]
    assert facts(log(LINES[50:], "next.csv"), "-o", "out.csv")["total_rows"] == 200
    assert masses() == TABLE["mass"].tolist()


@pytest.mark.parametrize(
    "lines",
    [
        [b"1" + LINES[0], *LINES[1:]],
        [*LINES[:75], b"1" + LINES[75], *LINES[76:]],
        LINES[:70] + LINES[71:],
        LINES[:100],
        LINES[:2],
        LINES[130:],
        sorted(LINES),
    ],
    ids=["first edited", "edited", "removed", "cut", "cut short", "trimmed", "sorted"],
)
def test_a_file_whose_learned_part_has_changed_is_refused(lines):
    facts(log(LINES[:150]), "-o", "out.csv")
    before = [Path(name).read_bytes() for name in ("state", "out.csv")]
    done = stream(log(LINES[199:], "new.csv"), log(lines), "-o", "out.csv", "--force")
    assert (done.status, "log.csv has changed" in done.err, "another --state" in done.err) == (2, True, True)
    assert [Path(name).read_bytes() for name in ("state", "out.csv")] == before


def test_a_rotated_log_is_new_and_the_old_one_is_known_under_its_new_name():
    facts(log(LINES[:50]), "-o", "out.csv")
    facts(log(LINES[:60], "log.1.csv"), log(LINES[60:100]), "-o", "out.csv")
    facts(log(LINES[100:]), "-o", "out.csv")
    assert masses() == TABLE["mass"].tolist()


def test_a_rotated_log_of_rows_that_repeat_is_new():
    for day in range(3):
        rows = np.random.default_rng(day).choice(LINES[:5], 150, p=[0.6, 0.1, 0.1, 0.1, 0.1])
        assert facts(log(rows), "-o", "out.csv")["rows"] == 150


def test_each_of_several_files_goes_on_where_it_stopped():
    facts(log(LINES[:40], "a.csv"), log([*LINES[100:140], LINES[140][:-2]], "b.csv"), "-o", "out.csv")
    facts(log(LINES[:100], "a.csv"), log(LINES[100:180], "b.csv"), log(LINES[180:], "c.csv"), "-o", "out.csv")
    assert facts("a.csv", "-o", "out.csv")["rows"] == facts("c.csv", "b.csv", "-o", "out.csv")["rows"] == 0
    assert sorted(masses()) == sorted(TABLE["mass"])


def test_the_one_offset_of_format_1_runs_through_several_files():
    facts(log(LINES[:40], "a.csv"), log(LINES[40:90], "b.csv"), "-o", "out.csv")
    position = {"records": 90, "checksum": zlib.crc32(b"".join(LINES[:90]))}
    save_archive(Path("state"), "stream", load_archive(Path("state"))[1] | {"position": position, "bookmarks": []})
    facts("a.csv", log(LINES[40:], "b.csv"), "-o", "out.csv")
    assert masses() == TABLE["mass"].tolist()


@pytest.mark.parametrize("name", ["state", "log.stream.csv"])
def test_a_second_stream_is_refused_and_no_lock_stays(name):
    with locked(Path(name)):
        done = stream(log(LINES[:30]), "--force")
    assert (done.status, f"Another stream is using {name}" in done.err, names()) == (2, True, ["log.csv"])
    Path(f".{name}.lock").touch()  # as after a kill
    assert facts("log.csv")["rows"] == 30
    assert names() == ["log.csv", "log.stream.csv", "state"]


@pytest.mark.parametrize("method", STREAM_METHODS)
def test_the_summary_says_what_the_state_holds(method):
    table = TABLE[:60].assign(name=[f"id-{at}" for at in range(60)], secret="hidden")
    table.assign(kind=table["kind"].where(table.index >= 7)).to_csv("log.csv", index=False)
    holds = facts("log.csv", "--method", method, "--id", "name", "--ignore", "secret")["holds"]
    with zipfile.ZipFile("state") as archive:
        document = archive.read("likewise.json").decode()
    assert (document.count('"id-'), document.count("hidden")) == (7, 0)
    assert all(f'"{mass}"' in document for mass in table["mass"])
    assert "60 rows as written; 7 unlabelled rows as written, with the --id of each" in holds
    assert ("as numbers" in holds) == ("rows" in load_archive(Path("state"))[1]["learner"]["model"])


def test_no_other_command_replaces_the_output_of_a_running_stream(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1.5,a\n2.5,b\n3.5,\n")
    (tmp_path / "live.csv").write_text("rows")
    with FileLock(tmp_path / ".live.csv.lock"):
        done = run("label", tmp_path / "t.csv", "--target", "y", "-o", tmp_path / "live.csv", "--force")
    assert ("Another stream is using" in done.err, (tmp_path / "live.csv").read_text()) == (True, "rows")
