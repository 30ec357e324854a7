"""From a recipe and labelled data to a calibrated model."""

import warnings
from typing import Any, Literal

import numpy as np

from eigendigits.arrays import Floats, Ints, as_rows
from eigendigits.classifiers import Classifier
from eigendigits.datasets import Split
from eigendigits.errors import BadValueError, DatasetError, EigenDigitsWarning
from eigendigits.model.artifact import assemble
from eigendigits.model.fitted import Model
from eigendigits.model.gallery import WEIGHTS, Gallery
from eigendigits.model.recipe import Recipe, RecipeSource, read_recipe
from eigendigits.model.record import Record, TrainingData, Validation
from eigendigits.model.registry import BUNDLED, Folder, Registry, check_name
from eigendigits.model.trust import FEWEST_HELD_OUT, OK, Evidence, Trust
from eigendigits.numerics.search import SearchIndex
from eigendigits.numerics.threads import one_blas_thread
from eigendigits.progress import stage, track
from eigendigits.training import fitting
from eigendigits.training.examples import (
    Examples,
    as_datasets,
    fingerprint,
    gather_examples,
    image_hashes,
    sized,
)
from eigendigits.training.generated import generated_digits
from eigendigits.training.pool import Pool
from eigendigits.training.scores import calibration_error


def train(
    data: Any,
    labels: Any = None,
    *,
    recipe: RecipeSource = "default",
    name: str | None = None,
    models: Folder | None = None,
    promote: bool = False,
    per_class: int | None = None,
    split: Split | None = None,
    seed: int = 0,
    labelled_by: Literal["given", "clusters"] = "given",
) -> Model:
    """Fit a model to a dataset's path, several such, or images and their labels.

    Given a `name`, `models` or `promote`, it is also stored as a new version in the registry.
    """
    plan, target = read_recipe(recipe), check_name(BUNDLED[0] if name is None else name)
    if seed < 0:
        raise BadValueError(f"seed is {seed}; expected a whole number from 0")
    datasets = as_datasets(data, labels, "train", split, plan.image.size)
    plan = plan._replace(image=sized(plan.image, datasets[0]))
    examples = gather_examples(plan.image, datasets, per_class)
    if len(examples.classes) < 2:
        raise DatasetError(
            f"the data has only the class {examples.classes[0]!r}; a model needs two or more"
        )
    with one_blas_thread():
        model = _fit(plan, examples, seed, labelled_by)
    if name is None and models is None and not promote:
        return model
    return keep(model, target, models, promote)


def keep(model: Model, name: str, models: Folder | None, promote: bool) -> Model:
    """Store a model as the next version of a name."""
    registry = Registry(models)
    stored = registry.store(model, name)
    if promote and stored.version:
        registry.promote(name, stored.version)
    return stored


def _fit(
    recipe: Recipe, examples: Examples, seed: int, labelled_by: Literal["given", "clusters"]
) -> Model:
    rng = np.random.default_rng(seed)
    pool = Pool(examples, *generated_digits(recipe, examples, rng))
    sample = pool.sample(rng)
    labels = pool.labels[sample]

    # Steps that learn nothing give the same in every fold, so they run once.
    fixed = fitting.fixed_steps(recipe.steps, examples.images, rng)
    learning = recipe.steps[len(fixed) :]
    batch = pool.through(fixed, sample)
    folds = fitting.held_out_folds(labels, pool.is_real(sample), recipe.trust.folds, rng)
    evidence = [
        fitting.judge_fold(learning, recipe.classifier, batch, labels, fold, rng)
        for fold in track(folds, len(folds), "Validating")
    ]
    trust, validation = _calibrate(recipe.trust, evidence, [labels[f] for f in folds], examples)

    with stage("Fitting"):
        learned, features = fitting.fit_steps(learning, batch, labels, rng)
        del batch
        if len(sample) < len(pool.labels):
            features = as_rows(pool.through(fixed + learned, np.arange(len(pool.labels))))
        classifier = recipe.classifier.fit(features, pool.labels, rng)
        recipe = recipe._replace(steps=fixed + learned, classifier=classifier, trust=trust)
        stand_ins = _nearest_to_centres(classifier, features)
        del features
    with stage("Finding the pixel eigenspace"):
        if recipe.eigenspace:
            real = sample[pool.is_real(sample)]
            space = recipe.eigenspace.fit(examples.images[real], examples.labels[real], rng)
            recipe = recipe._replace(eigenspace=space)
        recipe = recipe._replace(neighbors=_gallery(recipe, pool, stand_ins))

    if labelled_by == "clusters":
        method = f"{validation.method}, against labels from clusters, which may be wrong"
        validation = validation.model_copy(update={"method": method})
    record = Record(seed=seed, data=_describe(pool, labelled_by), validation=validation)
    return assemble(recipe, examples.classes, record)


