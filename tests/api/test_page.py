"""The page at /, on its tab for one digit, used in Chromium as a visitor would use it."""

import re
from base64 import b64encode
from io import BytesIO

import httpx
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import eigendigits
from tests.support.browsers import fits_the_screen, phone, visiting
from tests.support.pictures import encode
from tests.support.programs import nginx
from tests.support.servers import picture_file, serving, wait_until
from tests.support.visitor import (
    choose,
    copy_and_run,
    drop,
    hold,
    on_screen,
    press_and_drag,
    sample,
    shows,
)

KEY = "s3cret-ключ"
MARKUP, LONG = '<img src="x"> & <b>one', "a very long name for the digit seven " * 2
SEVEN = [(0.28, 0.24), (0.72, 0.22), (0.46, 0.82)]
TWELVE = [
    [(0.2, 0.25), (0.18, 0.75)],
    [(0.5, 0.35), (0.58, 0.25), (0.72, 0.26), (0.76, 0.4), (0.5, 0.74), (0.84, 0.74)],
]
FOUR = [[(0.38, 0.18), (0.28, 0.55), (0.74, 0.54)], [(0.62, 0.2), (0.59, 0.82)]]


@pytest.fixture(scope="module")
def models(tmp_path_factory, small):
    """Beside the bundled model: one of 24×16 pictures with awkward labels, and a private one."""
    folder = tmp_path_factory.mktemp("models")
    recipe = '[image]\nintake = "plain"\n[[steps]]\nname = "pca"\ncomponents = 8\n'
    recipe += '[classifier]\nname = "knn"\n'
    kept = np.isin(small.y_train, [1, 7])
    images, labels = (
        small.x_train[kept, 2:26, 6:22],
        np.where(small.y_train[kept] == 1, MARKUP, LONG),
    )
    for name, more in {"narrow": "", "private": "[neighbors]\npictures = false\n"}.items():
        (file := folder / f"{name}.toml").write_text(recipe + more)
        eigendigits.train(images, labels, recipe=file, name=name, models=folder)
    return folder


@pytest.fixture(scope="module")
def server(browser, models):
    settings = {"EIGENDIGITS_MAX_BODY_BYTES": 1_000_000, "EIGENDIGITS_NEIGHBOR_PICTURES": "all"}
    with serving(models, **settings) as running:
        yield running


@pytest.fixture
def page(browser, server):
    with visiting(browser, server.url, "#digit") as opened:
        expect(opened.locator("#variance")).not_to_be_empty()
        yield opened


@pytest.fixture
def photo(small):
    """MNIST's second test image, a 2, as dark ink on a larger sheet."""
    return Image.fromarray(~small.x_test[1]).resize((280, 280), Image.Resampling.BICUBIC)


def pixels(page, canvas):
    read = "c => [c.height, [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]]"
    height, values = page.locator(canvas).evaluate(read)
    return np.reshape(values, (height, -1, 4))[..., 0]


def test_the_tab_opens_on_a_digit_already_read_and_explained(page):
    shows(page, "3")
    expect(page.locator("#status")).to_have_text("ok")
    expect(page.locator("#confidence")).to_contain_text("% sure")
    expect(page.locator("#neighbors bdi")).to_have_text(["3"] * 6)
    expect(page.locator("#neighbors [style*='data:image/png']")).to_have_count(6)


def test_the_answer_comes_before_the_mouse_is_lifted(page):
    press_and_drag(page, SEVEN)
    shows(page, "7")


def test_strokes_add_up_until_the_pad_is_cleared(page):
    for stroke in FOUR:
        press_and_drag(page, stroke)
        page.mouse.up()
    shows(page, "4")
    page.get_by_role("button", name="Clear").click()
    shows(page, "?")
    expect(page.locator("#curl")).to_be_hidden()
    press_and_drag(page, FOUR[1])
    page.mouse.up()
    shows(page, "1")


