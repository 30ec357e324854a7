"""What the review holds an answer to: a field's format, its roster and its checks."""

import re
from collections import defaultdict
from typing import Any

from eigendigits.reading.recognise.alphabet import CURRENCIES, UNITS
from eigendigits.reading.recognise.format import Format
from eigendigits.reading.roster import Roster
from eigendigits.sheets.stack import Setup

# Regular expressions that mean the same in JavaScript, with what to call a text that fits.
_PATTERNS = {
    None: (r"-?[.,]?\d+([-.,/:]\d+)*", "a number"),
    "digits": (r"\d+", "digits only"),
    "number": (r"-?\d*[.,]?\d+", "a number without thousands marks"),
}
_UNIT = f"( ?([{CURRENCIES}]|{'|'.join(UNITS)}))?"


def rules_of(setup: Setup) -> list[dict[str, Any]]:
    rules = []
    for name, field in setup.fields.items():
        rule: dict[str, Any] = {"name": name} | _format(field.format)
        if setup.form:
            own = setup.form.zones[name].options
            rule |= {"min": own.min, "max": own.max, "sumOf": own.sum_of and list(own.sum_of)}
            rule |= {"checkDigit": own.check_digit, "isRequired": own.required}
            if own.kind == "tick":
                rule |= {"pattern": "true|false", "expected": "true or false"}
            elif own.kind == "text":
                rule["pattern"] = None
        if roster := setup.rosters.get(name):
            rule |= {"members": _members(roster), "isUnique": name in setup.unique}
        elif field.candidates:
            rule["members"] = [{"texts": [text], "cells": []} for text in field.candidates]
        rules.append(rule)
    return rules


def _format(format: Format) -> dict[str, Any]:
    if not format.mask:
        pattern, expected = _PATTERNS[format.name]
        return {"pattern": pattern + _UNIT, "expected": expected, "hasValue": format.has_value}
    pattern = re.sub("[^9 ]", r"[\g<0>]", format.mask).replace("9", r"\d").replace(" ", " ?")
    date = format.name if format.name != format.mask else None
    return {"pattern": pattern, "expected": f"of the form {format.name}", "date": date}


def _members(roster: Roster) -> list[dict[str, list[str]]]:
    """A member's first text is the one that is saved: that with all its leading zeros."""
    texts, cells = defaultdict(list), {}
    for text, member in roster.members.items():
        texts[member.line].append(text)
        cells[member.line] = member.cells
    return [
        {"texts": sorted(texts[line], key=lambda text: (not text.isdigit(), -len(text)))}
        | {"cells": cells[line]}
        for line in sorted(texts)
    ]
