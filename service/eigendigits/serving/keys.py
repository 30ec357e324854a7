"""Optional API keys."""

import hashlib
import hmac

from eigendigits.errors import BadValueError, EigenDigitsError
from eigendigits.serving.settings import ServiceSettings


class UnauthorizedError(EigenDigitsError):
    code = "unauthorized"


class ApiKeys:
    def __init__(self, settings: ServiceSettings) -> None:
        listed = settings.api_keys.get_secret_value()
        keys = listed.replace(",", " ").split()
        if path := settings.api_keys_file:
            try:
                lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines()]
            except (OSError, UnicodeDecodeError) as error:
                cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
                raise BadValueError(f"the key file {path} cannot be read: {cause}") from None
            keys += [line for line in lines if line and not line.startswith("#")]
        if (listed or path) and not keys:
            raise BadValueError("API keys are configured, but there is none; add one a line")
        # Digests are equally long, so a comparison gives away not even a key's length.
        self._digests = [hashlib.sha256(key.encode()).digest() for key in keys]

    def __bool__(self) -> bool:
        return bool(self._digests)

    def check(self, authorization: bytes) -> None:
        scheme, _, key = authorization.partition(b" ")
        offered, matches = hashlib.sha256(key.strip()).digest(), 0
        for digest in self._digests:
            matches += hmac.compare_digest(offered, digest)
        if scheme.lower() != b"bearer" or not matches:
            raise UnauthorizedError("send a valid API key as `Authorization: Bearer KEY`")
