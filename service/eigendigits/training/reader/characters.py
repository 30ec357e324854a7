"""Which characters a reader takes for which, from an alignment of each text with its reading."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

Pair = tuple[str, str]
"""A true character and the one read. One that was dropped or added is paired with ""."""


def align(truth: str, read: str) -> list[Pair]:
    """Pair the characters with the fewest edits (Levenshtein), preferring substitutions."""
    if truth == read:
        return list(zip(truth, read, strict=True))
    edits = [list(range(len(read) + 1))]
    for i, a in enumerate(truth, 1):
        above, row = edits[-1], [i]
        for j, b in enumerate(read):
            row.append(min(above[j] + (a != b), above[j + 1] + 1, row[j] + 1))
        edits.append(row)
    pairs, i, j = [], len(truth), len(read)
    while i or j:
        if i and j and edits[i][j] == edits[i - 1][j - 1] + (truth[i - 1] != read[j - 1]):
            pairs.append((truth[i := i - 1], read[j := j - 1]))
        elif i and edits[i][j] == edits[i - 1][j] + 1:
            pairs.append((truth[i := i - 1], ""))
        else:
            pairs.append(("", read[j := j - 1]))
    return pairs[::-1]


class Characters(NamedTuple):
    pairs: Counter[Pair]
    unread: int
    """The characters of texts that got no reading. No one of them is to blame for that."""

    @classmethod
    def of(cls, texts: Iterable[tuple[str, str]]) -> Self:
        """Take each true text with its reading."""
        pairs, unread = Counter[Pair](), 0
        for truth, read in texts:
            if read:
                pairs.update(align(truth, read))
            else:
                unread += len(truth)
        return cls(pairs, unread)

    @property
    def confusions(self) -> list[tuple[Pair, int]]:
        """The commonest first."""
        wrong = [(pair, count) for pair, count in self.pairs.items() if pair[0] != pair[1]]
        return sorted(wrong, key=lambda item: (-item[1], item[0]))

    @property
    def counts(self) -> dict[str, int]:
        total = self.unread + sum(count for (true, _), count in self.pairs.items() if true)
        counts = {"total": total, "substituted": 0, "dropped": 0, "added": 0}
        for pair, count in self.confusions:
            counts[kind_of(pair)] += count
        return counts | {"unread": self.unread}

    @property
    def error_rate(self) -> float:
        """The edits that would mend all readings, for each character of the true texts."""
        edits = self.unread + sum(count for _, count in self.confusions)
        return edits / max(self.counts["total"], 1)

    def summary(self) -> dict[str, Any]:
        return {
            "character_error_rate": self.error_rate,
            "characters": self.counts,
            "character_confusions": [
                {"true": true or None, "read": read or None, "count": count}
                for (true, read), count in self.confusions
            ],
        }


def kind_of(pair: Pair) -> str:
    return "substituted" if all(pair) else "dropped" if pair[0] else "added"
