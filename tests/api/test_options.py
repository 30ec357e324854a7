"""The flags, the query, its schema, the protocol and Python take the same options, alike."""

from base64 import b64encode

import numpy as np
import pytest
from typer.main import get_command

from eigendigits.cli import app
from eigendigits.errors import BadValueError
from eigendigits.options import declared
from eigendigits.reading.fields import Field, ReadOptions
from tests.support import forms
from tests.support.commands import cli
from tests.support.data import ROOT
from tests.support.servers import InProcess, picture_file

EXAMS = ROOT / "docs" / "samples" / "exams.pdf"
OPTIONS = set(declared(ReadOptions))
OF_LABELS = {"form", *declared(Field)} - {"candidates", "all", "layout", "header", "ocr"}


@pytest.fixture(scope="module")
def client():
    return InProcess()


def infer(client, *files, **parameters):
    data = [b64encode(file).decode() for file in files]
    image = {"name": "image", "shape": [len(files)], "datatype": "BYTES", "data": data}
    return client.post(
        "/v2/models/numbers/infer", json={"inputs": [image], "parameters": parameters}
    )


def flags(options):
    return [word for name, value in options.items() for word in (f"--{name}", value)]


@pytest.mark.parametrize(
    ("command", "wanted"),
    [
        ("read", OPTIONS - {"preview"}),
        ("evaluate", OF_LABELS | {"threshold"}),
        ("teach", OF_LABELS),
    ],
)
def test_each_option_has_its_flag(command, wanted):
    parameters = get_command(app).commands[command].params
    assert {p.name for p in parameters if p.opts == [f"--{p.name}"]} & OPTIONS == wanted


def test_the_schema_gives_the_query_and_the_protocol_the_same_options(client):
    document = client.get("/openapi.json").json()
    query = {p["name"]: p["schema"] for p in document["paths"]["/read"]["post"]["parameters"]}
    protocol = document["components"]["schemas"]["RequestParameters"]["properties"]
    assert set(query) == OPTIONS | {"model", "version", "digest", "errors"}
    assert query["boxes"] == {"type": "integer", "minimum": 1, "maximum": 40}
    assert all(protocol[name]["type"] == query[name]["type"] for name in OPTIONS)


@pytest.mark.parametrize(
    "options",
    [
        {"top": 0},
        {"top": 101},
        {"every": 0},
        {"threshold": 1.5},
        {"decimal": "dot"},
        {"boxes": 41},
        {"format": "iban"},
        {"grid": "9"},
        {"region": "0,0,2,2"},
        {"boxes": 2, "format": "999"},
    ],
    ids=str,
)
def test_a_bad_value_gets_one_message_everywhere(client, reader, options):
    with pytest.raises(BadValueError) as refusal:
        reader.read(EXAMS, **options)
    file = EXAMS.read_bytes()
    over_http = client.post("/read", params=options, content=file).json()["detail"]
    messages = {
        over_http.replace("'", ""),  # in a query, every value is text
        infer(client, file, **options).json()["error"].replace("'", ""),
        cli("read", EXAMS, *flags(options)).err.strip().removeprefix("error: ").replace("'", ""),
    }
    assert messages == {str(refusal.value).replace("'", "")}


@pytest.mark.parametrize("options", [{"boxes": 8}, {"boxes": 8, "every": 3, "region": "0,0,1,0.5"}])
def test_a_document_gets_one_answer_everywhere(client, reader, options):
    texts = [reading.text for reading in reader.read(EXAMS, **options)]
    assert texts[0] == "25104633"
    results = client.post("/read", params=options, content=EXAMS.read_bytes()).json()["results"]
    assert [result["text"] for result in results] == texts
    assert infer(client, EXAMS.read_bytes(), **options).json()["outputs"][0]["data"] == texts
    printed = cli("read", EXAMS, *flags(options), "--json").json["results"]
    assert printed == [result | {"source": str(EXAMS)} for result in results]


@pytest.mark.parametrize(("ocr", "flag"), [(True, "--ocr"), (False, "--no-ocr")])
def test_the_command_and_the_service_write_a_table_alike(client, tmp_path, ocr, flag):
    forms.ruled([["12.5", ""], ["Total", "470"]]).save(file := tmp_path / "table.png")
    options = {"grid": "auto", "format": "number", "top": 2}
    reply = client.post("/read", params=options | {"ocr": ocr}, content=file.read_bytes()).json()
    printed = cli("read", file, *flags(options), flag, "--json").json
    assert printed.pop("model") == reply.pop("model")
    assert printed == {"results": [reply | {"source": str(file)}]}
    assert [[cell["value"] for cell in row] for row in reply["cells"]] == [
        [12.5, None],
        [None, 470],
    ]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("grid", "auto"),
        ("all", True),
        ("top", 2),
        ("preview", True),
        ("form", "exam"),
        ("expected", "1"),
    ],
)
def test_the_protocol_refuses_by_name_what_it_cannot_return(client, name, value):
    reply = infer(client, EXAMS.read_bytes(), **{name: value})
    assert reply.status_code == 422
    assert f"what {name} gives" in reply.json()["error"]


def test_the_protocol_takes_an_option_that_is_turned_off(client):
    assert infer(client, picture_file(np.asarray(forms.boxed("1"))), preview="false").is_success


def test_in_the_protocol_a_documents_pages_never_shift_the_rows_of_other_files(client):
    reply = infer(client, EXAMS.read_bytes(), picture_file(np.asarray(forms.boxed("1"))))
    assert (reply.status_code, "send it alone" in reply.json()["error"]) == (422, True)


def test_python_takes_numpys_numbers_and_names_an_unknown_option(reader):
    assert reader.read(forms.boxed("2047"), boxes=np.int64(4), top=None).text == "2047"
    with pytest.raises(BadValueError, match=r"unknown option 'box'; choose from .*boxes"):
        reader.read(forms.boxed("2047"), box=4)
