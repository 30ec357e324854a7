"""The main flows of the review file and of the page at /, in Firefox."""

import csv
import zipfile
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys

from eigendigits.datasets.spreadsheet import read_rows
from tests.sheets.conftest import EXAMS
from tests.support import lines
from tests.support.browsers import firefox
from tests.support.commands import cli
from tests.support.servers import serving, wait_until

pytestmark = pytest.mark.usefixtures("exams")


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def driver(downloads):
    with firefox(downloads) as opened:
        yield opened


def part(driver, selector):
    return driver.find_element("css selector", selector)


def shows(driver, selector, text):
    wait_until(lambda: part(driver, selector).text == text)


def arrived(file):
    wait_until(
        lambda: file.exists() and file.stat().st_size and not list(file.parent.glob("*.part"))
    )
    return file


def test_the_review_file_keeps_answers_and_saves_them(driver, downloads):
    cli("read", *EXAMS, "--output", "out.xlsx", "--review", "out.html")
    driver.get(Path("out.html").resolve().as_uri())
    shows(driver, "#summary", "5 pages, 3 to check")
    ActionChains(driver).send_keys(
        Keys.ENTER, "7352", Keys.ENTER, Keys.ESCAPE, Keys.ENTER
    ).perform()
    ActionChains(driver).send_keys("al li", Keys.ENTER, Keys.ENTER).perform()
    driver.refresh()
    shows(driver, "#summary", "5 pages, all checked, not yet saved")
    ActionChains(driver).key_down(Keys.CONTROL).send_keys("s").key_up(Keys.CONTROL).perform()
    _, *rows = (row for _, row in read_rows(arrived(downloads / "out-checked.xlsx")))
    assert [(row[2], row[4]) for row in rows[2:4]] == [("2047", "uncertain"), ("4420", "checked")]
    part(driver, "#lesson").click()
    with zipfile.ZipFile(lesson := arrived(downloads / "out-checked.zip")) as archive:
        assert len(archive.namelist()) == 4
    assert cli("evaluate", lesson, "--model", "numbers", "--json").json["correct"] == 2


def test_the_page_reads_a_number_and_a_stack_with_its_roster(driver, downloads):
    lines.printed("4711").save("number.png")
    with serving() as server:
        driver.get(server.url)
        shows(driver, "#label", "-12.5")
        part(driver, "#file").send_keys(str(Path("number.png").resolve()))
        shows(driver, "#label", "4711")
        part(driver, "a[href='#scan']").click()
        wait_until(lambda: "4×4 cells" in part(driver, "#summary").text)
        part(driver, "#file").send_keys("\n".join(str(Path(n).resolve()) for n in EXAMS[::4]))
        shows(driver, "#summary", "5 pages, 3 to check")
    part(driver, "#table .current button").click()
    ActionChains(driver).send_keys("4420", Keys.ENTER).perform()
    part(driver, "#saving :last-child").click()
    text = arrived(downloads / "exams-checked.csv").read_text("utf-8-sig")
    first, second, *_ = csv.DictReader(text.splitlines())
    assert [(row["text"], row["status"]) for row in (first, second)] == [
        ("4420", "checked"),
        ("0357", "ok"),
    ]
