"""A zip, a listing and Parquet give what the folder that they were made from gives."""

import shutil
import sys
import tracemalloc
import zipfile
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
from PIL import Image

import eigendigits
from eigendigits.datasets import read_dataset, zips
from eigendigits.errors import DatasetError, EigenDigitsError, EigenDigitsWarning
from tests.support.commands import cli
from tests.support.dataset_files import write_parquet

NAMES = ["zero", "one", "two"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, small):
    """Sixty scans, whose names sort differently as text and as people count."""
    folder = tmp_path_factory.mktemp("data") / "scans"
    for digit, name in enumerate(NAMES):
        (folder / name).mkdir(parents=True)
        for n, image in enumerate(small.x_train[small.y_train == digit][:20]):
            Image.fromarray(image).save(folder / name / f"page{n}.png")
    return folder


@pytest.fixture(scope="module")
def files(folder):
    return sorted(folder.glob("*/*"))[::-1]


def labels_of(files):
    return [file.parent.name for file in files]


def digest(*data):
    return eigendigits.train(*data, recipe="eigendigits").digest


def as_zip(folder, files, out):
    return shutil.make_archive(out / "scans", "zip", folder)


def as_zip_with_its_folder(folder, files, out):
    return shutil.make_archive(out / "scans", "zip", folder.parent, folder.name)


def as_listing(folder, files, out):
    pd.DataFrame({"label": labels_of(files), "file": files}).to_csv(out / "list.csv")
    return out / "list.csv"


def as_flat_folder(folder, files, out):
    (out / "flat/images").mkdir(parents=True)
    names = [f"{file.parent.name}-{file.name}" for file in files]
    for file, name in zip(files, names, strict=True):
        shutil.copy(file, out / "flat/images" / name)
    listing = pd.DataFrame({"Filename": names, "Label": labels_of(files)})
    listing.to_csv(out / "flat/labels.csv", sep=";", index=False)
    return out / "flat"


def as_zipped_flat_folder(folder, files, out):
    return as_zip_with_its_folder(as_flat_folder(folder, files, out), files, out)


def as_parquet(folder, files, out):
    return write_parquet(out / "d.parquet", files, [*map(NAMES.index, labels_of(files))], NAMES)


def as_shards(folder, files, out):
    for name, part in {"train-1": files[:25], "train-2": files[25:], "test-1": files[:3]}.items():
        write_parquet(out / f"hub/data/{name}.parquet", part, labels_of(part))
    return out / "hub"


def as_parquet_of_paths(folder, files, out):
    shutil.copytree(folder, out / "hub/images")
    images = [{"bytes": None, "path": f"images/{file.parent.name}/{file.name}"} for file in files]
    (out / "hub/data").mkdir()
    table = pyarrow.table({"image": images, "label": labels_of(files)})
    pyarrow.parquet.write_table(table, out / "hub/data/train-00000-of-00001.parquet")
    return out / "hub"


FORMS = [as_zip, as_zip_with_its_folder, as_listing, as_flat_folder, as_zipped_flat_folder]
FORMS += [as_parquet, as_shards, as_parquet_of_paths]


@pytest.mark.parametrize("make", FORMS)
def test_every_form_trains_the_model_that_the_folder_does(folder, files, tmp_path, make):
    assert digest(make(folder, files, tmp_path)) == digest(folder)


@pytest.mark.parametrize("make", [as_zip, as_listing, as_parquet])
def test_classify_and_cluster_take_every_form(folder, files, tmp_path, make):
    data = make(folder, files, tmp_path)
    results = cli("classify", data, "--json").json["results"]
    assert sorted(result["label"] for result in results) == sorted("012" * 20)
    assert all(result["source"].endswith(".png") for result in results)
    assert cli("cluster", data, "--clusters", 3, "--out", tmp_path / "out").status == 0
    (tmp_path / "out/names.csv").write_text("cluster,name\n0,a\n1,b\n2,c\n")
    options = "--from-clusters", tmp_path / "out", "--recipe", "eigendigits", "--name", "mine"
    assert cli("train", data, *options).status == 0


@pytest.mark.parametrize("make", [as_listing, as_parquet])
def test_a_picture_keeps_the_index_of_its_row(folder, files, tmp_path, make):
    dataset = read_dataset(make(folder, files, tmp_path), "test")
    for index, source in zip(dataset.indices(), dataset.sources(), strict=True):
        assert source.endswith(files[index].name)
    assert dataset.labels.tolist() == [files[index].parent.name for index in dataset.indices()]


@pytest.mark.parametrize(
    "column",
    [pd.Series, np.array, lambda p: pd.Series(map(Path, p), range(9, 69)), pd.Categorical],
    ids=["strings", "numpy", "paths", "categories"],
)
def test_python_takes_a_column_of_paths(bundled, reader, files, column):
    paths = [str(file) for file in files]
    assert reader.read(column(paths)) == reader.read(paths)
    assert list(bundled.classify(column(paths))) == list(bundled.classify(paths))
    assert digest(column(paths), pd.Series(labels_of(files))) == digest(paths, labels_of(files))


