"""The page that `evaluate --report` writes."""

import sys
from base64 import b64decode
from html.parser import HTMLParser
from io import BytesIO
from xml.etree.ElementTree import TreeBuilder

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.metrics import confusion_matrix
from sklearn.neighbors import KNeighborsClassifier

import eigendigits
from eigendigits.training.reports import page
from eigendigits.training.reports.components import errors_by_components
from eigendigits.training.reports.evaluation import write_report
from tests.support.commands import cli


class Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, name, attributes):
        self.tree.start(name, dict(attributes))
        if name in ("img", "meta"):
            self.tree.end(name)

    def handle_endtag(self, name):
        self.tree.end(name)

    def handle_data(self, text):
        self.tree.data(text)


def parse(html):
    reader = Reader()
    reader.feed(html)
    return reader.tree.close()


def words(element):
    return "".join(element.itertext())


def pixels(figure):
    source = figure.find("img").get("src")
    return np.asarray(Image.open(BytesIO(b64decode(source.partition(",")[2]))))


def captioned(report, start):
    return next(f for f in report.iter("figure") if words(f).startswith(start))


@pytest.fixture(scope="module")
def report_of(tmp_path_factory):
    def write(evaluation, pixel=None):
        path = tmp_path_factory.mktemp("report") / "report.html"
        write_report(evaluation, path, pixel)
        return parse(path.read_text("utf-8"))

    return write


@pytest.fixture(scope="module")
def classic(small):
    model = eigendigits.train(small.x_train, small.y_train, recipe="eigendigits")
    return eigendigits.evaluate(small.x_test, small.y_test, model=model)


@pytest.fixture(scope="module")
def report(classic, report_of):
    return report_of(classic, (9, 17))


@pytest.fixture
def digits(small, tmp_path):
    np.savez(tmp_path / "digits.npz", **small._asdict())
    return tmp_path / "digits.npz"


def test_the_page_needs_no_other_file(report):
    links = [v for e in report.iter() for k, v in e.items() if k.endswith(("src", "href"))]
    assert len(links) > 50
    assert all(link.startswith(("data:image/png", "#")) for link in links)
    assert len(list(report.iter("svg"))) == 5
    assert not list(report.iter("script"))


def test_the_matrix_is_that_of_scikit_learn(report, classic, small):
    rows = report.find(".//table[@class='matrix']/tbody")
    shown = [[int(words(cell) or 0) for cell in row.iter("td")] for row in rows]
    assert shown == confusion_matrix(small.y_test, classic.answers.label.astype(int)).tolist()


def test_the_most_confident_mistake_comes_first_with_its_neighbours(report, classic, small):
    wrong = classic.answers.label.astype(int) != small.y_test
    worst = np.argmax(classic.answers.confidence * wrong)
    case = report.find(".//article")
    seen, *neighbors = case.iter("figure")
    assert words(case).startswith(f"{small.y_test[worst]} read as {classic.answers.label[worst]}")
    np.testing.assert_array_equal(pixels(seen), small.x_test[worst])
    assert [pixels(neighbor).shape for neighbor in neighbors] == [(28, 28)] * 4


def test_every_mistake_is_listed_by_name(small, report_of):
    labels = np.append(small.y_test[:200], (small.y_test[200:] + 1) % 10)
    evaluation = eigendigits.evaluate(small.x_test, labels)
    wrong = np.flatnonzero(evaluation.answers.label.astype(int) != labels)
    cards = list(report_of(evaluation).iter("li"))
    assert len(wrong) > 90
    assert sorted(words(card.find("div/small")) for card in cards) == sorted(
        f"images[{n}]" for n in wrong
    )


def test_the_page_gives_thresholds_and_what_another_model_did(classic, bundled, small, report_of):
    evaluation = eigendigits.evaluate(
        small.x_test, small.y_test, model=classic.model, against=bundled
    )
    report = report_of(evaluation)
    rows = [[words(cell) for cell in row] for row in report.find(".//tbody")]
    kept = classic.answers.confidence >= 0.9
    [row] = [row for row in rows if row[0] == "0.9"]
    assert row[1:3] == [f"{kept.sum()} ({kept.mean():.1%})", str(np.sum(kept & ~classic.right))]
    assert sum("the model's cut-off" in row[0] for row in rows) == 1
    assert f"Broken: {len(evaluation.comparison.broken)}" in words(report)


def test_long_names_and_many_classes_are_legible_on_a_dark_phone(browser, small, tmp_path):
    names = [f"Handwritten_digit_{y}_by_writer_{n % 4}" for n, y in enumerate(small.y_train)]
    model = eigendigits.train(small.x_train[:400], names[:400], recipe="eigendigits")
    write_report(
        eigendigits.evaluate(small.x_train[400:], names[400:], model=model), tmp_path / "r.html"
    )
    with browser.new_page(viewport={"width": 360, "height": 700}, color_scheme="dark") as tab:
        tab.goto((tmp_path / "r.html").as_uri())
        overflows = "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).length"
        unscrolled = "html, .matrix span, .scrolls:not(:has(.matrix))"
        assert tab.eval_on_selector_all(unscrolled, overflows) == 0
        assert tab.locator(".matrix td").first.bounding_box()["height"] >= 16
        for selector, colour in {"body": "backgroundColor", ".chart text": "fill"}.items():
            shown = tab.eval_on_selector(selector, f"e => getComputedStyle(e).{colour}")
            assert (int(shown[4:].split(",")[0]) < 128) == (selector == "body")


