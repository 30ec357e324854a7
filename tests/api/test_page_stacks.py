"""The page at /, on its tab for photos and PDFs, with corrections on."""

import csv
import json
import re

import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from tests.support import forms, lines
from tests.support.browsers import fits_the_screen, phone, visiting
from tests.support.guide import SAMPLES
from tests.support.pictures import encode
from tests.support.reviewer import enter, look_at, saved_file, saved_rows, summary_is
from tests.support.visitor import choose, choose_all, copy_and_run, shows

SLIPS = forms.document(forms.boxed(number) for number in ("2047", "0357", "2047"))
ROSTER = "id,name\n2047,Zoë\n357,Al\n4420,Li\n".encode()
CELLS = [["12", "47", "36"], ["28", "73", "94"]]
IS_CUT_OFF = """menu => {
    const [pen, arrow] = [new OffscreenCanvas(1, 1).getContext("2d"), 36];
    pen.font = getComputedStyle(menu).font;
    const widths = [...menu.options].map(({text}) => pen.measureText(text).width);
    return Math.max(...widths) + arrow > menu.clientWidth;
}"""


@pytest.fixture
def page(browser, server):
    with visiting(browser, server.url, "#scan") as opened:
        expect(opened.locator("#summary")).to_contain_text("4×4 cells")
        yield opened


def read(page, files, summary):
    choose_all(page, files)
    summary_is(page, re.compile(f"^{summary}"))


def test_the_example_is_drawn_over_its_picture_where_a_click_chooses_a_cell(page):
    rows = saved_rows(page)
    assert [row[0] for row in rows] == ["1", "2", "3", "4"]
    expect(page.locator("#marks text")).to_have_text([text for row in rows for text in row])
    # The example's third row and second column meet at (358, 319) of 880×540.
    sheet = page.locator("#sheet image").bounding_box()
    page.mouse.click(sheet["x"] + 0.41 * sheet["width"], sheet["y"] + 0.59 * sheet["height"])
    expect(page.locator("#place")).to_have_text("example.png, row 3, column 2")
    enter(page, "-0,5")
    assert saved_rows(page)[2][1] == "-0,5"


def test_anything_finds_the_student_numbers_beside_an_empty_grid(page, tmp_path):
    page.set_input_files("#file", SAMPLES / "exams.pdf")
    summary_is(page, "4 pages, 4 to check")
    assert [row[2] for row in saved_rows(page)[1:]] == [
        "25104633",
        "24103450",
        "26104084",
        "24103450",
    ]
    expect(page.locator("#reason")).to_have_text("the page also has 140626 in 6 boxes")
    page.set_input_files("#roster", SAMPLES / "roster.csv")
    summary_is(page, "4 pages, 2 to check")
    assert saved_file(page, "Save XLSX", tmp_path).name == "exams-checked.xlsx"
    results = copy_and_run(page, folder=SAMPLES)[1]["results"]
    assert (results[0]["text"], results[0]["status"]) == ("25104633", "ok")


def test_a_blank_or_damaged_first_file_decides_nothing_for_the_rest(page):
    files = {"<b>torn.pdf": b"%PDF-1.7\n", "blank.png": encode(Image.new("L", (300, 200), 255))}
    files |= {"slip.png": encode(forms.boxed("0357")), "line.png": encode(lines.printed("12.5"))}
    read(page, files, "4 pages")
    rows = saved_rows(page)[1:]
    assert [(row[0], row[2]) for row in rows] == list(
        zip(files, ["", "", "0357", "12.5"], strict=True)
    )
    assert rows[0][6].startswith("<b>torn.pdf is cut short")


def test_real_amounts_are_read_as_read_reads_them(page, data, reader):
    files = sorted((data / "amounts" / "test").glob("*.png"))[::36]
    page.set_input_files("#file", files)
    summary_is(page, re.compile(f"^{len(files)} pages"))
    assert [row[2] for row in saved_rows(page)[1:]] == [one.text for one in reader.read(files)]


def test_a_roster_shows_one_student_on_two_pages_and_an_answer_reaches_the_download(page):
    read(page, {"slips.pdf": SLIPS, "class.csv": ROSTER}, "3 pages, 2 to check")
    expect(page.locator("#problems")).to_have_text("2 open problems")
    look_at(page, "page 3")
    enter(page, "4420")
    expect(page.locator("#table tr").last).to_contain_text("4420Li")
    assert [(row[2], row[4], row[7]) for row in saved_rows(page)[1:]] == [
        ("2047", "ok", "Zoë"),
        ("0357", "ok", "Al"),
        ("4420", "checked", "Li"),
    ]
    page.get_by_label("Remove the roster").click()
    expect(page.locator("#table")).not_to_contain_text("Zoë")


def test_a_faulty_roster_is_explained(page):
    choose_all(page, {"slips.pdf": SLIPS, "class.csv": b"name\nLi\n"})
    expect(page.get_by_role("alert")).to_contain_text("class.csv has no column of numbers")


def test_a_checked_reading_is_sent_with_its_page_and_place(page, corrections, reader):
    files = {"a.png": encode(lines.printed("55")), "slips.pdf": SLIPS}
    read(page, files, "4 pages")
    look_at(page, "page 2")
    enter(page, "0351")
    page.get_by_role("button", name="Send 1 to the service").click()
    expect(page.locator("#sent")).to_contain_text("It keeps 1 correction")
    listing = (corrections / "numbers" / "labels.csv").read_text("utf-8-sig")
    (row,) = csv.DictReader(listing.splitlines())
    assert (row["text"], reader.read(corrections / "numbers" / row["file"]).text) == (
        "0351",
        "0357",
    )


