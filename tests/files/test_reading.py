"""Text files and the formats that declare their columns."""

import csv
import gzip
import io
import sys

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise import InputError
from likewise.files import limits
from likewise.files.delimited import Delimited
from likewise.table.columns import Kind
from likewise.table.opening import open_sheet

ROWS = [["name", "mass", "kind"], ["Zoë", "1.50", "a"], ["Bo, jr", "00501", "b"], ['say "hi"', "NA", "a"]]
PLAIN = 'name,mass,kind\nZoë,1.50,a\n"Bo, jr",00501,b\n"say ""hi""",NA,a\n'


@pytest.fixture
def read(tmp_path):
    def opened(data, name="t.csv", **options):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return open_sheet(tmp_path / name, **options)

    return opened


def rows(sheet):
    return [list(sheet.cells.columns), *sheet.cells.fillna("<null>").to_numpy().tolist()]


SAVED = {
    "utf-8": PLAIN,
    "bom": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16-be": ("\ufeff" + PLAIN).encode("utf-16-be"),
    "utf-16 without a mark": PLAIN.encode("utf-16-le"),
    "cp1252": PLAIN.encode("cp1252"),
    "gzip": gzip.compress(PLAIN.encode()),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "no final newline": PLAIN.strip(),
    "semicolons": 'name;mass;kind\nZoë;1.50;a\nBo, jr;00501;b\n"say ""hi""";NA;a\n',
    "tabs with bare quotes": 'name\tmass\tkind\nZoë\t1.50\ta\nBo, jr\t00501\tb\nsay "hi"\tNA\ta\n',
    "sep line": 'sep=|\nname|mass|kind\nZoë|1.50|a\nBo, jr|00501|b\nsay "hi"|NA|a\n',
    "bars": 'name|mass|kind\nZoë|1.50|a\nBo, jr|00501|b\nsay "hi"|NA|a\n',
    "end of file mark": PLAIN + "\x1a",
    "footnotes": PLAIN + "\nNotes\n" + "Weighed in the morning before food\n" * 12,
    "marked footnote": PLAIN + "*estimated\n(1) by eye\n",
    "title": "Birds of 2024\n\n" + PLAIN,
    "padded title": "Birds of 2024,,\n,,\n" + PLAIN,
    "comments": "# made by a script\n# on Monday\n" + PLAIN,
    "export details": "Exported,2024-01-31\nRows,3\n\n" + PLAIN,
    "group names": "About,,Result\n" + PLAIN,
    "rule": PLAIN.replace("kind\n", "kind\n----,----,----\n"),
    "units": PLAIN.replace("kind\n", "kind\n,(kg),\n"),
    "empty rows": "\n" + PLAIN.replace("b\n", "b\n\n  \n,,\n") + ",,\n\n",
    "totals": PLAIN + "Total,502.5,\n",
    "footnote": PLAIN + "\nSource: a survey\n",
    "header again": PLAIN.replace("b\n", "b\nname,mass,kind\n"),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "trailing separators below the header": PLAIN.replace("a\n", "a,\n").replace("b\n", "b,\n"),
    "spaces before quotes": PLAIN.replace('\n"', '\n "').replace("name,mass", "name, mass"),
    "code fence": f"```csv\n{PLAIN}```\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_every_saved_form_gives_the_same_cells(read, form):
    assert rows(read(SAVED[form])) == ROWS


def test_notes_say_what_was_decided(read):
    sheet = read(("Birds\n" + PLAIN.replace("b\n", "b\n\n") + "Total,502.5,\n").encode("cp1252"))
    notes = " ".join(sheet.notes)
    assert "Windows-1252" in notes
    assert "begins in row 2" in notes
    assert "1 empty row and 1 row of totals or notes (row 7)" in notes
    assert [sheet.line(row) for row in range(3)] == [3, 4, 6]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(PLAIN.encode("utf-16"))))
    sheet = open_sheet("-")
    assert (rows(sheet), sheet.paths, str(sheet.default_output("label"))) == (ROWS, (), "table.label.csv")


