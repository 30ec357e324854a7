import csv
from pathlib import Path

import pytest

from tests.support import forms

MARKUP = '</script><img src="x"> $records'
ROSTER = [("Zoë Li", 2047, 2), ("=1+1", 357, 1), (MARKUP, 7352, 3), ("Al Li", 4420, 1)]
EXAMS = "exams.pdf", "--boxes", 4, "--candidates", "roster.csv"


@pytest.fixture
def exams(tmp_path, monkeypatch):
    """In the current folder: one student on pages 1 and 3, and a stranger on page 4."""
    monkeypatch.chdir(tmp_path)
    slips = [forms.boxed(number) for number in ("2047", "0357", "2047", "9861", "7352")]
    Path("exams.pdf").write_bytes(forms.document(slips))
    with Path("roster.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("name", "id", "year"), *ROSTER])
