"""The review file, opened from the disk in Chromium."""

import random
from base64 import b64decode
from io import BytesIO

import numpy as np
import pytest
from eigendigits.review import Doubt, crop, write_review
from PIL import Image
from playwright.sync_api import expect

from eigendigits.datasets.spreadsheet import table_text
from tests.support.browsers import downloaded, fits_the_screen, phone, visiting

MARKUP = '</script><img src="x"> $data'
HEADER = ["page", "text", "confidence", "status", "name"]
ROSTER = {"0017": {4: "Zoë"}, "0071": {4: "=1+1"}, "0420": {4: MARKUP}}
ROWS = [
    [1, "0420", 0.999, "ok", MARKUP],
    [2, "0017", 0.6, "uncertain", "Zoë"],
    [3, "0017", 0.7, "uncertain", "Zoë"],
    [4, None, None, "error", None],
]


@pytest.fixture
def writing(small):
    return crop(np.hstack(~small.x_test[[3, 10, 2, 0]]))


@pytest.fixture
def exams(tmp_path, writing):
    doubts = [
        Doubt(1, 1, writing, "exams.pdf, page 2", "matched twice", ["0017", "0071"]),
        Doubt(2, 1, writing, "exams.pdf, page 3", "matched twice"),
        Doubt(3, 1, None, MARKUP, "the page is damaged"),
    ]
    options = {"saves_as": "students.csv", "once_checked": {2: "", 3: "checked"}}
    options["rosters"] = {1: ROSTER}
    write_review(tmp_path / "exams.html", HEADER, ROWS, doubts, **options)
    return (tmp_path / "exams.html").as_uri()


def enter(page, *texts):
    for text in texts:
        page.keyboard.type(text)
        page.keyboard.press("Enter")


def saved(page):
    return downloaded(page, lambda: page.keyboard.press("Control+s"))[1]


def test_a_keyboard_corrects_numbers_and_the_roster_follows(browser, exams):
    with visiting(browser, exams) as page:
        matches = page.locator(".match")
        expect(matches.nth(1)).to_have_text("Zoë · Also read on exams.pdf, page 2")
        enter(page, " 0071", "", "9999")
        expect(matches).to_have_text(["=1+1", "Zoë", "Not in the roster"])
        assert downloaded(page, lambda: enter(page, "")) == (
            "students.csv",
            table_text(HEADER, ROWS[:1])
            + "2,0071,,checked,'=1+1\r\n3,0017,,checked,Zoë\r\n4,9999,,checked,\r\n",
        )
        expect(page.locator("#progress")).to_have_text("3 of 3 checked")


def test_what_is_passed_over_or_undone_stays_doubtful(browser, exams):
    with visiting(browser, exams) as page:
        page.keyboard.press("ArrowDown")
        page.keyboard.type("0420")
        expect(page.locator(".match").nth(1)).to_contain_text("Also read on row 1")
        page.keyboard.press("Escape")
        expect(page.get_by_label("page 3")).to_have_value("0017")
        assert saved(page) == table_text(HEADER, ROWS)


def test_a_grid_keeps_its_shape_its_negative_numbers_and_no_formula(browser, tmp_path, writing):
    rows = [["12.5", None, "-3"], [None, None, None], ["7", "1", "4"]]
    doubts = [Doubt(2, column, writing, f"column {column}") for column in range(3)]
    write_review(file := tmp_path / "grid.html", [], rows, doubts, saves_as="table.csv")
    with visiting(browser, file.as_uri()) as page:
        enter(page, "-0,5", "-1+2")
        page.keyboard.press("Delete")
        assert saved(page) == '12.5,,-3\r\n,,\r\n"-0,5",\'-1+2,\r\n'


@pytest.mark.parametrize(("name", "delimiter"), [("any.csv", ","), ("any.TSV", "\t")])
def test_any_table_is_saved_as_the_command_writes_it(browser, tmp_path, name, delimiter):
    chance = random.Random(0)

    def cell():
        return "".join(chance.choices("--12.,;=+@＝ \"'\t\r\né<", k=chance.randrange(4)))

    rows = [[cell() for _ in range(chance.randint(1, 3))] for _ in range(600)]
    write_review(file := tmp_path / "any.html", ["-a", "b"], rows, [], saves_as=name)
    with visiting(browser, file.as_uri()) as page:
        expect(page.locator("#progress")).to_have_text("No reading is in doubt")
        assert saved(page) == table_text(["-a", "b"], rows, delimiter)


def test_edits_outlast_leaving_and_belong_to_their_own_file(browser, exams, tmp_path):
    other = tmp_path / "other.html"
    write_review(other, [], [["5"]], [Doubt(0, 0, None, "cell")], saves_as="students.csv")
    with visiting(browser, tmp_path.as_uri(), "/exams.html") as page:
        asked = []
        page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
        page.keyboard.type("0071")
        page.goto(other.as_uri())
        expect(page.get_by_label("cell")).to_have_value("5")
        page.goto(exams)
        expect(page.get_by_label("page 3")).to_be_focused()
        assert "2,0071,,checked" in saved(page)
        assert asked == ["beforeunload"]


def test_a_browser_that_stores_nothing_says_so_and_still_saves(browser, exams):
    with visiting(browser, exams) as page:
        page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw 0 }})")
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("will not keep your edits")
        enter(page, "0071")
        assert "2,0071,,checked" in saved(page)


def test_a_finger_picks_an_alternative_on_a_dark_phone_and_text_stays_text(browser, exams):
    with visiting(browser, exams, color_scheme="dark", **phone()) as page:
        page.get_by_role("button", name="0071").tap()
        expect(page.locator("img").nth(1)).to_be_in_viewport(ratio=1)
        page.get_by_text("The whole table").tap()
        expect(page.locator("td.checked")).to_have_text("0071")
        expect(page.get_by_text(MARKUP)).to_have_count(2)
        assert page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth)") == [112] * 2
        expect(page.get_by_role("button", name="Save")).to_be_in_viewport()
        assert fits_the_screen(page)


@pytest.mark.parametrize(
    ("box", "size"),
    [((100, 100, 300, 150), (222, 72)), ((0, 0, 50, 50), (61, 61)), (None, (900, 450))],
)
def test_a_crop_has_a_margin_within_the_picture_and_a_bounded_size(box, size):
    _, text = crop(np.zeros((1000, 2000), np.uint8), box).split(",")
    assert Image.open(BytesIO(b64decode(text))).size == size
