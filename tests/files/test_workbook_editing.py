"""An .xlsx output is the user's workbook with some cells set."""

import datetime
import io
import re
import shutil
import subprocess
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

from likewise.table.opening import open_sheet
from likewise.table.writing import write_table

DAY = datetime.datetime(2024, 2, 1)
SHEET = "xl/worksheets/sheet1.xml"
ORDERS = [["tea", 2, 3], ["jam", None, 5], ["oil", 4, 7]]

needs_libreoffice = pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice (soffice) is not installed")


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(path, *replacements, without=()):
    """The same workbook as another program would save it."""
    before = parts(path)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in before.items():
            for part, pattern, new in replacements:
                content = re.sub(pattern.encode(), new.encode(), content) if part in name else content
            if name not in without:
                archive.writestr(name, content)
    assert parts(path) != before
    return path


def shop(path, header=True):
    """Orders with formulas of each sort and their stored values, a chart, and a sheet that sums them up."""
    top, end = 1 + header, 3 + header
    with xlsxwriter.Workbook(path) as book:
        orders, summary, other = (book.add_worksheet(title) for title in ("My orders", "Summary", "Other"))
        dated = book.add_format({"num_format": "dd/mm/yyyy"})
        if header:
            orders.write_row("A1", ["item", "count", "price", "total", "size", "more"], book.add_format({"bold": True}))
            orders.autofilter("A1:F4")
        for row, (item, count, price) in enumerate(ORDERS, top):
            orders.write_row(row - 1, 0, [item, count, price])
            orders.write_formula(f"D{row}", f"=B{row}*C{row}", None, (count or 0) * price)
            orders.write_formula(f"E{row}", f'=IF(B{row}>3,"big","small")', None, "big" if count == 4 else "small")
            orders.write_formula(f"F{row}", f"=B{row}+1", None, (count or 0) + 1)
        orders.write_rich_string(f"A{top}", "t", book.add_format({"italic": True}), "ea")
        orders.write_comment(f"A{top}", "green")
        orders.data_validation(f"B{top}:B{end}", {"validate": "integer", "criteria": ">", "value": 0})
        orders.conditional_format(f"C{top}:C{end}", {"type": "formula", "criteria": f"=C{top}>4", "format": dated})
        chart = book.add_chart({"type": "column"})
        chart.add_series({"values": f"='My orders'!$D${top}:$D${end}"})
        orders.insert_chart("A8", chart)
        book.define_name("counts", f"='My orders'!$B${top}:$B${end}")
        summary.write_row("A1", ["total", "twice", "named", "array", "due"])
        summary.write_formula("A2", f"=SUM('My orders'!D{top}:D{end})", None, 34)
        summary.write_formula("B2", "=A2*2", None, 68)
        summary.write_formula("C2", "=SUM(counts)", None, 6)
        summary.write_array_formula("D2", "{=SUM(counts*counts)}", None, 20)
        summary.write_formula("E2", f"=45323+'My orders'!B{top + 1}", dated, 45323)
        other.write_formula("A1", f"='My orders'!C{top}", None, 3)
    master = f'<f t="shared" ref="F{top}:F{end}" si="0">B{top}+1</f>'
    return rewritten(path, (SHEET, rf"<f>B{top}\+1</f>", master), (SHEET, r"<f>B\d\+1</f>", '<f t="shared" si="0"/>'))


def written(path, highlight=None, title=None, header=None, **columns):
    """The output, and its notes, of a job that gives these columns."""
    sheet, out = open_sheet(path, sheet=title or "1", header=header), path.with_name(f"{path.stem}.out.xlsx")
    return out, write_table(sheet.cells.assign(**columns), out, sheet, whole=True, highlight=highlight)


def values(path, stored=False):
    return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path, data_only=stored)}


def test_new_columns_leave_every_other_part_as_it_was(tmp_path):
    out, notes = written(path := shop(tmp_path / "in.xlsx"), kind=["a", " b ", "<c>\x01"])
    before, after = parts(path), parts(out)
    assert (list(before), notes) == (list(after), [])
    same = {name for name in before if before[name] == after[name]}
    assert set(before) - same <= {SHEET, "xl/workbook.xml", "xl/styles.xml", "[Content_Types].xml"}
    for stored in (False, True):
        assert [row[:6] for row in values(out, stored)["My orders"]] == values(path, stored)["My orders"]
    assert open_sheet(out, sheet="1").cells["kind"].tolist() == ["a", " b ", "<c>\x01"]
    book = openpyxl.load_workbook(out, rich_text=True)
    orders = book["My orders"]
    assert (orders["A2"].value[1].font.i, orders["A2"].comment.text, orders["G1"].font.b) == (True, "green", True)
    assert (orders.auto_filter.ref, orders.column_dimensions["G"].width) == ("A1:G4", 10)
    assert b"'My orders'!$A$1:$G$4" in after["xl/workbook.xml"]
    assert (len(orders.conditional_formatting), orders.data_validations.count) == (1, 1)


