"""Writes datasets in each of the layouts that are read."""

import gzip
import json
import struct

import numpy as np
import pyarrow.parquet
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


def write_parquet(path, files, labels, classes=None, named=True, group=None):
    """Write Hugging Face's layout. With `classes`, the labels are places in that list."""
    images = [{"bytes": file.read_bytes(), "path": file.name if named else None} for file in files]
    table = pyarrow.table({"image": images, "label": labels})
    if classes:
        features = {"image": {"_type": "Image"}, "label": {"names": classes, "_type": "ClassLabel"}}
        metadata = {"huggingface": json.dumps({"info": {"features": features}})}
        table = table.replace_schema_metadata(metadata)
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(table, path, row_group_size=group)
    return path
