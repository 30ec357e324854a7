"""A run goes on where an earlier one stopped, and never reuses what has changed."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from hashlib import sha256
from pathlib import Path

import psutil
import pytest

from eigendigits.datasets import spreadsheet
from eigendigits.errors import EigenDigitsError, OutputError
from eigendigits.numerics import processes
from eigendigits.reading.pipeline import Pipeline
from eigendigits.sheets import run
from eigendigits.sheets.store import PageStore
from tests.forms.conftest import COVER, exam
from tests.sheets.conftest import EXAMS
from tests.support import forms
from tests.support.commands import cli
from tests.support.pictures import encode
from tests.support.servers import wait_until

pytestmark = pytest.mark.usefixtures("exams")

# The command, which starts processes at once, and waits to be stopped after its twentieth page.
HALTING = """
import signal, time
from eigendigits.cli import main
from eigendigits.numerics import processes
from eigendigits.sheets.review.records import Records

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
    processes._SECONDS_A_PROCESS = 1e-6
    record = Records.scan
    Records.scan = lambda *given: time.sleep(300 * (given[1].number == 19)) or record(*given)
    main()
"""
OUTPUTS = "--output", "out.xlsx", "--review", "out.html"


@pytest.fixture
def pages_read(monkeypatch):
    """Runs `read`, and says how many pages it read anew."""
    calls, read_page = [], Pipeline.read_page
    monkeypatch.setattr(Pipeline, "read_page", lambda *given: calls.append(1) or read_page(*given))

    def count(*arguments):
        calls.clear()
        assert (done := cli("read", *arguments)).status == 0, done.err
        return len(calls)

    return count


def written():
    return Path("out.xlsx").read_bytes(), Path("out.html").read_bytes()


def test_the_same_command_reads_only_what_is_new_and_fresh_reads_all(pages_read):
    assert [pages_read(*EXAMS, *OUTPUTS) for _ in range(2)] == [5, 0]
    forms.boxed("4420").save("a.png")
    assert pages_read("a.png", *EXAMS, *OUTPUTS) == 1
    resumed = written()
    assert pages_read("a.png", *EXAMS, *OUTPUTS, "--fresh") == 6
    assert written() == resumed


@pytest.mark.parametrize(
    "option",
    [("--format", "9999"), ("--threshold", 0.5), ("--region", "0,0,1,0.9"), ("--decimal", "comma")],
)
def test_another_option_reuses_nothing_and_loses_nothing(pages_read, option):
    runs = [], option, ["--pages", 1], []
    assert [pages_read(*EXAMS, *OUTPUTS, *more) for more in runs] == [5, 5, 0, 0]


def test_a_changed_file_roster_model_or_release_is_read_again(pages_read, monkeypatch):
    forms.boxed("4420").save("a.bmp")
    command, before = ("a.bmp", *EXAMS[1:], "--output", "out.csv"), Path("a.bmp").stat()
    pages_read(*command)
    forms.boxed("7352").save("a.bmp")
    os.utime("a.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (pages_read(*command), ",7352," in Path("out.csv").read_text("utf-8")) == (1, True)
    Path("roster.csv").write_text("id\n7352\n")
    assert pages_read(*command) == 1
    cli("models", "copy", "numbers", "other")
    assert pages_read(*command, "--model", "other") == 1
    monkeypatch.setattr(run, "code_digest", lambda: "later")
    assert pages_read(*command, "--model", "other") == 1


def test_a_forms_pages_are_reused_until_its_file_changes(pages_read):
    Path("covers.pdf").write_bytes(forms.document([exam(), exam(total=59)]))
    command = "covers.pdf", "--form", COVER.save(Path()), *OUTPUTS
    assert pages_read(*command) == 2
    first = written()
    assert (pages_read(*command), written()) == (0, first)
    COVER.save(Path(), marks={"max": 10})
    assert pages_read(*command) == 2


def test_a_form_is_read_alike_on_processes(pages_read, monkeypatch):
    Path("covers.pdf").write_bytes(forms.document([exam(), exam(total=59), forms.boxed("12")]))
    command = "covers.pdf", "--form", COVER.save(Path()), *OUTPUTS, "--fresh"
    pages_read(*command)
    on_threads = written()
    monkeypatch.setattr(run, "map_cores", lambda *given: processes.map_processes(*given, 2))
    assert (pages_read(*command), written()) == (0, on_threads)


def test_a_process_that_dies_is_reported():
    with pytest.raises(EigenDigitsError, match="a worker process was killed"):
        list(processes.map_processes(os._exit, [1], 2))


def test_a_stored_picture_does_not_stand_for_a_page_that_it_lacks():
    forms.boxed("4420").save("a.png")
    statuses = [cli("read", "a.png", *more, *OUTPUTS).status for more in ([], ["--pages", "1,2"])]
    assert statuses == [0, 2]


def test_what_comes_through_a_pipe_is_known_by_its_content(pages_read):
    def through_a_pipe(number):
        content = encode(forms.boxed(number))
        threading.Thread(target=Path("pipe").write_bytes, args=[content]).start()
        return pages_read("pipe", "--boxes", 4, *OUTPUTS)

    os.mkfifo("pipe")
    assert list(map(through_a_pipe, ["4420", "4420", "7352"])) == [1, 0, 1]


def test_an_output_may_be_named_by_its_descriptor():
    with Path("out.csv").open("w") as file:
        assert cli("read", *EXAMS, "--output", f"/dev/fd/{file.fileno()}").status == 0
    assert ",0357," in Path("out.csv").read_text("utf-8")


def test_a_failed_write_loses_no_page(pages_read, monkeypatch):
    def fail(*_):
        raise OutputError("cannot write out.xlsx: No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(spreadsheet, "write_output", fail)
        assert cli("read", *EXAMS, *OUTPUTS).status == 2
    assert pages_read(*EXAMS, *OUTPUTS) == 0


def test_a_stored_page_that_is_cut_short_is_read_again(pages_read):
    pages_read(*EXAMS, *OUTPUTS)
    whole, file = written(), next(Path(".out.pages").iterdir())
    file.write_bytes(file.read_bytes()[:-9])
    assert (pages_read(*EXAMS, *OUTPUTS), written()) == (1, whole)
    assert Path(".out.pages").stat().st_mode & 0o777 == 0o700


def test_a_stored_page_calls_no_function(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, ("made",)

    Path("page").write_bytes(sha256(pickled := pickle.dumps(Call())).digest() + pickled)
    assert (PageStore(tmp_path).get("page"), Path("made").exists()) == (None, False)


def test_nothing_is_stored_without_an_output_and_each_page_is_shown():
    shown = cli("read", *EXAMS, "--pages", "2,5").err.splitlines()
    assert shown == ["[1/2] exams.pdf, page 2: 0357 (ok)", "[2/2] exams.pdf, page 5: 7352 (ok)"]
    assert sorted(map(str, Path().iterdir())) == ["exams.pdf", "roster.csv"]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_run_on_processes_that_is_stopped_leaves_none_and_ends_as_the_same_files(
    stop, pages_read
):
    Path("exams.pdf").write_bytes(forms.document(forms.boxed(f"{n:04}") for n in range(2000, 2060)))
    Path("halting.py").write_text(HALTING)
    arguments = *map(str, EXAMS[:3]), *OUTPUTS
    with psutil.Popen(
        [sys.executable, "halting.py", "read", *arguments],
        env=os.environ | {"EIGENDIGITS_THREADS": "2"},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as command:
        assert any(line.startswith("[20/60]") for line in command.stderr)
        workers = command.children()
        os.killpg(command.pid, stop) if stop == signal.SIGINT else command.kill()
        said = command.stderr.read()
    assert len(workers) >= 2
    wait_until(lambda: not any(_is_alive(worker) for worker in workers))
    assert "Traceback" not in said
    assert ("the same command goes on" in said) == (stop == signal.SIGINT)
    assert not Path("out.xlsx").exists()
    assert pages_read(*arguments) <= 40
    resumed = written()
    assert (pages_read(*arguments, "--fresh") > 0, written()) == (True, resumed)


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
