"""The bodies that /reconstruct takes in place of pictures: /embed's reply, or its weights alone."""

import msgspec
import numpy as np
from msgspec import Raw

from eigendigits.api.http.bodies.json_arrays import decode_json, read_array, split_list
from eigendigits.arrays import Floats
from eigendigits.errors import BadValueError
from eigendigits.intake.pictures import Pictures
from eigendigits.serving.settings import ServiceSettings
from eigendigits.serving.tasks import Inputs


class Embedded(msgspec.Struct, forbid_unknown_fields=True):
    """What /embed gives for one picture."""

    weights: Raw = Raw()
    filename: str = ""
    space: str | None = None

    def read(self, name: str) -> Floats:
        if self.space not in (None, "pixels"):
            raise BadValueError(f"{name} are not pixel weights; embed without the option space")
        try:
            return read_array(self.weights)
        except BadValueError as error:
            raise error.about(name) from None


class _Result(Embedded):
    """In a batch with `errors=inline`, it may be an error instead."""

    status: Raw = Raw()
    error: Raw = Raw()


_RESULT = msgspec.json.Decoder(_Result)


def read_weights(given: Embedded, limits: ServiceSettings) -> Inputs:
    weights = given.read("weights")
    rows = np.atleast_2d(weights)
    limits.check_batch(len(rows))
    return _inputs(rows, [given.filename] * len(rows), single=weights.ndim == 1)


def read_results(text: Raw, limits: ServiceSettings) -> Inputs:
    items = split_list(text, limits.max_batch + 1) if memoryview(text)[0] == ord("[") else []
    limits.check_batch(len(items))
    results = [decode_json(bytes(item), _RESULT) for item in items]
    found = {n: one.read(f"results[{n}].weights") for n, one in enumerate(results) if one.weights}
    shapes = {weights.shape for weights in found.values()}
    if len(shapes) != 1 or len(shape := shapes.pop()) != 1:
        raise BadValueError("results must be those of /embed, with equally long lists of weights")
    # Checked before the rows are made, since each error in the list stands for a whole row.
    limits.check_body(4 * len(results) * shape[0], is_json=True)
    rows = np.full((len(results), *shape), np.nan, np.float32)
    rows[list(found)] = list(found.values())
    return _inputs(rows, [one.filename for one in results], single=False)


def _inputs(rows: Floats, filenames: list[str], single: bool) -> Inputs:
    names = [f"results[{n}]" for n in range(len(rows))]
    return Inputs(Pictures([], single, names), filenames, weights=rows)
