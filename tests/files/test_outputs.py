"""Outputs appear together, replace nothing unasked, are as private as their inputs, and suit any terminal."""

import errno
import io
import os
import signal
import stat
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from running import run
from tables import animals, keeping, saved

import likewise
from likewise.cli.main import main
from likewise.errors import InputError
from likewise.files.output import outputs, replacing
from likewise.files.permissions import create_private
from likewise.table import writing

TABLE = animals(90)
STREAM = "stream", "in.csv", "--target", "kind"
TRAIN = "train", "in.csv", "--target", "kind", "--method", "abdg", "-o", "model"
EVALUATE = "evaluate", "in.csv", "--target", "kind", "--method", "poisson", "--strategy", "random", "--repeats", "1"
posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes or signals")


@pytest.fixture(autouse=True)
def _beside_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(TABLE, Path("in.csv"))
    umask = os.umask(0o022)
    yield
    os.umask(umask)


def names(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def before_each_call(monkeypatch, owner, name, action):
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **named: (action(*given), original(*given, **named))[1])


def fail(number):
    raise OSError(number, os.strerror(number))


def write(*names, inputs=(), force=False):
    with outputs(map(Path, inputs), force):
        for name in names:
            with replacing(Path(name)) as temporary:
                temporary.write_text("new")


@pytest.mark.parametrize(
    "command",
    [
        ("clean", "in.csv", "--apply"),
        ("impute", "in.csv"),
        (*EVALUATE, "--budget", "10"),
        ("rules", "model", "-o", "rules.csv", "--plot", "rules.svg"),
    ],
    ids=lambda command: command[0],
)
def test_a_disk_that_fills_at_the_second_output_changes_nothing(command, monkeypatch):
    assert run(*TRAIN).status == run(*command).status == 0
    for name in files().keys() - {"in.csv", "model"}:
        Path(name).write_text("earlier")
    before, calls = files(), iter([False, True])
    before_each_call(monkeypatch, os, "fsync", lambda _: next(calls) and fail(errno.ENOSPC))
    done = run(*command, "--force")
    assert (done.status, "Nothing was changed" in done.err, files()) == (2, True, before)


def test_an_output_that_cannot_be_replaced_takes_the_others_back(monkeypatch):
    Path("a").write_text("earlier")
    before = files()
    before_each_call(monkeypatch, os, "replace", lambda _, place: Path(place).name == "c" and fail(errno.EACCES))
    with pytest.raises(InputError, match=r"Could not write c.*Nothing was changed"):
        write("a", "b", "c", force=True)
    assert files() == before


@pytest.mark.parametrize("hard_links", [True, False])
def test_an_output_that_appeared_meanwhile_stays_and_so_does_the_work(hard_links, monkeypatch):
    if not hard_links:
        monkeypatch.setattr(os, "link", lambda *_: fail(errno.EPERM))
    Path("b").write_text("theirs")
    with pytest.raises(InputError, match=r"b appeared .*kept-\w+-a and .*kept-\w+-b"):
        write("a", "b")
    write("c")
    found = {name.split("-")[-1] + "*" * name.startswith("kept"): data for name, data in files().items()}
    assert found == {"in.csv": found["in.csv"], "a*": b"new", "b*": b"new", "b": b"theirs", "c": b"new"}


@pytest.mark.parametrize("command", ["audit", "train"])
def test_a_command_keeps_its_work_if_the_output_appears_while_it_learns(command, monkeypatch):
    before_each_call(monkeypatch, likewise, command, lambda _: Path("out.csv").write_text("theirs"))
    done = run(command, "in.csv", "--target", "kind", "-o", "out.csv")
    [kept] = Path().glob("kept-*-out.csv")
    assert (done.status, kept.name in done.err, Path("out.csv").read_text()) == (2, True, "theirs")


def test_python_does_not_replace_an_output_that_appears_while_it_writes(monkeypatch):
    before_each_call(monkeypatch, os, "fsync", lambda _: Path("out.csv").write_text("theirs"))
    with pytest.raises(InputError, match="appeared"):
        likewise.label(keeping(TABLE, 30), "kind").write("out.csv")
    assert Path("out.csv").read_text() == "theirs"


@posix
def test_a_folder_is_private_and_is_replaced_only_with_force():
    def write_folder(part, force):
        with outputs([Path("in.csv")], force), replacing(Path("parts"), folder=True) as folder:
            (folder / part).touch()

    Path("in.csv").chmod(0o600)
    write_folder("first", False)
    write_folder("second", True)
    assert (names(), mode("parts"), mode("parts/second")) == (["in.csv", "parts"], 0o700, 0o600)
    with pytest.raises(InputError, match="appeared"):
        write_folder("third", False)
    assert names("parts") == ["second"]


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_temporary_file(name, monkeypatch):
    number = getattr(signal, name)
    earlier = signal.signal(number, lambda *_: None)  # the tests may run under nohup
    before_each_call(monkeypatch, writing, "write_text", lambda *_: signal.raise_signal(number))
    status = run("impute", "in.csv").status
    signal.signal(number, earlier)
    assert (status, names()) == (128 + number, ["in.csv"])


