"""The review file, as the command writes it, opened from the disk in Chromium."""

import json
import random
import zipfile
from base64 import b64decode
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from PIL import Image
from playwright.sync_api import expect

from eigendigits.datasets.spreadsheet import table_text
from eigendigits.datasets.workbook import Numeral
from eigendigits.sheets.numerals import Notation
from eigendigits.sheets.review import file as review_file
from tests.sheets.conftest import EXAMS, MARKUP
from tests.support import forms, lines, office
from tests.support.browsers import downloaded, fits_the_screen, phone, visiting
from tests.support.commands import cli
from tests.support.reviewer import enter, look_at, saved_file, saved_rows, saved_text, summary_is

pytestmark = pytest.mark.usefixtures("exams")

TEXT, STATUS, DETAIL, NAME = 2, 4, 5, 7


@pytest.fixture
def reviewing(browser):
    @contextmanager
    def opened(*arguments, output="out.csv", **device):
        cli("read", *(arguments or EXAMS), "--output", output, "--review", "out.html")
        with visiting(browser, Path("out.html").resolve().as_uri(), **device) as page:
            page.on("dialog", lambda dialog: dialog.accept())
            yield page

    return opened


@pytest.fixture
def page(reviewing):
    with reviewing() as opened:
        yield opened


def columns(page, *wanted):
    return [tuple(row[n] for n in wanted) for row in saved_rows(page)[1:]]


def close_up(page):
    canvas = page.locator("#close-up")
    canvas.evaluate("() => new Promise(done => setTimeout(done, 300))")
    url = canvas.evaluate("canvas => canvas.toDataURL()")
    return Image.open(BytesIO(b64decode(url.partition(",")[2]))).convert("L")


def test_without_an_answer_it_saves_what_the_command_wrote(page):
    summary_is(page, "5 pages, 3 to check")
    name, text = downloaded(page, lambda: page.keyboard.press("Control+s"))
    assert (name, text) == ("out-checked.csv", Path("out.csv").read_bytes().decode())
    expect(page.get_by_text("out.csv itself stays uncorrected")).to_be_visible()


def test_a_keyboard_corrects_numbers_and_the_roster_and_duplicates_follow(page):
    expect(page.locator("#match")).to_have_text("Zoë Li, 2 · duplicate: also read on page 3")
    enter(page, " 4420")
    expect(page.locator("#place")).to_have_text("exams.pdf, page 4")
    assert columns(page, TEXT, 3, STATUS, DETAIL, NAME)[0] == ("4420", "", "checked", "", "Al Li")
    assert columns(page, STATUS, DETAIL)[2] == ("ok", "")


def test_half_a_number_is_not_checked_and_a_reload_shows_what_is_unsaved(page):
    enter(page, "")
    page.keyboard.type("1")
    summary_is(page, "5 pages, 2 to check, not yet saved")
    page.evaluate("scrollTo(0, 9999)")
    page.set_viewport_size({"width": 700, "height": 400})
    page.reload()
    summary_is(page, "5 pages, 2 to check, not yet saved")
    expect(page.locator("#answer")).to_be_focused()
    expect(page.locator("#answer")).to_be_in_viewport(ratio=1)
    page.keyboard.type("44")
    text, status, detail = columns(page, TEXT, STATUS, DETAIL)[2]
    assert (text, status, '"44" was typed, but not accepted' in detail) == (
        "2047",
        "uncertain",
        True,
    )
    page.reload()
    summary_is(page, "5 pages, 2 to check")


def test_leaving_with_unsaved_answers_asks_first(page):
    enter(page, "")
    with page.expect_event("dialog") as asked:
        page.reload()
    assert asked.value.type == "beforeunload"


