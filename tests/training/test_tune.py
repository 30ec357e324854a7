"""`tune`: grids, scores, failures, resuming, and a real Dask cluster."""

import json
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from distributed import Client
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import eigendigits
from eigendigits.classifiers.knn import Knn
from eigendigits.errors import EigenDigitsError
from eigendigits.model.recipe import read_recipe
from eigendigits.progress import listener
from eigendigits.steps import Pca
from eigendigits.training.fitting import held_out_folds
from eigendigits.training.tuning import workers
from eigendigits.training.tuning.grid import read_grid
from eigendigits.training.tuning.tune import tune
from tests.support.commands import cli
from tests.support.data import ROOT

KNN = '[classifier]\nname = "knn"\n'
GRID = f'[[steps]]\nname = "pca"\ncomponents = [2, 30]\n{KNN}metric = ["euclidean", "manhattan"]\n'


@pytest.fixture
def digits(small, tmp_path):
    """Its test split is unusable, so nothing that reads it can succeed."""
    path = tmp_path / "digits.npz"
    np.savez(path, **small._replace(x_test=np.full((300, 28, 28), np.nan))._asdict())
    return path


@pytest.fixture
def grid(tmp_path):
    def write(text=GRID):
        (tmp_path / "grid.toml").write_text(text, "utf-8")
        return tmp_path / "grid.toml"

    return write


@pytest.fixture
def pca_fits(monkeypatch):
    calls, fit = [], Pca.fit
    monkeypatch.setattr(Pca, "fit", lambda *arguments: calls.append(1) or fit(*arguments))
    return calls


@contextmanager
def after_trials(count, act):
    def follow(items, total, description):
        for n, item in enumerate(items):
            if n == count:
                act()
            yield item

    token = listener.set(follow)
    try:
        yield
    finally:
        listener.reset(token)


def errors(tuning):
    return {result.label: result.errors for result in tuning.ranking}


def test_the_manuals_grid_makes_every_combination_and_the_preset(grid):
    manual = (ROOT / "docs" / "tuning.md").read_text("utf-8")
    candidates = dict(read_grid(grid(re.search("```toml\n(.*?)```", manual, re.S)[1])))
    assert len(candidates) == 2 * 2 * 3 + 1
    assert candidates["compact"] == read_recipe("compact")
    assert candidates["no deskew, pca(components=50), knn(k=3)"] == read_recipe(
        {"steps": [{"name": "pca", "components": 50}], "classifier": {"name": "knn", "k": 3}}
    )


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("[image]\nsize = [28, 28]\n", ["the recipe"]),
        ("[image]\nsize = [[8, 8], [9, 9]]\n", ["image(size=[8, 8])", "image(size=[9, 9])"]),
        ('[[steps]]\nname = ["deskew", "align"]\n', ["deskew", "align"]),
        ('[[steps]]\nname = "pca"\ncomponents = [5, 5]\n', ["pca(components=5)"]),
        (
            '[[steps]]\noptional = true\none_of = [{name = "ica"}, {name = "pca", passes = 3}]\n',
            ["ica", "pca(passes=3)", "no ica or pca"],
        ),
        ('\ufeff[[steps]]\r\nname = "deskew"\r\noptional = true\r\n', ["deskew", "no deskew"]),
    ],
)
def test_a_candidate_is_named_for_what_sets_it_apart(grid, text, labels):
    assert [candidate.label for candidate in read_grid(grid(text + KNN))] == labels


@given(*[st.lists(st.integers(1, 99), min_size=1, max_size=4, unique=True)] * 2)
def test_each_pair_of_values_is_tried_once(grid, counts, ks):
    text = f'[[steps]]\nname = "pca"\ncomponents = {counts}\n{KNN}k = {ks}'
    pairs = [(r.steps[0].components, r.classifier.k) for _, r in read_grid(grid(text))]
    assert pairs == [(count, k) for count in counts for k in ks]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "classifier: expected a table with a name; choose from knn"),
        ("k = [1, 3]", "unknown table 'k'; a grid is a recipe with lists of values, such as"),
        (KNN + "k = []", "classifier: k is an empty list"),
        (KNN + "k = [1, 0]", "classifier (knn): k is 0"),
        (KNN + "kay = [1, 3]", "unknown setting 'kay'; choose from k,"),
        (KNN + 'metric = ["cosine", "cosin"]', "metric is 'cosin'"),
        (KNN + "[trust]\nfolds = [3, 5]", "trust: does not bear on the error"),
        ('steps = ["pca"]\n' + KNN, "head each with [[steps]]"),
        ("[[steps]]\n" + KNN, "steps[0]: expected a name"),
        ('[[steps]]\none_of = ["pca", "ica"]\n' + KNN, 'as in one_of = [{ name = "ica" }'),
        ('[[steps]]\nname = "pca"\noptional = "yes"\n' + KNN, "write optional = true"),
        ('recipes = ["compakt"]', "compakt is neither a file nor a preset"),
        ('recipes = "compact"', 'as in recipes = ["default"'),
        (
            f'[[steps]]\nname = "pca"\ncomponents = {list(range(1, 101))}\n' * 6 + KNN,
            "makes 1,000,000,000,000 candidates and the limit is 2,000",
        ),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_grid_is_refused_before_the_data_is_read(grid, tmp_path, text, message):
    run = cli("tune", tmp_path / "nowhere", "--grid", grid(text))
    assert run.status == 2
    assert message in run.err


