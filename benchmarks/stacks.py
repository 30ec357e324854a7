"""Measures long runs: streaming, resuming, the use of cores, and the choice of layout.

    python -m benchmarks.stacks                # every table of docs/stacks.md
    python -m benchmarks.stacks stream resume

The pages are the cover sheets of benchmarks.layout. It needs two idle cores.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx
import psutil

from benchmarks.layout import run, sheet
from benchmarks.pictures import heading, row
from eigendigits.datasets.spreadsheet import read_columns
from tests.support import forms
from tests.support.data import DATA
from tests.support.servers import serving

ROUNDS = 3
LINES = {"accept": "application/x-ndjson"}


class Cost(NamedTuple):
    seconds: float
    peak: int
    """Bytes, of all its processes together."""


@cache
def covers(count):
    pages = [sheet(n) for n in range(min(count, 50))]
    return forms.document(pages * (count // len(pages)))


def read_command(reader, pdf, *options):
    outputs = ["--output", pdf.with_suffix(".xlsx"), "--review", pdf.with_suffix(".html")]
    model = ["--model", f"{reader.name}@{reader.version}"]
    return [sys.executable, "-m", "eigendigits", "read", pdf, *options, *model, *outputs]


def started(command, cores=2, **streams):
    def pin():
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])

    environment = os.environ | {"EIGENDIGITS_THREADS": str(cores)}
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | streams
    return psutil.Popen(command, env=environment, preexec_fn=pin, **streams)


def cost(command, cores=2):
    start, process, peak = time.perf_counter(), started(command, cores), 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children()]))
        time.sleep(0.1)
    assert process.returncode == 0
    return Cost(time.perf_counter() - start, peak)


def stream(reader):
    def times():
        start, address = time.perf_counter(), f"{server.url}/read?boxes=8&model={reader.name}"
        with client.stream("POST", address, content=pdf, headers=LINES) as reply:
            arrivals = [time.perf_counter() - start for _ in reply.iter_lines()]
        assert len(arrivals) == 40
        return arrivals[0], arrivals[-1]

    pdf, client = covers(40), httpx.Client(timeout=600, trust_env=False)
    with serving(os.environ.get("EIGENDIGITS_MODELS"), EIGENDIGITS_THREADS=2) as server:
        first, last = map(median, zip(*(times() for _ in range(ROUNDS)), strict=True))
    heading("NDJSON", "first line, s", "last line, s", "share, %")
    row("40 pages", f"{first:.2f}", f"{last:.2f}", first / last)


def resume(reader):
    heading("pages", "a whole run, s", "after a kill at four fifths, s", "share, %", "same files")
    for count in 40, 500:
        with TemporaryDirectory() as folder:
            (pdf := Path(folder, "exams.pdf")).write_bytes(covers(count))
            command = read_command(reader, pdf, "--boxes", "8")
            outputs = [pdf.with_suffix(suffix) for suffix in (".xlsx", ".html")]
            whole, expected = cost(command), [file.read_bytes() for file in outputs]
            for file in outputs:
                file.unlink()
            with started([*command, "--fresh"], stderr=subprocess.PIPE) as process:
                any(line.startswith(b"[%d/" % (count * 4 // 5)) for line in process.stderr)
                process.kill()
            rest = cost(command)
            is_same = [file.read_bytes() for file in outputs] == expected
        times = f"{whole.seconds:.1f}", f"{rest.seconds:.1f}"
        row(count, *times, rest.seconds / whole.seconds, "yes" if is_same else "no")


def cores(reader):
    heading("pages", "one core, s", "two cores, s", "gain", "memory on one, MB", "on two, MB")
    for count in 100, 500:
        with TemporaryDirectory() as folder:
            (pdf := Path(folder, "exams.pdf")).write_bytes(covers(count))
            command = read_command(reader, pdf, "--boxes", "8", "--fresh")
            one, two = cost(command, 1), cost(command, 2)
            size = pdf.with_suffix(".html").stat().st_size
        times = f"{one.seconds:.1f}", f"{two.seconds:.1f}", f"{one.seconds / two.seconds:.2f}×"
        row(count, *times, one.peak // 10**6, two.peak // 10**6)
    print(f"\nThe last review file has {size // 10**6} MB.")


def automatic(reader):
    """The second request is that of the page at /, with its defaults. Labels have only digits."""
    heading("digits right, %", "pictures", "`/read`", "the page", "time of the page")
    client = httpx.Client(timeout=3600, trust_env=False)
    with serving(os.environ.get("EIGENDIGITS_MODELS"), EIGENDIGITS_THREADS=2) as server:
        for name in "amounts/test", "row-numbers":
            listing = read_columns(DATA / name / "labels.csv", ["file", "text"])
            labels = dict(cells for _, cells in listing)
            files = [("files", (file, (DATA / name / file).read_bytes())) for file in labels]
            start, query = time.perf_counter(), f"model={reader.name}&errors=inline"
            plain = client.post(f"{server.url}/read?{query}", files=files).json()["results"]
            middle = time.perf_counter()
            reply = client.post(
                f"{server.url}/review?{query}&layout=auto&ocr=true&top=3", files=files
            )
            ratio = (time.perf_counter() - middle) / (middle - start)
            scans = [json.loads(line) for line in reply.text.splitlines()][1:-1]
            firsts = (scan["rows"][0][0] for scan in scans)  # a cell has a name, and is wrong
            shown = [{"text": None} if first["name"] else first for first in firsts]
            shares = [
                sum(
                    "".join(filter(str.isdigit, one["text"] or "")) == label
                    for one, label in zip(own, labels.values(), strict=True)
                )
                / len(labels)
                for own in (plain, shown)
            ]
            row(name, len(labels), *shares, f"{ratio:.0f}×")


if __name__ == "__main__":
    run([stream, resume, cores, automatic], __doc__)