def test_a_finger_draws_on_a_dark_phone_without_scrolling_it(browser, server):
    with visiting(browser, server.url, "#digit", color_scheme="dark", **phone()) as page:
        shows(page, "3")
        screen = page.context.new_cdp_session(page)
        # Upwards, which anywhere else would scroll the page.
        for n, (x, y) in enumerate(on_screen(page, SEVEN[::-1])):
            touch = {"type": "touchMove" if n else "touchStart", "touchPoints": [{"x": x, "y": y}]}
            screen.send("Input.dispatchTouchEvent", touch)
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        shows(page, "7")
        expect(page.locator("#label")).to_be_in_viewport()
        assert page.evaluate("scrollY") == 0
        assert fits_the_screen(page)


def test_a_keyboard_gives_every_digit_and_reaches_the_slider(page):
    page.get_by_role("button", name="Choose a picture").focus()
    for digit in "0123456789":
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        shows(page, digit)
    page.keyboard.press("Tab")
    page.keyboard.press("Home")
    expect(page.locator("#count")).to_have_text("1 component")


def test_a_keyboard_opens_a_picture(page, photo, tmp_path):
    photo.save(tmp_path / "two.tiff")  # which the service reads, and a browser cannot show
    with page.expect_file_chooser() as dialog:
        page.get_by_role("button", name="Choose a picture").press("Enter")
    dialog.value.set_files(tmp_path / "two.tiff")
    shows(page, "2")
    expect(page.locator("#hint")).to_have_text("two.tiff")


def test_a_pasted_picture_is_read(page, photo):
    copy = """async (text) => {
        const bytes = Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
        const picture = new Blob([bytes], { type: "image/png" });
        await navigator.clipboard.write([new ClipboardItem({ "image/png": picture })]);
    }"""
    page.evaluate(copy, b64encode(encode(photo)).decode())
    page.keyboard.press("ControlOrMeta+V")
    shows(page, "2")
    expect(page.locator("#photo")).to_be_visible()


def test_a_dropped_picture_is_read_and_drawing_replaces_it(page, photo, tmp_path):
    photo.save(tmp_path / "two.jpg")
    drop(page, tmp_path / "two.jpg")
    shows(page, "2")
    press_and_drag(page, SEVEN)
    shows(page, "7")
    expect(page.locator("#photo")).to_be_hidden()


def test_the_tiles_hold_what_the_model_saw_and_its_projection(page, small, bundled):
    image = small.x_test[0]
    choose(page, "seven.png", encode(Image.fromarray(image)))
    shows(page, "7")
    assert np.array_equal(pixels(page, "#seen"), image)
    page.locator("#components").fill("5")
    expect(page.locator("#count")).to_have_text("5 components")
    basis = bundled.components[:, :5]
    projection = bundled.mean + basis @ (basis.T @ (image.ravel() - bundled.mean))
    assert np.abs(pixels(page, "#rebuilt").ravel() - projection.clip(0, 255)).max() < 0.51


def test_an_unfamiliar_answer_claims_no_confidence_and_leads_to_the_reader(page):
    for stroke in TWELVE:
        press_and_drag(page, stroke)
        page.mouse.up()
    expect(page.locator("#status")).to_have_text("unfamiliar")
    expect(page.locator(".answer")).not_to_contain_text("%")
    page.get_by_role("link", name="Read it as a whole number").click()
    shows(page, "12")


def test_a_dropped_folder_is_not_blamed_on_the_service(page, tmp_path):
    drop(page, tmp_path)
    expect(page.get_by_role("alert")).to_contain_text("If it is a folder, drop the files in it")
    expect(page.locator("#retry")).to_be_hidden()