@pytest.mark.parametrize("kind", ["zip", "parquet"])
def test_the_pictures_are_not_all_held_in_memory(tmp_path, kind, monkeypatch):
    monkeypatch.setenv("EIGENDIGITS_THREADS", "1")
    (tmp_path / "big").mkdir()
    for n in range(200):
        Image.new("L", (320, 320), n).save(tmp_path / f"big/{n}.bmp")
    files = list(tmp_path.glob("big/*"))
    data = as_zip(tmp_path / "big", files, tmp_path)
    if kind == "parquet":
        data = write_parquet(tmp_path / "d.parquet", files, ["a"] * 200)
    tracemalloc.start()
    try:
        total = sum(map(len, read_dataset(data, "test").pictures))
        assert tracemalloc.get_traced_memory()[1] < total / 3
    finally:
        tracemalloc.stop()


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_a_zip_skips_what_a_folder_skips_and_what_would_leave_it(files, tmp_path):
    names = ["d/7/a.png", "d\\é\\b.png", "d/7/scan", "d/../up.png", "__MACOSX/d/7/._a.png"]
    data = zipped(tmp_path / "d.zip", dict.fromkeys(names, files[0].read_bytes()))
    dataset = read_dataset(data, "test")
    assert dataset.labels.tolist() == ["7", "7", "é"]
    assert [file.name for file in dataset.ignored] == ["up.png"]
    assert list(tmp_path.iterdir()) == [data]


def test_a_zip_may_hold_both_splits(files, tmp_path):
    members = dict.fromkeys(["d/train/1/a.png", "d/test/2/a.png"], files[0].read_bytes())
    data = zipped(tmp_path / "d.zip", members)
    assert [read_dataset(data, split).labels.item() for split in ("train", "test")] == ["1", "2"]


@pytest.mark.parametrize("above", ["export/", "export/scans/", "a/b/c/"])
def test_a_listing_is_used_however_deep_it_lies_in_a_zip(files, tmp_path, above):
    members = dict.fromkeys([f"{above}1.png", f"{above}images/2.png"], files[0].read_bytes())
    members[f"{above}labels.csv"] = "file,label\n1.png,7\nimages/2.png,3\n"
    dataset = read_dataset(zipped(tmp_path / "d.zip", members), "test")
    assert sorted(dataset.known_labels()) == ["3", "7"]


@pytest.mark.parametrize(
    ("form", "encoding"), [("NFC", "cp850"), ("NFD", "utf-8")], ids=["Windows", "macOS"]
)
def test_a_zips_names_may_have_accents(files, tmp_path, form, encoding):
    """Neither system sets the flag for UTF-8, which Python's writer would."""
    name, picture = "Zoë/São Tomé.png", files[0].read_bytes()
    stored = normalize(form, name).encode(encoding)
    members = {"x" * len(stored): picture, "labels.csv": f"file,label\n{name},7\n"}
    data = zipped(tmp_path / "d.zip", members)
    data.write_bytes(data.read_bytes().replace(b"x" * len(stored), stored))
    dataset = read_dataset(data, "test")
    assert (list(dataset.pictures), dataset.labels.tolist()) == ([picture], ["7"])


def test_a_huge_or_damaged_member_is_named_and_can_be_skipped(files, tmp_path, monkeypatch):
    monkeypatch.setattr(zips, "LARGEST_MEMBER", 5000)
    members = {"0/a.png": files[0].read_bytes(), "0/b.png": bytes(5001), "1/c.png": b"intact"}
    data = zipped(tmp_path / "d.zip", members, zipfile.ZIP_STORED)
    data.write_bytes(data.read_bytes().replace(b"intact", b"broken"))
    with pytest.raises(EigenDigitsError, match=r"b\.png has 5,001 bytes.*c\.png is cut short"):
        eigendigits.evaluate(data)
    with pytest.warns(EigenDigitsWarning, match="skipped"):
        assert eigendigits.evaluate(data, skip_unreadable=True).total == 1


@pytest.mark.parametrize("make", [as_zip, as_parquet])
@pytest.mark.parametrize("kept", [0, 100, -30])
def test_a_file_that_is_cut_short_is_named(folder, files, tmp_path, make, kept):
    data = Path(make(folder, files, tmp_path))
    data.write_bytes(data.read_bytes()[:kept])
    with pytest.raises(DatasetError, match=f"{data.name} is cut short"):
        read_dataset(data, "test")