def _calibrate(
    trust: Trust, folds: list[Evidence], answers: list[Ints], examples: Examples
) -> tuple[Trust, Validation]:
    no_scores = np.empty((0, len(examples.classes)), np.float32)
    nothing = Evidence(no_scores, np.empty(0, np.float32), np.empty(0, bool))
    evidence = Evidence(*map(np.concatenate, zip(nothing, *folds, strict=True)))
    labels = np.concatenate([examples.labels[:0], *answers])
    trust = trust.fit(evidence, labels, examples.odd_classes())
    if len(labels) < FEWEST_HELD_OUT:
        warnings.warn(
            f"only {len(labels)} images could be held out, too few to calibrate on, so no answer "
            f"will be `ok`; train on {FEWEST_HELD_OUT} or more, or `teach` a larger model",
            EigenDigitsWarning,
            stacklevel=4,
        )
    if not len(labels):
        return trust, Validation(method="none: one image a class", held_out=0)
    decision = trust.decide(evidence, np.zeros(len(labels), np.uint8))
    right = decision.choice == labels
    return trust, Validation(
        method=f"{len(folds)} of {trust.folds} stratified folds",
        held_out=len(labels),
        error_rate=float(np.mean(~right)),
        calibration_error=calibration_error(decision.confidence, right),
        ok_rate=float(np.mean(decision.status == OK)),
    )


def _nearest_to_centres(classifier: Classifier, features: Floats) -> Ints:
    """Return a few training rows for each prototype that is not one itself."""
    centres = classifier.prototypes[classifier.rows < 0]
    return SearchIndex(features).nearest(centres, 8)[0] if len(centres) else np.empty((0, 8), int)


def _gallery(recipe: Recipe, pool: Pool, stand_ins: Ints) -> Gallery:
    """A prototype that is an image shows itself; a centre, the mean of the images nearest it."""
    sources = recipe.classifier.rows
    weights = pool.through([recipe.pixel_space], np.arange(len(pool.labels)), slice(WEIGHTS))
    shown, centres = weights[sources], sources < 0
    shown[centres] = weights[stand_ins].mean(axis=1)
    rows = np.full(len(sources), -1)
    given = ~centres & pool.is_real(sources)
    rows[given] = pool.examples.rows[sources[given]]
    return recipe.neighbors.showing(rows, shown)


def _describe(pool: Pool, labelled_by: Literal["given", "clusters"]) -> TrainingData:
    images, labels, classes, *_ = pool.examples
    # The first few are among any `--limit` of the same data, and the others among most subsets.
    witnesses = np.union1d(
        np.arange(len(images))[:16], np.linspace(0, len(images) - 1, 32, dtype=int)
    )
    return TrainingData(
        count=len(images),
        generated=len(pool.generated),
        labels=labelled_by,
        fingerprint=fingerprint(images, np.array(classes)[labels].tolist()),
        samples=image_hashes(images[witnesses]),
    )
