"""Gives freed memory back. glibc keeps what a thread frees, out of other threads' reach."""

import asyncio
import ctypes
import platform

_FREEING_SECONDS = 1  # by then a request that has ended holds nothing, even inside gRPC


class Trimmer:
    def __init__(self) -> None:
        self._is_due = False

    def trim_soon(self) -> None:
        if not self._is_due and platform.libc_ver()[0] == "glibc":
            self._is_due = True
            asyncio.get_running_loop().call_later(_FREEING_SECONDS, self._trim)

    def _trim(self) -> None:
        self._is_due = False
        ctypes.CDLL(None).malloc_trim(0)
