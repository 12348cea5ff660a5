"""One table, as people really save it, gives the same labels each time."""

import gzip

import openpyxl
import pandas as pd
import pytest
from running import run
from tables import animals, keeping

import likewise

TABLE = keeping(animals(90, spread=2.5), 24).replace({"home": {"house": "château"}})
TEXT = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = TEXT.splitlines()
FORMS = {
    "bom.csv": TEXT.encode("utf-8-sig"),
    "utf-16.csv": TEXT.encode("utf-16"),
    "windows.csv": TEXT.encode("cp1252"),
    "semicolons.csv": TABLE.to_csv(index=False, sep=";", decimal=",").encode(),
    "tabs.txt": TEXT.replace(",", "\t").encode(),
    "crlf.csv": TEXT.replace("\n", "\r\n").encode(),
    "title.csv": f"Zoo survey,,,,\n,,,,\n{TEXT}".encode(),
    "totals.csv": "\n".join(
        [HEADER, *ROWS[:9], "", ",,,,", *ROWS[9:], f"{TABLE['mass'].sum():.2f},{TABLE['legs'].sum():.2f},Total,,"]
    ).encode(),
    "mixed-case.csv": TEXT.replace(",ant\n", ",ANT \n", 2).replace(",bee\n", ",Bee\n", 1).encode(),
    "units.csv": "\n".join([HEADER, "-,%,,,", *ROWS]).encode(),
    "packed.csv.gz": gzip.compress(TEXT.encode()),
    "lines.jsonl": TABLE.to_json(orient="records", lines=True).encode(),
}


@pytest.fixture(scope="module")
def expected():
    return likewise.label(TABLE, "kind")


@pytest.mark.parametrize("name", FORMS)
def test_a_text_file(tmp_path, expected, name):
    (tmp_path / name).write_bytes(FORMS[name])
    found = likewise.label(tmp_path / name, "kind")
    assert found.labels.tolist() == expected.labels.tolist()
    assert found.confidence.tolist() == pytest.approx(expected.confidence.tolist(), abs=1e-4)


def test_a_workbook(tmp_path, expected):
    TABLE.to_excel(tmp_path / "zoo.xlsx", index=False)
    assert run("label", tmp_path / "zoo.xlsx", "--target", "kind", "-o", tmp_path / "out.xlsx").status == 0
    assert pd.read_excel(tmp_path / "out.xlsx", engine="openpyxl")["kind_filled"].tolist() == expected.labels.tolist()


def test_ctrl_c_while_writing_leaves_nothing(tmp_path, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("likewise.table.writing.write_text", interrupted)
    (tmp_path / "zoo.csv").write_text(TEXT, "utf-8")
    done = run("label", tmp_path / "zoo.csv", "--target", "kind", "-o", tmp_path / "out.csv")
    assert (done.status, [path.name for path in tmp_path.iterdir()]) == (1, ["zoo.csv"])
    assert "Interrupted" in done.err


def test_a_formula_without_a_stored_value_is_kept(tmp_path):
    TABLE.assign(double=[f"=A{row + 2}*2" for row in range(90)]).to_excel(tmp_path / "zoo.xlsx", index=False)
    likewise.label(tmp_path / "zoo.xlsx", "kind").write(tmp_path / "out.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["F3"]
    assert (cell.value, cell.data_type) == ("=A3*2", "f")