@posix
def test_what_is_made_from_a_private_file_is_private_from_the_start(monkeypatch):
    Path("in.csv").chmod(0o400)
    saved(TABLE, Path("public.csv"))
    for name in ("in.stream.csv", "model"):
        Path(name).write_text("public, and to be replaced")
    modes = set()
    before_each_call(monkeypatch, os, "fsync", lambda file: modes.add(stat.S_IMODE(os.fstat(file).st_mode)))
    for command in (
        (*TRAIN, "--force"),
        ("predict", "model", "public.csv"),
        ("rules", "model", "-o", "rules.parquet", "--plot", "rules.svg"),
        ("clean", "in.csv", "--apply", "-o", "clean.xlsx"),
        (*EVALUATE, "--budget", "10"),
        (*STREAM, "--state", "state", "--plot", "error.svg", "--force"),
    ):
        assert run(*command).status == 0
    assert modes | {mode(name) for name in files().keys() - {"in.csv", "public.csv"}} == {0o600}


@posix
def test_a_streams_files_become_private_with_its_input():
    assert run(*STREAM, "--state", "state").status == 0
    saved(animals(120)[90:], Path("in.csv")).chmod(0o600)
    assert run(*STREAM, "--state", "state").status == 0
    assert (mode("state"), mode("in.stream.csv")) == (0o600, 0o600)


@posix
@pytest.mark.parametrize(
    ("inputs", "replaced", "expected"),
    [
        ([0o444], None, 0o644),
        ([0o666], None, 0o644),
        ([0o640], None, 0o640),
        ([0o604], None, 0o600),
        ([0o644, 0o600], None, 0o600),
        ([0o644], 0o400, 0o600),
        ([0o644], 0o664, 0o664),
        ([0o640], 0o666, 0o660),
    ],
)
def test_the_mode_of_an_output(inputs, replaced, expected):
    names = [str(at) for at in range(len(inputs))]
    for name, wanted in [*zip(names, inputs, strict=True), *[("out", replaced)] * bool(replaced)]:
        Path(name).touch()
        Path(name).chmod(wanted)
    write("out", inputs=names, force=True)
    assert mode("out") == expected


@posix
def test_another_group_gets_no_access():
    own = Path("in.csv").stat().st_gid
    others = [own + 1] if os.geteuid() == 0 else [group for group in os.getgroups() if group != own]
    if not others:
        pytest.skip("needs a second group")
    os.chown("in.csv", -1, others[0])
    Path("in.csv").chmod(0o640)
    assert [create_private(Path("out"), [Path("in.csv")]) for _ in range(2)] == [True, False]
    assert mode("out") == 0o600


def printed(codec, *arguments, terminal=False):
    screen = io.TextIOWrapper(io.BytesIO(), codec)
    screen.isatty = lambda: terminal
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="0"):
        patch.setattr(sys, "stdout", screen)
        patch.setattr(sys, "stderr", screen)
        main(list(arguments))
    screen.flush()
    return screen.buffer.getvalue().decode(codec)


@pytest.mark.parametrize(("codec", "name"), [("ascii", r"\u0141\xf3d\u017a"), ("cp1252", r"\u0141ód\u017a")])
def test_what_an_encoding_lacks_is_spelled_in_ascii(codec, name, monkeypatch):
    saved(TABLE[["mass", "kind"]].replace("ant", "Łódź"), Path("in.csv"))
    monkeypatch.setenv("COLUMNS", "40")
    assert run(*TRAIN).status == 0
    assert "mass <= " in printed(codec, "rules", "model")
    assert name in printed(codec, "columns", "in.csv")
    assert name in printed(codec, *STREAM, "-o", "-", terminal=True)
    assert "Usage" in printed(codec, "stream", "--help")
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), codec)):
        assert "mass <= " in str(likewise.load("model").rules())


@pytest.mark.parametrize("command", ["stream", "label"])
@pytest.mark.parametrize("name", ["in.csv", "in.jsonl"])
def test_rows_on_a_terminal_come_without_escape_codes(command, name):
    table = keeping(TABLE, 30).assign(note="a\x1b[2J\x9b\u202ez")
    table.to_csv("in.csv", index=False)
    table.to_json("in.jsonl", orient="records", lines=True)
    shown = printed("utf-8", command, name, "--target", "kind", "--ignore", "note", "-o", "-", terminal=True)
    assert (shown.count("[2Jz"), set(shown) & set("\x1b\x9b\u202e")) == (len(table), set())
