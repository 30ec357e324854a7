import pytest

from tests.support import forms


@pytest.fixture(scope="package")
def hand(small):
    return forms.Hand(small.x_test, small.y_test)