def test_the_errors_are_those_of_scikit_learn_on_the_same_folds(small, digits, grid):
    x, y = small.x_train.reshape(700, -1), small.y_train.astype(int)
    folds = held_out_folds(y, np.ones(700, bool), 2, np.random.default_rng(7))
    ranking = tune(digits, grid(GRID + "[trust]\nfolds = 2"), jobs=1, seed=7).ranking
    assert len(ranking) == 4
    for result in ranking:
        peer = make_pipeline(
            PCA(result.recipe.steps[0].components, svd_solver="full"),
            KNeighborsClassifier(1, metric=result.recipe.classifier.metric),
        )
        wrong = sum(
            np.sum(peer.fit(np.delete(x, f, 0), np.delete(y, f)).predict(x[f]) != y[f])
            for f in folds
        )
        assert (result.errors, result.held_out) == (wrong, 700)


def test_the_best_is_written_as_a_recipe_that_trains(digits, grid, tmp_path):
    document = cli("tune", digits, "--grid", grid(), "--jobs", 1, "--json").json
    assert document["best"]["error_rate"] == min(c["error_rate"] for c in document["candidates"])
    assert document["best"]["file"] == str(tmp_path / "grid-best.toml")
    assert eigendigits.train(digits, recipe=document["best"]["file"]).components.shape == (784, 30)
    # 30 components of 784 pixels, and 30 weights for each of 560 images, as float32.
    assert document["best"]["bytes"] == pytest.approx(4 * 30 * (784 + 560), rel=0.1)


def test_no_file_of_the_users_is_replaced(digits, grid, tmp_path):
    (mine := tmp_path / "grid-best.toml").write_text("# edited")
    command = ("tune", digits, "--grid", grid(KNN), "--jobs", 1)
    assert "exists" in cli(*command, "--output", mine).err
    for _ in range(2):
        assert "grid-best-2.toml" in cli(*command).out
    assert mine.read_text() == "# edited"


def test_a_step_is_fitted_once_a_fold_for_all_who_share_it(digits, grid, pca_fits):
    text = f'[[steps]]\nname = "pca"\n[[steps]]\nname = "standardise"\noptional = true\n{KNN}'
    tuning = tune(digits, grid(text + "k = [1, 3, 5]\n[trust]\nfolds = 3"), jobs=1)
    assert (len(tuning.ranking), len(pca_fits)) == (6, 3)


def test_a_score_does_not_depend_on_the_other_candidates(digits, grid):
    text = '[classifier]\nname = "min_distance"\ncentres_per_class = '
    (alone,) = tune(digits, grid(text + "4"), jobs=1).ranking
    together = tune(digits, grid(text + "[2, 3, 4]"), jobs=1, fresh=True)
    assert errors(together)["min_distance(centres_per_class=4)"] == alone.errors


def test_generated_digits_are_learned_from_but_never_held_out(digits, grid):
    text = f"[styles]\nper_template = [0, 4]\n{KNN}[trust]\nfolds = 2"
    plain, styled = sorted(tune(digits, grid(text), jobs=1).ranking, key=lambda r: r.label)
    assert plain.held_out == styled.held_out == 700
    assert styled.bytes > plain.bytes


