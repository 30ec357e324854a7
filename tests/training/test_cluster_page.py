"""Naming clusters on their page, in a browser."""

import json
import re
import shutil

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

import eigendigits
from eigendigits.datasets.spreadsheet import read_columns, table_text
from tests.support.browsers import downloaded, fits_the_screen, phone, visiting
from tests.support.commands import cli
from tests.training.test_cluster import assignments


@pytest.fixture(scope="module")
def folder(tmp_path_factory, small):
    """Four clusters for six digits: the pairs 4 and 9, 3 and 5, and then 0 and 6 alone."""
    folder, rows = tmp_path_factory.mktemp("page"), np.isin(small.y_train, [0, 3, 4, 5, 6, 9])
    np.savez(folder / "data.npz", x=small.x_train[rows], y=small.y_train[rows])
    found = cli("cluster", folder / "data.npz", "--clusters", 4, "--out", folder / "out", "--json")
    assert found.json["mixed"] == [0, 1]
    return folder


@pytest.fixture
def page(browser, folder):
    with visiting(browser, folder.as_uri(), "/out/clusters.html") as opened:
        yield opened


def field(page, key):
    return page.locator(f"[name='{key}']")


def saved(page):
    """Return the file without its last column, which says whose names they are."""
    text = downloaded(page, page.get_by_role("button", name="Save names.csv").click)[1]
    return re.sub(r',(clustering|"?c-[0-9a-f]{12}"?)(?=\r?\n)', "", text)


def test_names_that_were_saved_for_other_clusters_are_refused(page, folder, tmp_path):
    field(page, "2").fill("0")
    field(page, "3").fill("6")
    name, text = downloaded(page, page.get_by_role("button", name="Save names.csv").click)
    cli("cluster", folder / "data.npz", "--clusters", 6, "--out", tmp_path / "other")
    (tmp_path / "other" / name).write_bytes(text.encode())
    run = cli("train", folder / "data.npz", "--from-clusters", tmp_path / "other")
    assert (run.status, "saved for other clusters" in run.err) == (2, True)


def test_names_typed_by_keyboard_alone_train_a_model_of_every_digit(page, folder, small, tmp_path):
    labels, rows = np.load(folder / "data.npz")["y"], assignments(folder / "out")
    keys, names = ["0a", "0b", "1a", "1b", "2", "3"], []
    expect(page.get_by_text("This cluster looks mixed")).to_have_count(2)
    while not page.evaluate("document.activeElement.type === 'text'"):
        page.keyboard.press("Tab")
    for key in keys:
        own = [int(row["index"]) for row in rows if (row["cluster"] + row["part"]).startswith(key)]
        names.append(str(np.bincount(labels[own]).argmax()))
        expect(field(page, key)).to_be_focused()
        page.keyboard.type(names[-1])
        page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("6 of 6 named.")
    name, text = downloaded(page, lambda: page.keyboard.press("Enter"))
    clustering = [json.loads((folder / "out" / "source.json").read_text())["clustering"]] * 6
    rows = zip(keys, names, clustering, strict=True)
    assert text == table_text(["cluster", "name", "clustering"], rows)

    out = shutil.copytree(folder / "out", tmp_path / "out")
    (out / name).write_bytes(text.encode())
    options = "--from-clusters", out, "--recipe", "compact", "--name", "mine"
    run = cli("train", folder / "data.npz", *options)
    assert (run.status, "warning" in run.err) == (0, False)
    unseen = np.isin(small.y_test, labels)
    read = eigendigits.load("mine").classify(small.x_test[unseen]).label.astype(int)
    assert np.mean(read == small.y_test[unseen]) > 0.9


def test_an_unnamed_cluster_is_said_to_be_left_out(page):
    field(page, "0a").fill("4")
    expect(page.get_by_role("status")).to_contain_text("Training needs two different names")
    page.get_by_label("Name its parts apart").nth(1).uncheck()
    field(page, "2").fill("0")
    field(page, "3").fill("  ")
    expect(page.get_by_role("status")).to_have_text(
        "2 of 5 named. Training will leave out 0b, 1, 3."
    )
    assert saved(page).split()[1:] == ["0a,4", "0b,", "1,", "2,0", "3,"]


def test_names_outlast_a_reload_but_do_not_pass_to_other_clusters(page, folder):
    page.get_by_label("Name its parts apart").nth(2).check()
    field(page, "2b").fill("é")
    field(page, "0a").fill("4")
    before = saved(page)
    page.reload()
    expect(field(page, "2b")).to_have_value("é")
    assert saved(page) == before

    cli("cluster", folder / "data.npz", "--clusters", 3, "--out", folder / "other")
    page.goto((folder / "other" / "clusters.html").as_uri())
    expect(page.get_by_role("status")).to_contain_text("0 of")


def test_a_browser_without_storage_says_so_and_still_saves(page):
    page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw 1; }})")
    page.reload()
    field(page, "2").fill("0")
    expect(page.get_by_role("status")).to_contain_text("save before you leave")
    assert "2,0" in saved(page).split()


def test_any_name_stays_text(page, tmp_path):
    @settings(max_examples=6)
    @given(st.text("a7é七 \"',;=+-@<>&", min_size=1).map(str.strip).filter(lambda t: t[:1] != "'"))
    @example('</script><script>throw "a, b"</script>')
    @example("=1+1")
    @example("＝七")
    def check(name):
        field(page, "2").fill(name)
        (path := tmp_path / "names.csv").write_bytes((text := saved(page)).encode())
        rows = [cells for _, cells in read_columns(path, ["cluster", "name"])]
        assert dict(rows)["2"] == name
        assert text == table_text(["cluster", "name"], rows)

    check()


def test_the_page_fits_a_phone(browser, folder):
    with visiting(browser, folder.as_uri(), "/out/clusters.html", **phone()) as page:
        field(page, "1a").focus()
        expect(page.get_by_role("button")).to_be_in_viewport()
        assert fits_the_screen(page)
