"""Spreadsheets open as they were read, and rosters and labels may be workbooks."""

import zipfile
from datetime import date
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigendigits.datasets.spreadsheet import read_rows, write_rows
from eigendigits.datasets.workbook import Numeral
from eigendigits.errors import DatasetError, LimitError
from eigendigits.options import parse_options
from eigendigits.reading.fields import Field
from eigendigits.reading.roster import read_roster
from eigendigits.sheets.numerals import Notation
from tests.sheets.conftest import EXAMS, MARKUP
from tests.support import forms, lines, office
from tests.support.commands import cli

WORDS = ["=1+1", "@SUM(A1)", "<r><t>x</t></r>", "_x0041_", "Zoë", "https://a.example"]
TEXTS = ["007", "1234567890123456789", "3/4", "1.250", "9:56", *WORDS]


def workbook(path, rows, formats=None):
    sheet = (book := openpyxl.Workbook()).active
    for row in rows:
        sheet.append(row)
    for cell, format in (formats or {}).items():
        sheet[cell].number_format = format
    book.save(path)
    return Path(path)


def values(texts, **options):
    notation = Notation.of(texts, parse_options(Field, options))
    return [float(c.value) if isinstance(c, Numeral) else c for c in map(notation.typed, texts)]


@pytest.mark.parametrize(
    ("locale", "shown"), [("en-US", ["-1250.5", "12.50"]), ("de-DE", ["-1250,5", "12,50"])]
)
def test_libreoffice_shows_a_workbook_as_it_was_read(exams, locale, shown):
    row = [*TEXTS, "-1,250.5", "12.50"]
    write_rows(Path("any.xlsx"), [], [list(map(Notation().typed, row))], {(0, 1)})
    cli("read", *EXAMS, "--output", "out.xlsx")
    (cells,), (header, *rows) = office.opened(Path("any.xlsx"), Path("out.xlsx"), locale=locale)
    assert [cell.shown for cell in cells] == [*TEXTS, *shown]
    assert [cell.value for cell in cells] == [None] * len(TEXTS) + [-1250.5, 12.5]
    assert [cell.is_tinted for cell in cells[:3]] == [False, True, False]
    assert [cell.shown for cell in header[-2:]] == ["name", "year"]
    assert [(row[1].value, row[2].shown, row[2].value, row[2].is_tinted) for row in rows] == [
        (1, "2047", None, True),
        (2, "0357", None, False),
        (3, "2047", None, True),
        (4, "", None, True),
        (5, "7352", None, False),
    ]
    assert [(rows[n][7].shown, rows[n][8].value) for n in (1, 4)] == [("=1+1", 1), (MARKUP, 3)]
    assert not any(cell.is_formula for row in (cells, *rows) for cell in row)


def test_libreoffice_keeps_the_accents_and_negative_numbers_of_a_csv_file(tmp_path):
    write_rows(path := tmp_path / "out.csv", ["Zoë", "=1+1", "b"], [["-1,250.5", "-3", "-2+3"]])
    assert path.read_bytes().startswith(b"\xef\xbb\xbfZo\xc3\xab")
    ((header, row),) = office.opened(path, options=["--infilter=CSV:44,34,76"])
    assert (header[0].shown, [cell.value for cell in row]) == ("Zoë", [-1250.5, -3, None])
    assert not any(cell.is_formula for cell in header + row)


@pytest.mark.parametrize(
    ("texts", "options", "typed"),
    [
        (["007", "120", "450"], {}, ["007", "120", "450"]),
        (["07", "12", "5"], {}, ["07", 12, 5]),
        (["2047", "7352"], {}, [2047, 7352]),
        (["2047", "7352"], {"boxes": 4}, ["2047", "7352"]),
        (["4", "9"], {"format": "9"}, [4, 9]),
        (["1.250", "2.5", "17.25"], {}, [1.25, 2.5, 17.25]),
        (["1.250", "2,5", "17,25"], {}, [1250, 2.5, 17.25]),
        (["15.006", "36.581", "526.3"], {}, ["15.006", "36.581", 526.3]),
        (["1.250"], {"decimal": "comma"}, [1250]),
        (
            ["24.12.2031", "5.000.000", "-.5", "-", "500 g"],
            {},
            ["24.12.2031", 5e6, -0.5, "-", "500 g"],
        ),
    ],
)
def test_a_value_is_a_number_and_an_identifier_or_an_ambiguous_text_is_not(texts, options, typed):
    assert values(texts, **options) == typed


