"""`cluster`, its folder, and `train --from-clusters`, as a user runs them."""

import csv
import hashlib
import html
import json
import re
import shlex
import shutil
import sys
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import eigendigits
from eigendigits.cli import main
from eigendigits.errors import DatasetError, EigenDigitsWarning
from eigendigits.training.clusters.folder import read_named
from eigendigits.training.clusters.tables import read_assignments, read_names


@pytest.fixture
def run(capsys):
    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([*map(str, arguments), "--json"])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, result=json.loads(out or "null"), err=err)

    return command


@pytest.fixture(scope="module")
def digits(tmp_path_factory, small):
    """Two splits, of which `cluster` reads the 700 images that `train` would not."""
    path = tmp_path_factory.mktemp("data") / "digits.npz"
    np.savez(
        path, x_test=small.x_train, y_test=small.y_train, x_train=small.x_test, y_train=small.y_test
    )
    return path


@pytest.fixture(scope="module")
def clustered(tmp_path_factory, digits):
    folder = tmp_path_factory.mktemp("clusters")
    with suppress(SystemExit):
        main(["cluster", str(digits), "--out", str(folder)])
    return folder


@pytest.fixture
def out(clustered, tmp_path):
    return shutil.copytree(clustered, tmp_path / "out")


@pytest.fixture
def saved(tmp_path):
    def save(**arrays):
        np.savez(tmp_path / "saved.npz", **arrays)
        return tmp_path / "saved.npz"

    return save


