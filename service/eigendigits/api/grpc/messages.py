"""The messages of inference.proto, from its compiled form.

They have a pool of their own, since Triton's client defines the same names in the default one.
"""

from pathlib import Path
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessages

from eigendigits.errors import UnparsableError

SERVICE = "inference.GRPCInferenceService"

_COMPILED = Path(__file__).with_name("inference.binpb")
_CLASSES = GetMessages(FileDescriptorSet.FromString(_COMPILED.read_bytes()).file)


def decode(name: str, content: bytes) -> Any:
    return parse(_CLASSES[f"inference.{name}"], content)


def parse(kind: Any, content: bytes) -> Any:
    try:
        return kind.FromString(content)
    except DecodeError:
        raise UnparsableError(f"the message is not a valid {kind.__name__}") from None


def encode(kind: str, /, **fields: Any) -> bytes:
    content: bytes = _CLASSES[f"inference.{kind}"](**fields).SerializeToString()
    return content
