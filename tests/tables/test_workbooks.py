"""Merged cells, error cells and formulas, in workbooks from three writers."""

import openpyxl
import pytest
import xlsxwriter
import xlwt

import mlaudit
from mlaudit.tables import read_table

ROWS = [[at % 2, (at + 1) / 32] for at in range(24)]


def test_merged_titles_headings_and_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Notes").merge_range("C5:C9", "Read me")
        sheet = book.add_worksheet("Data")
        sheet.merge_range("C1:G2", "Results")
        for cells, title in {"C3:C4": "site", "D3:D4": "arm", "E3:E4": "dose"}.items():
            sheet.merge_range(cells, title)
        sheet.merge_range("F3:G3", "model")
        sheet.write_row("F4", ["y", "s"])
        sheet.merge_range("C5:C16", "north")
        sheet.merge_range("C17:C28", "south")
        sheet.merge_range("D5:D28", "placebo")
        sheet.merge_range("E5:E27", 1.23456789012e-7)
        sheet.merge_range("C30:G31", "Source: the registry")
        for at, row in enumerate(ROWS):
            sheet.write_row(4 + at, 5, row)
    assert read_table(tmp_path / "t.xlsx", named=["y"]).frame.to_dict(as_series=False) == {
        "site": ["north"] * 12 + ["south"] * 12,
        "arm": ["placebo"] * 24,
        "dose": [1.23456789012e-7] * 23 + [None],
        "y": [y for y, _ in ROWS],
        "s": [s for _, s in ROWS],
    }


def test_an_old_workbook(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for at, row in enumerate([["y", "s", "site", "bad"], *ROWS]):
        for place, cell in enumerate(row):
            sheet.write(at, 1 + place, cell)
    sheet.write_merge(1, 12, 3, 3, "north")
    sheet.write_merge(13, 24, 3, 3, "south")
    for at in range(1, 25):
        sheet.row(at).set_cell_error(4, "#DIV/0!") if at == 5 else sheet.write(at, 4, at / 7)
    book.save(tmp_path / "t.xls")
    audit = mlaudit.audit_scores(tmp_path / "t.xls", "y", score="s", by="site")
    assert set(audit.subgroups()["rows"]) == {12}
    (finding,) = read_table(tmp_path / "t.xls").findings
    assert (finding.code, finding.columns, finding.evidence["row"]) == ("error_cells", ["bad"], 6)


def with_openpyxl(path, **cells):
    book = openpyxl.Workbook()
    for row in [["y", "s", "other"], *ROWS]:
        book.active.append(row)
    for address, cell in cells.items():
        book.active[address] = cell
    book.save(path)
    return path


@pytest.mark.parametrize("cell", ["B2", "B25"])
def test_an_error_cell_in_a_score_names_its_row(tmp_path, cell):
    path = with_openpyxl(tmp_path / "t.xlsx", **{cell: "#REF!"})
    assert [finding.code for finding in read_table(path).findings] == ["error_cells"]
    with pytest.raises(mlaudit.InputError, match=f'row {cell[1:]}, column "s"'):
        mlaudit.audit_scores(path, "y", score="s")


def test_a_formula_without_a_value_matters_only_in_the_data_that_is_read(tmp_path):
    path = with_openpyxl(tmp_path / "t.xlsx", C7="=B7*2", A26="Total", B26="=SUM(B2:B25)")
    assert mlaudit.audit_scores(path, "y", score="s").task.rows == 24
    with pytest.raises(mlaudit.InputError, match=r"cell C7.*no stored value"):
        mlaudit.audit_models(path, "y")


def test_the_zero_that_xlsxwriter_stores_for_a_formula_is_no_value(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["y", "unset", "computed"])
        for at, (y, _) in enumerate(ROWS, 1):
            sheet.write_row(at, 0, [y, f"=A{at + 1}"])
            sheet.write_formula(at, 2, f"=A{at + 1}", None, y)
    assert mlaudit.audit_scores(tmp_path / "t.xlsx", "y", score="computed").task.rows == 24
    with pytest.raises(mlaudit.InputError, match="cell B2"):
        mlaudit.audit_scores(tmp_path / "t.xlsx", "y", score="unset")