@pytest.mark.parametrize(("scheme", "ink"), [("dark", 0), ("light", 255)])
def test_ink_on_a_clear_background_can_be_seen(page, scheme, ink):
    page.emulate_media(color_scheme=scheme)
    clear = Image.new("LA", (100, 100))
    clear.paste((ink, 255), (44, 20, 56, 80))
    choose(page, "one.png", encode(clear))
    shot = Image.open(BytesIO(page.locator("#photo").screenshot())).convert("L")
    stroke, beside = (shot.getpixel((int(shot.width * x), shot.height // 2)) for x in (0.5, 0.3))
    assert stroke == ink
    assert abs(stroke - beside) > 100


def test_a_service_that_hangs_is_reported_in_place_of_the_last_answer(page):
    arrived = hold(page, "**/classify?*")
    sample(page, 8)
    expect(page.get_by_role("alert")).to_contain_text("has not answered yet")
    shows(page, "?")
    expect(page.locator("#retry")).to_be_visible()
    arrived().continue_()
    shows(page, "8")
    expect(page.locator("#problem")).to_be_hidden()


@pytest.mark.parametrize("device", [{}, phone(375, 553)], ids=["desk", "phone"])
def test_the_key_form_neither_moves_the_pad_nor_takes_the_focus(browser, server, device):
    with visiting(browser, server.url, "#digit", **device) as page:
        shows(page, "3")
        arrived = hold(page, "**/models")
        page.reload()
        request, before = arrived(), page.locator("#pad").bounding_box()
        press_and_drag(page, SEVEN)
        request.fulfill(status=401, json={})
        expect(page.get_by_label("API key")).to_be_in_viewport()
        expect(page.get_by_label("API key")).not_to_be_focused()
        assert page.locator("#pad").bounding_box() == before


def test_no_correction_is_offered_while_they_are_off(page):
    expect(page.get_by_label("It should be")).to_be_hidden()


def test_an_empty_sheet_is_called_blank(page):
    choose(page, "empty.png", encode(Image.new("L", (100, 100), "white")))
    expect(page.locator("#status")).to_have_text("blank")
    shows(page, "?")
    expect(page.locator("#components")).to_be_disabled()


@pytest.mark.parametrize(("then", "label"), [("5", "5"), ("Clear", "?")])
def test_a_late_reply_is_not_shown(page, then, label):
    arrived = hold(page, "**/classify?*")
    sample(page, 8)
    late = arrived()
    sample(page, then)
    shows(page, label)
    late.continue_()
    page.wait_for_timeout(500)
    assert page.inner_text("#label") == label
    expect(page.locator("#problem")).to_be_hidden()


@pytest.mark.parametrize(
    ("content", "words"),
    [(b"Dear diary", "not a picture.*PNG, JPEG"), (bytes(2_000_000), "too large.*1,000,000 bytes")],
    ids=["415", "413"],
)
def test_a_refused_file_is_explained_and_leaves_no_answer(page, content, words):
    choose(page, "<b>notes.png", content)
    expect(page.get_by_role("alert")).to_contain_text(re.compile(words))
    expect(page.locator("#hint")).to_have_text("<b>notes.png")
    shows(page, "?")
    sample(page, 6)
    shows(page, "6")
    expect(page.locator("#problem")).to_be_hidden()


@pytest.mark.parametrize(
    ("mishap", "words"),
    [
        (lambda route: route.fulfill(status=503, json={"detail": "the queue is full"}), "is busy"),
        (lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"), "cannot be reached"),
        (lambda route: route.abort(), "did not get through"),
    ],
    ids=["503", "502", "offline"],
)
def test_a_passing_failure_is_explained_and_can_be_tried_again(page, mishap, words):
    page.route("**/classify?*", mishap, times=1)
    sample(page, 6)
    expect(page.get_by_role("alert")).to_contain_text(words)
    shows(page, "?")
    page.get_by_role("button", name="Try again").click()
    shows(page, "6")


@pytest.mark.parametrize("shell", [["sh"], ["bash", "--norc", "-i"]], ids=["sh", "bash"])
def test_the_curl_line_gets_the_reply_that_the_page_got(page, shell):
    with page.expect_response("**/classify?*") as reply:
        sample(page, 5)
    shows(page, "5")
    assert copy_and_run(page, shell)[1] == reply.value.json()


def test_the_curl_line_of_a_large_picture_names_its_file(page, photo, tmp_path):
    name = "it's $HOME; `two`!.bmp"
    choose(page, name, encode(photo, "BMP"))
    shows(page, "2")
    with page.expect_download() as download:
        page.get_by_role("link", name="the picture").click()
    download.value.save_as(tmp_path / download.value.suggested_filename)
    assert copy_and_run(page, ["bash", "--norc", "-i"], tmp_path)[1]["label"] == "2"


@pytest.mark.parametrize(("model", "pictures"), [("narrow", 6), ("private", 0)])
def test_other_models_keep_their_size_and_their_labels(browser, server, small, model, pictures):
    with visiting(browser, server.url, "#digit", **phone()) as page:
        page.get_by_label("Model", exact=True).select_option(model)
        expect(page.locator("#about")).to_contain_text(f"{model}@1")
        expect(page.locator("#samples")).to_be_hidden()
        for n, label in {0: LONG, 2: MARKUP}.items():
            image = small.x_test[n, 2:26, 6:22]
            choose(page, "digit.png", encode(Image.fromarray(image)))
            shows(page, label)
            assert np.array_equal(pixels(page, "#seen"), image)
            assert fits_the_screen(page)
        expect(page.locator("#neighbors bdi").first).to_have_text(MARKUP)
        expect(page.locator("#reading :is(img, b)")).to_have_count(0)
        expect(page.locator("#neighbors [style*='data:image/png']")).to_have_count(pictures)
        expect(page.locator("#neighbors").get_by_text("private")).to_have_count(6 - pictures)
        expect(page.locator("#variance")).not_to_be_empty()
        assert pixels(page, "#rebuilt").shape == (24, 16)


def test_the_page_follows_a_promotion(browser, server, models, small):
    def train(count):
        images, labels = small.x_train[:count], small.y_train[:count]
        options = {"recipe": "eigendigits", "name": "growing", "models": models, "promote": True}
        version = eigendigits.train(images, labels, **options).version
        address = f"{server.url}/models/growing"
        wait_until(lambda: httpx.get(address, trust_env=False).json()["version"] == version)

    train(200)
    with visiting(browser, server.url, "#digit") as page:
        page.get_by_label("Model", exact=True).select_option("growing")
        expect(page.locator("#about")).to_contain_text("growing@1, from 200")
        train(50)
        sample(page, 1)
        expect(page.locator("#about")).to_contain_text("growing@2, from 50")
        page.locator("#components").press("End")
        most = len(eigendigits.load("growing", models).eigenvalues)
        expect(page.locator("#count")).to_have_text(f"{most} components")


def test_behind_a_prefix_with_keys_on_the_key_goes_only_in_a_header(browser, tmp_path):
    with (
        serving(EIGENDIGITS_API_KEYS=KEY, EIGENDIGITS_MODEL="digits@1") as server,
        nginx(tmp_path, [server.url], "/apps/digits/") as proxy,
        visiting(browser, f"{proxy}/apps/digits", "#digit") as page,
    ):
        addresses = []
        page.on("request", lambda sent: addresses.append(sent.url))
        for words, typed in {"needs an API key": "wrong", "not accepted": f" {KEY} "}.items():
            expect(page.get_by_role("alert")).to_contain_text(words)
            expect(page.get_by_label("API key")).to_be_focused()
            page.keyboard.type(typed)
            page.keyboard.press("Enter")
        shows(page, "3")
        expect(page.locator("#variance")).not_to_be_empty()
        line, reply = copy_and_run(page, EIGENDIGITS_API_KEY=KEY)
        assert reply["label"] == "3"
        stored = page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie])")
        assert "s3cret" not in " ".join([line, stored, page.url, page.content(), *addresses])


def test_behind_a_prefix_the_docs_post_one_chosen_file(browser, server, small, tmp_path):
    file = {"name": "7.png", "mimeType": "image/png", "buffer": picture_file(small.x_test[0])}
    with nginx(tmp_path, [server.url], "/apps/digits/") as proxy, browser.new_page() as page:
        page.goto(f"{proxy}/apps/digits/docs#/digits/classify")
        page.get_by_label("Request content type").select_option("multipart/form-data")
        page.locator("[data-property-name=file] input[type=file]").set_input_files(file)
        expect(page.locator("[data-property-name=files] input[type=text]")).to_have_count(0)
        with page.expect_response(lambda reply: reply.request.method == "POST") as posted:
            page.get_by_role("button", name="Execute").click()
        assert posted.value.url.startswith(f"{proxy}/apps/digits/classify")
        assert posted.value.json()["label"] == "7"


def test_the_docs_example_of_a_number_is_read(browser, server):
    with browser.new_page() as page:
        page.goto(f"{server.url}/docs#/digits/read")
        with page.expect_response(lambda reply: reply.request.method == "POST") as posted:
            page.get_by_role("button", name="Execute").click()
        assert posted.value.json()["text"] == "-12.5"
