"""Downloads MNIST."""

import gzip
import hashlib
import zlib
from pathlib import Path

import httpx

from eigendigits.errors import DatasetError
from eigendigits.outputs import check_folder, write_output
from eigendigits.progress import track

MNIST_URL = "https://ossci-datasets.s3.amazonaws.com/mnist"

# Of the unpacked bytes, since mirrors compress them differently.
MD5 = {
    "train-images-idx3-ubyte": "6bbc9ace898e44ae57da46a324031adb",
    "train-labels-idx1-ubyte": "a25bea736e30d166cdddb491f175f624",
    "t10k-images-idx3-ubyte": "2646ac647ad5339dbf082846283269ea",
    "t10k-labels-idx1-ubyte": "27ae3e4e09519cfbb04c329615203637",
}


def fetch_mnist(folder: Path, url: str = MNIST_URL) -> list[Path]:
    """Get the files that the folder lacks. Each appears whole and checked, or not at all."""
    check_folder(folder)
    for name, checksum in track(MD5.items(), len(MD5), "Downloading"):
        target, source = folder / f"{name}.gz", f"{url.rstrip('/')}/{name}.gz"
        if target.is_file() and _unpacked_md5(target.read_bytes()) == checksum:
            continue
        if _unpacked_md5(content := _download(source)) != checksum:
            raise DatasetError(f"{source} has the wrong checksum; try again, or another --url")
        write_output(target, content)
    return [folder / f"{name}.gz" for name in MD5]


def _download(source: str) -> bytes:
    try:
        # Raw, or a server that labels the file as gzip-encoded would have it unpacked.
        plain = {"Accept-Encoding": "identity"}
        with httpx.stream("GET", source, headers=plain, follow_redirects=True, timeout=30) as reply:
            if not reply.is_success:
                raise DatasetError(f"{source} answered {reply.status_code}; try another --url")
            return b"".join(reply.iter_raw())
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise DatasetError(f"cannot download {source}: {error}") from None


def _unpacked_md5(content: bytes) -> str | None:
    try:
        return hashlib.md5(gzip.decompress(content), usedforsecurity=False).hexdigest()
    except (EOFError, OSError, zlib.error):
        return None
