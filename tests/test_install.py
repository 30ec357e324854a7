"""The package works away from the checkout, with its model and its page inside it."""

import os
import subprocess
import sys

import httpx
import pytest
from conftest import ROOT, need
from programs import program
from servers import serving


def pip(command, *arguments):
    quietly = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", "pip", command, *quietly, *arguments], check=True)


def wheel(folder):
    pip("wheel", "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(_):
    program("git")
    need((ROOT / ".git").exists(), "a Git checkout")
    return f"git+{ROOT.resolve().as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_classifies_a_digit(source, tmp_path, monkeypatch):
    site = tmp_path / "site"
    pip("install", "--target", site, source(tmp_path))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(site))
    where = "import eigendigits; print(eigendigits.__file__)"
    assert subprocess.check_output([sys.executable, "-c", where]).startswith(os.fsencode(site))

    with serving() as server, httpx.Client(base_url=server.url, trust_env=False) as client:
        reply = client.post("/classify", content=(ROOT / "docs" / "7.png").read_bytes())
        assert reply.json()["label"] == "7"
        assert client.get("/page/page.js").is_success