def test_open_problems_are_counted_and_saved(reviewing):
    Path("torn.pdf").write_bytes(b"%PDF-1.4\n")
    with reviewing(EXAMS[0], "torn.pdf", *EXAMS[1:]) as page:
        enter(page, "", "", "9861", "")
        look_at(page, "page 5")
        enter(page, "12o0")
        expect(page.locator("#problems")).to_have_text("6 open problems")
        summary_is(page, "6 pages, all checked, not yet saved")
        *rows, torn = columns(page, STATUS, DETAIL)
    assert rows == [
        ("uncertain", "duplicate: also read on page 3"),
        ("ok", ""),
        ("uncertain", "duplicate: also read on page 1"),
        ("uncertain", "9861 is not in the roster"),
        ("uncertain", "12o0 is not a number"),
    ]
    assert (torn[0], "torn.pdf is cut short" in torn[1]) == ("error", True)


def test_a_number_without_its_zero_is_the_same_student_and_casts_doubt_on_an_ok_row(page):
    enter(page, "357")
    assert columns(page, TEXT, STATUS, DETAIL, NAME)[:2] == [
        ("0357", "uncertain", "duplicate: also read on page 2", "'=1+1"),
        ("0357", "uncertain", "duplicate: also read on page 1", "'=1+1"),
    ]


@pytest.mark.parametrize(("query", "found"), [("li", 2), ("zoe", 1), ("42", 1)])
def test_a_stranger_is_left_empty_and_the_roster_can_be_searched(page, query, found):
    look_at(page, "page 4")
    expect(page.locator("#answer")).to_be_empty()
    expect(page.locator("#reason")).to_contain_text("it matches nobody in the roster")
    assert columns(page, TEXT, NAME)[3] == ("", "")
    page.locator("#answer").fill(query)
    expect(page.locator("#offers button")).to_have_count(found)
    number = page.locator("#offers button").first.text_content()[:4]
    enter(page, "", "") if query.isalpha() else page.locator("#offers button").click()
    assert columns(page, TEXT)[3] == (number,)


def test_an_ok_reading_can_be_seen_and_mended(page):
    page.keyboard.press("Shift+ArrowDown")
    expect(page.locator("#place")).to_have_text("exams.pdf, page 2")
    assert np.ptp(np.asarray(close_up(page))) > 200
    enter(page, "4420")
    assert columns(page, TEXT, STATUS)[1] == ("4420", "checked")


def test_escape_undoes_what_is_typed_and_then_each_answer(page):
    enter(page, "", "4420", "")
    expect(page.get_by_role("button", name="Save CSV")).to_be_focused()
    page.keyboard.press("Escape")
    page.keyboard.type("99")
    for _ in range(2):
        page.keyboard.press("Escape")
    expect(page.locator("#place")).to_have_text("exams.pdf, page 3")
    expect(page.locator("#answer")).to_have_value("2047")
    page.keyboard.press("Escape")
    assert f"\ufeff{saved_text(page)}" == Path("out.csv").read_bytes().decode()


def test_answers_outlast_a_run_with_one_more_file_but_not_a_changed_file(page):
    enter(page, "4420")
    saved_text(page)
    forms.boxed("9999").save("a.png")
    cli("read", "a.png", *EXAMS, "--output", "out.csv", "--review", "out.html")
    page.reload()
    summary_is(page, "6 pages, 2 to check, not yet saved")
    assert columns(page, TEXT, STATUS)[1] == ("4420", "checked")
    Path("exams.pdf").write_bytes(forms.document([forms.boxed("7352")] * 2))
    cli("read", *EXAMS, "--output", "out.csv", "--review", "out.html")
    page.reload()
    assert columns(page, TEXT) == [("7352",)] * 2


@pytest.mark.parametrize("name", ["a_car_000905", "a_car_000943", "a_car_001082"])
def test_a_small_picture_is_shown_whole(reviewing, data, name):
    original = Image.open(file := data / "amounts" / "test" / f"{name}.png").convert("L")
    with reviewing(file) as page:
        shown = close_up(page)
    assert shown.width * original.height == shown.height * original.width
    assert np.corrcoef(np.ravel(shown.resize(original.size)), np.ravel(original))[0, 1] > 0.95


