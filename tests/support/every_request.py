"""Sends every kind of request to a new app. Prints what it compiled late, and all modules."""

import gc
import json
import sys

import numpy as np
from numba.core.dispatcher import Dispatcher
from PIL import Image, ImageDraw

from tests.support import forms
from tests.support.data import FIXTURES, ROOT
from tests.support.servers import InProcess, npy_file, picture_file


def compiled():
    kernels = [thing for thing in gc.get_objects() if type(thing).__base__ is Dispatcher]
    return {f"{kernel.__name__}{types}" for kernel in kernels for types in kernel.signatures}


def pages(digit):
    """A digit on plain, ruled, boxed and speckled paper, in grey, in colour and as transparency."""
    page = np.pad(255 - digit.repeat(4, 0).repeat(4, 1), 40, constant_values=255)
    ruled, boxed = page.copy(), Image.fromarray(page)
    ruled[::30] = ruled[:, ::30] = 150
    ImageDraw.Draw(boxed).rectangle((20, 20, 170, 170), outline=0, width=3)
    speckled = page - np.random.default_rng(0).integers(0, 60, page.shape, np.uint8) * (page > 60)
    for grey in (page, ruled, np.array(boxed), speckled, np.pad(page, 500, constant_values=90)):
        yield from (grey, np.dstack([grey, grey, grey | 128]), np.dstack([grey * 0] * 3 + [~grey]))


def bodies(digits):
    for images in (digits[0], digits[:2], digits, ~digits[:2], digits[0] * 0, digits[:2, 1:]):
        for kind in ("u1", "<i8", "<f2", "<f4", ">f4", "<f8", "?"):
            yield npy_file(images.astype(kind))
        yield npy_file(np.asfortranarray(images))
        yield json.dumps({"images" if images.ndim == 3 else "image": images.tolist()})
    for page in (digits[0], ~digits[0], *pages(digits[0])):
        yield from (picture_file(page), npy_file(page))


client = InProcess(access_log=False)
at_the_start = compiled()
assert at_the_start
digits = np.load(FIXTURES / "mnist.npz")["x_test"][:130]
for body in bodies(digits):
    client.post("/classify", content=body).raise_for_status()
client.post("/classify?top=2&seen=true&labels=1,7", content=npy_file(digits)).raise_for_status()
for url in (
    "/classify?top=2&neighbors=1&seen=true&labels=1,7",
    "/classify?neighbors=9&normalize=always",
    "/embed?normalize=never",
    "/embed?space=classifier&components=1",
    "/reconstruct",
    "/reconstruct?components=3",
):
    for body in (npy_file(digits[0]), npy_file(digits[:3]), picture_file(digits[0])):
        client.post(url, content=body).raise_for_status()
for weights in ([1], [[1, 2], [3, 4]]):
    client.post("/reconstruct", json={"weights": weights}).raise_for_status()
for page in pages(digits[0]):
    client.post("/read?format=number&top=2", content=picture_file(page)).raise_for_status()
for options, file in {
    "candidates=1&candidates=2": (ROOT / "docs/number.png").read_bytes(),
    "boxes=8&preview=true": (ROOT / "docs/samples/exams.pdf").read_bytes(),
    "grid=auto": (ROOT / "docs/samples/table.jpg").read_bytes(),
    "grid=9x9&format=9": (ROOT / "docs/samples/sudoku.jpg").read_bytes(),
    "boxes=2&region=0,0,1,0.9": forms.document([forms.boxed("42", "comb")] * 2, "TIFF"),
}.items():
    client.post(f"/read?{options}", content=file).raise_for_status()
blank, file = (ROOT / "docs/samples" / name for name in ("cover.png", "cover.toml"))
parts = {"form": file.read_bytes(), "form_picture": blank.read_bytes(), "file": blank.read_bytes()}
parts["form_files"] = "roster.csv", b"24103450"
client.post("/read", files=parts).raise_for_status()
client.post("/forms/propose", content=blank.read_bytes()).raise_for_status()
client.get("/openapi.json").raise_for_status()
late = {"kernels": compiled() - at_the_start, "modules": set(sys.modules)}
print(json.dumps(late, default=sorted))
