"""Measures `audit` and the readers of packed datasets, for docs/audit.md and docs/cli.md.

    python -m benchmarks.labels planted   # 40 wrong labels in 2,000, ten times over
    python -m benchmarks.labels speed     # all of MNIST, against training on it
    python -m benchmarks.labels memory    # a folder of large pictures, its zip and its Parquet

EIGENDIGITS_DATA names the folder that holds mnist/.
"""

import argparse
import shutil
from multiprocessing import Process
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cluster import MNIST, eigendigits


def planted(folder):
    import numpy as np

    from eigendigits.datasets import read_dataset
    from eigendigits.training.audit import audit

    mnist = read_dataset(MNIST, "train")
    for seed in range(10):
        rng = np.random.default_rng(seed)
        sample = mnist.take(rng.choice(len(mnist), 2000, replace=False))
        wrong, labels = rng.choice(2000, 40, replace=False), sample.labels.astype(int)
        labels[wrong] = (labels[wrong] + rng.integers(1, 10, 40)) % 10
        np.savez(folder / "planted.npz", x=sample.pictures, y=labels)
        first = audit(folder / "planted.npz").summary()["suspects"][:50]
        print(sum(suspect["index"] in wrong for suspect in first), "of 40 among the first 50")


def speed(folder):
    train, audit = (
        eigendigits("train", MNIST, "--recipe", "quick", "--models", folder),
        eigendigits("audit", MNIST),
    )
    print(
        f"train {train.cpu_seconds:.1f} s, audit {audit.cpu_seconds:.1f} s of CPU time: "
        f"{audit.cpu_seconds / train.cpu_seconds:.2f}×; {train.megabytes:.0f} and "
        f"{audit.megabytes:.0f} MB; {len(audit.result['suspects'])} suspects and "
        f"{len(audit.result['duplicates'])} groups of duplicates in {audit.result['total']:,}"
    )


def _write_scans(folder):
    import numpy as np
    from PIL import Image

    from eigendigits.datasets import read_dataset
    from tests.support.dataset_files import write_parquet

    digits, rng = read_dataset(MNIST, "test", limit=1000), np.random.default_rng(0)
    for n, (image, label) in enumerate(zip(digits.pictures, digits.labels, strict=True)):
        (folder / "scans" / label).mkdir(parents=True, exist_ok=True)
        ink = np.asarray(Image.fromarray(image).resize((700, 700))) * 0.8
        scan = (240 - ink + rng.integers(0, 12, ink.shape)).astype(np.uint8)
        Image.fromarray(scan).save(folder / "scans" / label / f"{n}.bmp")
    files = sorted(folder.glob("scans/*/*"))
    write_parquet(folder / "scans.parquet", files, [file.parent.name for file in files], group=100)
    shutil.make_archive(folder / "scans", "zip", folder / "scans")


def memory(folder):
    writer = Process(target=_write_scans, args=[folder])  # so that our own peak stays low
    writer.start()
    writer.join()
    for data in (folder / name for name in ("scans", "scans.zip", "scans.parquet")):
        size = sum(file.stat().st_size for file in [data, *data.glob("*/*")]) / 1e6
        run = eigendigits("train", data, "--recipe", "eigendigits", "--models", folder / "models")
        print(
            f"{data.name:14} {size:4.0f} MB; peak {run.megabytes:.0f} MB;",
            run.result["digest"][:12],
        )


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (planted, speed, memory)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    with TemporaryDirectory() as scratch:
        measures[parser.parse_args().measure](Path(scratch))
