"""Judges a recipe on images that are held out of its training, and calibrates it on them."""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.random import Generator

from eigendigits.arrays import Array, Ints
from eigendigits.errors import warn
from eigendigits.model.calibration import FEWEST_HELD_OUT, OK, Calibration, Evidence
from eigendigits.model.pipeline import weigh
from eigendigits.model.recipe import Recipe
from eigendigits.model.record import NewWriters, Validation
from eigendigits.numerics.threads import map_threads
from eigendigits.progress import track
from eigendigits.steps import Step
from eigendigits.training.examples import image_hashes
from eigendigits.training.fitting import fit_steps, folds_by_writer
from eigendigits.training.pool import Pool
from eigendigits.training.scores import calibration_error


def validate(
    recipe: Recipe, pool: Pool, sample: Ints, fixed: tuple[Step, ...], batch: Array, rng: Generator
) -> tuple[Calibration, Validation]:
    """Hold out folds of the pool's rows `sample`, which the `fixed` steps have made `batch`."""
    trust, labels, writers = recipe.trust, pool.labels[sample], pool.writers[sample]
    if trust.wrong_for_new_writers is None or len(np.unique(writers[writers >= 0])) < 2:
        writers = np.full(len(sample), -1)
    folds = folds_by_writer(labels, pool.is_real(sample), writers, trust.folds, rng)

    def judge(fold: Ints, rng: Generator) -> Evidence:
        rest = np.delete(np.arange(len(labels)), fold)
        learned, features = fit_steps(recipe.steps[len(fixed) :], batch[rest], labels[rest], rng)
        fitted = recipe._replace(steps=fixed + learned)
        return weigh(learned, pool.fit_classifier(fitted, sample[rest], features, rng), batch[fold])

    if recipe.distortions:  # long fits, worth the memory of running side by side
        pairs = list(zip(folds, rng.spawn(len(folds)), strict=True))
        judged = map_threads(lambda pair: judge(*pair), pairs)
    else:
        judged = (judge(fold, rng) for fold in folds)
    no_scores = np.empty((0, len(pool.examples.classes)), np.float32)
    nothing = Evidence(no_scores, np.empty(0, np.float32), np.empty(0, bool))
    parts = zip(nothing, *track(judged, len(folds), "Validating"), strict=True)
    evidence, rows = Evidence(*map(np.concatenate, parts)), np.concatenate([sample[:0], *folds])
    trust = trust.fit(evidence, labels[rows], pool.examples.odd_classes(), writers[rows] >= 0)
    if len(rows) < FEWEST_HELD_OUT:
        warn(
            f"only {len(rows)} images could be held out, too few to calibrate on, so no answer "
            f"will be `ok`; train on {FEWEST_HELD_OUT} or more, or `teach` a larger model"
        )
    if not len(rows):
        return trust, Validation(method="none: one image a class", held_out=0)
    method = f"{len(folds)} of {trust.folds} stratified folds"
    figures = _figures(method, trust, evidence, labels[rows], writers[rows])
    hashes, classes = image_hashes(pool.examples.images[sample[rows]]), pool.examples.classes
    held_out = (own + classes[label] for own, label in zip(hashes, labels[rows], strict=True))
    return trust, figures.model_copy(update={"fingerprint": unordered_fingerprint(held_out)})


def unordered_fingerprint(items: Iterable[str]) -> str:
    """An error rate does not depend on the order of its pictures, which their names decide."""
    return hashlib.sha256(ascii(sorted(items)).encode()).hexdigest()


def _figures(
    method: str, trust: Calibration, evidence: Evidence, labels: Ints, writers: Ints
) -> Validation:
    decision = trust.decide(evidence, np.zeros(len(labels), np.uint8))
    right, ok, named = decision.choice == labels, decision.status == OK, writers >= 0
    new_writers = None
    if named.any():
        new_writers = NewWriters(
            writers=len(np.unique(writers[named])),
            held_out=int(named.sum()),
            errors=int(np.sum(named & ~right)),
            ok=int(np.sum(named & ok)),
            errors_among_ok=int(np.sum(named & ok & ~right)),
        )
        method += f", with {new_writers.writers} writers each held out whole"
    return Validation(
        method=method,
        held_out=len(labels),
        error_rate=float(np.mean(~right)),
        calibration_error=calibration_error(decision.confidence, right),
        ok_rate=float(np.mean(ok)),
        new_writers=new_writers,
    )
