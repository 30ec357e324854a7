"""The page at /, on its tabs for numbers and for photos and PDFs, with corrections on."""

import csv
import re
from io import BytesIO

import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from tests.support import forms
from tests.support.browsers import downloaded, fits_the_screen, phone, visiting
from tests.support.pictures import encode
from tests.support.servers import serving
from tests.support.visitor import choose, copy_and_run, hold, press_and_drag, sample, shows

SEVEN = [(0.3, 0.24), (0.46, 0.22), (0.37, 0.82)]
FOUR = [[(0.57, 0.2), (0.53, 0.56), (0.71, 0.55)], [(0.66, 0.22), (0.65, 0.82)]]
EXAMPLE = [
    ["1", "12.5", "-3", "240"],
    ["2", "9.75", "", "186"],
    ["3", "10.2", "-7", "95"],
    ["4", "8.6", "4", "307"],
]


@pytest.fixture(scope="module")
def corrections(tmp_path_factory):
    return tmp_path_factory.mktemp("corrections")


@pytest.fixture(scope="module")
def server(browser, corrections):
    with serving(EIGENDIGITS_CORRECTIONS=corrections) as running:
        yield running


@pytest.fixture
def page(browser, server):
    with visiting(browser, server.url) as opened:
        shows(opened, "-12.5")
        yield opened


@pytest.fixture
def table(page):
    """The example table, in which two cells, and no others, are doubtful."""

    def with_doubts(route):
        reply = route.fetch().json()
        for r, row in enumerate(reply["results"][0]["cells"]):
            for c, cell in enumerate(row):
                sure = "ok" if EXAMPLE[r][c] else "blank"
                status = "uncertain" if (r, c) in [(0, 1), (2, 2)] else sure
                cell.update(text=EXAMPLE[r][c] or None, status=status)
        route.fulfill(json=reply)

    page.route("**/read?*preview=true*", with_doubts, times=1)
    page.get_by_role("link", name="Photo or PDF").click()
    expect(page.locator("#summary")).to_have_text("4×4 cells, 2 to check")
    return page


def written(digits, step=64):
    sheet = Image.new("L", (700, 300), 255)
    for n, digit in enumerate(digits):
        sheet.paste(Image.fromarray(~digit).resize((56, 56)), (204 + step * n, 127))
    return sheet


def in_boxes(digits):
    sheet = written(digits)
    for left in range(200, 200 + 4 * 64, 64):
        ImageDraw.Draw(sheet).rectangle((left, 120, left + 64, 190), outline=0, width=2)
    return sheet


def saved(page):
    name, text = downloaded(page, page.get_by_role("button", name="Download CSV").click)
    return name, list(csv.reader(text.splitlines()))


def correct(page, right):
    page.get_by_label("It should be").fill(right)
    page.keyboard.press("Enter")


def stored(folder):
    return list(csv.reader((folder / "labels.csv").read_text().splitlines()))[1:]


def test_a_number_is_read_as_it_is_written(page):
    for stroke in [SEVEN, *FOUR]:
        press_and_drag(page, stroke)
        page.mouse.up()
    shows(page, "74")
    expect(page.locator("#top bdi").first).to_have_text("74")
    assert copy_and_run(page)[1]["text"] == "74"


def test_leading_zeros_stay_and_a_format_steers_the_reading(page):
    sample(page, "0047")
    shows(page, "0047")
    sample(page, "-12.5")
    page.get_by_label("Expect").select_option("digits")
    shows(page, "125")


@pytest.mark.parametrize("size", [(375, 553), (667, 331)], ids=["upright", "landscape"])
def test_a_small_screen_shows_the_writing_and_its_answer_together(browser, server, size):
    tabs = {
        "A number": ("#pad", "#confidence", "sure|guess"),
        "Photo or PDF": ("#choose", "#summary", "cells"),
        "One digit": ("#pad", "#confidence", "sure"),
    }
    with visiting(browser, server.url, **phone(*size)) as page:
        for name, (source, answer, words) in tabs.items():
            page.get_by_role("link", name=name).tap()
            expect(page.locator(answer)).to_contain_text(re.compile(words))
            for part in (source, answer):
                expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
            assert fits_the_screen(page)


def test_a_table_is_found_and_drawn_over_its_picture(page):
    with page.expect_response("**/read?*preview=true*") as reply:
        page.get_by_role("link", name="Photo or PDF").click()
    expect(page.locator("#summary")).to_contain_text("4×4 cells")
    texts = [
        [cell["text"] or "" for cell in row] for row in reply.value.json()["results"][0]["cells"]
    ]
    assert [row[0] for row in texts] == ["1", "2", "3", "4"]
    expect(page.locator("#marks text")).to_have_text([text for row in texts for text in row])
    assert saved(page) == ("example.csv", texts)
    # The example's third row and second column meet at (358, 319) of 880×540.
    sheet = page.locator("#sheet image").bounding_box()
    page.mouse.click(sheet["x"] + 0.41 * sheet["width"], sheet["y"] + 0.59 * sheet["height"])
    expect(page.get_by_label("Row 3, column 2")).to_be_focused()


def test_a_keyboard_goes_through_the_doubts_and_the_edits_are_saved(table):
    table.get_by_label("Row 1, column 2").focus()
    table.keyboard.type("-0,5\n")
    expect(table.locator("#place")).to_have_text("Row 3, column 3")
    table.keyboard.press("ArrowUp")
    table.keyboard.type("=1+1\n\n")
    expect(table.locator("#summary")).to_contain_text("nothing to check")
    expect(table.locator("#download")).to_be_focused()
    edited = [["1", "-0,5", "-3", "240"], ["2", "9.75", "'=1+1", "186"], *EXAMPLE[2:]]
    assert saved(table)[1] == edited


