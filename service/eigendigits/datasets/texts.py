"""A reader's data: pictures, and a listing that gives the text of each."""

from pathlib import Path

from eigendigits.datasets import read_dataset
from eigendigits.datasets.dataset import Dataset
from eigendigits.datasets.listing import LISTINGS, Listing, as_listing
from eigendigits.datasets.splits import Split, SplitChoice


def find_texts(path: Path, choice: SplitChoice) -> Listing | None:
    """Return the listing with a `text` column that a path is, holds, or holds in a split."""
    tables = [("", path)] if path.suffix.lower() in (".csv", ".tsv") else []
    tables += [(split, path / split / name) for split in ("", "train", "test") for name in LISTINGS]
    listings = ((split, as_listing(table)) for split, table in tables if table.is_file())
    found = {split: listing for split, listing in listings if listing and "text" in listing.columns}
    return choice.choose(found, path) if found else None


def read_texts(path: Path, default: Split, split: Split | None, limit: int | None) -> Dataset:
    """Label each picture with its text. In any other dataset, the classes are the texts."""
    return read_dataset(path, default, split, limit=limit, as_text=True)
