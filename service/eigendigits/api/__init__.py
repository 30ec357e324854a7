"""The HTTP service."""

from eigendigits.api.app import create_app
from eigendigits.api.settings import ServiceSettings

__all__ = ["ServiceSettings", "create_app"]
