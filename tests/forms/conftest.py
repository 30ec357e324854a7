import pytest

from tests.support import forms, paperwork
from tests.support.forms import Hand

COVER, ORDER = paperwork.exam_cover(), paperwork.order_form()
ROSTER = "number,name,status\n24103450,Zoë,new\n25104633,=1+1,old\n"


@pytest.fixture(scope="session")
def hand(small):
    return Hand(small.x_test, small.y_test)


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Has the forms `cover`, with a roster, and `order`."""
    folder = tmp_path_factory.mktemp("forms")
    (folder / "roster.csv").write_text(ROSTER, "utf-8")
    COVER.save(folder, "cover", student={"candidates": "roster.csv"})
    ORDER.save(folder, "order")
    return folder


@pytest.fixture(scope="session")
def cover(folder):
    return folder / "cover.toml"


@pytest.fixture(scope="session")
def order(folder):
    return folder / "order.toml"


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    pages = [exam(), exam("25104633", total=59), exam()]
    (path := tmp_path_factory.mktemp("stack") / "exams.pdf").write_bytes(forms.document(pages))
    return path


def exam(student="24103450", marks=(12, 7, 20, 3, 15), total=57):
    return paperwork.typed(COVER, student=student, marks=marks, total=str(total))


def texts(copy):
    return [part.as_cell for part in copy.parts]


EXAM = ["24103450", "12", "7", "20", "3", "15", "57"]
