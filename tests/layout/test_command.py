"""`eigendigits read` on stacks of scans: rosters, spreadsheets and the review file."""

import csv
import re
import sys
from io import StringIO
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigendigits.datasets.spreadsheet import read_rows
from eigendigits.errors import DatasetError, EigenDigitsWarning, LimitError
from eigendigits.options import parse_options
from eigendigits.reading.fields import Field
from eigendigits.reading.roster import read_roster
from tests.support import forms
from tests.support.commands import cli
from tests.support.data import ROOT
from tests.support.guide import PUZZLE, SAMPLES

EXAMS = "exams.pdf", "--boxes", 4, "--candidates", "roster.csv"
CELLS = [["Mass", "Drift"], ["12.5", "-3"], ["", "470"]]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    slips = [forms.boxed(number) for number in ("2047", "0357", "2047", "    ", "7352")]
    Path("exams.pdf").write_bytes(forms.document(slips))
    Path("roster.csv").write_text(
        "name,id,status\nZoë,2047,a\n=1+1,357,b\nLi,7352,c\nAl,4420,d\n", "utf-8"
    )
    forms.ruled(CELLS).save("table.png")


def rows_of(path):
    return list(csv.reader(StringIO(Path(path).read_text("utf-8-sig"))))


def roster_of(text, **options):
    Path("roster.csv").write_bytes(text.encode())
    return read_roster(
        Path("roster.csv"), options.pop("column", None), parse_options(Field, options)
    )


def test_each_page_gets_a_row_with_the_rosters_columns():
    run = cli("read", *EXAMS, "--output", "out.csv")
    header, *rows = rows_of("out.csv")
    assert header[-2:] == ["name", "roster status"]
    assert [(row[1], row[2], row[4], row[5], row[7]) for row in rows] == [
        ("1", "2047", "uncertain", "duplicate: also read on page 3", "Zoë"),
        ("2", "0357", "ok", "", "'=1+1"),
        ("3", "2047", "uncertain", "duplicate: also read on page 1", "Zoë"),
        ("4", "", "blank", "", ""),
        ("5", "7352", "ok", "", "Li"),
    ]
    assert run.status == 0
    assert "3 to check" in run.out


def test_a_plain_list_may_be_matched_many_times():
    Path("roster.csv").write_text("2047\n7352\n")
    results = cli("read", *EXAMS, "--every", 2, "--json").json["results"]
    assert [(r["page"], r["status"]) for r in results] == [(1, "ok"), (3, "ok"), (5, "ok")]


def test_a_folders_documents_are_read_and_a_damaged_one_loses_nothing():
    Path("broken.pdf").write_bytes(b"%PDF-1.4\n")
    run = cli("read", ".", "--boxes", 4, "--every", 9, "--output", "out.csv")
    assert [row[0] for row in rows_of("out.csv")[1:]] == ["broken.pdf", "exams.pdf", "table.png"]
    assert run.status == 2
    assert "broken.pdf is cut short or damaged" in run.err


def test_a_table_keeps_its_shape_and_its_doubts_are_listed():
    run = cli("read", "table.png", "--grid", "auto", "--no-ocr", "--output", "out.csv")
    assert rows_of("out.csv") == [["", ""], *CELLS[1:]]
    assert "table.png, row 1, column 2" in run.out


def test_words_are_read_if_the_extra_is_there():
    run = cli("read", "table.png", "--grid", "auto", "--output", "out.csv")
    assert rows_of("out.csv") == CELLS
    assert "install" not in run.err


def test_without_the_extra_it_says_once_how_to_get_words(monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    run = cli("read", "table.png", "table.png", "--grid", "auto")
    assert (run.status, run.err.count("eigendigits[ocr]")) == (0, 1)
    run = cli("read", "table.png", "--grid", "auto", "--ocr")
    assert (run.status, "eigendigits[ocr]" in run.err) == (2, True)


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (["--header"], CELLS[0]),
        (["--header", "true"], CELLS[0]),
        (["--header", "--no-ocr"], ["1", "2"]),
        (["--header", '=A1, "b,c"', "--no-ocr"], ["'=A1", "b,c"]),
    ],
)
def test_the_header_heads_the_spreadsheet_and_needs_no_checking(flags, names):
    run = cli("read", "table.png", "--grid", "auto", "--output", "out.csv", *flags)
    assert rows_of("out.csv") == [names, *CELLS[1:]]
    assert "row 1" not in run.out


