"""Form files: their mistakes, their limits, and making one."""

import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from eigendigits.errors import EigenDigitsError, FormError, LimitError
from eigendigits.reading.forms.fields import KEYS
from eigendigits.reading.forms.file import read_fields
from eigendigits.reading.forms.store import open_form
from tests.forms.conftest import COVER, EXAM, ORDER, exam, texts
from tests.support import forms
from tests.support.commands import cli
from tests.support.data import FIXTURES

FIELD = "[fields.total]\nregion = [0.79, 0.6, 0.91, 0.65]\n"


@pytest.fixture
def saved(folder, request):
    def save(text, picture='picture = "cover.png"\n'):
        (path := folder / f"{abs(hash(request.node.nodeid))}.txt").write_text(
            picture + text, "utf-8"
        )
        return path

    return save


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FIELD + "boxs = 3", "field total: unknown key 'boxs'; did you mean boxes?"),
        (FIELD + 'type = "tick"', "field total: unknown key 'type'; did you mean kind?"),
        (FIELD + 'kind = "box"', "field total: kind is 'box'; expected number, tick or text"),
        (
            FIELD + 'kind = "tick"\nmax = 3',
            'field total: max is for numbers, and its kind is "tick"',
        ),
        (
            FIELD + 'sum_of = ["totl"]',
            "field total: sum_of has no field 'totl'; did you mean total?",
        ),
        (FIELD + 'sum_of = ["total"]', "field total: sum_of leads back to itself"),
        (FIELD + "min = 5\nmax = 1", "field total: min is 5, which is more than max, 1"),
        (FIELD + 'max = "ten"', "field total: max is 'ten'; expected a number"),
        (FIELD + 'format = "DD/MM"', "field total: format is 'DD/MM'; expected"),
        (FIELD + "page = 2", "field total: page is 2, but the picture has 1"),
        (FIELD + 'candidates = "none.csv"', "none.csv cannot be read"),
        ("[fields.total]\nboxes = 3", "field total: region is missing"),
        ("[fields.total]\nregion = [110, 400, 300, 450]", "field total: region is"),
        ("[field.total]", "unknown key 'field'; did you mean fields?"),
        ("[fields.total", "it is not valid TOML"),
        ("", "it has no fields"),
    ],
)
def test_a_mistake_is_named_with_its_field(saved, text, message):
    with pytest.raises(FormError) as refusal:
        open_form(path := saved(text))
    assert str(refusal.value).startswith(f"{path}: ")
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("".join(FIELD.replace("total", f"f{n}") for n in range(201)), "200"),
        (FIELD + 'grid = "50x50"\n' + FIELD.replace("total", "more"), "2,500"),
        ("".join(f"[fields.f{n}]\nregion = [0, 0, 1, 1]\n" for n in range(3)), "over 2 times"),
        ("#" * 300_000, "262,144"),
    ],
    ids=["fields", "cells", "area", "bytes"],
)
def test_a_form_past_a_limit_is_refused_before_its_picture_is_opened(saved, text, limit):
    with pytest.raises(LimitError, match=limit):
        open_form(saved(text, 'picture = "none.png"\n'))


VALUES = [
    "1",
    "-1",
    "0.5",
    "true",
    '""',
    '"2x2"',
    '"tick"',
    "[]",
    "[1]",
    '["total"]',
    "{}",
    "nan",
    "2026-01-01",
]


@given(st.dictionaries(st.sampled_from(KEYS["number"]), st.sampled_from(VALUES), max_size=3))
def test_any_value_is_taken_or_refused_in_words(tmp_path, keys):
    keys = {"region": "[0, 0, 1, 1]"} | keys
    (path := tmp_path / "form.toml").write_text(
        "[fields.a]\n" + "".join(f"{k} = {v}\n" for k, v in keys.items())
    )
    try:
        assert list(read_fields(path)) == ["a"]
    except EigenDigitsError as error:
        message = str(error)
        assert "field a" in message


def test_a_form_is_prepared_once_until_a_file_of_it_changes(tmp_path):
    (roster := tmp_path / "roster.csv").write_text("24103450\n")
    path = COVER.save(tmp_path, student={"candidates": "roster.csv"})
    path.write_bytes(
        b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n")
    )  # as Notepad saves
    assert open_form(path) is open_form(str(path))
    roster.write_text("24103450\n25104633\n")
    assert len(open_form(path).rosters["student"].members) == 2


def test_a_form_file_of_the_first_release_gives_its_answers(reader):
    folder = FIXTURES / "form-1"
    copy = reader.read(folder / "filled.png", form=folder / "form.toml")
    assert texts(copy) == (folder / "answers.txt").read_text().splitlines()


def test_new_proposes_the_boxes_the_comb_and_the_tick_box(folder):
    proposed = tomllib.loads(cli("form", "new", folder / "order.png").out)["fields"]
    wanted = [keys for name, keys in ORDER.fields.items() if name != "phone"]
    assert len(proposed) == len(wanted)
    for found, keys in zip(proposed.values(), wanted, strict=True):
        assert (found.get("boxes"), found.get("kind")) == (keys.get("boxes"), keys.get("kind"))
        assert np.allclose(np.multiply(found["region"], forms.A4 * 2), keys["region"], atol=6)


def test_what_new_writes_reads_a_copy_and_is_never_overwritten(reader, folder, tmp_path):
    output = tmp_path / "new.toml"
    command = "form", "new", folder / "cover.png", "--output", output
    assert cli(*command).status == 0
    assert texts(reader.read(exam(), form=output)) == EXAM
    assert "exists" in cli(*command).err


def test_show_draws_the_fields_on_a_page_that_it_has_aligned(cover, folder, tmp_path):
    exam().rotate(180).save(page := tmp_path / "page.png")
    for name, scan in ("blank", []), ("filled", [page]):
        assert cli("form", "show", cover, *scan, "--output", tmp_path / f"{name}.png").status == 0
    blank, filled = (
        np.asarray(Image.open(tmp_path / f"{n}.png"), int) for n in ("blank", "filled")
    )
    y, x = np.nonzero(np.ptp(filled, axis=2))
    assert np.allclose(
        [x.min() / filled.shape[1], y.max() / len(filled)], [0.206, 0.653], atol=0.01
    )
    assert 0 < (abs(blank - filled) > 100).mean() < 0.005
    assert "would overwrite" in cli("form", "show", cover, "--output", folder / "cover.png").err
