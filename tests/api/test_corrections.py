"""POST /corrections, and that what it stores can be taught."""

import csv
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import numpy as np
import pytest
from PIL import Image

import eigendigits
from eigendigits.training.reader.labelled import read_labelled
from tests.support import forms, lines, pdfs
from tests.support.servers import (
    InProcess,
    base64_png,
    npy_file,
    picture_file,
    printed,
    serving,
    wait_until,
)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "corrections"


@pytest.fixture
def client(folder):
    return InProcess(corrections=folder, access_log=False)


def correct(client, image, **options):
    return client.post("/corrections", content=picture_file(image), params=options)


def listed(folder, model="digits"):
    with (folder / model / "labels.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_corrections_are_off_by_default_and_models_says_so(client, small):
    off = InProcess(access_log=False)
    reply = correct(off, small.x_test[0], label=7)
    assert (reply.status_code, "EIGENDIGITS_CORRECTIONS" in reply.text) == (404, True)
    assert [each.get("/models").json()["corrections"] for each in (off, client)] == [False, True]


def test_corrections_need_the_key(folder, small):
    client = InProcess(corrections=folder, api_keys="k", access_log=False)
    assert correct(client, small.x_test[0], label=7).status_code == 401
    assert not folder.exists()


def test_a_picture_in_any_body_is_stored_once_and_its_latest_label_wins(client, folder, small):
    image = small.x_test[0]
    bodies = [
        {"content": picture_file(image, "BMP")},
        {"content": picture_file(image)},
        {"content": npy_file(image)},
        {"json": {"image": image.ravel().tolist()}},
        {"json": {"images": [base64_png(image)]}},
        {"files": {"file": ("../../seven.png", picture_file(image))}},
    ]
    for label, body in enumerate(bodies):
        reply = client.post(f"/corrections?label={label}", **body).json()
        assert listed(folder) == [{"file": reply["file"], "label": str(label)}]
    assert {file.name for file in (folder / "digits").iterdir()} == {"labels.csv", reply["file"]}
    assert (folder / "digits" / reply["file"]).read_bytes() == bodies[0]["content"]


@pytest.mark.parametrize("label", ["", "77", "../7", "=1+1", "7\n8", "NaN", "\0"])
def test_a_label_that_is_no_class_is_refused(client, folder, small, label):
    reply = correct(client, small.x_test[0], label=label)
    assert (reply.status_code, "label" in reply.json()["detail"]) == (422, True)
    assert not folder.exists()


def test_a_label_is_read_as_in_a_dataset(client, small):
    assert correct(client, small.x_test[0], label="７ ").json()["label"] == "7"


def test_what_could_not_be_taught_is_refused(client, folder, small):
    cut, batch = picture_file(small.x_test[0])[:-60], npy_file(small.x_test[:2])
    for body, status in [(cut, 400), (b"seven", 415), (batch, 422), (b'{"weights": [1]}', 422)]:
        assert client.post("/corrections?label=7", content=body).status_code == status
    assert not folder.exists()


@pytest.mark.parametrize("cap", [{"max_corrections": 2}, {"max_corrections_bytes": 2000}])
def test_a_full_folder_takes_no_new_picture_but_still_a_new_label(folder, small, cap):
    client = InProcess(corrections=folder, access_log=False, **cap)
    files = [picture_file(small.x_test[n], "PPM") for n in (0, 1, 2, 0)]  # 797 bytes each
    replies = [client.post(f"/corrections?label={n}", content=f) for n, f in enumerate(files)]
    assert [reply.status_code for reply in replies] == [200, 200, 507, 200]
    assert [row["label"] for row in listed(folder)] == ["3", "1"]


def test_a_listing_that_was_edited_in_a_spreadsheet_keeps_its_edits(client, folder, small):
    first = correct(client, small.x_test[0], label=1).json()["file"]
    (folder / "digits" / "labels.csv").write_text(f"Label;File;by\r\n7;{first};Zoë", "utf-8-sig")
    second = correct(client, small.x_test[1], label=2).json()["file"]
    assert [list(row.values()) for row in listed(folder)] == [
        ["7", first, "Zoë"],
        ["2", second, ""],
    ]


def test_a_listing_that_cannot_be_read_is_left_alone(client, folder, small, capsys):
    (folder / "digits").mkdir(parents=True)
    (listing := folder / "digits" / "labels.csv").write_text("notes\n")
    reply = correct(client, small.x_test[0], label=7)
    assert (reply.status_code, str(folder) in reply.text) == (507, False)
    assert listing.read_text() == "notes\n"
    assert str(listing) in capsys.readouterr().err


def test_the_folder_is_data_for_teach(client, folder, small):
    ones = small.x_test[small.y_test == 1][:3]
    for image in ones:
        correct(client, image, label=7)
    correct(client, small.x_test[1], label=2)
    with pytest.warns(eigendigits.EigenDigitsWarning, match="labelled 7"):
        taught = eigendigits.teach(folder / "digits", model="digits@1")
    assert taught.classify(ones).label.tolist() == ["7"] * 3


def test_texts_go_to_the_reader_and_come_back_from_its_folder_as_they_were(client, folder):
    typed = {"007": "007", "−12,5": "-12,5", "-1/2": "-1/2", "1 250.-": "1250"}
    for text, stored in typed.items():
        reply = correct(client, printed(stored), text=text).json()
        assert (reply["text"], reply["model"]["name"]) == (stored, "numbers")
    data = read_labelled(folder / "numbers", None, {}, "train")  # as teach reads it
    assert sorted(data.texts) == sorted(typed.values())


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("text=", "text=-1.5"),
        ("text=12a", "'a'"),
        ("text=../1", "not a number"),
        ("text=.-", "'.-', which is not a number"),
        ("text=12&label=1", "only text"),
        ("text=12&model=digits", "only label"),
        ("label=1&model=numbers", "only text"),
    ],
)
def test_an_answer_that_the_model_could_not_give_is_refused(client, folder, query, cause):
    reply = client.post(f"/corrections?{query}", content=picture_file(printed("12")))
    assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)
    assert not folder.exists()