def test_a_large_page_has_a_wide_margin_and_is_shown_whole_on_request(reviewing):
    sheet = lines.on_page(lines.printed("900"), (1500, 2000), (600, 800))
    sheet.paste(215, (745, 815, 765, 840))  # too faint to be read, and two digits further on
    sheet.save("page.png")
    with reviewing("page.png") as page:
        expect(page.locator("#answer")).to_have_value("900")
        assert np.isclose(np.asarray(close_up(page)), 215, atol=4)[:, -200:].sum() > 4000
        page.get_by_role("button", name="Whole page").click()
        assert close_up(page).size == (1200, 1600)


def test_writing_is_shown_the_right_way_up(reviewing):
    shown = []
    for turns in 0, 2:
        forms.boxed("2047").rotate(90 * turns).save("slip.png")
        with reviewing("slip.png", "--boxes", 4) as page:
            shown.append(np.ravel(close_up(page).resize((60, 20))))
    assert np.corrcoef(shown)[0, 1] > 0.9


def test_a_table_keeps_its_shape_until_it_has_a_problem(reviewing):
    forms.ruled([["Mass", "Drift"], ["12.5", "-3"], ["", "470"]]).save("table.png")
    with reviewing("table.png", "--grid", "auto", "--no-ocr") as page:
        enter(page, "=Mass", "Drift")
        look_at(page, "row 3, column 1")
        enter(page, "-0,5")
        assert saved_rows(page) == [["'=Mass", "Drift"], ["12.5", "-3"], ["-0,5", "470"]]
        look_at(page, "row 3, column 2")
        enter(page, "47o")
        assert saved_rows(page)[2] == ["-0,5", "47o", "column 2: 47o is not a number"]


def test_a_typed_value_is_a_number_unless_it_has_two_meanings(reviewing, tmp_path):
    forms.ruled([["12,5", "3"], ["14,5", "4"], ["16,5", "5"], ["17,5", "6"]]).save("table.png")
    with reviewing("table.png", "--grid", "auto", "--format", "number", output="o.xlsx") as page:
        for row, text in enumerate(["12o0", "1.250", "1,250", "07"], 1):
            look_at(page, f"row {row}, column 1")
            enter(page, text)
        expect(page.locator("#problems")).to_have_text("2 open problems")
        sheet = openpyxl.load_workbook(saved_file(page, "Save XLSX", tmp_path)).active
    assert [cell.value for cell in sheet["A"]] == ["12o0", "1.250", 1.25, 7]


def test_an_empty_answer_does_not_erase_what_a_later_run_reads(reviewing):
    lines.printed("31369").save("a.png")
    with reviewing("a.png", "--boxes", 8) as page:
        enter(page, "")
        assert columns(page, TEXT, STATUS) == [("", "checked")]
        cli("read", "a.png", "--review", "out.html")
        page.reload()
        assert columns(page, TEXT)[0] == ("31369",)


def test_a_double_click_or_a_held_key_accepts_one_reading(page):
    page.get_by_role("button", name="Accept").dblclick()
    summary_is(page, "5 pages, 2 to check, not yet saved")
    page.locator("#answer").focus()
    for _ in range(3):
        page.keyboard.down("Enter")
    summary_is(page, "5 pages, 1 to check, not yet saved")


def test_a_unit_is_shown_and_can_be_mended(reviewing):
    lines.printed("2 kg").save("mass.png")
    with reviewing("mass.png") as page:
        expect(page.locator("#match")).to_have_text("The unit was read as kg")
        enter(page, "3 g")
        assert columns(page, TEXT, STATUS, -1) == [("3", "checked", "g")]


