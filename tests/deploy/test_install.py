"""The package works away from the checkout, with its model and its page inside it."""

import os
import subprocess
import sys
import tomllib
from zipfile import ZipFile

import httpx

from tests.support.data import ROOT, need
from tests.support.programs import program
from tests.support.servers import serving


def pip(command, *arguments):
    quietly = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", "pip", command, *quietly, *arguments], check=True)


def test_the_wheel_holds_the_bundled_models_and_no_other(tmp_path):
    pip("wheel", "--wheel-dir", tmp_path, ROOT)
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        manifests = [wheel.read(name) for name in wheel.namelist() if "manifest.json" in name]
    bundled = [ROOT / "models" / name / "1" / "manifest.json" for name in ("digits", "numbers")]
    assert manifests == [manifest.read_bytes() for manifest in bundled]


def test_the_check_of_a_fresh_install_has_every_extra_that_is_for_users():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    wanted = ",".join(sorted(set(extras) - {"test", "lint", "bench"}))
    assert f"[{wanted}]" in (ROOT / ".ci" / "check-wheel").read_text()


def test_a_copy_installed_from_git_classifies_a_digit(tmp_path, monkeypatch):
    """pip builds a wheel of the last commit, and installs that."""
    program("git")
    need((ROOT / ".git").exists(), "a Git checkout")
    site = tmp_path / "site"
    pip("install", "--target", site, f"git+{ROOT.resolve().as_uri()}")
    monkeypatch.setenv("NUMBA_OPT", "0")  # this copy compiles every kernel anew
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(site))
    where = "import eigendigits; print(eigendigits.__file__)"
    assert subprocess.check_output([sys.executable, "-c", where]).startswith(os.fsencode(site))

    with serving() as server, httpx.Client(base_url=server.url, trust_env=False) as client:
        reply = client.post("/classify", content=(ROOT / "docs" / "7.png").read_bytes())
        assert reply.json()["label"] == "7"
        assert client.get("/page/page.js").is_success