def test_edits_outlast_another_tab_and_are_not_discarded_unasked(table, small):
    table.get_by_label("Row 1, column 1").fill("99")
    table.get_by_role("link", name="One digit").click()
    shows(table, "3")
    table.get_by_role("link", name="Photo or PDF").click()
    expect(table.get_by_label("Row 1, column 1")).to_be_visible()
    asked = []
    table.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    choose(table, "next.png", encode(written(small.x_test[:2])))
    assert saved(table)[1][0][0] == "99"
    assert asked == ["Your edits have not been downloaded. Discard them?"]


def test_a_pdf_of_boxes_gives_a_row_a_page_and_flags_an_empty_one(page, small):
    first, *rest = (in_boxes(small.x_test[n]) for n in ([0, 1, 2, 3], [], [3, 10, 4, 0]))
    first.save(file := BytesIO(), "PDF", save_all=True, append_images=rest, resolution=150)
    choose(page, "<b>exams.pdf", file.getvalue())
    expect(page.locator("#summary")).to_contain_text("3 pages")
    expect(page.get_by_label("page 2")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("page 2").fill("0001")
    expect(page.locator("#position")).to_have_text("2 of 3")
    page.get_by_label("Next page").click()
    expect(page.locator("#marks text")).to_have_text("0047")
    header, *rows = saved(page)[1]
    assert header == ["source", "page", "text", "confidence", "status"]
    assert [row[:3] for row in rows] == [
        ["<b>exams.pdf", str(n), text] for n, text in enumerate(["7210", "0001", "0047"], 1)
    ]
    assert rows[1][3:] == ["", "checked"]
    expect(page.get_by_label("It should be")).to_be_hidden()


def test_the_tables_of_several_files_are_saved_one_under_another(table, small):
    table.get_by_label("Look for").select_option("table")
    sheets = {"a.png": in_boxes(small.x_test[:4]), "b.png": written([])}
    files = [{"name": n, "mimeType": "image/png", "buffer": encode(s)} for n, s in sheets.items()]
    table.set_input_files("#file", files)
    expect(table.locator("#summary")).to_contain_text("no table on 1 page")
    assert saved(table)[1] == [
        ["source", "page", "1", "2", "3", "4"],
        ["a.png", "", "7", "2", "1", "0"],
        ["b.png", "", "", "", "", ""],
    ]


def test_every_number_is_listed_in_reading_order(table):
    table.get_by_label("Look for").select_option("all")
    choose(table, "depths.png", encode(forms.ruled([["Depth", "47"], ["28", "73"]])))
    expect(table.locator("#marks text")).to_have_text(["47", "28", "73"])
    assert saved(table) == ("depths.csv", [["47"], ["28"], ["73"]])


def test_a_table_that_may_be_incomplete_says_so_though_its_cells_are_sure(table):
    sheet = forms.ruled([["12", "47", "36"], ["28", "73", "94"]])
    for column, text in enumerate(["2024", "2025", "2026"]):
        ImageDraw.Draw(sheet).text((125 + 110 * column, 40), text, 0, forms.font(28), "mm")
    choose(table, "years.png", encode(sheet))
    expect(table.locator("#summary")).to_have_text(
        "2×3 cells, but writing goes on beyond the table that was found"
    )


def test_a_grid_that_is_not_there_is_said_so(table):
    table.get_by_label("Look for").select_option("sudoku")
    expect(table.locator("#summary")).to_contain_text("9")
    expect(table.locator("#table input")).to_have_count(0)
    expect(table.locator("#download")).to_be_hidden()


def test_a_damaged_pdf_is_explained_and_leaves_no_table(table):
    choose(table, "torn.pdf", b"%PDF-1.7\n1 0 obj")
    expect(table.get_by_role("alert")).to_contain_text("damaged")
    expect(table.locator("#table input")).to_have_count(0)


def test_a_drawn_digit_and_a_drawn_number_can_be_corrected(page, corrections):
    press_and_drag(page, SEVEN)
    page.mouse.up()
    expect(page.locator("#reading.waiting")).to_have_count(0)
    shows(page, "7")
    correct(page, "seven")
    expect(page.locator("#receipt.bad")).to_contain_text("not accepted")
    correct(page, "-1")
    expect(page.locator("#receipt")).to_have_text("Thank you. It is kept as -1.")
    assert stored(corrections / "numbers")[-1][1] == "-1"

    page.get_by_role("link", name="One digit").click()
    shows(page, "3")
    for label in "85":
        correct(page, label)
        expect(page.locator("#receipt")).to_contain_text(f"kept as {label}")
    assert [label for _, label in stored(corrections / "digits")] == ["5"]


def test_a_photo_of_a_number_is_corrected_with_its_own_bytes(page, corrections, small):
    photo = encode(written(small.x_test[:3], step=40), "JPEG")
    choose(page, "note.jpg", photo)
    expect(page.locator("#marks text")).to_have_text("721")
    correct(page, "727")
    expect(page.locator("#receipt")).to_contain_text("kept as 727")
    files = {text: file for file, text in stored(corrections / "numbers")}
    assert (corrections / "numbers" / files["727"]).read_bytes() == photo


def test_a_correction_cannot_go_to_the_picture_before(page):
    page.get_by_label("It should be").fill("-125")
    arrived = hold(page, "**/read?*")
    sample(page, "0047")
    request = arrived()
    expect(page.locator("#correction")).to_have_js_property("inert", True)
    request.continue_()
    expect(page.locator("#correction")).to_have_js_property("inert", False)
    expect(page.get_by_label("It should be")).to_be_empty()
