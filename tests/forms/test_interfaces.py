"""A form in the command, the service, evaluate and teach."""

import numpy as np
import pytest

import eigendigits
from eigendigits.errors import BadValueError
from tests.forms.conftest import ORDER, ROSTER, exam
from tests.support.commands import cli
from tests.support.paperwork import tick, typed
from tests.support.pictures import encode
from tests.support.servers import InProcess

SCAN = encode(exam(), "PNG")


@pytest.fixture(scope="module")
def client(folder):
    return InProcess(forms=folder)


def sent(folder, **changes):
    parts = {
        "file": ("scan.png", SCAN),
        "form": ("cover.toml", (folder / "cover.toml").read_bytes()),
        "form_picture": ("any name.png", (folder / "cover.png").read_bytes()),
        "form_files": ("roster.csv", ROSTER.encode()),
    }
    return {name: part for name, part in (parts | changes).items() if part}


def test_a_named_form_a_sent_one_and_the_command_agree(client, folder, cover, tmp_path):
    named = client.post("/read?form=cover", content=SCAN).json()
    assert [cell["value"] for cell in named["fields"]["marks"]["cells"][0]] == [12, 7, 20, 3, 15]
    assert client.post("/read", files=sent(folder)).json() == named | {"filename": "scan.png"}
    (scan := tmp_path / "scan.png").write_bytes(SCAN)
    (printed,) = cli("read", scan, "--form", cover, "--json").json["results"]
    assert printed["fields"]["student"].pop("roster") == {"name": "Zoë", "status": "new"}
    assert printed | {"model": named["model"]} == named | {"source": str(scan)}


def test_a_batch_names_each_copy_and_keeps_going_past_a_bad_file(client):
    tick(ticked := ORDER.picture.copy(), (128, 918), np.random.default_rng(0))
    files = {"a.png": b"none", "b.png": encode(ticked, "PNG"), "c.png": SCAN}
    parts = [("files", each) for each in files.items()]
    results = client.post("/read?form=order&errors=inline", files=parts).json()["results"]
    assert [(one["filename"], one["status"]) for one in results] == list(
        zip(files, ["error", "ok", "unfamiliar"], strict=True)
    )
    assert (results[1]["fields"]["express"]["value"], results[2]["fields"]) == (True, {})


def test_a_sent_form_reaches_no_file_of_the_servers(client, folder):
    own = (folder / "cover.toml").read_text().replace("roster.csv", str(folder / "roster.csv"))
    reply = client.post("/read", files=sent(folder, form=("cover.toml", own), form_files=None))
    assert (reply.status_code, reply.json()["code"]) == (422, "bad_form")
    assert "send one file named 'roster.csv' as form_files" in reply.json()["detail"]
    reply = client.post("/read", files=sent(folder, form_picture=None))
    assert (reply.status_code, "form_picture" in reply.json()["detail"]) == (422, True)


def test_only_the_folders_forms_have_names(tmp_path, folder):
    (tmp_path / "broken.toml").write_text("[fields.a]\nregoin = 1")
    (tmp_path / "tick.toml").write_text('[fields.a]\nregion = [0, 0, 1, 1]\nkind = "tick"')
    client = InProcess(forms=tmp_path)
    error = "broken.toml: field a: unknown key 'regoin'; did you mean region?"
    assert client.get("/forms").json()["forms"] == [
        {"name": "broken", "fields": {}, "error": error},
        {"name": "tick", "fields": {"a": {"kind": "tick", "page": 1}}},
    ]
    assert client.post("/read?form=broken", content=SCAN).json()["detail"] == error
    elsewhere = client.post("/read", params={"form": str(folder / "cover")}, content=SCAN)
    assert (elsewhere.status_code, elsewhere.json()["code"]) == (404, "unknown_form")


def test_options_that_a_form_has_for_each_field_are_refused(reader, client, folder, cover):
    with pytest.raises(BadValueError, match="with a form, boxes is a key of its fields"):
        reader.read(SCAN, form=cover, boxes=8)
    assert "boxes is a key" in client.post("/read?boxes=8", files=sent(folder)).json()["detail"]
    assert "only /read" in client.post("/classify", files=sent(folder)).json()["detail"]


def test_evaluate_counts_each_field(reader, order, tmp_path):
    typed(ORDER, postcode="04217", quantity="36", amount="12.50").save(tmp_path / "a.png")
    exam().save(tmp_path / "b.png")
    labels = (
        "file,date,postcode,phone,quantity,amount,express\na.png,,4217,,38,12.5,no\nb.png,,,,,,\n"
    )
    (tmp_path / "labels.csv").write_text(labels)
    run = cli("evaluate", tmp_path, "--form", order, "--json", "--report", tmp_path / "r.html")
    correct = {name: tally["correct"] for name, tally in run.json["by_field"].items()}
    assert correct == dict.fromkeys(ORDER.fields, 1) | {"quantity": 0}
    assert (run.json["total"], run.json["by_status"]["ok"]["total"]) == (12, 4)
    assert "1 pages count as wrong in every field" in run.err
    assert run.json["character_confusions"] == [{"true": "8", "read": "6", "count": 1}]
    assert run.json["characters"]["unread"] == 0  # the tick of the missed page has no characters
    assert run.json["options"]["fields"]["date"]["format"] == "dd/mm/yyyy"
    report = (tmp_path / "r.html").read_text("utf-8")
    assert "“8” read as “6”" in report
    assert "format=number, decimal=point" in report


def test_a_corrected_sheet_teaches_a_reader(reader, cover, stack, tmp_path, monkeypatch):
    monkeypatch.setattr("eigendigits.training.reader.teach._FEWEST_STEPS", 1)
    cli("read", stack, "--form", cover, "--output", sheet := tmp_path / "grades.csv")
    lessons = []
    taught = eigendigits.teach(sheet, form=cover, limit=1, report=lessons.append)
    assert (lessons[0].taught, lessons[0].correct_before, taught.version) == (7, 7, 2)
    assert "--form FORM.toml" in cli("models", "promote", "numbers@2").out
    assert not np.array_equal(taught.recipe.recognizer.weights, reader.recipe.recognizer.weights)