def test_parquet_without_names_keeps_its_order_and_may_have_no_labels(files, tmp_path):
    data = write_parquet(tmp_path / "d.parquet", files[:3], [-1] * 3, NAMES, named=False)
    dataset = read_dataset(data, "test", limit=2)
    assert list(dataset.pictures) == [file.read_bytes() for file in files[:2]]
    assert dataset.labels is None


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"pixels": [[0, 1]], "label": [1]}, "no column of image files among pixels, label"),
        ({"image": [b"a", b"b"], "label": [1, None]}, r"\[1\] has no label"),
        ({"front": [b"a"], "back": [b"b"]}, "front, back; rename one to image"),
        ({"image": [b"a"], "labels": [[1, 2]]}, "one label a row"),
    ],
)
def test_parquet_of_another_layout_is_refused_with_the_cause(tmp_path, columns, cause):
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "d.parquet")
    with pytest.raises(DatasetError, match=cause):
        read_dataset(tmp_path / "d.parquet", "test")


@pytest.mark.parametrize("cell", [str, lambda path: {"bytes": None, "path": path}])
def test_parquet_leads_only_to_files_under_its_own_folder(files, tmp_path, cell):
    (data := tmp_path / "data").mkdir()
    inside, outside = (shutil.copy(files[0], place / "7.png") for place in (data, tmp_path))
    (data / "link.png").symlink_to(outside)
    paths = ["7.png", str(inside), "../7.png", str(outside), "link.png", "absent.png"]
    table = pyarrow.table({"image": [*map(cell, paths)], "label": range(6)})
    pyarrow.parquet.write_table(table, data / "d.parquet")
    pictures = list(read_dataset(data / "d.parquet", "test").pictures)
    assert pictures[:2] == [inside] * 2
    assert all(f"no file under {data}" in str(refusal) for refusal in pictures[2:])


def test_minus_one_in_parquet_is_no_class(files, tmp_path):
    secret = write_parquet(tmp_path / "secret.parquet", files[:3], [-1] * 3)
    assert read_dataset(secret, "test").labels is None
    with pytest.raises(DatasetError, match=r"\[1\] has no label"):
        read_dataset(write_parquet(tmp_path / "d.parquet", files[:3], [0, -1, 2]), "test")


def test_a_missing_pyarrow_names_the_extra(folder, files, tmp_path, monkeypatch):
    data = as_parquet(folder, files, tmp_path)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "pip install 'eigendigits[parquet]'" in cli("evaluate", data).err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("one/page1.png,1\n", "line 1, names a file; add the header"),
        ("file,label\n", "a header and no files"),
        ("file,label\n,1\n", "line 2, names no file"),
        ("file,label\none/page1.png,\n", "line 2, has no label"),
        ("file,label\npage1.png,1\n", "line 2, may mean .*one/page1.png or"),
        ("file,label\none/page1.png,1\none\\page1.png,7\n", "line 3, .* '7', but line 2 .* '1'"),
        ("file,text\none/page1.png,12\n", "which a reader takes"),
    ],
)
def test_a_faulty_listing_is_refused_with_its_line(folder, tmp_path, text, cause):
    (shutil.copytree(folder, tmp_path / "d") / "list.csv").write_text(text)
    with pytest.raises(DatasetError, match=cause):
        read_dataset(tmp_path / "d/list.csv", "test").known_labels()


def test_a_listing_may_say_which_split_a_file_is_in(tmp_path):
    (tmp_path / "d.csv").write_text("file,label,split\na.png,1,train\nb.png,2,Test\nc.png,3,val\n")
    labels = [read_dataset(tmp_path / "d.csv", split).labels.item() for split in ("train", "test")]
    assert labels == ["1", "2"]


@pytest.mark.parametrize("column", ["text", "label"])
def test_a_readers_texts_stay_as_typed_in_every_form(files, tmp_path, column):
    texts, names = ["007", "12,00", ""], ["1.png", "2.png", "3.png"]
    (data := tmp_path / "numbers").mkdir()
    for name in names:
        shutil.copy(files[0], data / name)
    pd.DataFrame({"file": names, column: texts}).to_csv(data / "labels.csv", index=False)
    table = pyarrow.table({"image": [files[0].read_bytes()] * 3, column: texts})
    pyarrow.parquet.write_table(table, tmp_path / "d.parquet")
    zipped = as_zip_with_its_folder(data, None, tmp_path)
    for form in (data, data / "labels.csv", Path(zipped), tmp_path / "d.parquet"):
        assert read_dataset(form, "test", as_text=True).labels.tolist() == texts


def test_class_folders_outrank_a_table_beside_them(folder, tmp_path):
    data = shutil.copytree(folder, tmp_path / "d")
    (data / "labels.csv").write_text("file,label\none/page1.png,one\ntwo/page1.png,two\n")
    assert len(read_dataset(data, "test")) == 60
    (data / "labels.csv").write_text("Größe", "cp1252")
    with pytest.warns(EigenDigitsWarning, match="labels.csv is not UTF-8"):
        assert len(read_dataset(data, "test").known_labels()) == 60


def test_no_output_replaces_a_folders_listing(folder, files, tmp_path):
    data = as_flat_folder(folder, files, tmp_path)
    assert "would overwrite" in cli("classify", data, "--output", data / "labels.csv").err