def test_a_stack_has_one_header_and_lists_a_table_with_another():
    other = [CELLS[0][::-1], *CELLS[1:]]
    Path("two.tif").write_bytes(forms.document(map(forms.ruled, [CELLS, CELLS, other]), "TIFF"))
    run = cli("read", "two.tif", "--grid", "auto", "--header", "--output", "out.csv")
    rows = [["two.tif", page, *cells] for page in "123" for cells in CELLS[1:]]
    assert rows_of("out.csv") == [["source", "page", *CELLS[0]], *rows]
    assert re.findall(r"page (\d) .*headings differ", run.out) == ["3"]


def test_a_table_that_may_not_be_whole_is_listed():
    page = forms.ruled([["12", "47"], ["36", "52"], ["28", "73"]])
    page.crop((0, 0, page.width, 212)).save("cut.png")
    run = cli("read", "cut.png", "--grid", "auto", "--output", "out.csv", "--review", "out.html")
    assert "rules go on to the edge of the picture" in run.out
    assert "rules go on to the edge" in Path("out.html").read_text()


def test_all_gives_a_row_for_each_number():
    cli("read", "table.png", "--all", "--output", "out.csv", "--review", "out.html")
    numbers = [text for row in CELLS[1:] for text in row if text]
    assert [row[2] for row in rows_of("out.csv")[1:]] == numbers


def test_several_tables_say_where_each_row_is_from():
    Path("two.tif").write_bytes(forms.document([forms.ruled(CELLS[1:])] * 2, "TIFF"))
    cli("read", "two.tif", "--grid", "2x2", "--output", "out.csv")
    rows = [["two.tif", page, *cells] for page in "12" for cells in CELLS[1:]]
    assert rows_of("out.csv") == [["source", "page", "1", "2"], *rows]


def test_a_grid_that_is_not_found_overwrites_nothing():
    Path("out.csv").write_text("kept")
    run = cli("read", "table.png", "--grid", "9x9", "--output", "out.csv")
    assert (run.status, Path("out.csv").read_text()) == (2, "kept")
    assert "found a grid of 3x2, not 9x9" in run.err


def test_the_roster_is_never_overwritten():
    assert "would overwrite the input" in cli("read", *EXAMS, "--output", "roster.csv").err


@given(
    delimiter=st.sampled_from(",;\t"),
    order=st.permutations(range(4)),
    opening=st.sampled_from(["", "\ufeff", "Class of 2026\r\n\r\n"]),
    spelling=st.sampled_from(["{}", " {} ", '"{}"', "'{}"]),
)
def test_a_roster_is_read_however_it_was_saved(delimiter, order, opening, spelling):
    numbers = [spelling.format(number) for number in ("0357", "2047", "7352")]
    rows = [("No.", "id", "name", "group"), *zip("123", numbers, "ABC", "445", strict=True)]
    lines = (delimiter.join(row[n] for n in order) for row in rows)
    roster = roster_of(opening + "\r\n".join(lines))
    names = {text: m.cells[roster.columns.index("name")] for text, m in roster.members.items()}
    assert names == {"0357": "A", "2047": "B", "7352": "C"}


@pytest.mark.parametrize("opening", ["", "Course,Physics,Term,Autumn\n"])
@pytest.mark.parametrize("missing", ["", "n/a", "NaN", "#REF!"])
def test_members_without_a_number_are_named_and_never_taken_for_the_header(opening, missing):
    with pytest.warns(EigenDigitsWarning, match="has no number") as warned:
        roster = roster_of(f"{opening}id,name\n{missing},Li\n2047,Al\n{missing},Jo\n")
    assert (roster.columns[0], list(roster.members), len(warned)) == ("name", ["2047"], 2)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("prices", [["1,5", "2,75"], ["1,5", "2", "-0,25"], ["1,250", "12,000"]])
def test_one_column_under_a_heading_keeps_its_decimal_commas(prices, end):
    assert list(roster_of(end.join(["price", *prices, ""])).members) == prices


@pytest.mark.parametrize("delimiter", ";\t")
def test_commas_in_a_quoted_cell_of_several_lines_divide_nothing(delimiter):
    address = "Li, Jo\nFlat 1, Elm Road\nLeeds, Yorkshire\nEngland, UK"
    roster = roster_of(f'id{delimiter}address\n2047{delimiter}"{address}"\n')
    assert (roster.columns, roster.members["2047"].cells) == (["address"], [address])


