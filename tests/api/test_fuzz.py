"""The service's own parsers agree with others' on sound input, and refuse damaged input."""

import json
from io import BytesIO
from random import Random

import httpx
import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from eigendigits.api.http.bodies import json_arrays
from eigendigits.api.http.bodies.json_arrays import read_array, read_pixels, split_list
from eigendigits.api.http.bodies.multipart import read_multipart
from eigendigits.api.http.bodies.npy import read_npy
from eigendigits.errors import BadValueError
from tests.support.servers import InProcess, base64_png, npy_file, picture_file

ROUNDS = 300
SPLINTERS = [
    *(bytes([byte]) for byte in b"[]{}(),:;\"'\\-.e0 \0\xff"),
    *b'null true 1e999 -1 [] [[ "" \\ud800 \\u0000 99999999999999999999 2147483648 --a'.split(),
    b"\r\n",
]

NUMBERS = st.from_regex(
    r"-?(0|[1-9][0-9]{0,22})(\.[0-9]{1,22})?([eE][-+]?[0-9]{1,3})?", fullmatch=True
)
SCALARS = st.integers(0, 1200) | st.sampled_from([True, False, None, 0.5, -1, "", {}])
NESTS = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3), max_leaves=8)
TEXTS = st.text('[]{},"\\ aé', max_size=5)
VALUES = st.recursive(
    SCALARS | TEXTS, lambda x: st.lists(x) | st.dictionaries(TEXTS, x, max_size=2)
)
LAYOUTS = st.sampled_from(
    [{}, {"separators": (",", ":")}, {"separators": (" ,\r", ":"), "indent": 1}]
)