def test_every_acknowledged_correction_outlives_a_killed_worker(folder, small):
    acknowledged = {}

    def send(first):
        with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:
            for n in range(first, len(small.x_test), 20):
                with suppress(httpx.TransportError):
                    reply = correct(client, small.x_test[n], label=small.y_test[n])
                    acknowledged[reply.raise_for_status().json()["file"]] = n

    with (
        serving(workers=2, EIGENDIGITS_CORRECTIONS=folder) as server,
        ThreadPoolExecutor(20) as pool,
    ):
        clients = [pool.submit(send, first) for first in range(20)]
        wait_until(lambda: len(acknowledged) > 60)
        os.kill(server.worker_ids()[0], signal.SIGKILL)
        for client in clients:
            client.result()
    labels = {row["file"]: row["label"] for row in listed(folder)}
    assert len(acknowledged) >= len(small.x_test) - 40
    assert all(labels[file] == str(small.y_test[n]) for file, n in acknowledged.items())
    for file in {*labels, *(path.name for path in folder.glob("digits/*.png"))}:
        with Image.open(folder / "digits" / file) as image:
            assert (np.asarray(image) == small.x_test).all(axis=(1, 2)).any()


def test_the_reference_lists_the_route_only_while_it_is_on(client):
    listed = [
        "/corrections" in c.get("/openapi.json").json()["paths"] for c in (InProcess(), client)
    ]
    assert listed == [False, True]


@pytest.mark.parametrize("place", ["box", "corners"])
def test_with_its_page_and_place_only_that_writing_is_stored(client, folder, reader, place):
    cells = [["12", "47"], ["28", "735"]]
    line = lines.on_page(lines.printed("735"), (1200, 1600), (500, 900))
    writing = {"box": line, "corners": forms.ruled(cells).rotate(180)}[place]
    pdf = forms.document([forms.boxed("2047"), writing])
    (page,) = reader.read(pdf, pages=2, grid="auto" if place == "corners" else None)
    where = {place: json.dumps(getattr(page.parts[-1] if page.parts else page, place))}
    reply = client.post("/corrections", content=pdf, params={"text": "735", "page": 2} | where)
    stored = folder / "numbers" / reply.json()["file"]
    found = reader.read(stored, preview=True)
    assert (found.text, found.detail, found.size[1] < 200) == ("735", None, True)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("page=1", "is a whole page"),
        ("page=3&box=1,1,9,9", "has no page 3"),
        ("box=1,1,9,9", "give the reading's page"),
        ("page=1&box=1,1,9", "box has 3 numbers"),
        ("page=1&box=9,9,1,1", "no such place"),
        ("page=1&box=5000,1,5100,9", "no such place"),
        ("page=1&corners=0,0,999999,0,999999,999999,0,999999", "no such place"),
        ("page=1&corners=a", "is no place"),
    ],
)
def test_a_place_that_is_unclear_stores_nothing(client, folder, query, words):
    reply = client.post(f"/corrections?text=1&{query}", content=pdfs.blank_pages(500, 500))
    assert (reply.status_code, words in reply.text, folder.exists()) == (422, True, False)
