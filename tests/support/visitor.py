"""What a visitor does on the page at /."""

import json
import os
import subprocess

from playwright.sync_api import expect

from tests.support.programs import program


def on_screen(page, stroke):
    box = page.locator("#pad").bounding_box()
    return [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in stroke]


def press_and_drag(page, stroke):
    start, *rest = on_screen(page, stroke)
    page.mouse.move(*start)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point, steps=3)


def choose(page, name, content):
    page.set_input_files("#file", {"name": name, "mimeType": "image/png", "buffer": content})


def choose_all(page, files):
    """Take each file's content by its name."""
    listed = [
        {"name": n, "mimeType": "application/octet-stream", "buffer": c} for n, c in files.items()
    ]
    page.set_input_files("#file", listed)


def sample(page, digit):
    page.get_by_role("button", name=str(digit), exact=True).click()


def shows(page, label):
    expect(page.locator("#label")).to_have_text(label)


def drop(page, *paths):
    dragged = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    screen = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        screen.send("Input.dispatchDragEvent", {"type": kind, "x": 200, "y": 200, "data": dragged})


def hold(page, address):
    """Keep back the next request to an address. Returns a function that waits for it."""
    held = []
    page.route(address, lambda route: held.append(route), times=1)

    def arrived():
        while not held:
            page.wait_for_timeout(10)
        return held[0]

    return arrived


def copy_and_run(page, shell=("sh",), folder=None, **environment):
    page.get_by_role("button", name="Copy").click()
    line = page.evaluate("navigator.clipboard.readText()")
    program("curl")
    done = subprocess.run(
        [program(shell[0]), *shell[1:]],
        input=f"{line}\n".encode(),
        capture_output=True,
        cwd=folder,
        env={"PATH": os.environ["PATH"], "HISTFILE": os.devnull, **environment},
        start_new_session=True,
        check=True,
    )
    return line, json.loads(done.stdout)
