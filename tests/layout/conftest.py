import pytest

import eigendigits
from tests.support import forms


@pytest.fixture(scope="package")
def reader():
    return eigendigits.load("numbers@1")


@pytest.fixture(scope="package")
def hand(small):
    return forms.Hand(small.x_test, small.y_test)
