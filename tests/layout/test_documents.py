"""PDFs and multi-page TIFFs, in Python and over HTTP."""

from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from eigendigits.errors import BadValueError, LimitError, UnparsableError
from eigendigits.intake import pages
from tests.support import forms
from tests.support.pictures import encode
from tests.support.servers import InProcess

NUMBERS = ["2047", "3857", "7352", "4420", "5273"]
SLIPS = [forms.boxed(number) for number in NUMBERS]
PDF = forms.document(SLIPS)


def plain_pdf(*kids, trailer=""):
    """A PDF without a table of its objects, which PDFium rebuilds. A kid of None is missing."""
    references = " ".join(f"{n + 3} 0 R" for n in range(len(kids)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(kids)}/Kids[{references}]>>",
    ]
    objects += [kid and f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 {kid} {kid}]>>" for kid in kids]
    body = "".join(f"{n} 0 obj\n{text}\nendobj\n" for n, text in enumerate(objects, 1) if text)
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF\n".encode()


@pytest.fixture
def no_rendering(monkeypatch):
    monkeypatch.setattr("pypdfium2.PdfPage.render", lambda *_: pytest.fail("a page was rendered"))


@pytest.mark.parametrize("kind", ["PDF", "TIFF"])
@pytest.mark.parametrize("every", [1, 2, 9])
def test_each_page_is_a_picture_of_a_batch(reader, kind, every):
    readings = reader.read(forms.document(SLIPS, kind), boxes=4, every=every)
    assert [(r.page, r.text) for r in readings] == list(enumerate(NUMBERS, 1))[::every]


def test_a_photo_saved_as_a_huge_page_has_its_boxes_at_150_dpi(reader):
    (reading,) = reader.read(encode(SLIPS[0], "PDF", resolution=15), boxes=4)
    assert reading.text == NUMBERS[0]
    assert reading.size == pytest.approx((5200, 2600), abs=2)
    assert reading.box == pytest.approx((800, 900, 3040, 1600), abs=30)


def test_many_threads_may_render_at_once(reader):
    with ThreadPoolExecutor(6) as pool:
        images = list(pool.map(lambda page: page.open(10**6).tobytes(), pages.list_pages(PDF) * 20))
    assert images == images[:5] * 20
    assert len(set(images)) == 5


def test_a_bad_page_does_not_lose_the_others(reader):
    readings = reader.read(plain_pdf(100, 14400, None, 100), errors="inline")
    assert [reading.status for reading in readings] == ["blank", "error", "error", "blank"]
    assert str(readings[2].error) == "page 3 of image is damaged or missing"


def test_a_tiff_that_is_cut_short_keeps_its_whole_pages(reader):
    tiff = forms.document(SLIPS, "TIFF")
    *whole, last = reader.read(tiff[: len(tiff) // 2], boxes=4, errors="inline")
    assert [reading.text for reading in whole[:2]] == NUMBERS[:2]
    assert last.status == "error"


def test_an_encrypted_pdf_and_a_damaged_one_are_named(reader):
    key = f"<{'ab' * 32}>"
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O{key}/U{key}>>/ID[<00><00>]"
    with pytest.raises(BadValueError, match="encrypted PDF; save a copy without the password"):
        reader.read(plain_pdf(100, trailer=lock))
    with pytest.raises(UnparsableError, match="cut short or damaged"):
        reader.read(PDF[:300])


@settings(max_examples=20)
@given(st.sampled_from(["PDF", "TIFF"]), st.floats(0, 1), st.binary(min_size=1, max_size=40))
def test_damage_anywhere_stays_with_its_file(reader, kind, share, junk):
    file = forms.document([slip.reduce(8) for slip in SLIPS[:2]], kind)
    start = int(share**3 * len(file))
    damaged = file[:start] + junk + file[start + len(junk) :]
    *readings, last = reader.read([damaged, SLIPS[0]], boxes=4, errors="inline")
    assert readings
    assert last.text == NUMBERS[0]


@pytest.mark.usefixtures("no_rendering")
def test_limits_hold_before_anything_is_rendered(reader):
    with pytest.raises(LimitError, match="5,001 pages"):
        reader.read(plain_pdf(*[10] * 5001))
    with pytest.raises(LimitError, match="pixels; the limit"):
        reader.read(plain_pdf(14400))
    with pytest.raises(LimitError, match="a picture of 520×260"):
        pages.list_pages(encode(SLIPS[0], "PDF", resolution=1500))[0].open(10_000)
    for limit in {"max_batch": 4}, {"max_image_pixels": 10**5}, {"max_request_pixels": 5 * 10**5}:
        assert InProcess(**limit).post("/read", content=PDF).status_code == 413


def test_a_document_comes_in_any_body():
    client, url = InProcess(), "/read?boxes=4&every=4"
    replies = [
        client.post(url, content=PDF),
        client.post(url, json={"image": b64encode(PDF).decode()}),
        client.post(url, files={"file": ("exams.pdf", PDF)}),
    ]
    for reply in replies:
        assert [(r["page"], r["text"]) for r in reply.json()["results"]] == [
            (1, "2047"),
            (5, "5273"),
        ]
    assert [result["filename"] for result in replies[2].json()["results"]] == ["exams.pdf"] * 2


def test_a_preview_shows_the_whole_page_even_with_a_region():
    reply = InProcess().post("/read?every=9&preview=true&region=0,0,0.5,1", content=PDF)
    (result,) = reply.json()["results"]
    preview = Image.open(BytesIO(b64decode(result["preview"].partition(",")[2])))
    assert list(preview.size) == result["size"] == pytest.approx(SLIPS[0].size, abs=1)
