"""A reader's data: pictures, and a listing that gives the text of each."""

from pathlib import Path

from eigendigits.datasets.listing import LISTINGS, Listing, as_listing
from eigendigits.datasets.splits import SplitChoice, split_folders
from eigendigits.datasets.spreadsheet import TABLE_SUFFIXES


def find_texts(path: Path, choice: SplitChoice) -> Listing | None:
    """Return the listing with a `text` column that a path is, holds, or holds in a split."""
    tables = [("", path)] if path.suffix.lower() in TABLE_SUFFIXES else []
    splits = "", *split_folders(folder.name for folder in path.glob("*/"))
    tables += [(split, path / split / name) for split in splits for name in LISTINGS]
    listings = ((split, as_listing(table)) for split, table in tables if table.is_file())
    found = {split: listing for split, listing in listings if listing and "text" in listing.columns}
    return choice.choose(found, path) if found else None