def test_the_mean_variance_and_covariance_are_those_of_numpy(report, small):
    mean, variance, covariance = (
        pixels(captioned(report, start)).astype(int) for start in ("Mean", "Variance", "Covariance")
    )
    np.testing.assert_allclose(mean, small.x_train.mean(axis=0), atol=0.51)
    assert np.corrcoef(variance.sum(axis=2).flat, small.x_test.var(axis=0).flat)[0, 1] > 0.97
    expected = np.cov(small.x_test.reshape(-1, 784).T)[9 * 28 + 17].reshape(28, 28)
    strong = np.abs(expected) > 0.1 * expected.max()
    strong[9, 17] = False
    assert ((covariance[..., 0] > covariance[..., 2]) == (expected > 0))[strong].all()
    assert covariance[9, 17].argmax() == 1


def test_error_against_components_is_that_of_a_model_with_so_many(classic, small):
    known, unseen = small.x_train.reshape(-1, 784), small.x_test.reshape(-1, 784)
    errors = errors_by_components(classic, np.arange(300))
    assert list(errors) == [1, 2, 5, 10, 20, 50, 79]
    for count, error in errors.items():
        space = PCA(count, svd_solver="covariance_eigh").fit(known)
        peer = KNeighborsClassifier(1).fit(space.transform(known), small.y_train)
        accuracy = peer.score(space.transform(unseen), small.y_test)
        assert error == pytest.approx(1 - accuracy, abs=0.004)


def test_quantised_prototypes_are_compared_in_the_units_of_the_features(bundled, small):
    evaluation = eigendigits.evaluate(small.x_test, small.y_test, model=bundled)
    assert min(errors_by_components(evaluation, np.arange(300)).values()) < 0.03


def test_a_faultless_private_model_shows_its_closest_calls_by_name(small, report_of):
    recipe = {"classifier": {"name": "knn"}, "neighbors": {"pictures": False}}
    model = eigendigits.train(small.x_train[:100], small.y_train[:100], recipe=recipe)
    with pytest.warns(eigendigits.EigenDigitsWarning, match="trained on these"):
        evaluation = eigendigits.evaluate(small.x_train[:100], small.y_train[:100], model=model)
    report = report_of(evaluation)
    assert "There were no mistakes" in words(report)
    assert "the figures flatter it" in words(report)
    assert [len(list(case.iter("img"))) for case in report.iter("article")] == [1] * 6


def test_a_lone_blank_image_of_an_unknown_class_still_gets_a_page(bundled, report_of):
    label = '<script>"王"</script>&amp;'
    with pytest.warns(eigendigits.EigenDigitsWarning, match="has no class"):
        evaluation = eigendigits.evaluate(np.zeros((1, 28, 28), np.uint8), [label], model=bundled)
    report = report_of(evaluation)
    assert f"{label} was taken for a blank" in words(report)
    assert "nan" not in words(report).lower().split()
    assert not list(report.iter("script"))


@given(st.text(min_size=1))
def test_any_text_stays_text(text):
    element = parse(page.tag("p", text, title=text))
    assert (element.text, element.get("title"), len(element)) == (text, text, 0)


def test_a_chart_keeps_dollars_markup_and_other_scripts_as_text():
    label = r"$\nosuch$ <b> 王贞仪 ٣"
    drawn = parse(page.chart(lambda axes: axes.set_title(label), "caption"))
    assert label in [words(text) for text in drawn.iter("text")]


def test_the_command_writes_the_page_and_still_prints_one_json_document(digits, tmp_path):
    path = tmp_path / "new" / "report.html"
    document = cli("evaluate", digits, "--report", path, "--pixel", "3, 20", "--json").json
    text = words(parse(path.read_text("utf-8")))
    assert f"{document['correct']} of 300 images" in text
    assert "pixel (3, 20)" in text


@pytest.mark.parametrize("pixel", ["28,0", "14", "-1,3", "a,b"])
def test_a_pixel_outside_the_image_is_refused(digits, tmp_path, pixel):
    run = cli("evaluate", digits, "--report", tmp_path / "report.html", f"--pixel={pixel}")
    assert run.status == 2
    assert "from 0,0 to 27,27" in run.err


def test_a_report_never_takes_the_place_of_the_data(digits):
    before = digits.read_bytes()
    assert "is not an HTML file" in cli("evaluate", digits, "--report", digits).err
    assert digits.read_bytes() == before


def test_a_missing_matplotlib_is_named_before_the_data_is_read(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    run = cli("evaluate", tmp_path / "nowhere", "--report", tmp_path / "report.html")
    assert run.status == 2
    assert "pip install 'eigendigits[reports]'" in run.err