@pytest.mark.parametrize("options", [("--boxes", 4), ("--boxes", 4, "--format", 9999)])
@pytest.mark.parametrize("spelling", ["{}", "{}.0", '"{},00"', "{:E}"])
def test_a_roster_that_a_spreadsheet_took_for_numbers_still_matches(options, spelling):
    numbers = [spelling.format(number) for number in (2047, 357)]
    Path("roster.csv").write_text("id,name\n{},Li\n{},Al\n".format(*numbers))
    results = cli("read", "exams.pdf", "--candidates", "roster.csv", *options, "--json").json
    assert [(r["text"], r["roster"]["name"]) for r in results["results"][:2]] == [
        ("2047", "Li"),
        ("0357", "Al"),
    ]


@given(st.lists(st.integers(0, 10**8 - 1), min_size=1, unique=True), st.sampled_from([int, float]))
def test_a_mask_of_digits_restores_the_zeros_that_a_spreadsheet_dropped(numbers, kind):
    roster = roster_of("id\n" + "\n".join(str(kind(n)) for n in numbers), format="99999999")
    assert list(roster.members) == [f"{number:08}" for number in numbers]


def test_a_whole_number_among_decimals_keeps_its_decimals():
    assert list(roster_of("mass\n1.5\n2.0\n").members) == ["1.5", "2.0"]


def test_a_mask_supplies_the_marks_of_a_rosters_numbers():
    Path("roster.csv").write_text("id,name\n20-47,Li\n73-52,Al\n")
    [result] = cli("read", *EXAMS, "--format", "99-99", "--every", 9, "--json").json["results"]
    assert (result["text"], result["status"]) == ("20-47", "ok")


def test_boxes_or_a_name_choose_between_columns_of_numbers():
    text = "phone,id\n5550101,2047\n5550102,7352\n"
    assert list(roster_of(text, boxes=4).members) == ["2047", "7352"]
    assert list(roster_of(text, column="ID").members) == ["2047", "7352"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("name\nLi\n", "no column of numbers"),
        ("id,name\n2047,Li\n2047,Al\n", "2047 on lines 2 and 3"),
        ("id,name\n2047,Li\n2.05E+07,Al\n", "line 3: '2.05E.07' has lost its digits"),
        ("id;name\n1,23457E+11;Al\n", "line 2: '1,23457E.11' has lost its digits"),
        ("id\n2047\n73520\n", "line 3: '73520' is too long for 4 boxes"),
        ("id\n2.047\n", "line 2: '2.047' has marks .* or give --format 9.999"),
        ("12,5\n13,5\n", "add a header row"),
        ("price\n1,5\nabout 2,75\n3,25\n", "in quotes if it has a comma"),
        ("id\n1.2345678901234568e+16\n", "has lost its digits"),
    ],
)
def test_a_faulty_roster_is_explained(text, words):
    with pytest.raises(DatasetError, match=words):
        roster_of(text, boxes=4)


def test_a_roster_is_as_wide_as_its_cells_that_are_filled_and_within_a_limit():
    rows = "".join(f"{number},Li\n" for number in range(3000))
    assert roster_of(f"id,name{',' * 3000}\n{rows}").columns == ["name"]
    with pytest.raises(LimitError, match="2,000,000 cells"):
        roster_of(f"id,name{',' * 900}x\n{rows}")


def test_the_guides_samples_are_read_as_it_says():
    guide = (ROOT / "docs" / "guide.md").read_text()
    cli(
        "read",
        SAMPLES / "exams.pdf",
        "--boxes",
        8,
        "--candidates",
        SAMPLES / "roster.csv",
        "--output",
        "out.csv",
    )
    for row in rows_of("out.csv"):
        assert " ".join(f"| {row[n]}".strip() for n in (1, 2, 4, 5, 7, 8)) in guide
    run = cli("read", SAMPLES / "sudoku.jpg", "--grid", "9x9", "--format", 9, "--output", "out.csv")
    assert (run.status, rows_of("out.csv")) == (0, PUZZLE)


def test_the_readmes_table_is_what_its_command_writes():
    cli("read", SAMPLES / "table.jpg", "--grid", "auto", "--header", "--output", "out.xlsx")
    assert len(rows := [row for _, row in read_rows(Path("out.xlsx"))]) == 6
    assert "\n".join(map(",".join, rows)) in (ROOT / "README.md").read_text("utf-8")
