"""Headings, and cells of words."""

import socket
import sys

import numpy as np
import pytest
from PIL import ImageDraw

from eigendigits.reading import ocr
from tests.layout.test_tables import texts
from tests.support import forms
from tests.support.servers import InProcess, picture_file

BODY = [["North", "12", "47"], ["St Anne's", "36", "52"], ["Mill pond", "28", "73"]]
CELLS = [["Site", "Q3", "Day 1"], *BODY]


def page(cells=CELLS):
    return forms.ruled(cells, (180, 60))


def test_a_cell_of_words_gets_its_text_and_kind(reader):
    table = reader.read(page(), grid="auto", ocr=True, format="number")
    assert texts(table) == CELLS
    assert [(c.kind, c.value) for c in table.cells[1]] == [("text", None), (None, 12), (None, 47)]


def test_the_engine_loads_without_the_network_and_sends_no_telemetry(reader, monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    ocr._engine.cache_clear()
    assert reader.read(page(), grid="auto", ocr=True).cells[0][0].text == "Site"
    assert ocr.os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_a_heading_of_two_lines_is_one_text(reader):
    picture = forms.ruled([["", "Mass"], ["12", "47"], ["36", "52"]], (150, 90), 26)
    ImageDraw.Draw(picture).text((145, 115), "Unit\nprice", 0, forms.font(26), "mm", spacing=10)
    assert reader.read(picture, grid="auto", ocr=True).cells[0][0].text == "Unit price"


@pytest.mark.parametrize("size", [16, 24, 34])
def test_without_ocr_a_label_never_becomes_a_number(reader, size):
    cells = [["No", "Q1", "Q2", "Q3", "B2", "Z2"], *[["12", "47", "36", "52", "28", "73"]] * 3]
    assert texts(reader.read(forms.ruled(cells, size=size), grid="auto"))[0] == [""] * 6


def test_a_header_names_the_columns_and_needs_no_checking(reader):
    cells = [["Mass", "Drift"], ["12", "47"], ["36", "52"]]
    assert reader.read(page(cells), grid="auto").status == "uncertain"
    for options, names in ({}, ["1", "2"]), ({"ocr": True}, cells[0]):
        table = reader.read(page(cells), grid="auto", header=True, **options)
        assert (table.status, table.header) == ("ok", names)
        assert [row[0].heading for row in table.cells] == [True, None, None]


@pytest.mark.parametrize(("cells", "heading"), [(CELLS, True), (BODY, None)])
def test_given_names_replace_headings_but_never_data(reader, cells, heading):
    table = reader.read(page(cells), grid="auto", header=["a", "b", "c"])
    assert (table.header, table.cells[0][0].heading) == (["a", "b", "c"], heading)


def test_too_few_names_are_reported(reader):
    table = reader.read(page([["12", "47", "36"]] * 2), grid="auto", header="a,b")
    assert (table.status, table.header) == ("uncertain", ["a", "b", "3"])
    assert table.detail == "header has 2 names, but the table has 3 columns"


def test_over_http_words_are_read_on_request_and_a_missing_extra_is_named(monkeypatch):
    client, body = InProcess(), picture_file(np.asarray(page()))
    assert client.post("/read?grid=auto", content=body).json()["cells"][0][0]["text"] is None
    reply = client.post("/read?grid=auto&ocr=true&header=true", content=body).json()
    assert (reply["header"], reply["cells"][1][0]["kind"]) == (CELLS[0], "text")
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    refusal = client.post("/read?grid=auto&ocr=true", content=body)
    assert refusal.status_code == 422
    assert "eigendigits[ocr]" in refusal.json()["detail"]
    assert client.get("/models").json()["ocr"] is False