def test_each_page_shows_as_it_comes_and_stays_if_the_reply_breaks_off(page):
    def first_page_only(route):
        start, first, *_ = route.fetch().text().splitlines(keepends=True)
        assert json.loads(first)["page"] == 1
        route.fulfill(body=start + first)

    page.route("**/review?*", first_page_only, times=1)
    read(page, {"slips.pdf": SLIPS}, "1 of 3 pages read")
    expect(page.get_by_role("alert")).to_contain_text("broken off")
    expect(page.locator("#saving")).to_be_hidden()
    page.locator("#answer").fill("2041")
    page.keyboard.press("Enter")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Try again").click()
    summary_is(page, re.compile("^3 pages"))
    assert saved_rows(page)[1][2] == "2041"


def test_what_is_expected_on_the_pad_does_not_follow_to_a_photo(page):
    page.get_by_role("link", name="A number").click()
    shows(page, "-12.5")
    page.locator("#format").select_option("digits")
    shows(page, "125")
    page.get_by_role("link", name="Photo or PDF").click()
    expect(page.locator("#summary")).to_be_visible()
    choose(page, "line.png", encode(lines.printed("-47.5")))
    expect(page.locator("#answer")).to_have_value("-47.5")


def test_answers_outlast_another_tab_and_cancel_leaves_all_as_it_was(page):
    look_at(page, "row 1, column 1")
    enter(page, "99")
    page.get_by_role("link", name="One digit").click()
    shows(page, "3")
    page.get_by_role("link", name="Photo or PDF").click()
    expect(page.locator("#about")).to_contain_text("numbers@1")
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    page.get_by_label("Look for").select_option("boxes")
    page.locator("#scan-format").select_option("digits")
    choose(page, "next.png", encode(lines.printed("12")))
    expect(page.get_by_label("Look for")).to_have_value("auto")
    expect(page.locator("#scan-format")).to_have_value("")
    expect(page.locator("#boxes")).to_be_hidden()
    assert (saved_rows(page)[0][0], len(asked)) == ("99", 3)


def test_the_tables_of_several_files_are_saved_one_under_another(page):
    page.get_by_label("Look for").select_option("table")
    files = {"a.png": encode(forms.ruled(CELLS)), "b.png": encode(Image.new("L", (300, 200), 255))}
    read(page, files, "2 pages, 1 to check")
    expect(page.locator("#match")).to_have_text("found no table")
    assert saved_rows(page) == [
        ["source", "page", "1", "2", "3", "detail"],
        *(["a.png", "", *row, ""] for row in CELLS),
        ["b.png", "", "", "", "", "found no table"],
    ]


def test_every_number_is_listed_in_reading_order(page):
    page.get_by_label("Look for").select_option("all")
    choose(page, "depths.png", encode(forms.ruled([["Depth", "47"], ["28", "73"]])))
    expect(page.locator("#marks text")).to_have_text(["47", "28", "73"])
    assert [row[2] for row in saved_rows(page)[1:]] == ["47", "28", "73"]


def test_a_table_that_may_be_incomplete_says_so_though_its_cells_are_sure(page):
    sheet = forms.ruled(CELLS)
    for column, text in enumerate(["2024", "2025", "2026"]):
        ImageDraw.Draw(sheet).text((125 + 110 * column, 40), text, 0, forms.font(28), "mm")
    read(page, {"years.png": encode(sheet)}, "2×3 cells, 1 to check")
    expect(page.locator("#reason")).to_have_text("writing goes on beyond the table that was found")
    assert saved_rows(page)[0][-1] == "writing goes on beyond the table that was found"


def test_a_grid_that_is_not_there_is_said_so(page):
    page.get_by_label("Look for").select_option("sudoku")
    expect(page.locator("#match")).to_have_text("found a grid of 4x4, not 9x9")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("torn.pdf", b"%PDF-1.7\n1 0 obj", "is cut short"),
        ("notes.docx", b"PK", "is not a PDF, PNG"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_leaves_no_table(page, name, content, words):
    choose(page, name, content)
    expect(page.get_by_role("alert")).to_contain_text(f"{name} {words}")
    expect(page.locator("#table")).to_be_hidden()


def test_at_360_pixels_the_menus_are_whole_and_the_reading_is_in_sight(browser, server):
    with visiting(browser, server.url, "#scan", **phone(360, 640)) as page:
        page.get_by_label("Look for").select_option("boxes")
        page.locator("#boxes").fill("4")
        read(page, {"slips.pdf": SLIPS, "class.csv": ROSTER}, "3 pages, 2 to check")
        page.evaluate("scrollTo(0, 0)")
        for part in "#summary", "#close-up", "#answer":
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
        assert not any(
            page.locator(menu).evaluate(IS_CUT_OFF) for menu in ("#layout", "#scan-format")
        )
        assert fits_the_screen(page)


def test_the_reference_has_a_correction_that_is_taken(browser, server):
    with browser.new_page() as page:
        page.goto(f"{server.url}/docs#/digits/correct")
        with page.expect_response("**/corrections?*") as reply:
            page.get_by_role("button", name="Execute").click()
    assert reply.value.status == 200