@pytest.mark.parametrize(
    ("text", "status"), [("29/02/2024", "checked"), ("29/02/2023", "uncertain")]
)
def test_a_date_must_exist(reviewing, text, status):
    lines.printed("24/12/2031").save("date.png")
    with reviewing("date.png", "--format", "dd/mm/yyyy") as page:
        enter(page, text)
        assert columns(page, TEXT, STATUS) == [(text, status)]


def test_its_workbook_is_that_of_the_command_with_the_answers(reviewing, tmp_path):
    with reviewing(output="out.xlsx") as page:
        untouched = saved_file(page, "Save XLSX", tmp_path).rename("untouched.xlsx")
        enter(page, "4420")
        answered = saved_file(page, "Save XLSX", tmp_path)
    ours, theirs, (_, first, *rest) = office.opened(untouched, Path("out.xlsx"), answered)
    assert ours == theirs
    assert (first[TEXT], first[-1].value) == (("4420", None, False, False), 1)
    assert [row[TEXT].is_tinted for row in rest] == [False, False, True, False]
    assert openpyxl.load_workbook(answered).active["H3"].value == "=1+1"


def test_checked_readings_are_a_folder_for_teach(reviewing, tmp_path):
    with reviewing() as page:
        enter(page, "", "12o0", "9861")
        lesson = saved_file(page, "Save 2 checked readings for teach", tmp_path)
    with zipfile.ZipFile(lesson) as archive:
        archive.extractall("lesson")
    for data, options in (lesson, []), ("lesson", ["--boxes", 4]):
        measured = cli("evaluate", data, "--model", "numbers", *options, "--json").json
        assert (measured["total"], measured["correct"]) == (2, 2)


def test_a_browser_that_stores_nothing_says_so_and_still_saves(page):
    page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw 0 }})")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("will not keep your answers")
    enter(page, "4420")
    assert columns(page, TEXT, STATUS)[0] == ("4420", "checked")


def test_a_finger_will_do_on_a_dark_phone_and_text_stays_text(reviewing):
    Path("exams.pdf").rename(name := "<img src=x>$name.pdf")
    with reviewing(name, *EXAMS[1:], output='"><b>.csv', color_scheme="dark", **phone()) as page:
        for part in "#close-up", "#answer", "#saving":
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
        page.get_by_role("button", name="Accept").tap()
        expect(page.locator("#place")).to_have_text(f"{name}, page 3")
        page.get_by_role("button", name="Undo").tap()
        summary_is(page, "5 pages, 3 to check")
        expect(page.get_by_text(MARKUP)).to_have_count(1)
        expect(page.locator("img, b")).to_have_count(0)
        assert fits_the_screen(page)


def test_its_scripts_write_and_type_any_cell_as_python_does(browser):
    chance = random.Random(0)

    def cells(marks, longest):
        return ["".join(chance.choices(marks, k=chance.randrange(longest))) for _ in range(3)]

    rows = [cells("--12.,;=+@＝ \"'\t\r\né<", 4)[: chance.randint(1, 3)] for _ in range(600)]
    texts = [text for _ in range(900) for text in cells("-.,0001122", 9)] + ["1" * 15, "1" * 16]
    notations = [Notation(), Notation(".", True), Notation(",")]
    script = "".join(review_file._static(name) for name in ("csv.js", "numerals.js"))
    with browser.new_page() as page:
        page.add_script_tag(content=script.replace("export ", ""))
        for delimiter in ",\t":
            written = page.evaluate("given => csvText(...given)", [rows, delimiter])
            assert f"\ufeff{written.removeprefix(chr(0xFEFF))}" == table_text([], rows, delimiter)
        for notation in notations:
            given = json.dumps([texts, notation])
            theirs = page.evaluate(f"(([texts, n]) => texts.map(t => typed(t, n).value))({given})")
            ours = map(notation.typed, texts)
            assert theirs == [f"{c.value:f}" if isinstance(c, Numeral) else None for c in ours]