def test_formulas_that_read_changed_cells_can_still_be_read(tmp_path):
    out, notes = written(path := shop(tmp_path / "in.xlsx"), count=["2", "10", "4"])
    assert notes[0].startswith("Formulas that read changed cells are recalculated")
    assert values(out)["My orders"][2][:5] == ("jam", 10, 5, "=B3*C3", '=IF(B3>3,"big","small")')
    assert values(out)["Summary"][1][:3] == values(path)["Summary"][1][:3]
    assert open_sheet(out, sheet="1").cells["total"].tolist() == ["6", "0", "28"]
    assert open_sheet(out, sheet="2").cells.iloc[0].tolist() == ["34", "68", "6", "20", "2024-02-01"]
    assert pd.read_excel(out, "Summary", engine="openpyxl").iloc[0, :4].tolist() == [34, 68, 6, 20]
    assert parts(out)["xl/worksheets/sheet3.xml"] == parts(path)["xl/worksheets/sheet3.xml"]
    # Excel cannot save a shared formula that reads another sheet.
    assert re.findall(rb'<f t="shared"[^>]*>([^<]*)', parts(out)["xl/worksheets/sheet2.xml"]) == [
        b"A2*2",
        b"SUM(counts)",
    ]


def test_excel_is_asked_to_recalculate(tmp_path):
    path = rewritten(shop(tmp_path / "in.xlsx"), ("workbook.xml", "<calcPr[^>]*>", ""))
    out, _ = written(path, count=["2", "10", "4"])
    assert b'</definedNames><calcPr fullCalcOnLoad="1"/>' in parts(out)["xl/workbook.xml"]


@needs_libreoffice
def test_libreoffice_recalculates_and_shows_the_chart(tmp_path):
    headed, _ = written(shop(tmp_path / "a.xlsx"), count=["2", "10", "4"], kind="x")
    bare, _ = written(shop(tmp_path / "b.xlsx", header=False), header="none", column2=["2", "10", "4"], kind="x")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "seen", headed, bare]
    subprocess.run(command, check=True, capture_output=True)
    for seen in (tmp_path / "seen" / headed.name, tmp_path / "seen" / bare.name):
        found = values(seen, stored=True)
        assert found["My orders"][2] == ("jam", 10, 5, 50, "big", 11, "x")
        assert found["Summary"][1] == (84, 168, 16, 120, datetime.datetime(2024, 2, 11))
        (chart,) = (content for name, content in parts(seen).items() if name.startswith("xl/charts/chart"))
        assert re.findall(rb"<c:v>(\d+)</c:v>", chart) == [b"6", b"50", b"28"]


def test_a_new_header_moves_every_reference(tmp_path):
    out, _ = written(shop(tmp_path / "in.xlsx", header=False), header="none", kind="x")
    book, expected = openpyxl.load_workbook(out), values(shop(tmp_path / "headed.xlsx"))
    orders = book["My orders"]
    assert [row[:6] for row in orders.values][1:] == expected["My orders"][1:]
    assert (values(out)["Summary"][1][0], values(out)["Other"]) == (expected["Summary"][1][0], expected["Other"])
    assert (orders["A1"].value, orders["G1"].value, orders["A2"].comment.text) == ("column1", "kind", "green")
    assert book.defined_names["counts"].value == "'My orders'!$B$2:$B$4"
    assert [(str(one.sqref), one.rules[0].formula) for one in orders.conditional_formatting] == [("C2:C4", ["C2>4"])]
    assert b"'My orders'!$D$2:$D$4" in parts(out)["xl/charts/chart1.xml"]
    assert b"<xdr:row>8</xdr:row>" in parts(out)["xl/drawings/drawing1.xml"]


def test_a_formula_is_never_replaced(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["x", "y"])
        sheet.write_column("A2", [1, 2, 3, 4])
        sheet.write_array_formula("B2:B3", "{=A2:A3}", None, 1)
        sheet.write_formula("B4", "=A4", None, 3)
        sheet.write_formula("C2", "=A2", None, "")
    out, notes = written(tmp_path / "in.xlsx", pd.DataFrame({"y": [True] * 4}), y="9", new="n")
    assert notes[0].startswith("3 cells with a formula were not changed (B2, B3 and B4).")
    sheet = openpyxl.load_workbook(out).active
    assert [sheet[at].value for at in ("B4", "B5", "C2", "D2")] == ["=A4", 9, "=A2", "n"]
    assert (sheet["B2"].value.text, sheet["B4"].fill.fill_type, sheet["B5"].fill.fill_type) == ("=A2:A3", None, "solid")


