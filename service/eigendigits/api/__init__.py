"""The transports: they parse requests, hand them to the engine, and write its results."""

from eigendigits.api.http.app import create_app
from eigendigits.serving.settings import ServiceSettings

__all__ = ["ServiceSettings", "create_app"]
