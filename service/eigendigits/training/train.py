"""From a recipe and labelled data to a calibrated model."""

from typing import Any, Literal, overload

import numpy as np

from eigendigits.arrays import Floats, Ints, as_rows
from eigendigits.classifiers import Classifier
from eigendigits.datasets import Split
from eigendigits.errors import BadValueError, DatasetError
from eigendigits.model.artifact import assemble
from eigendigits.model.fitted import Model
from eigendigits.model.gallery import WEIGHTS, Gallery
from eigendigits.model.reader import Reader
from eigendigits.model.reader_recipe import ReaderRecipe, read_any_recipe
from eigendigits.model.recipe import Recipe, RecipeSource
from eigendigits.model.record import Record, TrainingData
from eigendigits.model.registry import BUNDLED, READER, Folder, Kind, Registry, check_name
from eigendigits.numerics.search import SearchIndex
from eigendigits.numerics.threads import one_blas_thread
from eigendigits.progress import stage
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
from eigendigits.training.reader.train import train_reader
from eigendigits.training.validation import validate


@overload
def train(
    data: Any, labels: Any = None, *, recipe: Literal["numbers"] | ReaderRecipe, **options: Any
) -> Reader: ...
@overload
def train(
    data: Any, labels: Any = None, *, recipe: RecipeSource = "default", **options: Any
) -> Model: ...
def train(  # type: ignore[misc]
    data: Any,
    labels: Any = None,
    *,
    recipe: RecipeSource | ReaderRecipe = "default",
    name: str | None = None,
    models: Folder | None = None,
    promote: bool = False,
    per_class: int | None = None,
    limit: int | None = None,
    split: Split | None = None,
    seed: int = 0,
    labelled_by: Literal["given", "clusters"] = "given",
    skip_unreadable: bool = False,
    format: str | None = None,
) -> Model | Reader:
    """Fit a model to a dataset's path, several such, or images and their labels.

    Given a `name`, `models` or `promote`, it is also stored as a new version in the registry.
    """
    plan, registry = read_any_recipe(recipe), Registry(models)
    kind = Reader if isinstance(plan, ReaderRecipe) else Model
    usual_name = READER if kind is Reader else BUNDLED[0]
    target = check_name(usual_name if name is None else name)
    if seed < 0:
        raise BadValueError(f"seed is {seed}; expected a whole number from 0")
    if stored := name is not None or models is not None or promote:
        registry.check_writable()
        registry.check_kind(target, kind.kind)
    if isinstance(plan, ReaderRecipe):
        checkpoints = registry.root / ".checkpoints" if stored else None
        reader = train_reader(
            plan, data, labels, format, split, limit, per_class, seed, skip_unreadable, checkpoints
        )
        return store(reader, target, models, promote) if stored else reader
    if format is not None:
        raise BadValueError("format is for a reader; add --recipe numbers")
    datasets = as_datasets(data, labels, "train", split, plan.image.size, limit)
    plan = plan._replace(image=sized(plan.image, datasets[0]))
    examples = gather_examples(plan.image, datasets, per_class, skip_unreadable=skip_unreadable)
    if len(examples.classes) < 2:
        raise DatasetError(
            f"the data has only the class {examples.classes[0]!r}; a model needs two or more"
        )
    with one_blas_thread():
        model = _fit(plan, examples, seed, labelled_by)
    return store(model, target, models, promote) if stored else model


def store(model: Kind, name: str, models: Folder | None, promote: bool) -> Kind:
    """Store a model as the next version of a name."""
    registry = Registry(models)
    stored = registry.store(model, name)
    if promote and stored.version:
        registry.promote(name, stored.version, keep_taught=model.record.parent is not None)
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
    trust, validation = validate(recipe, pool, sample, fixed, batch, rng)

    with stage("Fitting"):
        learned, features = fitting.fit_steps(learning, batch, labels, rng)
        del batch
        recipe, everything = recipe._replace(steps=fixed + learned), np.arange(len(pool.labels))
        if len(sample) < len(everything):
            features = as_rows(pool.through(recipe.steps, everything))
        classifier = pool.fit_classifier(recipe, everything, features, rng)
        recipe = recipe._replace(classifier=classifier, trust=trust)
        nearest_rows = _nearest_to_centres(classifier, features)
        del features
    with stage("Finding the pixel eigenspace"):
        if recipe.eigenspace:
            real = sample[pool.is_real(sample)]
            space = recipe.eigenspace.fit(examples.images[real], examples.labels[real], rng)
            recipe = recipe._replace(eigenspace=space)
        recipe = recipe._replace(neighbors=_gallery(recipe, pool, nearest_rows))

    if labelled_by == "clusters":
        method = f"{validation.method}, against labels from clusters, which may be wrong"
        validation = validation.model_copy(update={"method": method})
    record = Record(seed=seed, data=_describe(pool, labelled_by), validation=validation)
    return assemble(recipe, examples.classes, record)


def _nearest_to_centres(classifier: Classifier, features: Floats) -> Ints:
    """Return a few training rows for each prototype that is not one itself."""
    centres = classifier.prototypes[classifier.rows < 0]
    return SearchIndex(features).nearest(centres, 8)[0] if len(centres) else np.empty((0, 8), int)


def _gallery(recipe: Recipe, pool: Pool, nearest_rows: Ints) -> Gallery:
    """A prototype that is an image shows itself; a centre, the mean of the images nearest it."""
    sources = recipe.classifier.rows
    weights = pool.through([recipe.pixel_space], np.arange(len(pool.labels)), slice(WEIGHTS))
    shown, centres = weights[sources], sources < 0
    shown[centres] = weights[nearest_rows].mean(axis=1)
    rows = np.full(len(sources), -1)
    given = ~centres & pool.is_real(sources)
    rows[given] = pool.examples.rows[sources[given]]
    return recipe.neighbors.showing(rows, shown)


def _describe(pool: Pool, labelled_by: Literal["given", "clusters"]) -> TrainingData:
    images, labels, classes, *_ = pool.examples
    # The first few are among any `--limit` of the same data, and the others among most subsets.
    samples = np.union1d(
        np.arange(len(images))[:16], np.linspace(0, len(images) - 1, 32, dtype=int)
    )
    return TrainingData(
        count=len(images),
        generated=len(pool.generated),
        labels=labelled_by,
        fingerprint=fingerprint(images, np.array(classes)[labels].tolist()),
        samples=image_hashes(images[samples]),
    )