def assignments(folder):
    with (folder / "assignments.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def column(folder, name):
    return np.array([float(row[name]) for row in assignments(folder)])


def most_typical_labels(folder, labels):
    rows = sorted(assignments(folder), key=lambda row: float(row["typicality"]))
    return {int(row["cluster"]): str(labels[int(row["index"])]) for row in rows}


def fill_in(folder, names):
    with (folder / "names.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("cluster", "name"), *names.items()])


def train(run, data, folder, *options):
    options = "--name", "mine", "--recipe", "compact", *options
    return run("train", data, "--from-clusters", folder, *options)


def test_mnist_test_digits_fall_into_their_ten_classes(run, data):
    result = run("cluster", data / "mnist").result
    assert (result["total"], result["clusters"]) == (10_000, 10)
    assert result["accuracy"] >= 0.98
    assert min(result["nmi"], result["ari"]) > 0.95


@pytest.mark.parametrize(
    "options",
    ["--graph epsilon", "--graph gaussian", "--laplacian unnormalized", "--solver power"],
)
def test_every_graph_laplacian_and_solver_finds_the_digits(run, digits, options):
    assert run("cluster", digits, *options.split()).result["accuracy"] > 0.8


def test_labels_only_score_the_result(run, small, saved, clustered, tmp_path):
    result = run("cluster", saved(x=small.x_train), "--out", tmp_path / "bare").result
    assert "accuracy" not in result
    for name in ("cluster", "typicality"):
        assert np.array_equal(column(tmp_path / "bare", name), column(clustered, name))


def test_a_recipe_that_learns_from_labels_can_cluster(run, data):
    result = run("cluster", data / "orl", "--recipe", "fisherfaces", "--clusters", 40).result
    assert result["accuracy"] > 0.6


def test_the_folder_has_every_image_and_a_blank_form(clustered, digits):
    rows = assignments(clustered)
    assert list(rows[0]) == ["index", "source", "cluster", "typicality", "part"]
    assert [row["source"] for row in rows] == [f"{digits}:x_test[{n}]" for n in range(700)]
    assert (clustered / "names.csv").read_text("utf-8-sig").split() == [
        "cluster,name",
        *(f"{n}," for n in range(10)),
    ]


def test_wrong_members_are_among_the_least_typical(clustered, small):
    names = most_typical_labels(clustered, small.y_train)
    right = np.array([int(names[c]) for c in column(clustered, "cluster")]) == small.y_train
    typicality = column(clustered, "typicality")
    assert sorted(names.values()) == list("0123456789")
    assert np.median(typicality[~right]) < 0.5 < np.quantile(typicality[right], 0.15)


def test_the_page_needs_no_matplotlib_and_keeps_file_names_as_text(
    run, small, tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.chdir(tmp_path)
    (scans := tmp_path / "<b>scans").mkdir()
    for n, image in enumerate(small.x_test[:40]):
        Image.fromarray(image).save(scans / f'"><script>{n}.png')
    assert run("cluster", scans, "--clusters", 4, "--out", tmp_path / "out").status == 0
    page = (tmp_path / "out" / "clusters.html").read_text("utf-8")
    assert (page.count("<h3"), page.count("<i "), page.count("<svg")) == (4, 40, 2)
    assert re.findall("<script.{0,15}", page) == ['<script type="module">']
    assert "<b>" not in page
    assert str(tmp_path) not in page


def test_a_mixed_cluster_is_pointed_out_and_both_its_parts_are_shown(run, small, saved, tmp_path):
    rows = np.delete(np.arange(700), np.flatnonzero(small.y_train == 9)[30:])
    data, labels, out = saved(x=small.x_train[rows]), small.y_train[rows], tmp_path / "out"
    done = run("cluster", data, "--clusters", 9, "--out", out)
    members = column(out, "cluster")
    [mixed] = [c for c in range(9) if np.sort(np.bincount(labels[members == c], None, 10))[-2] > 15]
    assert done.result["mixed"] == [mixed]
    assert f"Cluster {mixed} looks mixed" in done.err

    page = (out / "clusters.html").read_text("utf-8")
    parts = page.split("<h3>")[mixed + 1].split('class="part"')[1:]
    shown = [np.unique(np.array(re.findall(r"index (\d+)", part), int)) for part in parts]
    other, one = sorted(shown, key=len)
    assert sorted([*one, *other]) == np.flatnonzero(members == mixed).tolist()
    assert np.mean(labels[other] == 9) > 0.8 > 0.2 > np.mean(labels[one] == 9)
    fill_in(out, most_typical_labels(out, labels))
    assert f"looked mixed: {mixed}" in train(run, data, out).err


def test_a_part_takes_its_own_name_or_else_its_clusters(digits, out):
    fill_in(out, {0: "whole", "0B": "own", "1a": "alone", "1b": ""})
    with pytest.warns(EigenDigitsWarning, match=r"no name in .*: 1b, 2, 3,"):
        named = read_named(digits, out, None, None).dataset
    names = {"0a": "whole", "0b": "own", "1a": "alone"}
    assert dict(zip(named.rows, named.labels, strict=True)) == {
        int(row["index"]): names[key]
        for row in assignments(out)
        if (key := row["cluster"] + row["part"]) in names and float(row["typicality"]) >= 0.5
    }


@pytest.mark.parametrize("working_folder", [".", "far/away"])
def test_the_pages_command_runs_as_it_is(run, small, tmp_path, monkeypatch, working_folder):
    (tmp_path / working_folder).mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(tmp_path / working_folder)
    data, out = tmp_path / "-Ann's Digits.npz", tmp_path / "my groups"
    np.savez(data, x=small.x_test)
    run("cluster", data, "--out", out, "--recipe", "compact")
    page = (out / "clusters.html").read_text("utf-8")
    assert str(tmp_path) not in page
    fill_in(out, most_typical_labels(out, small.y_test))
    _, *arguments = shlex.split(html.unescape(re.search("<code>(.*)</code>", page)[1]))
    assert run(*arguments).status == 0
    assert eigendigits.load("ann-s-digits-clusters").version == 1


def test_a_folder_from_when_files_were_sorted_as_text_still_trains(run, small, tmp_path):
    (scans := tmp_path / "scans").mkdir()
    for n, image in enumerate(small.x_test[:100]):
        Image.fromarray(image).save(scans / f"{n}.png")
    files, out = sorted(scans.iterdir()), tmp_path / "out"
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    source = {
        "origin": "scans",
        "split": "test",
        "limit": None,
        "count": 100,
        "fingerprint": digest,
    }
    out.mkdir()
    (out / "source.json").write_text(json.dumps(source))
    rows = (f"{n},{small.y_test[int(file.stem)]},1\n" for n, file in enumerate(files))
    (out / "assignments.csv").write_text("index,cluster,typicality\n" + "".join(rows))
    fill_in(out, {digit: digit for digit in range(10)})
    assert train(run, scans, out).status == 0
    assert (
        np.mean(eigendigits.load("mine").classify(small.x_train).label.astype(int) == small.y_train)
        > 0.7
    )


def test_ten_names_make_a_model_that_says_where_its_labels_came_from(
    run, digits, out, small, registry
):
    fill_in(out, most_typical_labels(out, small.y_train))
    assert train(run, digits, out).status == 0
    model = eigendigits.load("mine")
    assert eigendigits.evaluate(digits, model=model, split="train").summary()["error_rate"] < 0.06
    assert model.record.data.count == np.sum(column(out, "typicality") >= 0.5) < 700
    assert model.record.data.labels == "clusters"
    assert "labels from clusters" in (registry / "mine" / "1" / "manifest.json").read_text()


def test_clusters_may_share_a_name_and_one_without_is_dropped(run, digits, out):
    fill_in(out, {0: "round", 1: "round", 2: "straight", 3: ""})
    assert "have no name" in train(run, digits, out).err
    model = eigendigits.load("mine")
    kept = (column(out, "cluster") < 3) & (column(out, "typicality") >= 0.5)
    assert (list(model.classes), model.record.data.count) == (["round", "straight"], kept.sum())


def test_a_flat_folder_of_scans_becomes_a_model_even_after_it_has_moved(run, small, tmp_path):
    chosen = np.flatnonzero(small.y_train < 3)
    (scans := tmp_path / "scans").mkdir()
    Image.new("L", (60, 60), 255).save(scans / "000.png")
    for n, image in enumerate(small.x_train[chosen], 1):
        Image.fromarray(255 - image).resize((56, 56)).save(scans / f"{n:03}.png")
    out = tmp_path / "out"
    assert "1 blank" in run("cluster", scans, "--clusters", 3, "--limit", 200, "--out", out).err
    assert column(out, "index").tolist() == list(range(1, 200))
    fill_in(out, most_typical_labels(out, [None, *small.y_train[chosen]]))
    assert train(run, scans.rename(tmp_path / "moved"), out).status == 0
    model, unseen = eigendigits.load("mine"), small.y_test < 3
    read = [int(answer.label) for answer in model.classify(small.x_test[unseen])]
    assert np.mean(read == small.y_test[unseen]) > 0.95


def test_other_data_than_was_clustered_is_refused(run, digits, out, small, saved, registry):
    fill_in(out, {0: "a", 1: "b"})
    retouched = small.x_train.copy()
    retouched[350, 0, 0] = 1
    for refused in (
        train(run, digits, out, "--split", "train"),
        train(run, saved(x=retouched), out),
    ):
        assert refused.status == 2
        assert f"differs from what was clustered, {digits}:x_test (700 images)" in refused.err
    assert not (registry / "mine").exists()


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({}, "two different names"),
        ({0: "a", 1: "a"}, "two different names"),
        ({0: "a", 10: "b"}, "cluster 10, which has no images"),
        ({0: "a", "10a": "b"}, "cluster 10a, which has no images"),
        ({0: "a", "1c": "b"}, "cluster is '1c'"),
    ],
)
def test_names_that_cannot_make_a_model_are_refused(run, digits, out, names, message):
    fill_in(out, names)
    assert message in train(run, digits, out).err


def test_a_folder_that_cluster_did_not_write_is_refused(run, digits, tmp_path):
    assert "give a folder that `cluster --out` wrote" in train(run, digits, tmp_path).err


@pytest.mark.parametrize(
    "typed",
    [b"cluster,name\n0,7\n1,\n", b"cluster,name\n0,1\n", b"cluster,name\n0,,7\n", b"0,\xe9\n"],
)
def test_names_that_were_filled_in_are_never_overwritten(run, digits, out, typed):
    (out / "names.csv").write_bytes(typed)
    before = {file: file.read_bytes() for file in out.iterdir()}
    refused = run("cluster", digits, "--clusters", 3, "--out", out)
    assert (refused.status, "has been filled in" in refused.err) == (2, True)
    assert {file: file.read_bytes() for file in out.iterdir()} == before


@pytest.mark.parametrize("name", ["assignments.csv", "clusters.html", "source.json"])
def test_no_edited_file_is_overwritten(run, digits, out, name):
    (out / name).write_bytes(edited := (out / name).read_bytes()[:-20])
    refused = run("cluster", digits, "--clusters", 3, "--out", out)
    assert (refused.status, name in refused.err) == (2, True)
    assert (out / name).read_bytes() == edited


def test_a_blank_form_gives_way_to_new_clusters(run, digits, out):
    run("cluster", digits, "--clusters", 3, "--out", out)
    assert (out / "names.csv").read_text("utf-8-sig").split() == ["cluster,name", "0,", "1,", "2,"]


@pytest.mark.parametrize(
    "text",
    [
        "cluster,name\n0,7\n1,é\n2,\n",
        "\ufeffcluster;name\r\n0;7\r\n1;é\r\n2;\r\n;\r\n",
        "sep=;\ncluster;name\n0;7,0\n1;e\u0301\n",
        'My names,,\n\n Name , Cluster ,note\n"é ",1,round\n7.0,0.0\n',
        "cluster,name\n0E+00,７\n1,é\0\n",
        "cluster\tname\n0\t7\n1\té\n2",
    ],
)
def test_names_are_read_as_a_spreadsheet_saves_them(tmp_path, text):
    (tmp_path / "names.csv").write_bytes(text.encode())
    assert read_names(tmp_path / "names.csv") == {0: "7", 1: "é"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,7\n1,2\n", "no header row"),
        ("```csv\ncluster,name\n0,7\n```\n", "line 4: cluster is '```'"),
        ("cluster,name\n0,7\n0,1\n", "line 3: cluster 0 is named both '7' and '1'"),
        ("cluster,name\nseven,0\n", "line 2: cluster is 'seven'"),
        ("cluster,name\n0,one,slanted\n", "line 2: more cells than the header"),
    ],
)
def test_an_ambiguous_names_file_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "names.csv").write_text(text)
    with pytest.raises(DatasetError, match=message):
        read_names(tmp_path / "names.csv")


