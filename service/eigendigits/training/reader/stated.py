"""The options that a reader's figure was measured with, as plain values."""

import hashlib
from typing import Any

from msgspec import Struct
from msgspec.structs import fields

from eigendigits.reading.fields import Candidates, Grid
from eigendigits.reading.forms.form import Form
from eigendigits.reading.recognise.format import Format


def stated(options: Struct) -> dict[str, Any]:
    """Return those that are set, spelled as on the command line. The format is always there."""
    found: dict[str, Any] = {}
    for option in fields(options):
        if isinstance(value := getattr(options, option.name), Struct):
            found |= stated(value)
        elif isinstance(value, Format):
            found[option.name] = value.name
        elif value != option.default:
            found[option.name] = _spelled(value)
    return found


def stated_form(form: Form, name: str) -> dict[str, Any]:
    own = {name: stated(zone.options) for name, zone in form.zones.items()}
    return {"form": name, "fields": own}


def _spelled(value: object) -> object:
    if isinstance(value, Grid):
        return "{}x{}".format(*value.shape) if value.shape else "auto"
    if isinstance(value, Candidates):  # a roster is long, and may be private
        digest = hashlib.sha256(repr(sorted(value)).encode()).hexdigest()
        return f"{len(value):,} texts ({digest[:12]})"
    return ",".join(map(str, value)) if isinstance(value, tuple) else value