def test_failed_candidates_are_reported_and_the_rest_go_on(digits, grid, monkeypatch):
    def fit(self, *arguments, fit=Knn.fit):
        if self.k == 3:
            raise MemoryError("no room")
        return fit(self, *arguments)

    monkeypatch.setattr(Knn, "fit", fit)
    text = (
        '[[steps]]\nname = ["deskew", "pca"]\n[[steps]]\nname = "gradients"\noptional = true\n'
        f"{KNN}k = [1, 3]\n[trust]\nfolds = 2"
    )
    document = cli("tune", digits, "--grid", grid(text), "--jobs", 1, "--json").json
    failed = {each["candidate"]: each["error"] for each in document["failed"]}
    assert (len(document["candidates"]), len(failed)) == (3, 5)
    assert failed["deskew, gradients, knn(k=3)"] == "MemoryError: no room"
    assert "needs images" in failed["pca, gradients, knn(k=1)"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [([0, 1, 2, 3], "too small to hold any"), ([0, 0, 1, 1], "every candidate failed; pca")],
)
def test_data_on_which_nothing_can_be_scored_is_an_error(small, grid, tmp_path, labels, message):
    np.savez(tmp_path / "alike.npz", x_train=small.x_train[[0, 0, 0, 0]], y_train=labels)
    with pytest.raises(EigenDigitsError, match=message):
        tune(tmp_path / "alike.npz", grid(), jobs=1)


def test_a_solver_that_does_not_converge_is_heard_of(digits, grid):
    text = f'[[steps]]\nname = "pca"\ncomponents = 2\nsolver = "power"\niterations = 1\n{KNN}'
    with pytest.warns(eigendigits.EigenDigitsWarning, match="converge"):
        tune(digits, grid(text), jobs=1)


def test_an_interrupted_run_goes_on_where_it_stopped(digits, grid, registry, pca_fits):
    def interrupt():
        raise KeyboardInterrupt

    with after_trials(4, interrupt), pytest.raises(KeyboardInterrupt):
        tune(digits, grid(), jobs=1)
    (journal,) = (registry / ".tuning").iterdir()
    journal.write_bytes(journal.read_bytes() + b'\n["cut sho')
    pca_fits.clear()
    resumed = tune(digits, grid(), jobs=1)
    assert (resumed.resumed, len(pca_fits)) == (4 * 2, 10 - 4)
    assert tune(digits, grid(), jobs=1).resumed == 20
    assert errors(resumed) == errors(tune(digits, grid(), jobs=1, fresh=True))


@pytest.mark.parametrize("change", [{"seed": 1}, {"per_class": 50}])
def test_scores_from_other_folds_or_data_are_not_reused(digits, grid, change):
    tune(digits, grid(KNN), jobs=1)
    assert tune(digits, grid(KNN), jobs=1, **change).resumed == 0


def test_two_processes_give_the_errors_of_one(digits, grid):
    command = [sys.executable, "-m", "eigendigits", "tune", digits, "--grid", grid()]
    printed = subprocess.run([*command, "--jobs", "2", "--json"], capture_output=True, check=True)
    parallel = {c["candidate"]: c["errors"] for c in json.loads(printed.stdout)["candidates"]}
    assert parallel == errors(tune(digits, grid(), jobs=1, fresh=True))


@pytest.fixture
def cluster(tmp_path):
    """The address of a scheduler, its process, and those of its two workers."""
    with ExitStack() as stack:

        def start(*arguments):
            local = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
            command = [sys.executable, "-m", "dask", *arguments, *local, "--scheduler-file", file]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "--port", "0")
        options = ("--no-nanny", "--nthreads", "1", "--local-directory", tmp_path)
        pair = [start("worker", *options) for _ in range(2)]
        while not file.exists() and scheduler.poll() is None:
            time.sleep(0.05)
        assert scheduler.poll() is None
        with Client(scheduler_file=file, set_as_default=False) as client:
            client.wait_for_workers(2, 120)
            address = client.scheduler.address
        yield address, scheduler, pair


def test_a_run_outlives_a_worker_and_resumes_after_the_scheduler(
    digits, grid, cluster, monkeypatch
):
    monkeypatch.setattr(workers, "_PATIENCE", "4s")
    address, scheduler, (victim, _) = cluster
    path = grid(GRID.replace("[2, 30]", "[2, 5, 10, 30]"))
    expected = errors(tune(digits, path, jobs=1))

    with after_trials(3, victim.kill):
        tuning = tune(digits, path, scheduler=address, fresh=True)
    assert victim.wait(10) != 0
    assert (errors(tuning), tuning.failures, tuning.resumed) == (expected, [], 0)

    with after_trials(1, scheduler.kill), pytest.raises(EigenDigitsError, match="was lost"):
        tune(digits, path, scheduler=address, seed=1)
    assert tune(digits, path, jobs=1, seed=1).resumed >= 4


def test_an_address_with_no_scheduler_is_a_clear_error(digits, grid, monkeypatch):
    monkeypatch.setattr(workers, "_PATIENCE", "0.2s")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        run = cli("tune", digits, "--grid", grid(), "--scheduler", address)
    assert run.status == 2
    assert "no Dask scheduler answers" in run.err