@pytest.fixture(scope="module", autouse=True)
def checked_kernels():
    """As they ship, the kernels would read or write past an array's end in silence."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("_read", "_read_pixels", "_items"):
            checked = numba.njit(getattr(json_arrays, name).py_func, boundscheck=True)
            patch.setattr(json_arrays, name, checked)
        yield


@pytest.fixture(scope="module")
def client():
    return InProcess(access_log=False, max_image_pixels=10**6)


def plain_array(value):
    """Return what NumPy makes of parsed JSON, or None if the service should refuse it."""
    cells = np.array(value, object)
    kinds = set(map(type, cells.flat))
    if 1 <= cells.ndim <= 4 and (kinds <= {int, float} or kinds == {bool}):
        return cells.astype(np.float32)
    return None


@settings(max_examples=100)
@given(st.lists(NUMBERS, min_size=1, max_size=5))
def test_json_numbers_are_read_as_python_reads_them(numbers):
    with np.errstate(over="ignore"):
        expected = np.array([float(number) for number in numbers]).astype(np.float32)
    found = read_array(memoryview(f"[{','.join(numbers)}]".encode()))
    np.testing.assert_allclose(found, expected, rtol=2e-7, atol=2e-45)


@settings(max_examples=300)
@given(
    NESTS | arrays.arrays("u1", arrays.array_shapes(max_dims=5, min_side=0, max_side=2)), LAYOUTS
)
def test_json_lists_become_the_array_that_numpy_makes_or_are_refused(value, layout):
    text = json.dumps(value, default=np.ndarray.tolist, **layout).encode()
    if (expected := plain_array(json.loads(text))) is None:
        with pytest.raises(BadValueError):
            read_array(memoryview(text))
    else:
        np.testing.assert_array_equal(read_array(memoryview(text)), expected, strict=True)


LEVELS = st.integers(0, 255) | st.integers(0, 1) | st.sampled_from([256, 1000, 2.0, -1, True, [7]])
ROWS = st.lists(LEVELS, min_size=2, max_size=4) | st.lists(
    st.integers(0, 255), min_size=3, max_size=3
)


@settings(max_examples=300)
@given(st.lists(ROWS, max_size=3) | st.tuples(ROWS, ROWS).map(lambda two: two[0] + two[1]), LAYOUTS)
def test_the_quick_way_takes_just_whole_pixels_at_the_size_given(value, layout):
    cells = np.array(value, object)
    is_plain = cells.shape in [(6,), (2, 3)] and set(map(type, cells.flat)) == {int}
    found = read_pixels(memoryview(json.dumps(value, **layout).encode()), (2, 3))
    if is_plain and cells.min() >= 0 and 1 < cells.max() <= 255:
        np.testing.assert_array_equal(found, cells.reshape(2, 3))
    else:
        assert found is None


@given(st.lists(VALUES, max_size=4), LAYOUTS, st.integers(1, 5))
def test_a_json_list_splits_into_its_items(values, layout, most):
    items = split_list(memoryview(json.dumps(values, **layout).encode()), most)
    assert [json.loads(bytes(item)) for item in items] == values[:most]


@given(
    arrays.arrays(
        st.sampled_from(["?", "u1", "i1", "<u2", ">i4", "<i8", "<f2", ">f4", "<f8"]),
        arrays.array_shapes(min_dims=0, max_dims=4, max_side=3),
    ),
    st.sampled_from("CF"),
    st.sampled_from([(1, 0), (2, 0), (3, 0)]),
)
def test_a_npy_is_read_as_numpy_wrote_it(array, order, version):
    file = BytesIO()
    np.lib.format.write_array(file, np.array(array, order=order), version)
    np.testing.assert_array_equal(read_npy(file.getvalue()), array, strict=True)


def test_a_npy_from_python_2_is_read():
    body = npy_file(np.eye(3, 5, dtype="u1")).replace(b"(3, 5), }  ", b"(3L, 5L), }")
    with pytest.warns(UserWarning, match="Python 2"):
        np.testing.assert_array_equal(read_npy(body), np.eye(3, 5))


CONTENTS = st.lists(st.sampled_from([b"\r\n", b"\r\n--", b"-", b"\0", b"ed", b"\r"])).map(b"".join)


@given(st.lists(st.tuples(st.text("a;= 'é七.", min_size=1), CONTENTS), min_size=1, max_size=4))
def test_a_form_is_read_as_httpx_wrote_it(files):
    kind = b"multipart/form-data; boundary=edge"
    parts = [("files", file) for file in files]
    body = httpx.Request("POST", "/", files=parts, headers={b"content-type": kind}).read()
    contents, names, *_ = read_multipart(body, kind, 4)
    assert list(zip(names, contents, strict=True)) == files


def damaged(body, random):
    """Make a few small changes, mostly near the ends, where the structure is."""
    body = bytearray(body)
    for _ in range(random.choice([1, 1, 2, 4])):
        near = random.randrange(min(len(body), 160) + 1)
        at = random.choice([near, near, len(body) - near, random.randrange(len(body) + 1)])
        new = random.choice(
            [b"", random.randbytes(1), body[near:][:9], *random.sample(SPLINTERS, 3)]
        )
        body[at : at + random.choice([0, 0, 1, 1, 1, 2, 5, 10**6])] = new
    return bytes(body)


def sound_requests(digit):
    """Return each parser's path, headers and a body that it accepts."""
    pair = np.stack([digit, digit])
    files = [("files", ("7.png", picture_file(digit)))] * 2
    form = {"content-type": "multipart/form-data; boundary=a"}
    image = {"shape": [2, 28, 28], "datatype": "UINT8", "name": "image"}
    in_json = {"id": "a", "inputs": [image | {"data": pair.ravel().tolist()}]}
    head = json.dumps({"inputs": [image | {"parameters": {"binary_data_size": pair.size}}]})
    length = {"inference-header-content-length": str(len(head))}
    batch = {"images": [digit.tolist(), base64_png(digit)]}
    return {
        "one JSON array": ("/classify", {}, json.dumps({"image": (digit / 255).tolist()}).encode()),
        "a JSON batch": ("/embed?errors=inline", {}, json.dumps(batch).encode()),
        "weights": ("/reconstruct", {}, b'{"weights": [[-3.5, 7e2], [0, 1]]}'),
        "npy": ("/classify", {"content-type": "application/x-npy"}, npy_file(pair.astype("<f4"))),
        "form": ("/classify", form, httpx.Request("POST", "/", files=files, headers=form).read()),
        "JSON tensor": ("/v2/models/digits/infer", {}, json.dumps(in_json).encode()),
        "binary tensor": ("/v2/models/digits/infer", length, head.encode() + pair.tobytes()),
    }


@pytest.mark.parametrize("kind", sound_requests(np.zeros((28, 28), np.uint8)))
def test_a_damaged_body_is_answered_or_refused_in_a_few_words(client, small, kind):
    path, headers, body = sound_requests(small.x_test[0])[kind]
    random, statuses = Random(kind), set()
    for _ in range(ROUNDS):
        sent = damaged(body, random)
        reply = client.post(path, content=sent, headers=headers)
        assert reply.status_code in (200, 400, 413, 415, 422), sent[:400]
        assert reply.is_success or len(reply.json()["error" if "v2" in path else "detail"]) < 300
        statuses.add(reply.status_code)
    assert {200, 400, 422} <= statuses
