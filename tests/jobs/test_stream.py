import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from running import run
from tables import accuracy, animals, as_text, keeping, named, saved, tickets

from likewise.catalog import STREAM_METHODS
from likewise.files.archive import load_archive

STEADY = animals(1600)
# Half way through, ants and cats change places.
DRIFTING = STEADY.assign(
    kind=STEADY["kind"].where(STEADY.index < 800, STEADY["kind"].replace({"ant": "cat", "cat": "ant"}))
)
SAVED = Path(__file__).parents[1] / "saved"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def streamed(table, *options, name="rows"):
    done = run("stream", saved(table, Path(f"{name}.csv")), "--target", "kind", "--json", *options)
    assert done.status == 0, done.err
    return pd.read_csv(f"{name}.stream.csv"), json.loads(done.out)


def started(*options):
    command = [sys.executable, "-m", "likewise", "stream", "-", "--target", "kind", *options]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def sent(process, table):
    """Each line's reply is read before the next is sent, so a stream that held rows back would hang here."""
    header, *lines = table.to_csv(index=False).splitlines(keepends=True)
    replies = []
    for at, line in enumerate(lines):
        process.stdin.write(line if at else header + line)
        process.stdin.flush()
        replies += [process.stdout.readline() for _ in range(1 if at else 2)]
    return "".join(replies)


@pytest.mark.parametrize("method", STREAM_METHODS)
def test_every_method_recovers_from_a_change(method):
    rows, _ = streamed(DRIFTING, "--method", method)
    right = rows["likewise_predicted"] == DRIFTING["kind"]
    assert right[400:800].mean() > 0.9
    assert right[800:820].mean() < 0.6  # a row is predicted before its label is seen
    assert right[1450:].mean() > (0.55 if method.startswith("kaog") else 0.85)  # old components go only slowly


def test_the_summary_finds_the_change_and_draws_it():
    _, summary = streamed(DRIFTING, "--plot", "error.png")
    assert [750 <= row <= 900 for row in summary["changes"]] == [True]
    assert Path("error.png").read_bytes().startswith(b"\x89PNG")


def test_late_classes_and_empty_cells():
    table = pd.concat([STEADY[:400].query("kind != 'cat'"), STEADY[400:900]], ignore_index=True)
    rows, _ = streamed(table.assign(legs=table["legs"].mask(table.index % 7 == 0)))
    assert accuracy(rows["likewise_predicted"][-200:], table["kind"][-200:]) > 0.9


def test_a_slow_pipe_gets_each_row_at_once_and_the_files_result():
    streamed(STEADY[:120])
    with started() as process:
        assert sent(process, STEADY[:120]) == Path("rows.stream.csv").read_text()
        process.communicate()


def test_a_stop_and_a_resume_predict_what_an_unbroken_run_does():
    whole, _ = streamed(DRIFTING)
    with started("--state", "state") as process:
        sent(process, DRIFTING[:313])
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
    rest, _ = streamed(DRIFTING[313:], "--state", "state", name="rest")
    pd.testing.assert_frame_equal(rest, whole[313:].reset_index(drop=True))


@pytest.mark.parametrize("delay", [0.0, 0.03, 0.2])
def test_after_a_kill_the_state_opens_and_no_row_is_lost_or_doubled(delay):
    table = pd.concat([DRIFTING] * 4)
    saved(table, Path("rows.csv"))
    arguments = ["stream", "rows.csv", "--target", "kind", "--state", "state", "--save-every", "0"]
    with subprocess.Popen([sys.executable, "-m", "likewise", *arguments], stderr=subprocess.DEVNULL) as process:
        while not Path("state").exists() and process.poll() is None:
            time.sleep(0.005)
        time.sleep(delay)
        process.kill()
    assert run(*arguments).status == 0
    assert pd.read_csv("rows.stream.csv")["mass"].tolist() == table["mass"].tolist()


