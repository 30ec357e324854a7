"""What the bundled reader makes of pictures of numbers, and of other things."""

from io import BytesIO
from shutil import rmtree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps

import eigendigits
from eigendigits.errors import BadValueError, LimitError, RegistryError
from eigendigits.model.registry import Registry, load_reader
from eigendigits.reading.fields import Field
from eigendigits.reading.locate.lines import locate
from tests.support import pictures
from tests.support.lines import on_page, printed, signed_decimal, written
from tests.support.servers import InProcess, picture_file


@pytest.fixture
def hand(small):
    rng = np.random.default_rng(0)
    return lambda text: written(text, small.x_test, small.y_test, rng)


def lined(image):
    image = image.copy()
    for y in range(5, image.height, 15):
        ImageDraw.Draw(image).line([(0, y), (image.width, y)], 200)
    return image


def as_alpha(image):
    return Image.merge("LA", [image.point(lambda _: 0), ImageOps.invert(image)])


@pytest.mark.parametrize("text", ["7", "007", "-12.5", "3,75", "24/12/2031", "4071-22", "9" * 40])
def test_print_is_read_with_its_marks_and_leading_zeros(reader, text):
    assert reader.read(printed(text)).text == text


@pytest.mark.parametrize(
    "change",
    [
        ImageOps.invert,
        lined,
        as_alpha,
        lambda image: image.filter(ImageFilter.GaussianBlur(1.8)),
        lambda image: image.point(lambda level: 150 + level // 12),
        lambda image: image.rotate(9, Image.Resampling.BICUBIC, expand=True, fillcolor=255),
        lambda image: image.resize((image.width // 3, image.height // 3), Image.Resampling.BOX),
        lambda image: image.resize((image.width * 20, image.height * 20)),
        lambda image: ImageOps.colorize(image, "yellow", "white"),
        lambda image: on_page(image, (1000, 800), (700, 650), paper=190),
        lambda image: image.crop(ImageOps.invert(image).getbbox()),
    ],
)
def test_a_number_is_read_however_it_is_pictured(reader, change):
    assert reader.read(change(printed("48206", 40))).text == "48206"


def test_most_handwritten_decimals_get_their_value(reader, hand):
    rng = np.random.default_rng(1)
    texts = [signed_decimal(rng) for _ in range(60)]
    readings = reader.read([hand(text) for text in texts], format="number")
    right = np.array([r.value for r in readings]) == [float(t.replace(",", ".")) for t in texts]
    assert right.mean() > 0.85
    assert sum(r.status == "ok" for r, good in zip(readings, right, strict=True) if not good) <= 1


@pytest.mark.parametrize("zoom", [1, 12])
def test_boxes_are_in_pixels_of_the_upright_picture_as_sent(reader, zoom):
    page = on_page(printed("352"), (320, 200), (200, 30)).resize((320 * zoom, 200 * zoom))
    exif = Image.Exif()
    exif[0x0112] = 6
    page.transpose(Image.Transpose.ROTATE_90).save(file := BytesIO(), "JPEG", exif=exif)
    reading = reader.read(file.getvalue())
    ink = page.point(lambda level: level < 128).getbbox()
    np.testing.assert_allclose(reading.box, ink, atol=4 * zoom)
    assert [character.label for character in reading.characters] == list("352")
    middles = [(c.box[0] + c.box[2]) / 2 for c in reading.characters]
    np.testing.assert_allclose(middles, np.linspace(ink[0], ink[2], 7)[1::2], atol=4 * zoom)


@pytest.mark.parametrize(
    ("text", "format", "expected"),
    [("1.250.000", "digits", "1250000"), ("450.-", None, "450"), ("03/11", "99/99", "03/11")],
)
def test_a_format_passes_over_marks_and_filler_is_left_out(reader, text, format, expected):
    assert reader.read(printed(text), format=format).text == expected


@pytest.mark.parametrize(
    "options", [{"format": "99"}, {"format": "9/99"}, {"candidates": ["4716", "471"]}]
)
def test_writing_that_does_not_fit_is_not_forced_into_an_ok(reader, options):
    assert reader.read(printed("4715"), **options).status != "ok"


def test_candidates_settle_a_digit_that_is_half_hidden(reader):
    picture = printed("40817")
    picture.paste(255, (picture.width // 2 - 9, 0, picture.width // 2, picture.height))
    for listed in "40817", "40317":
        assert reader.read(picture, candidates=[listed, "52690"]).text == listed


def test_the_likeliest_texts_are_ranked_and_share_the_confidence(reader, hand):
    reading = reader.read(hand("4971").filter(ImageFilter.GaussianBlur(3)), top=5)
    confidences = [alternative.confidence for alternative in reading.top]
    assert (reading.top[0].text, confidences[0]) == (reading.text, reading.confidence)
    assert confidences == sorted(confidences, reverse=True)
    assert len({alternative.text for alternative in reading.top}) == 5
    assert sum(confidences) <= 1 + 1e-9


def test_words_two_lines_and_a_crossed_out_number_are_not_ok(reader):
    struck = printed("4075")
    for shift in -4, 4:
        ImageDraw.Draw(struck).line([(4, 24 + shift), (struck.width - 4, 22 - shift)], 0, 3)
    others = reader.read([printed("absent"), printed("Total"), printed("120\n345"), struck])
    assert [reading.status for reading in others] == ["unfamiliar"] * 4
    assert all(reading.detail and (reading.confidence or 0) <= 0.5 for reading in others)


@pytest.mark.parametrize("paper", [0, 128, 255])
def test_empty_paper_is_blank(reader, paper):
    grain = Image.fromarray(np.random.default_rng(0).integers(8, size=(90, 260), dtype=np.uint8))
    plain = Image.new("L", grain.size, paper)
    for picture in plain, ImageChops.subtract(plain, grain), lined(plain):
        reading = reader.read(picture)
        assert (reading.status, reading.text, reading.confidence) == ("blank", None, None)


@given(st.integers(1, 70), st.integers(1, 70), st.integers(0, 99))
def test_any_picture_gets_a_reading_whose_boxes_lie_in_it(reader, height, width, seed):
    pixels = np.random.default_rng(seed).choice(np.uint8([0, 255]), (height, width), p=(0.1, 0.9))
    reading = reader.read(picture_file(pixels), top=2)
    assert len(reading.characters) == len(reading.text or "")
    for left, top, right, bottom in (character.box for character in reading.characters):
        assert 0 <= left < right <= width
        assert 0 <= top < bottom <= height


@pytest.mark.parametrize(
    ("picture", "limit"),
    [
        (printed("1234567890" * 5), "limit is 40"),
        (Image.new("L", (5000, 20)), "100 to 1"),
    ],
)
def test_a_picture_too_long_is_refused(reader, picture, limit):
    with pytest.raises(LimitError, match=limit):
        reader.read(picture)


def test_a_crowded_picture_is_not_searched_to_the_end(reader):
    picture = printed((("71" + " " * 14) * 14 + "\n") * 25, 14)
    assert reader.read(picture).status == "unfamiliar"
    with pytest.raises(LimitError, match="200 pieces"):
        list(locate(picture, Field(), reader.recipe.detector))


@pytest.mark.parametrize("kind", ["card", "boxed", "cell", "web_page", "table"])
def test_what_surrounds_a_number_does_not_hide_it(reader, kind):
    ink = pictures.crop(1 - np.asarray(printed("2048", 80), np.float32) / 255)
    rng = np.random.default_rng(0)
    texts = [reader.read(getattr(pictures, kind)(ink, rng)).text for _ in range(10)]
    assert texts.count("2048") >= 9


@pytest.mark.parametrize(("x", "text"), [(90, "12"), (270, "21")])
def test_a_ruler_straight_one_is_not_taken_for_the_side_of_a_box(reader, x, text):
    canvas = Image.new("L", (320, 300), 255)
    two = [135, 105, 150, 66, 186, 60, 210, 90, 198, 144, 138, 234, 225, 234]
    for stroke in [x, 60, x, 240], two:
        ImageDraw.Draw(canvas).line(stroke, 0, 8, "curve")
    assert reader.read(canvas).text == text


@pytest.mark.parametrize(("side", "pen"), [(28, 2), (200, 8), (600, 1)])
def test_a_lone_stroke_is_a_one_however_thin(reader, side, pen):
    canvas = Image.new("L", (side, side))
    ImageDraw.Draw(canvas).line(np.multiply([0.53, 0.2, 0.47, 0.8], side).tolist(), 255, pen)
    assert reader.read(canvas).text == "1"


def test_a_bad_file_in_a_batch_is_named_or_kept_inline(reader):
    files = [picture_file(np.asarray(printed("12"))), b"not a picture"]
    with pytest.raises(eigendigits.EigenDigitsError, match=r"images\[1\]"):
        reader.read(files)
    assert [reading.status for reading in reader.read(files, errors="inline")] == ["ok", "error"]


def test_each_kind_of_model_says_what_to_use_instead(reader, bundled):
    with pytest.raises(BadValueError, match=r"numbers@1 reads whole numbers; use /read"):
        reader.classify(printed("1"))
    with pytest.raises(BadValueError, match="choose a reader such as numbers"):
        bundled.read(printed("1"))


def test_a_stored_digit_model_called_numbers_opens_and_reading_still_works(small, reader, registry):
    options = {"recipe": "eigendigits", "per_class": 5}
    with pytest.raises(RegistryError, match="numbers is a reader"):
        eigendigits.train(small.x_train, small.y_train, **options, name="numbers")
    own = eigendigits.train(small.x_train, small.y_train, **options, name="mine")
    (registry / "mine").rename(registry / "numbers")
    assert eigendigits.load("numbers").digest == eigendigits.load("numbers@1").digest == own.digest
    assert load_reader(None).digest == reader.digest
    client, file = InProcess(models=registry), picture_file(np.asarray(printed("12")))
    for url, model in ("/classify?model=numbers", own), ("/read", reader):
        assert client.post(url, content=file).json()["model"]["digest"] == model.digest


def test_a_reader_taught_under_another_name_for_the_bundled_one_opens(reader, registry):
    for _ in range(2):
        Registry().copy(reader, "numbers-reader")
    Registry().promote("numbers-reader", 2)
    rmtree(registry / "numbers-reader" / "1")  # that version was never in the registry
    assert load_reader("numbers-reader").version == 2


def test_a_name_holds_one_kind_of_model(reader, bundled):
    with pytest.raises(RegistryError, match="digits is a classifier"):
        Registry().copy(reader, "digits")
    assert Registry().copy(reader, "numbers").version == 2
    with pytest.raises(RegistryError, match="numbers is a reader"):
        Registry().copy(bundled, "numbers")