def test_options_override_what_is_found(read):
    assert rows(read("имя|вес\nа|1\n".encode("cp1251"), encoding="cp1251", sep="|")) == [["имя", "вес"], ["а", "1"]]
    assert rows(read('  a   b\n 1.5  "x y" \n', sep="space")) == [["a", "b"], ["1.5", "x y"]]
    assert rows(read("a,b\nc,d\ne,f\n", header=2)) == [["c", "d"], ["e", "f"]]
    assert rows(read("a,b\nc,d\n", header="none")) == [["column1", "column2"], ["a", "b"], ["c", "d"]]


@pytest.mark.parametrize(
    ("text", "names", "count"),
    [
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n6.0,2.2,virginica\n", "column1 column2 column3", 3),
        ("G1,G7\nG2,G9\nG3,G8\n", "column1 column2", 3),
        ("0,1,2\n5,3,9\n7,7,1\n", "0 1 2", 2),
        ("country,2019,2020\nPeru,5,7\nChad,6,1\n", "country 2019 2020", 2),
        (",value\n0,a\n1,b\n", "column1 value", 2),
        (",,y\n0,5,a\n1,4,b\n2,9,a\n", "column1 column2 y", 3),
        ("#,name,y\n1,Al,a\n2,Bo,b\n", "# name y", 2),
        ("word\nsun\nrain\n", "word", 2),
        ("a,b,c\nx,,\ny,,\nz,p,q\n", "a b c", 3),
        ("a,b\n\nx,y\nz,w\n", "a b", 2),
        ("x,y\nunknown,a\n1,b\n2,a\n3,b\n", "x y", 4),
        (";;; remark\n\nx,y\n\nSKY,1.5,2\nGRASS,2.5,3\n", "column1 x y", 2),
        ("a,b,a\n1,x,2\n", "a_(1) b a_(2)", 1),
    ],
)
def test_the_header(read, text, names, count):
    sheet = read(text)
    assert [name.replace(" ", "_") for name in sheet.cells.columns] == names.split()
    assert len(sheet.cells) == count


def test_a_target_named_like_one_of_its_labels(read):
    assert list(read("text,spam\nhi,ham\nwin,spam\nyo,spam\n", wanted="spam").cells.columns) == ["text", "spam"]


@pytest.mark.parametrize(
    ("last", "count"),
    [
        ("TOTAL:,20,\n", 4),
        (",20,\n", 4),
        ("Total,20,\nMean,5,\n", 4),
        (",21,\n", 5),  # not the sum
        ("Total,20,a\n", 5),  # the oil company, with a label
        ("\nEve,3,\n", 5),  # added below a gap, to be labelled
        ("Eve\n", 5),
        ("Average,5,\n", 4),
        ("Total,20,\nAverage,5,\nSD,2.6,\nMax,8,\n", 4),
        ("Max,8,\nTotal,28,\n", 5),
        ("West Bank and Gaza,,\n", 5),
        ("\nSource:,ONS,\nLast updated,March 2024,\n", 4),
        ("\nSource: ONS, a survey, 2024\n", 4),
        ("\nSummary\nclass,mean,verdict\nx,4,fine\n", 4),
        ("\nBatch two\nEve,3,\nFay,4,\n", 7),
        ("Colgate Total,4,\nTotal,24,\n", 5),
    ],
)
def test_totals_are_told_from_cases(read, last, count):
    assert len(read("name,n,y\nAl,2,a\nBo,4,b\nCy,6,a\nDi,8,b\n" + last).cells) == count


@pytest.mark.parametrize("last", ["big box of red apples", "*sigh* it broke", "Note: it broke"])
def test_a_row_that_lacks_only_its_label_is_a_case(read, last):
    text = "product,y\n" + "it is red,a\nit is green,b\n" * 9 + "it is red,\n" * 30 + f"{last},\n"
    assert (len(read(text).cells), len(read(text + "it is green,\n" * 3).cells)) == (49, 52)


