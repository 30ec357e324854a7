import pytest

from tests.support.servers import serving


@pytest.fixture(scope="module")
def server(browser, corrections):
    """For the tests of the page. Other files have a server of their own."""
    with serving(EIGENDIGITS_CORRECTIONS=corrections) as running:
        yield running
