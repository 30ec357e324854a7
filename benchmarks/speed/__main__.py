"""EigenDigits against its peers, interleaved in one run: `make bench`."""

import argparse
import os
import platform
import re
import shutil
from pathlib import Path

from benchmarks.speed import in_process, kernels, layers, over_grpc, over_http, reading, training
from benchmarks.speed.contest import Bench, data_folder, read_mnist

PARTS = {
    "classify": in_process.classify,
    "search": in_process.search,
    "read": reading.against_ocr,
    "kernels": kernels.against_libraries,
    "http": over_http.rates,
    "layers": layers.layers,
    "grpc": over_grpc.rates,
    "load": over_http.latency_under_load,
    "start": over_http.start,
    "default": training.default_recipe,
    "train": training.against_scikit_learn,
    "scale": training.at_ten_times_the_size,
}


def hardware() -> str:
    details = Path("/proc/cpuinfo").read_text()
    name = re.findall(r"model name\s*: (.*)", details) or [platform.machine()]
    vectors = [flag for flag in ("avx2", "avx512f") if flag in details]
    system = f"{platform.system()}, Python {platform.python_version()}"
    return f"{name[0]}, {os.cpu_count()} cores, {' '.join(vectors)}; {system}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--mlserver", type=Path, required=True, help="its executable")
    options = parser.parse_args()
    data = data_folder()
    cnn = data / "peers" / "mnist-8.onnx"
    if not (data / "mnist").is_dir():
        parser.error("run `eigendigits fetch mnist`, or set EIGENDIGITS_DATA to a folder with it")
    if "classify" in options.only and not cnn.is_file():
        parser.error(f"put the ONNX model zoo's mnist-8.onnx at {cnn}")
    if {"http", "layers", "load"}.intersection(options.only) and not shutil.which("wrk"):
        parser.error("install wrk, which makes the HTTP load")
    if "read" in options.only and not (shutil.which("tesseract") and (data / "amounts").is_dir()):
        parser.error(f"install tesseract, and put pictures of amounts in {data / 'amounts/test'}")

    bench = Bench(*read_mnist(data / "mnist"), cnn, options.mlserver.absolute(), options.rounds)
    print(hardware())
    print(f"Each figure is the median of {bench.rounds} rounds (least to most).")
    for part in options.only:
        PARTS[part](bench)


if __name__ == "__main__":
    main()
