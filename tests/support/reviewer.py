"""What a person does on the review screen."""

import csv
from io import StringIO

from playwright.sync_api import expect

from tests.support.browsers import downloaded


def enter(page, *texts):
    """Type over each reading in turn, and accept it. An empty text accepts it as it is."""
    for text in texts:
        page.keyboard.type(text)
        page.keyboard.press("Enter")


def look_at(page, place):
    page.locator(f"#table button[title$='{place}']").click()


def summary_is(page, text):
    expect(page.locator("#summary")).to_have_text(text)


def saved_text(page):
    text = downloaded(page, page.locator("#saving").get_by_text("CSV").click)[1]
    assert text.startswith("\ufeff")
    return text[1:]


def saved_rows(page):
    return list(csv.reader(StringIO(saved_text(page))))


def saved_file(page, button, folder):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path
