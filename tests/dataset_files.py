"""Writes datasets in each of the layouts that are read."""

import gzip
import struct

import numpy as np
from PIL import Image


def idx_file(array):
    header = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
    return header + array.astype(np.uint8).tobytes()


def write_idx(folder, stem, images, labels, packed=True):
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in {"images-idx3": images, "labels-idx1": labels}.items():
        content = gzip.compress(idx_file(array)) if packed else idx_file(array)
        (folder / f"{stem}-{name}-ubyte{'.gz' * packed}").write_bytes(content)
    return folder


def write_folders(folder, images, labels):
    for n, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / str(label) / f"{n:03}.png")
    return folder
