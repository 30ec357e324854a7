"""The examples of the README and docs/ run as they are printed."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from typer.main import get_command

from eigendigits.api import ServiceSettings
from eigendigits.api.http.errors import STATUS
from eigendigits.classifiers import CLASSIFIERS
from eigendigits.cli import app
from eigendigits.model.recipe import read_recipe
from eigendigits.reading.forms.store import open_form
from eigendigits.steps import STEPS
from tests.support import lines
from tests.support.data import ROOT
from tests.support.dataset_files import write_folders, write_idx
from tests.support.programs import program
from tests.support.servers import picture_file, serving

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:this as `(\S+)`:\n\n)?```(sh|python|ts|toml|csv|json)\n(.*?)```", re.DOTALL)
# These need a network, a container engine or the full data, or do not end. Other tests cover ours.
NOT_RUN = re.compile(
    r"^(docker|kubectl|prometheus|dask|pip|make|python -m benchmarks)"
    r"|eigendigits (serve|fetch|reproduce)|--scheduler"
)
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
OTHER_PROGRAMS = re.compile(r"^(curl|openapi-|docker|kubectl|prometheus|dask|--build-arg|ARGS=)")
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def address(corrections, small):
    with serving(
        EIGENDIGITS_CORRECTIONS=corrections, EIGENDIGITS_FORMS=ROOT / "docs" / "samples"
    ) as server:
        for image, label in zip(small.x_test[:40], small.y_test, strict=False):
            url = f"{server.url}/corrections?label={label}"
            httpx.post(url, content=picture_file(image), timeout=120, trust_env=False)
        yield server.url.removeprefix("http://")


@pytest.fixture
def checkout(tmp_path, small, corrections):
    """What the examples take for granted, with the small fixture standing in for MNIST."""
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    shutil.copy(ROOT / "README.md", tmp_path)
    (tmp_path / "corrections").symlink_to(corrections)
    write_idx(tmp_path / "data" / "mnist", "train", small.x_train, small.y_train)
    write_idx(tmp_path / "data" / "mnist", "t10k", small.x_test, small.y_test)
    write_folders(tmp_path / "my-digits", 255 - small.x_test[:30], small.y_test[:30])
    write_folders(tmp_path, small.x_test, ["scans"] * len(small.x_test))
    lines.write_numbers(tmp_path / "my-numbers", [lines.printed("12.5")], ["12.5"])
    return tmp_path


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "no_proxy": "127.0.0.1"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done.stdout


def run_typescript(text, folder):
    """openapi-fetch is looked for beside the compiler."""
    (folder / "node_modules").symlink_to(Path(program("tsc")).resolve().parents[2])
    (folder / "example.mts").write_text(text)
    run(["tsc", "--strict", "--module", "nodenext", "--skipLibCheck", "example.mts"], folder)
    assert run([program("node"), "example.mjs"], folder).split() == ["7", "right", "7", "7"]


def run_generated_python(text, folder):
    (folder / "example.py").write_text(text)
    strictly = ["-m", "mypy", "--strict", "--follow-imports=silent"]
    run([sys.executable, *strictly, "example.py"], folder)
    assert run([sys.executable, "example.py"], folder).split() == ["7", "right", "7"]


@every_page
def test_the_examples_run_and_reply_as_printed(page, checkout, address):
    program("curl")
    printed = ""
    for name, language, text in BLOCK.findall(page.read_text().replace("127.0.0.1:8000", address)):
        if name:
            (checkout / name).write_text(text)
        elif language == "toml" and "[fields." in text:
            (checkout / "docs" / "samples" / "example.toml").write_text(text)
            open_form(checkout / "docs" / "samples" / "example.toml")
        elif language == "toml":
            (checkout / "example.toml").write_text(text)
            read_recipe(checkout / "example.toml")
        elif language == "python" and "from client" in text:
            run_generated_python(text, checkout)
        elif language == "python":
            run([sys.executable, "-c", text], checkout)
        elif language == "ts":
            run_typescript(text, checkout)
        elif language == "json":
            shown, given = json.loads(text), json.loads(printed)
            assert given["model"].pop("digest").startswith(shown["model"].pop("digest").strip("…"))
            assert given == shown | {"confidence": pytest.approx(shown["confidence"], abs=1e-4)}
        else:
            for line in text.replace("\\\n", "").splitlines():
                if line.startswith("openapi-"):
                    program(line.split()[0])
                if not NOT_RUN.search(line):
                    printed = run(["sh", "-c", line.replace("curl -s", "curl -sSf")], checkout)


@every_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_every_setting_error_and_method_is_described():
    wanted = {
        "operations.md": [name.upper() for name in ServiceSettings.model_fields],
        "api.md": list(STATUS),
        "methods.md": [
            word
            for kind in [*STEPS, *CLASSIFIERS]
            for word in [kind.name, *(n for n, f in kind.model_fields.items() if not f.exclude)]
        ],
    }
    for page, words in wanted.items():
        text = (ROOT / "docs" / page).read_text()
        assert [word for word in words if f"`{word}`" not in text] == []


def flags_by_command():
    root = get_command(app)
    commands = {"": root, **root.commands}
    for group in "form", "models":
        commands |= {f"{group} {name}": one for name, one in root.commands[group].commands.items()}
    return {
        name: {"--help", *(flag for p in command.params for flag in p.opts + p.secondary_opts)}
        for name, command in commands.items()
    }


def named_flags(text, commands):
    """Yield each flag with the command that it is named for, or None if the text does not say."""
    longest_first = "|".join(sorted(filter(None, commands), key=len, reverse=True))
    command = re.compile(rf"(?:^|eigendigits |trainer )({longest_first})(?: |$)")
    lines = [line for block in BLOCK.findall(text) for line in block[2].split("\n")]
    for code in lines + re.findall("`([^`]+)`", BLOCK.sub("", text)):
        if found := command.search(code):
            yield from ((flag, found[1]) for flag in FLAG.findall(code, found.end()))
        elif not OTHER_PROGRAMS.match(code):
            yield from ((flag, None) for flag in FLAG.findall(code))
    # A table's row may pair a command with its flags, or a flag with its commands.
    for first, second in re.findall(r"^\| `([^|]*)` \|([^|]*)", text, re.MULTILINE):
        if found := command.match(first):
            yield from ((flag, found[1]) for flag in FLAG.findall(second))
        elif found := FLAG.match(first):
            names = re.findall("`([^`]+)`", second)
            yield from ((found[0], name) for name in names if name in commands)


def missing_flags(text):
    flags = flags_by_command()
    named = named_flags(text.replace("\\\n", ""), flags)
    known = {**flags, None: set().union(*flags.values())}
    return {(flag, command) for flag, command in named if flag not in known[command]}


@every_page
def test_every_flag_that_is_named_exists(page):
    assert missing_flags(page.read_text()) == set()


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("Add `--colour red`.", ("--colour", None)),
        ("Run `models list --limit 3`.", ("--limit", "models list")),
        ("```sh\neigendigits serve --port 1 \\\n  --limit 3\n```", ("--limit", "serve")),
        ("| `serve` | takes `--port` and `--limit` |", ("--limit", "serve")),
        ("| `--limit N` | `train`, `serve` | takes N |", ("--limit", "serve")),
    ],
)
def test_a_flag_that_its_command_lacks_is_noticed(text, missing):
    assert missing_flags(text) == {missing}
