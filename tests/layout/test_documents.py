"""PDFs and multi-page TIFFs, in Python and over HTTP."""

from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from eigendigits.errors import BadValueError, LimitError, UnparsableError
from eigendigits.intake import pages
from eigendigits.intake import pdfs as pdfium_files
from tests.support import forms, lines, pdfs
from tests.support.pictures import encode
from tests.support.servers import InProcess, wait_until

NUMBERS = ["2047", "3857", "7352", "4420", "5273"]
SLIPS = [forms.boxed(number) for number in NUMBERS]
PDF = forms.document(SLIPS)
LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'ab' * 32}>>>/ID[<00><00>]"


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
    readings = reader.read(pdfs.blank_pages(100, 14400, None, 100), errors="inline")
    assert [reading.status for reading in readings] == ["blank", "blank", "error", "blank"]
    assert str(readings[2].error) == "page 3 of the document is damaged or missing"


def test_a_tiff_that_is_cut_short_keeps_its_whole_pages(reader):
    tiff = forms.document(SLIPS, "TIFF")
    *whole, last = reader.read(tiff[: len(tiff) // 2], boxes=4, errors="inline")
    assert [reading.text for reading in whole[:2]] == NUMBERS[:2]
    assert last.status == "error"


def test_an_encrypted_pdf_and_a_damaged_one_are_named(reader):
    with pytest.raises(BadValueError, match="encrypted PDF; save a copy without the password"):
        reader.read(pdfs.blank_pages(100, trailer=LOCK))
    with pytest.raises(UnparsableError, match="cut short or damaged"):
        reader.read(PDF[:300])


def test_a_pdf_with_no_pages_is_told_so_whatever_was_opened_before(reader):
    files = [pdfs.blank_pages(100, trailer=LOCK), pdfs.blank_pages(), PDF[:300], pdfs.blank_pages()]
    errors = [str(reading.error) for reading in reader.read(files, errors="inline")]
    assert errors[1::2] == [f"the document at index {n} is a PDF with no pages" for n in (1, 3)]
    reply = InProcess().post("/read", content=files[1])
    assert (reply.status_code, reply.json()["detail"]) == (
        422,
        "the document is a PDF with no pages",
    )


VALUE = "/FT/Tx/T(amount)/V(40721)/DA(/Helv 24 Tf 0 g)"
FONT = "/Resources<</Font<</Helv<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
DRAWN = pdfs.stream("BT /Helv 24 Tf 4 10 Td (40721) Tj ET", f"/Subtype/Form/BBox[0 0 120 40]{FONT}")


@pytest.mark.parametrize(
    ("widget", "other"),
    [
        (f"{VALUE}/AP<</N 5 0 R>>", DRAWN),
        (VALUE, None),
        ("/Parent 5 0 R", f"<<{VALUE}/Kids[4 0 R]>>"),
        ("/AP<</N 5 0 R>>", DRAWN),
    ],
    ids=["a whole field", "no appearance", "the value in its parent", "parted from its field"],
)
def test_a_form_that_lost_its_acroform_in_a_merge_shows_its_values(reader, widget, other):
    def read(flags):
        annotation = f"<</Type/Annot/Subtype/Widget/F {flags}/Rect[90 80 210 120]{widget}>>"
        return reader.read(pdfs.one_page((300, 200), "/Annots[4 0 R]", annotation, other))[0]

    printed, hidden = 4, 2
    assert (read(printed).text, read(printed).status) == ("40721", "ok")
    assert read(hidden).status == "blank"


@pytest.mark.parametrize(
    ("width", "entries"), [(59.5, "/UserUnit 10"), (8, "/UserUnit 72"), (40, "")]
)
def test_a_page_that_states_a_small_size_is_read_as_well_as_any(reader, width, entries):
    sheet = lines.on_page(forms.boxed("20473857"), (1240, 1754), (300, 200))
    page = pdfs.scan(sheet, (width, width * 1754 / 1240), entries)
    (reading,) = reader.read(page, boxes=8)
    assert (reading.text, reading.status) == ("20473857", "ok")
    assert reading.box[0] / reading.size[0] == pytest.approx(380 / 1240, abs=0.05)


@pytest.mark.parametrize("dpi", [150, 300])
def test_a_small_scan_is_rendered_with_its_own_pixels(dpi):
    slip = lines.on_page(lines.printed("2718"), (600, 300), (200, 100))
    (page,) = pages.list_pages(pdfs.scan(slip, (600 * 72 / dpi, 300 * 72 / dpi)))
    assert np.array_equal(page.open(10**7), slip)


def test_a_16_megapixel_photo_saved_as_a_pdf_is_read():
    photo = lines.on_page(lines.printed("2718", 500), (4624, 3472), (1500, 1200)).convert("RGB")
    (result,) = InProcess().post("/read", content=encode(photo, "PDF")).json()["results"]
    assert (result["text"], result["status"]) == ("2718", "ok")


@pytest.mark.parametrize("kind", ["PDF", "TIFF"])
def test_a_black_and_white_scan_at_1200_dpi_is_read(kind):
    sheet = Image.new("1", (9921, 14031), 1)
    sheet.paste(lines.printed("2718", 600).convert("1", dither=None), (3000, 2000))
    if kind == "PDF":
        file = pdfs.scan(sheet, (595, 842))
    else:
        file = encode(sheet, kind, compression="group4", dpi=(1200, 1200))
    reply = InProcess().post("/read", json={"images": [b64encode(file).decode()]}).json()
    assert [(result["text"], result["status"]) for result in reply["results"]] == [("2718", "ok")]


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
        reader.read(pdfs.blank_pages(*[10] * 5001))
    with pytest.raises(LimitError, match=r"a picture of 30000×30000 pixels.*lower resolution"):
        reader.read(pdfs.scan(SLIPS[0], (595, 842), declared=(30_000, 30_000)))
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


@pytest.fixture
def openings(monkeypatch):
    """Every PDFium document that is opened."""
    documents, load = [], pdfium_files._load

    def spy(file):
        documents.append(load(file))
        return documents[-1]

    monkeypatch.setattr(pdfium_files, "_load", spy)
    return documents


def test_a_pdf_is_opened_once_and_closed_after_it_is_read(reader, openings):
    reader.read(PDF, boxes=4)
    InProcess().post("/read?boxes=4", content=PDF)
    assert len(openings) == 2
    wait_until(lambda: not any(document.raw for document in openings))


def test_few_pdfs_are_open_at_once_and_none_keeps_much_of_itself(openings, monkeypatch):
    documents = [pages.list_pages(PDF) for _ in range(9)]
    assert sum(bool(document.raw) for document in openings) == 4
    monkeypatch.setattr(pdfium_files, "_KEPT_BYTES", len(PDF) / 2)
    assert len({page.open(10**6).tobytes() for page in documents[0]}) == 5
    assert len(openings) == 9 + 2


def test_merged_copies_of_a_form_each_show_their_own_value(reader):
    page = "<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 200]/Annots[{} 0 R]>>".format
    widget = f"<</Type/Annot/Subtype/Widget/F 4/Rect[90 80 210 120]{VALUE}>>"
    tree = "<</Type/Pages/Count 2/Kids[3 0 R 4 0 R]>>"
    objects = page(5), page(6), widget, widget.replace("40721", "58362")
    readings = reader.read(pdfs.pdf("<</Type/Catalog/Pages 2 0 R>>", tree, *objects))
    assert [reading.text for reading in readings] == ["40721", "58362"]


def test_dropping_a_pdf_never_waits_for_another_ones_page(openings):
    dropped, other = pages.list_pages(PDF), pdfium_files.Pdf(PDF)
    with other._opened():
        del dropped
        assert openings[0].raw
    assert not openings[0].raw


def test_readings_make_a_data_frame(reader):
    assert pandas.DataFrame(reader.read(PDF, boxes=4))["text"].tolist() == NUMBERS