@pytest.mark.parametrize("first", ["Mill,ND,ND,", "Ann,refused,refused,yes", "Al,12 kg,15 cm,rare", "Al,absent,3,fail"])
def test_an_unusual_first_row_is_a_case(read, first):
    assert (
        len(read("a,b\n" + "".join(f"Where is parcel {at}?,Is it lost on day {at}?\n" for at in range(9))).cells) == 9
    )
    assert len(read(f"site,lead,zinc,y\n{first}\n" + "Bo,1,2,no\nCy,3,4,no\n" * 9).cells) == 19


@pytest.mark.parametrize("second", [",g,,", ",Response,Price,Response", "----+---+-----", ",-,-,"])
def test_a_second_header_row_is_a_case_only_with_all_rows(read, second):
    text = f"site,lead,why,y\n{second}\n" + "Bo,1,Price,no\nCy,3,,no\n" * 9 + "Total,36,,\n"
    assert (len(read(text).cells), len(read(text, all_rows=True).cells)) == (18, 20)


def test_subtotals_above_a_grand_total_are_no_cases(read):
    sheet = read("y,name,n\na,Al,2\na,Bo,4\na Total,,6\nb,Cy,6\nb,Total,1\nb Total,,7\nGrand Total,,13\n")
    assert sheet.cells["name"].tolist() == ["Al", "Bo", "Cy", "Total"]


def test_a_sentence_below_the_labels_is_no_class_but_one_below_sentences_is_a_case(read):
    assert len(read("y,n\n" + "oak,1\npine,2\n" * 9 + "Counted by the forest service in May,\n").cells) == 18
    assert (
        len(read("text,y\n" + "it broke again,a\nthanks,b\n" * 3 + "where is the parcel that I paid for,\n").cells) == 7
    )


def test_a_survey_s_further_header_rows_are_no_cases(read):
    body = "".join(f"2024-03-{day:02} 10:00,{day * 7},{'ab'[day % 2] * 2}\n" for day in range(1, 21))
    sheet = read(
        'Start,Q1,y\nStart Date,How tall?,Which?\n"{""id"":""start""}","{""id"":""Q1""}","{""id"":""Q2""}"\n' + body
    )
    assert (list(sheet.cells.columns), len(sheet.cells), set(sheet.cells["y"])) == (
        ["Start", "Q1", "y"],
        20,
        {"aa", "bb"},
    )
    assert "Rows 2 and 3 say more about the columns" in sheet.notes[0]
    assert len(read("Start,Q1,y\nunknown,lost,aa\n" + body).cells) == 21


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("tags,y\n" + "soil;rain;sun,a\nsun;wind;soil,\n" * 9, (18, 2)),
        ("tags;y\n" + "soil,rain,sun;a\nsun,wind,soil;\n" * 9, (18, 2)),
        ("tags,y\n" + "soil|rain|sun,a\nsun|wind|soil,\n" * 9, (18, 2)),
        ("tags\n" + "soil|rain\nsun\nsun|wind|soil\n" * 9, (27, 1)),
        ("tags\n" + "soil|rain\nsun|wind\n" * 9, (18, 1)),
        ("a|b,y\n" + "x|z,a\nw|z,b\n" * 9, (18, 2)),
        ("y,text\n" + "a,fine\n" * 9 + 'b,"Price is high\nabout 1,000 dollars"\n', (10, 2)),
        ("id,y,address\n" + '1,a,"1 Main St\nFlat 2,Leeds,UK"\n' * 18, (18, 3)),
        ("height\n" + "16,5\n17\n10,25\n" * 9, (27, 1)),
        ("Trees, 2024\nname;height\n" + "oak;16,5\nfir;10,25\n" * 9, (18, 2)),
        ("Made,today\nRows,18\n\nname;height\n" + "oak;16,5\nfir;10,25\n" * 9, (18, 2)),
        ("a,b\nx\0y,1\n" + "some words,2\n" * 99, (100, 2)),
        ('id,address,y\n1,"1 High St, \nLeeds, UK",a\n2,"Dear Al,\nthanks, Bo",b\n', (2, 3)),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_the_separator_is_one_that_the_header_has(read, text, shape):
    assert read(text).cells.shape == shape


