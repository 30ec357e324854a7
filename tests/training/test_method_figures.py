"""The error of the classical methods on whole datasets, beside the figures known for them."""

import numpy as np
import pytest

import eigendigits
from eigendigits.classifiers.knn import Knn
from eigendigits.classifiers.lvq import Lvq
from eigendigits.classifiers.min_distance import MinDistance
from eigendigits.classifiers.perceptron import Perceptron
from eigendigits.model.pipeline import features, transform
from eigendigits.steps.deskew import Deskew
from eigendigits.steps.pca import Pca

pytestmark = pytest.mark.usefixtures("capped_blas")

# Thomas Breuel's errors in %, by the number of components.
BREUEL = {5: 24.14, 10: 13.59, 20: 8.30, 50: 7.12, 100: 7.57, 200: 7.53, 500: 7.62}


def projected(splits, components):
    space = Pca(components=components).fit(splits.x_train, splits.y_train, np.random.default_rng(0))
    known, unseen = (features([space], x) for x in (splits.x_train, splits.x_test))
    return splits._replace(x_train=known, x_test=unseen)


def percent_wrong(classifier, splits, prototypes=None, components=None):
    known, unseen = splits.x_train[:prototypes, :components], splits.x_test[:, :components]
    labels = splits.y_train[:prototypes].astype(int)
    fitted = classifier.fit(known.copy(), labels, np.random.default_rng(0))
    return 100 * np.mean(fitted.judge(unseen.copy()).scores.argmax(axis=1) != splits.y_test)


@pytest.fixture(scope="module")
def deskewed(mnist):
    known, unseen = (transform([Deskew()], x) for x in (mnist.x_train, mnist.x_test))
    return projected(mnist._replace(x_train=known, x_test=unseen), 500)


@pytest.fixture(scope="module")
def fifty(mnist):
    return projected(mnist, 50)


@pytest.mark.parametrize(("components", "published"), BREUEL.items())
def test_a_thousand_deskewed_prototypes_err_as_published(deskewed, components, published):
    assert percent_wrong(Knn(), deskewed, 1000, components) == pytest.approx(published, abs=0.4)


@pytest.mark.parametrize(
    ("classifier", "most"),
    [
        pytest.param(MinDistance(), 18.25 + 0.3, id="class means"),
        pytest.param(MinDistance(metric="mahalanobis"), 6.24 + 0.3, id="mahalanobis"),
        pytest.param(MinDistance(centres_per_class=50), 4.82 + 0.3, id="50 centres"),
        pytest.param(Lvq(), 5, id="lvq"),
        pytest.param(Perceptron(), 3, id="backprop"),
        pytest.param(Perceptron(rule="rprop"), 3, id="rprop", marks=pytest.mark.slow),
    ],
)
def test_the_error_on_fifty_pixel_components_is_within_its_bound(fifty, classifier, most):
    assert percent_wrong(classifier, fifty) <= most


@pytest.mark.slow
def test_the_default_recipe_trained_on_usps_errs_on_at_most_2_3_percent(data):
    usps = data / "usps" / "usps.npz"
    result = eigendigits.evaluate(usps, model=eigendigits.train(usps))
    assert result.total == 2007
    assert result.error_rate <= 0.023
