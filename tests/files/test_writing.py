"""What is written differs from what was read only where it was changed, and appears whole or not at all."""

import gzip

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise import InputError
from likewise.table.opening import open_sheet
from likewise.table.writing import check_table_output, write_table

ENDINGS = [".csv", ".tsv", ".csv.gz", ".xlsx", ".parquet", ".jsonl"]
GERMAN = "Vögel\r\n\r\nort ;maß;maß;y\r\n00501;1,50;7;NA\r\n;;;\r\nKöln;2,25;8;b\r\nSumme;3,75;15;\r\n"


def opened(folder, data, name="in.csv", **options):
    (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return open_sheet(folder / name, **options)


@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-be"), ("", "cp1252")]
)
def test_only_the_changes_differ(tmp_path, mark, encoding):
    sheet = opened(tmp_path, (mark + GERMAN).encode(encoding))
    write_table(sheet.cells, tmp_path / "same.csv", sheet, whole=True)
    assert (tmp_path / "same.csv").read_bytes() == (tmp_path / "in.csv").read_bytes()
    write_table(sheet.cells.assign(y_confidence=[0.875, 1.0]), tmp_path / "more.csv", sheet, whole=True)
    assert (tmp_path / "more.csv").read_bytes().decode(encoding) == mark + (
        "Vögel\r\n\r\nort ;maß;maß;y;y_confidence\r\n00501;1,50;7;NA;0,875\r\n"
        ";;;\r\nKöln;2,25;8;b;1\r\nSumme;3,75;15;;\r\n"
    )


def test_some_rows_keep_the_form_but_not_the_title(tmp_path):
    sheet = opened(tmp_path, GERMAN)
    write_table(sheet.cells.iloc[[1]], tmp_path / "out.csv.gz", sheet)
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode() == "ort ;maß;maß;y\r\nKöln;2,25;8;b\r\n"


def test_a_letter_that_the_encoding_lacks_is_not_lost(tmp_path):
    sheet = opened(tmp_path, GERMAN.encode("cp1252"))
    notes = write_table(sheet.cells.assign(y="Łódź"), tmp_path / "out.csv", sheet, whole=True)
    assert "UTF-8" in notes[0]
    assert open_sheet(tmp_path / "out.csv").cells["y"].tolist() == ["Łódź", "Łódź"]


def test_a_file_without_a_header_gets_one_only_with_new_columns(tmp_path):
    sheet = opened(tmp_path, "35,5\tno\n\n36,1\tno\n", "in.data")
    write_table(sheet.cells, tmp_path / "out.tsv", sheet, whole=True)
    assert (tmp_path / "out.tsv").read_text() == "35,5\tno\n\n36,1\tno\n"
    write_table(sheet.cells.assign(p=0.5), tmp_path / "out.csv", sheet, whole=True)
    assert (tmp_path / "out.csv").read_text() == 'column1,column2,p\n"35,5",no,"0,5"\n\n"36,1",no,"0,5"\n'


def test_standard_output(tmp_path, capsysbinary):
    sheet = opened(tmp_path, GERMAN.encode("cp1252"))
    write_table(sheet.cells, "-", sheet, whole=True)
    assert capsysbinary.readouterr().out == GERMAN.encode("cp1252")


@pytest.mark.parametrize(
    ("name", "text", "output"),
    [
        ("a.b.CSV", "x\ty\np\t1\n", "a.b.label.csv"),
        ("a.txt.gz", "x\ty\np\t1\n", "a.label.tsv"),
        ("a.json", '[{"x": 1}]', "a.label.jsonl"),
    ],
)
def test_the_default_output(tmp_path, name, text, output):
    assert str(opened(tmp_path, text, name).default_output("label")) == output


def test_outputs_that_are_refused(tmp_path):
    sheet = opened(tmp_path, GERMAN)
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    (tmp_path / "old.csv").touch()
    refused = {"link.csv": "never overwrites", "old.csv": "--force", "no/a.csv": "no folder", "a.xls": r"\.xlsx"}
    for name, message in refused.items():
        with pytest.raises(InputError, match=message):
            check_table_output(tmp_path / name, sheet.paths, force=name != "old.csv")
    with pytest.raises(InputError, match="never overwrites"):
        write_table(sheet.cells, tmp_path / "in.csv", sheet)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_write_that_the_system_cuts_short_changes_nothing(tmp_path, ending):
    resource = pytest.importorskip("resource")
    path = tmp_path / f"out{ending}"
    path.write_text("earlier work")
    frame = pd.DataFrame({"n": range(3000)})
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, before[1]))
    try:
        with pytest.raises(InputError, match=r"Could not write .* Nothing was changed"):
            write_table(frame, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(path.name, "earlier work")]


TRICKY = ["00501", "1.50", "1.5", "7", "-0", "1e5", "NA", "=A1", "2024-02-01", "_x0041_", "TRUE", "nan", "1" * 19]
CELLS = st.sampled_from(TRICKY) | st.text(',;\t"\r\n a\ufeff', max_size=5) | st.text(max_size=5)


@pytest.mark.parametrize("ending", ENDINGS)
@given(rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4))
def test_any_table_written_and_read_back_is_unchanged(tmp_path_factory, ending, rows):
    folder = tmp_path_factory.mktemp("round")
    frame = pd.DataFrame(
        [(*row, f"r{place}") for place, row in enumerate(rows)], columns=["a", "b", "key"], dtype="str"
    )
    # Chance text can look like any encoding, separator or stray quote, which is not the writer's fault.
    options = {"header": 1, "encoding": "utf-8", "quotes": "double"}
    write_table(frame, folder / "first.csv")
    sheet = open_sheet(folder / "first.csv", sep=",", **options)
    write_table(sheet.cells, folder / f"second{ending}", sheet, whole=True)
    again = open_sheet(folder / f"second{ending}", sep="\t" if ending == ".tsv" else ",", **options)
    write_table(again.cells, folder / "third.txt")
    assert sheet.cells.to_dict("list") == frame.to_dict("list")
    assert (folder / "third.txt").read_bytes() == (folder / "first.csv").read_bytes()


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for ending in ENDINGS:
        write_table(pd.DataFrame({"a": [1.5, 2], "b": ["x", 'y,"']}), folder / f"t{ending}")
    (folder / "t.arff").write_text("@relation r\n@attribute a real\n@attribute b {x,'y z'}\n@data\n1,x\n{1 'y z'}\n")
    (folder / "t.txt").write_bytes(GERMAN.encode("utf-16"))
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}


@settings(max_examples=300)
@given(data=st.data(), noise=st.binary(max_size=30) | st.text(",;\t\"\r\n a1#{}%'", max_size=30).map(str.encode))
def test_arbitrary_bytes_give_a_table_or_an_input_error(tmp_path_factory, samples, data, noise):
    name = data.draw(st.sampled_from(list(samples)))
    whole = samples[name]
    start, length = data.draw(st.integers(0, len(whole))), data.draw(st.sampled_from([0, len(noise), len(whole)]))
    try:
        sheet = opened(tmp_path_factory.mktemp("noise"), whole[:start] + noise + whole[start + length :], name)
    except InputError as error:
        assert name in str(error) or "--sep" in str(error)
    else:
        assert len(sheet.cells) > 0
        assert sheet.cells.columns.is_unique
