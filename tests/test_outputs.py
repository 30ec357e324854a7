"""An output is checked before the work, and appears whole or not at all."""

import resource

import pytest

from eigendigits.errors import EigenDigitsError, OutputError
from eigendigits.outputs import check_output, write_output, write_outputs


def test_a_failed_write_names_its_file_and_changes_nothing(tmp_path):
    (earlier := tmp_path / "earlier.csv").write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OutputError, match=r"large\.html: File too large"):
            write_outputs({earlier: "later", tmp_path / "new" / "large.html": "x" * 2000})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {file: file.read_text() for file in tmp_path.iterdir()} == {earlier: "earlier"}


def test_a_replaced_file_keeps_its_links_and_permissions(tmp_path):
    (private := tmp_path / "private.csv").touch(0o600)
    (tmp_path / "link.csv").symlink_to(private)
    write_output(tmp_path / "link.csv", "new")
    assert (private.read_text(), private.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("data.csv", "would overwrite the input"),
        ("link.csv", "would overwrite the input"),
        ("scans/scan", "would overwrite the input"),
        ("scans", "is a folder"),
        ("out.ODS", "would hold CSV"),
        ("data.csv/out.csv", "cannot write .*out.csv"),
    ],
)
def test_a_path_that_is_an_input_or_unfit_is_refused(tmp_path, name, cause):
    inputs = [tmp_path / "data.csv", tmp_path / "scans"]
    inputs[1].mkdir()
    for file in ("data.csv", "scans/scan", "scans/answers.csv"):
        (tmp_path / file).touch()
    (tmp_path / "link.csv").hardlink_to(inputs[0])
    for accepted in ("scans/answers.csv", "answers.txt"):
        check_output(tmp_path / accepted, "table", inputs)
    with pytest.raises(EigenDigitsError, match=cause):
        check_output(tmp_path / name, "table", inputs)