@given(st.decimals(-(10**9), 10**9, places=2), st.sampled_from([".,", ",."]), st.booleans())
def test_an_amount_keeps_its_value_however_it_is_written(amount, marks, is_grouped):
    text = format(amount, ",f" if is_grouped else "f").translate(str.maketrans(".,", marks))
    assert values([text]) == [float(amount)]


def test_a_number_is_a_value_if_its_format_says_so(tmp_path):
    forms.boxed("0357").save(picture := tmp_path / "votes.png")
    cli("read", picture, "--boxes", 4, "--format", "number", "--output", out := tmp_path / "o.xlsx")
    assert openpyxl.load_workbook(out).active["C2"].value == 357


def test_a_workbook_that_was_written_reads_back_as_the_same_texts(tmp_path):
    row = [*TEXTS[:7], "12.50", "-3", "0.125"]
    write_rows(path := tmp_path / "out.XLSX", [], [list(map(Notation().typed, row))])
    assert list(read_rows(path)) == [(1, row)]


def test_a_roster_may_be_a_workbook_of_numbers_under_a_title(exams):
    rows = [
        ["Class of 2026"],
        [],
        ["name", "id", "born"],
        ["Zoë", 2047, date(2007, 3, 4)],
        ["Al", 357],
    ]
    workbook("roster.xlsx", rows)
    results = cli("read", *EXAMS[:-1], "roster.xlsx", "--pages", "1-2", "--json").json["results"]
    assert [(result["text"], result["roster"]) for result in results] == [
        ("2047", {"name": "Zoë", "born": "2007-03-04"}),
        ("0357", {"name": "Al", "born": ""}),
    ]


def test_a_cells_format_gives_it_the_zeros_that_it_shows(tmp_path):
    path = workbook(
        tmp_path / "r.xlsx",
        [[357, 1.5, 1.257, 0.14]],
        {"A1": "00000", "B1": "0.00", "C1": "0.0", "D1": "0%"},
    )
    assert list(read_rows(path)) == [(1, ["00357", "1.50", "1.257", "14%"])]


@pytest.mark.parametrize(
    ("number", "words"), [(1234567890123456789, "lost its digits"), (date(2027, 3, 4), "a date")]
)
def test_a_number_that_the_spreadsheet_changed_is_refused(tmp_path, number, words):
    with pytest.raises(DatasetError, match=f"line 2: .*{words}"):
        read_roster(workbook(tmp_path / "r.xlsx", [["id"], [number]]), None, Field())


def test_labels_may_be_a_workbook_unless_one_has_become_a_date(tmp_path):
    lines.printed("12.5").save(tmp_path / "a.png")
    workbook(tmp_path / "labels.xlsx", [["file", "text"], ["a.png", 12.5]])
    assert cli("evaluate", tmp_path, "--model", "numbers", "--json").json["correct"] == 1
    workbook(tmp_path / "labels.xlsx", [["file", "text"], ["a.png", date(2027, 3, 4)]])
    assert "has made a date" in cli("evaluate", tmp_path, "--model", "numbers").err


def test_a_file_that_is_no_workbook_or_too_large_is_named(tmp_path):
    (path := tmp_path / "r.xlsx").write_text("id\n2047\n")
    with pytest.raises(DatasetError, match=r"r\.xlsx is damaged"):
        list(read_rows(path))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2**25 + 1))
    with pytest.raises(LimitError, match="unpacks to over"):
        list(read_rows(path))
