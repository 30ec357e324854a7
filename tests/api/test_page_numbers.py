"""The page at /, on its tab for numbers, with corrections on."""

import csv
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support import forms
from tests.support.browsers import fits_the_screen, phone, visiting
from tests.support.pictures import encode
from tests.support.visitor import choose, copy_and_run, hold, press_and_drag, sample, shows

SEVEN = [(0.3, 0.24), (0.46, 0.22), (0.37, 0.82)]
FOUR = [[(0.57, 0.2), (0.53, 0.56), (0.71, 0.55)], [(0.66, 0.22), (0.65, 0.82)]]


@pytest.fixture
def page(browser, server):
    with visiting(browser, server.url) as opened:
        shows(opened, "-12.5")
        yield opened


def written(digits, step=64):
    sheet = Image.new("L", (700, 300), 255)
    for n, digit in enumerate(digits):
        sheet.paste(Image.fromarray(~digit).resize((56, 56)), (204 + step * n, 127))
    return sheet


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
    page.locator("#format").select_option("digits")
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
    shows(page, "721")
    correct(page, "727")
    expect(page.locator("#receipt")).to_contain_text("kept as 727")
    files = {text: file for file, text in stored(corrections / "numbers")}
    assert (corrections / "numbers" / files["727"]).read_bytes() == photo


def test_a_picture_is_a_number_here_and_one_that_is_more_leads_to_the_other_tab(page):
    choose(page, "depths.png", encode(forms.ruled([["12", "47"], ["28", "73"]])))
    expect(page.locator("#status")).to_have_text("unfamiliar")
    page.get_by_role("link", name="Look for boxes or a table").click()
    expect(page.locator("#marks text")).to_have_text(["12", "47", "28", "73"])


def test_a_correction_cannot_go_to_the_picture_before(page):
    page.get_by_label("It should be").fill("-125")
    arrived = hold(page, "**/read?*")
    sample(page, "0047")
    request = arrived()
    expect(page.locator("#correction")).to_have_js_property("inert", True)
    request.continue_()
    expect(page.locator("#correction")).to_have_js_property("inert", False)
    expect(page.get_by_label("It should be")).to_be_empty()