def test_assignments_may_be_sorted_and_saved_with_decimal_commas(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "index;source;cluster;typicality\n2;c;0;1\n0;a;1;0,25\n"
    )
    assert np.array(read_assignments(path, 3)).tolist() == [[0, 2], [1, 0], [0.25, 1]]


def test_duplicates_share_a_cluster_and_do_not_claim_one(run, small, saved, tmp_path):
    rows = np.append(np.arange(700), np.full(50, 5))
    done = run("cluster", saved(x=small.x_train[rows], y=small.y_train[rows]), "--out", tmp_path)
    assert "warning: 50 images are duplicates" in done.err
    assert done.result["accuracy"] > 0.95
    assert len(set(column(tmp_path, "cluster")[rows == 5])) == 1


@pytest.mark.parametrize("options", ["--epsilon 0.8", "--epsilon 1e-9"])
def test_isolated_images_get_a_cluster_and_a_warning(run, digits, tmp_path, options):
    done = run("cluster", digits, "--graph", "epsilon", *options.split(), "--out", tmp_path)
    assert "isolated" in done.err
    assert (done.result["total"], done.result["clusters"]) == (700, 10)
    assert column(tmp_path, "typicality").min() == 0


def test_a_graph_in_pieces_gives_them_as_clusters_with_a_warning(run, small, saved):
    bars = np.zeros((40, 28, 28), np.uint8)
    bars[:20, :, :9], bars[20:, :9] = 200, 200
    bars += np.random.default_rng(0).integers(0, 20, bars.shape, np.uint8)
    data = saved(x=bars, y=np.arange(40) // 20)
    done = run("cluster", data, "--clusters", 2, "--recipe", "eigenfaces")
    assert "disconnected, in 2 pieces" in done.err
    assert done.result["accuracy"] == 1


@pytest.mark.parametrize("graph", ["neighbors", "epsilon", "gaussian"])
@pytest.mark.parametrize("count", [2, 3, 11])
def test_there_may_be_as_many_clusters_as_images(run, digits, tmp_path, count, graph):
    options = "--limit", count, "--clusters", count, "--graph", graph, "--out", tmp_path
    assert run("cluster", digits, *options).result["sizes"] == [1] * count


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--limit 9", "cannot make 10 clusters of 9 images"),
        ("--clusters 1", "clusters is 1; expected 2 to"),
        ("--neighbors 5000", "neighbors is 5000; expected 1 to 100"),
        ("--graph epsilon --epsilon 2", "epsilon 2 would join each image to about 699 others"),
        ("--graph gaussian --sigma 5", "a dense graph"),
        ("--graph gaussian --epsilon 1", "between 0 and 1"),
        ("--graph epsilon --epsilon nan", "expected a number above 0"),
        ("--epsilon 0.5", "needs --graph epsilon"),
    ],
)
def test_impossible_settings_are_refused(run, digits, options, message):
    refused = run("cluster", digits, *options.split())
    assert refused.status == 2
    assert message in refused.err