def test_two_stray_quotes_swallow_no_rows_of_a_tsv_file(read):
    sheet = read('a\tb\n"Cut\t1\n' + "x\t2\n" * 9 + '12"\t3\n')
    assert sheet.cells["a"].tolist() == ['"Cut', *"x" * 9, '12"']


def test_the_quotes_can_be_named(read):
    escaped = 'a,b\n"say \\"hi\\", Al",C:\\dir\nx\\,y,"end\\\\"\n'
    assert rows(read(escaped, quotes="backslash"))[1:] == [['say "hi", Al', "C:\\dir"], ["x,y", "end\\"]]
    strays = 'a,b,c\n1,"One,x\n2,two,y\n3,12",x\n'
    assert read(strays, quotes="none").cells["b"].tolist() == ['"One', "two", '12"']
    assert read(strays, quotes="double").cells["b"].tolist() == ["One,x\n2,two,y\n3,12"]


def test_a_container_s_memory_is_the_limit(tmp_path):
    for name, text in {"proc/self/cgroup": "0::/a/b", "a/memory.max": "5000", "a/b/memory.max": "max"}.items():
        (path := tmp_path / ("" if "proc" in name else "sys/fs/cgroup") / name).parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_text(text)
    assert limits._container_limits(tmp_path) == [5000]


def test_a_gzip_file_is_refused_by_how_well_its_start_unpacks(read, monkeypatch):
    monkeypatch.setattr(limits, "machine_memory", lambda: 10**9)
    with pytest.raises(InputError, match=r"needs at least \d\d\.\d+ GB"):
        read(gzip.compress(b"abcdefg,1234567\n" * 2**20) * 500)


def test_a_short_row_has_empty_cells(read):
    assert rows(read("a,b,c\n1,2,3\n4\n5,6\n7,8,9\n"))[2:4] == [["4", "", ""], ["5", "6", ""]]