@pytest.mark.parametrize("date_1904", [False, True])
def test_filled_cells_take_their_columns_type_and_format(tmp_path, date_1904):
    hours = datetime.timedelta(hours=26, minutes=3)
    columns = [  # the format, a value that the column has, the text that is filled in, and its value
        ("dd/mm/yyyy", DAY, "2024-03-05", datetime.datetime(2024, 3, 5)),
        ("d mmm yy hh:mm", DAY, "2024-03-05 10:30:00", datetime.datetime(2024, 3, 5, 10, 30)),
        ("hh:mm", 0.5, "09:15:00", datetime.time(9, 15)),
        ("[h]:mm:ss", 1.5, "26:03:00", hours),
        ("[h]:mm:ss", 1.5, "1 day, 2:03:00", hours),
        ("[h]:mm:ss", 1.5, "-0:05:00", datetime.timedelta(minutes=-5)),
        ("[h]:mm:ss", 1.5, "-1 day, 23:55:00", datetime.timedelta(minutes=-5)),
        ("0.0%", 0.25, "0.339", 0.339),
        ('#,##0.00 "€"', 12, "1250.5", 1250.5),
        ("00000", 501, "2134", 2134),
        ("General", False, "TRUE", True),
        ("@", "001", "007", "007"),
        ("General", "12", "13", "13"),
    ]
    with xlsxwriter.Workbook(tmp_path / "in.xlsx", {"date_1904": date_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["id", "p", "q", "r"])
        for at, (code, value, _, _) in enumerate(columns, 1):
            sheet.write(0, at, f"c{at}")
            sheet.write(1, at, value, book.add_format({"num_format": code}))
            sheet.write_blank(3, at, None, book.add_format({"bold": True}))
    cells = open_sheet(tmp_path / "in.xlsx").cells
    filled = {f"c{at}": cells[f"c{at}"].replace("", column[2]) for at, column in enumerate(columns, 1)}
    sheet = openpyxl.load_workbook(written(tmp_path / "in.xlsx", **filled)[0]).active
    for row, bold in ((3, False), (4, True)):
        found = [(cell.number_format, cell.value, cell.font.b) for cell in sheet[row][1:]]
        assert found == [(code, value, bold) for code, _, _, value in columns]


def test_a_new_column_is_sized_apart_from_its_neighbours(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.add_table("A1:B3", {"data": [[1, 2], [3, 4]]})
        sheet.set_column("C:XFD", None, None, {"hidden": True})
    out, _ = written(tmp_path / "in.xlsx", day=[DAY.date()] * 2, why="x" * 20)
    sheet = openpyxl.load_workbook(out).active
    spans = [(span.min, span.max, span.hidden) for span in sheet.column_dimensions.values()]
    assert (spans, sheet.column_dimensions["D"].width) == ([(3, 3, False), (4, 4, False), (5, 16_384, True)], 22)
    table = sheet.tables["Table1"]
    assert (table.autoFilter.ref, table.column_names[2:], sheet["C2"].value) == ("A1:D3", ["day", "why"], DAY)


SAVED_FORMS = {
    "strict": [
        ("", "schemas.openxmlformats.org/spreadsheetml/2006", "purl.oclc.org/ooxml/spreadsheetml"),
        ("", "schemas.openxmlformats.org/officeDocument/2006/rel", "purl.oclc.org/ooxml/officeDocument/rel"),
    ],
    "prefixes": [
        (part, pattern, new)
        for part in (SHEET, "styles.xml", "sharedStrings.xml")
        for pattern, new in ((r"<(/?)(\w)", r"<\1x:\2"), ("xmlns=", "xmlns:x="))
    ],
    "no addresses": [(SHEET, r' r="\w+"', "")],
    "indented": [(SHEET, "><", ">\n  <")],
    "inline strings": [(SHEET, 't="s"><v>2</v>', 't="inlineStr"><is><t>a</t></is>')],
    "absolute targets": [("workbook.xml.rels", 'Target="', 'Target="/xl/')],
    "no styles": [("", r'<[^<]*styles\.xml"[^>]*>', "")],
}


@pytest.mark.filterwarnings("ignore:Workbook contains no default style")
@pytest.mark.parametrize("form", SAVED_FORMS)
def test_other_ways_of_saving(tmp_path, form):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["x", "y"], [1, "a"], [2]]):
            sheet.write_row(row, 0, cells)
    path = rewritten(tmp_path / "in.xlsx", *SAVED_FORMS[form], without=["xl/styles.xml"] * (form == "no styles"))
    out, _ = written(path, pd.DataFrame({"y": [False, True]}), x=["5", "2"], y=["a", "b"], day=DAY.date())
    expected = {"x": ["5", "2"], "y": ["a", "b"], "day": ["2024-02-01"] * 2}
    assert open_sheet(out).cells.to_dict("list") == expected
    if form != "strict":  # which openpyxl does not read
        assert openpyxl.load_workbook(out).active["B3"].fill.fgColor.rgb == "FFFFEB9C"


def test_macros_are_left_out_and_named(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsm") as book:
        book.add_worksheet().write_column("A1", ["x", 1, 2])
        book.add_vba_project(io.BytesIO(b"code"), is_stream=True)
    out, notes = written(tmp_path / "in.xlsm", y="a")
    assert "macros" in notes[0]
    assert not [name for name, content in parts(out).items() if re.search(rb"vbaProject\.bin|macroEnabled", content)]
    assert "xl/vbaProject.bin" not in parts(out)
    assert values(out) == {"Sheet1": [("x", "y"), (1, "a"), (2, "a")]}
