"""Chromium and Firefox, for the tests of pages."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.programs import IS_ROOT, program

expect.set_options(timeout=30_000)


def phone(width=320, height=640):
    return {"viewport": {"width": width, "height": height}, "is_mobile": True, "has_touch": True}


@contextmanager
def chromium():
    quiet = "gpu", "quic", "background-networking", "component-update", "sync"
    flags = [f"--disable-{name}" for name in quiet] + ["--no-first-run"]
    flags += ["--no-sandbox"] if IS_ROOT else []
    path = program("chromium-headless-shell")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)


@contextmanager
def visiting(browser, url, path="", **device):
    """Open a page. It must not throw, break its content policy, or ask for another's files."""
    faults = []
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"], **device) as tab:
        page = tab.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on(
            "request",
            lambda sent: sent.url.startswith((url, "blob:")) or faults.append(sent.url),
        )
        page.goto(url + path)
        yield page
    assert not faults


@contextmanager
def firefox(downloads):
    """Playwright drives only its own build of Firefox, so this one is Selenium's."""
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        yield driver


def fits_the_screen(page):
    width = page.evaluate("document.documentElement.scrollWidth")
    return width <= page.viewport_size["width"]


def downloaded(page, act):
    """The name and text of the file that `act` saves."""
    with page.expect_download() as download:
        act()
    return download.value.suggested_filename, download.value.path().read_bytes().decode()