def test_quotes_are_text_in_a_tsv_file_that_does_not_quote(read):
    assert rows(read('a\tb\n"Yes" she said\t1\n"No\t2\n'))[1:] == [['"Yes" she said', "1"], ['"No', "2"]]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("", {}, "is empty"),
        ("\n \n", {}, "is empty"),
        ("a,b\n", {}, "header but no rows"),
        ("a,b\n,\n", {}, "header but no rows"),
        ("y,x,y\na,1,b\n", {"wanted": "Y"}, r"more than one column called 'y'.*'y \(2\)'"),
        ('a,b\n1,2\n3,"open\n5,6\n', {}, "Line 3 .* quote"),
        ('a,b\n"open,2\n"shut",4\n', {"sep": ","}, "Line 2 .* quote"),
        ('a,b\n"x\ny",2\n3,4,5\n6,7\n', {}, "Line 4 .* 3 cells.* 2 columns"),
        ("a,b\n" + "1,2\n" * 500 + "3,4,5\n", {}, "Line 502 "),
        ("name,mass\nAl,3,5\nBo,4,25\n", {}, "2 names.* 3 cells.*--header 1"),
        ("a y\n1 2\n", {"wanted": "y"}, "--sep space"),
        ("a;y\n1;2\n", {"wanted": "y", "sep": ","}, "--sep ';'"),
        ("a,判定\n1,良\n".encode("cp932"), {"wanted": "判定"}, "--encoding cp932"),
        ("a,класс\n1,да\n".encode("cp1251"), {"wanted": "Класс"}, "--encoding cp1251"),
        ("a,b\nZoë,chêne\n".encode() + "é,x\n".encode("cp1252"), {}, "UTF-8, but line 3 "),
        ('a;b\n"Lean" ways;1\nx;2\n', {}, "Line 2 .*--quotes none"),
        ('a,b\n"a \\"fine\\" tree",1\nx,2\n', {}, "Line 2 .*--quotes backslash"),
        ("a,b\nx,2\ny,3\nfine\\, tall,1\n", {}, "Line 4 .*--quotes backslash"),
        ('a,b,c\n1,"One,x\n2,two,y\n3,12",x\n4,four,y\n', {}, r"Line 2 .* whole rows \(2\).*--quotes none"),
        ('text,y\n"Cut,\n' + "a b,\n" * 9 + '12",\nc,x\n', {}, r"Line 2 .* whole rows \(10\)"),
        (PLAIN, {"quotes": "single"}, "--quotes is double"),
        (pd.DataFrame({"a": [1, 2]}).to_json(), {}, "one JSON object.*JSON Lines"),
        (pd.DataFrame({"a": [1, 2]}).to_json(orient="split", indent=1), {"name": "t.json"}, "one JSON object"),
        (b"a\n\x00\x01\x02\x03", {}, "not text, such as a NUL in line 2"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-9], {}, "incomplete gzip"),
        (b"PAR1\x15 and no more", {}, "damaged or cut short"),
        ("<html><table></table></html>", {}, "web page"),
        (PLAIN, {"encoding": "ascii"}, "not ascii text"),
        (PLAIN, {"encoding": "klingon"}, "no encoding 'klingon'"),
        (PLAIN, {"sep": "::"}, "one character"),
        (PLAIN, {"header": 0}, "counted from 1"),
        (PLAIN, {"header": 9}, "Row 9 .* no names"),
        ('{"a": 1}\n{"a": \n', {}, "Line 2 .* not JSON"),
        ('{"a": 1}\n\n3\n', {}, "Line 3 .* no object"),
        ('{"a": "\\ud83d\\ude00"}\n{"a": "\\ud83d"}\n', {}, "Line 2 .* half of a character"),
        ("@relation r\n@attribute a {x}\n@data\nx\ny\n", {}, "not valid ARFF.* line 5"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_fault_is_named(read, data, options, message):
    with pytest.raises(InputError, match=message):
        read(data, **options)


def test_a_missing_file_suggests_the_nearest(read, tmp_path):
    read(PLAIN, "birds.csv")
    with pytest.raises(InputError, match=r"no file .*bird\.csv. Did you mean .*birds\.csv"):
        open_sheet(tmp_path / "bird.csv")


def test_the_limits(read, monkeypatch):
    def wide(count):
        return ",".join(f"c{place}" for place in range(count)) + "\n" + "7," * (count - 1) + "7\n"

    assert read(wide(20_000)).cells.shape == (1, 20_000)
    with pytest.raises(InputError, match="20,001 columns, and the limit is 20,000"):
        read(wide(20_001))
    assert len(read(f"a,b\n1,{'x' * 10**6}\n", sep=",").cells.iloc[0, 1]) == 10**6
    for above in (0, 300):
        with pytest.raises(InputError, match="more than 1 MB"):
            read("a,b\n" + "1,x\n" * above + f"1,{'x' * (10**6 + 1)}\n", sep=",")
    monkeypatch.setattr(limits, "machine_memory", lambda: 10**6)
    for data in (b"a,b\n" + b"1,2\n" * 50_000, gzip.compress(b"a" * 10**6)):
        with pytest.raises(InputError, match=r"needs at least [\d.]+ .B of memory.*--cluster"):
            read(data)


def test_arff_keeps_the_text_of_dates_integers_and_sparse_rows(read):
    sheet = read(
        "% remark\n@RELATION my table\n@attribute 'the day' date 'yyyy-MM-dd'\n@attribute n\tinteger\n"
        "@attribute y{no,'?','sí, ya'}\n@data\n2024-02-01, 2.50, 'sí, ya'\n% remark\n?,007,'?'\n{0 2024-03-01}\n",
        "t.arff",
    )
    assert rows(sheet) == [
        ["the day", "n", "y"],
        ["2024-02-01", "2.50", "sí, ya"],
        ["<null>", "007", "?"],
        ["2024-03-01", "0", "no"],
    ]
    assert sheet.declared == {"the day": Kind.DATE, "n": Kind.NUMBER, "y": Kind.CATEGORY}
    assert [sheet.line(row) for row in range(3)] == [7, 9, 10]


@pytest.mark.parametrize(
    ("names", "last"),
    [
        ("| remark\n>50K, <=50K.\n\nkey: label.\nage: continuous.\n", "class"),
        ("key:\tlabel.\n\nage: continuous.\n\npay: >50K,\n  <=50K.", "pay"),
        ("pay. | the target\nkey: label.\nage: continuous\npay: >50K, <=50K.\n", "pay"),
    ],
)
def test_c45(read, tmp_path, names, last):
    (tmp_path / "t.names").write_text(names)
    sheet = read('|1x3 remark\na,1.5,">50K".\nb,?,<=50K.', "t.test")
    assert rows(sheet) == [["key", "age", last], ["a", "1.5", ">50K"], ["b", "?", "<=50K"]]
    assert sheet.declared == {"key": Kind.ID, "age": Kind.NUMBER, last: Kind.CATEGORY}
    assert tmp_path / "t.names" in sheet.paths


def test_a_names_file_of_prose_declares_nothing(read, tmp_path):
    (tmp_path / "t.names").write_text("1. Title: Birds\n\n2. Sources: a survey.\nSee the paper.\n")
    assert rows(read(PLAIN, "t.data")) == ROWS


def test_several_files_are_one_table(read, tmp_path):
    read("a,b,y\n1,x,p\n", "train.csv")
    read("B ;a\nz;2\n", "test.csv")
    pd.DataFrame({"a": [3], "b": [None], "y": ["q"]}).to_parquet(tmp_path / "more.parquet")
    paths = [tmp_path / name for name in ("train.csv", "test.csv", "more.parquet")]
    assert rows(open_sheet(paths, wanted="y")) == [["a", "b", "y"], ["1", "x", "p"], ["2", "z", ""], ["3", "", "q"]]
    with pytest.raises(InputError, match=r"train\.csv has 'y' and test\.csv does not"):
        open_sheet(paths, wanted="a")
    with pytest.raises(InputError, match="named twice"):
        open_sheet([paths[0], paths[0]])


@settings(max_examples=300)
@given(st.text('a,"\n\r\ufeff', max_size=24))
def test_records_agree_with_pythons_strict_reader(text):
    try:
        expected = list(csv.reader(io.StringIO(text, newline=""), strict=True))
    except csv.Error:
        with pytest.raises(InputError, match="quote"):
            Delimited(text.encode(), ",", "t")
        return
    width = max(map(len, [[""], *expected]))
    columns = Delimited(text.encode(), ",", "t").columns(0, width)
    found = [list(row) for row in zip(*(column.to_pylist() for column in columns), strict=True)]
    assert found == [row + [""] * (width - len(row)) for row in expected]


def test_a_long_ragged_file_has_the_cells_of_a_regular_one(read):
    body = "".join(f'{row},"x\n{row}",\n' for row in range(12_000))
    ragged, regular = read("a,b,c\n" + body.replace('",\n', '"\n', 9000)), read("a,b,c\n" + body)
    assert rows(ragged) == rows(regular) == [["a", "b", "c"], *([str(row), f"x\n{row}", ""] for row in range(12_000))]


def test_standard_input_may_be_packed_and_stays_open(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(PLAIN.encode()))))
    assert rows(open_sheet("-")) == ROWS
    with pytest.raises(InputError, match="is empty"):
        open_sheet("-")


@given(
    st.integers(0, 2),
    st.lists(st.lists(st.sampled_from(["x", "", "y\nz", 'q"r', "1,2"]), max_size=3), min_size=1, max_size=9),
    st.sampled_from(["\n", "\r\n"]),
)
def test_short_rows_keep_their_place_below_titles_of_several_lines(titles, body, line_end):
    text = io.StringIO()
    csv.writer(text, lineterminator=line_end).writerows([*[["a\ntitle"]] * titles, ["a", "b", "c"], *body])
    columns = Delimited(text.getvalue().encode(), ",", "file").columns(titles + 1, 3)
    assert [[column[at].as_py() for column in columns] for at in range(len(body))] == [
        [*row, "", "", ""][:3] for row in body
    ]


def test_a_declared_class_without_a_label_is_named(read):
    sheet = read("@relation r\n@attribute a real\n@attribute y {oak,birch}\n@data\n1,oak\n2,?\n", "t.arff", wanted="y")
    assert sheet.notes == ("t.arff declares 'birch' for y, but no row has that label yet.",)