def test_a_malformed_line_is_reported_and_passed_over():
    lines = STEADY[:100].to_json(orient="records", lines=True).splitlines()
    Path("rows.jsonl").write_text("\n".join([*lines[:60], '{"mass": ', *lines[60:]]) + "\n")
    done = run("stream", "rows.jsonl", "--target", "kind")
    assert (done.status, len(pd.read_json("rows.stream.jsonl", lines=True))) == (0, 100)
    assert "line 61" in done.err


def test_rows_are_asked_for_and_later_lines_answer_them():
    table = named(STEADY[:600])
    first, _ = streamed(keeping(table, 0)[:400], "--id", "name", "--ask", "0.1", "--state", "state")
    asked = table[:400][first["likewise_ask"]]
    assert 30 <= len(asked) <= 50
    later = pd.concat([asked[["name", "kind"]], keeping(table, 0)[400:]])[table.columns]
    rows, _ = streamed(later, "--id", "name", "--state", "state", name="later")
    assert accuracy(rows["likewise_predicted"][-150:], table["kind"][-150:]) > 0.85


def test_the_rules_of_a_state_are_those_that_hold_now():
    code = np.arange(3000) % 2
    table = pd.DataFrame({"colour": np.array(["red", "blue"])[code], "mass": np.random.default_rng(0).random(3000)})
    streamed(
        table.assign(kind=np.array(["ant", "bee"])[code ^ (table.index >= 1500)]), "--method", "abdg", "--state", "s"
    )
    assert run("rules", "s", "-o", "rules.csv").status == 0
    first = pd.read_csv("rules.csv").iloc[0]
    assert (first["conditions"], first["class"]) in {("if colour is red", "bee"), ("if colour is blue", "ant")}


@pytest.mark.parametrize("method", ["auto", "kaoginc", "abdg"])
def test_a_state_of_format_1_still_resumes(method):
    shutil.copy(SAVED / "format-1" / f"{method}.state", "state")
    rows, _ = streamed(keeping(STEADY[:100], 0), "--state", "state")
    assert accuracy(rows["likewise_predicted"], STEADY["kind"][:100]) > 0.85


@pytest.mark.parametrize(("names", "is_class"), [(["IT", "NA", "Sales"], False), (["EU", "NA", "AS"], True)])
def test_na_is_a_class_only_among_codes_whichever_label_comes_first(names, is_class):
    path = saved(STEADY[:300].assign(kind=np.resize(names, 300), mass=np.resize([1, 5, 9], 300)), Path("rows.csv"))
    assert run("stream", path, "--target", "kind").status == 0
    assert ("NA" in set(pd.read_csv("rows.stream.csv", keep_default_na=False)["likewise_predicted"])) == is_class


@pytest.mark.parametrize("method", STREAM_METHODS)
def test_an_everyday_table_in_two_runs_is_predicted_as_in_one(method):
    table = as_text(tickets(500)).rename(columns={"team": "kind"})
    whole, summary = streamed(table, "--method", method)
    streamed(table[:263], "--method", method, "--state", "state", name="first")
    rest, _ = streamed(table[263:], "--state", "state", name="rest")
    pd.testing.assert_frame_equal(rest, whole[263:].reset_index(drop=True))
    assert list(summary["columns"].values()) == ["id", "text", "date", "set", "vector", "number", "category"]
    assert accuracy(rest["likewise_predicted"], table["kind"][263:]) > 0.7


def test_a_state_is_saved_under_the_keys_of_format_1():
    def keys(path):
        content = load_archive(path)[1]
        parts = content | {name: content["learner"][name] for name in ("intake", "model")}
        return {name: set(part) if isinstance(part, dict) else None for name, part in parts.items() if name != "counts"}

    for method in ("auto", "kaoginc", "abdg"):
        streamed(STEADY[:100], "--method", method, "--state", method, name=method)
        assert keys(Path(method)) == keys(SAVED / "format-1" / f"{method}.state")
