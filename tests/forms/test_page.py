"""In a browser: making a form on the page at /, and the review of a stack."""

import csv
import tomllib

import pytest
from playwright.sync_api import expect

from tests.forms.conftest import COVER, EXAM, ORDER, exam, texts
from tests.support import forms
from tests.support.browsers import downloaded, fits_the_screen, phone, visiting
from tests.support.commands import cli
from tests.support.paperwork import typed
from tests.support.pictures import encode
from tests.support.reviewer import enter, saved_text
from tests.support.servers import serving
from tests.support.visitor import choose, drop

FILLED = typed(ORDER, phone="5550104477", quantity="36")
NAME = 'phone "no." <b>'


@pytest.fixture(scope="module")
def server(browser):
    with serving() as running:
        yield running


def drag(page, start, stop):
    box = page.locator("#regions").bounding_box()
    for (x, y), act in (start, page.mouse.down), (stop, page.mouse.up):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=4)
        act()


def test_a_form_is_made_tried_and_downloaded(browser, server, reader, folder, tmp_path):
    with visiting(browser, server.url, "/#form") as page:
        drop(page, folder / "order.png")
        rows = page.locator("#fields li")
        expect(rows).to_have_count(5)
        rows.first.get_by_role("button", name="Remove").click()
        drag(page, (0.24, 0.32), (0.6, 0.36))
        drag(page, (0.4, 0.34), (0.4, 0.36))  # moves it
        drag(page, (0.6, 0.38), (0.7, 0.38))  # pulls its corner
        page.keyboard.type(NAME)
        rows.last.get_by_label("Format").fill("phone")
        choose(page, "filled.png", encode(FILLED, "PNG"))
        expect(page.locator("#problem")).to_contain_text(f"field {NAME}: format is 'phone'")
        rows.last.get_by_label("Format").fill("999 999 9999")
        choose(page, "filled.png", encode(FILLED, "PNG"))
        expect(rows.locator("output")).to_have_text(
            ["empty", "36", "empty", "not ticked", "555 010 4477"]
        )
        name, text = downloaded(page, page.get_by_role("button", name="Download the form").click)
    assert name == "order.toml"
    assert tomllib.loads(text)["fields"][NAME]["region"] == pytest.approx(
        [0.24, 0.34, 0.7, 0.38], abs=0.005
    )
    (tmp_path / name).write_text(text)
    ORDER.picture.save(tmp_path / "order.png")
    assert texts(reader.read(FILLED, form=tmp_path / name)) == [
        None,
        "36",
        None,
        "false",
        "555 010 4477",
    ]


def test_on_a_phone_it_fits_and_two_fields_cannot_share_a_name(browser, server):
    with visiting(browser, server.url, "/#form", **phone()) as page:
        choose(page, "order.png", encode(ORDER.picture, "PNG"))
        page.get_by_role("button", name="Add a field").click()
        page.get_by_label("Name").last.fill("field1")
        page.get_by_role("button", name="Download the form").click()
        expect(page.locator("#problem")).to_have_text("Give each field a name of its own.")
        assert fits_the_screen(page)


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def test_a_stack_becomes_one_sheet_and_one_review(browser, cover, stack, tmp_path):
    output, review = tmp_path / "grades.csv", tmp_path / "grades.html"
    assert cli("read", stack, "--form", cover, "--output", output, "--review", review).status == 0
    first, second, _ = rows_of(output.read_text("utf-8-sig"))
    marks = [f"marks.{n}" for n in range(1, 6)]
    assert list(first) == [
        "source",
        "page",
        "student",
        "name",
        "student status",
        *marks,
        "total",
        "status",
        "detail",
    ]
    assert [first[key] for key in ("student", *marks, "total")] == EXAM
    assert (first["name"], second["name"]) == ("Zoë", "'=1+1")
    assert first["detail"] == "student: duplicate: also read on page 3"
    assert second["detail"] == f"{', '.join(marks)}, total: sum_of: marks is 57, but total is 59"

    with visiting(browser, review.as_uri()) as page:
        expect(page.locator("#summary")).to_have_text("3 pages, 8 to check")
        enter(page, "25104633", "", "14")
        first, second, _ = rows_of(saved_text(page))
    assert (first["name"], first["status"]) == ("'=1+1", "uncertain")
    assert first["detail"] == "student: duplicate: also read on page 2"
    assert (second["marks.1"], second["name"], second["status"]) == ("14", "'=1+1", "uncertain")


def test_the_review_adds_sums_anew_and_keeps_what_still_breaks_a_check(browser, cover, tmp_path):
    pages = [exam(total=59), exam("25104633", total=58), forms.boxed("12")]
    (stack := tmp_path / "exams.pdf").write_bytes(forms.document(pages))
    cli("read", stack, "--form", cover, "--review", review := tmp_path / "grades.html")
    with visiting(browser, review.as_uri()) as page:
        enter(page, *[""] * 5, "57")
        enter(page, "21", *[""] * 6)
        expect(page.locator("#problems")).to_have_text("3 open problems")
        mended, broken, stranger = rows_of(saved_text(page))
    assert (mended["total"], mended["status"], mended["detail"]) == ("57", "checked", "")
    assert broken["status"] == stranger["status"] == "uncertain"
    assert "marks.1: it is more than max, 20" in broken["detail"]
    assert "marks is 66, but total is 58" in broken["detail"]
    assert "form" in stranger["detail"]


def test_answers_stay_with_their_writing_when_a_field_is_renamed(browser, tmp_path):
    exam(total=59).save(picture := tmp_path / "exam.png")
    command = "read", picture, "--form", (form := COVER.save(tmp_path)), "--review"
    cli(*command, review := tmp_path / "grades.html")
    with visiting(browser, review.as_uri()) as page:
        page.on("dialog", lambda dialog: dialog.accept())
        enter(page, "14")
        form.write_text(form.read_text().replace("marks", "points"))
        cli(*command, review)
        page.reload()
        assert rows_of(saved_text(page))[0]["points.1"] == "14"
