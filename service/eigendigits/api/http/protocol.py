"""Uvicorn's HTTP/1.1 connection, with two things that it lacks."""

import asyncio
from functools import cache
from typing import Any, cast

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from eigendigits.api.http.errors import StalledError, error_reply
from eigendigits.api.http.request import IS_COMPLETE
from eigendigits.serving.settings import ServiceSettings

_settings = cache(ServiceSettings.read)


class HttpProtocol(HttpToolsProtocol):
    """Answers a request that offers an upgrade, and closes a connection that sends no request.

    Java's HttpClient and `curl --http2` offer `Upgrade: h2c`, which a server may ignore. But the
    parser takes the body for the new protocol, so the request is parsed again without the offer.
    """

    _timer: asyncio.TimerHandle | None = None
    _is_in_head = False
    _plain_head = b""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        while data:
            data = self._parse(data)
        # Nothing else would end a connection that has no request in hand. A trickle of bytes does
        # not restart the timer.
        is_idle = self.cycle is None or self.cycle.response_complete
        if is_idle and not (self._timer or self.timeout_keep_alive_task):
            self._start_timer()

    def on_message_begin(self) -> None:
        self._is_in_head = True
        self._unset_keepalive_if_required()
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._is_in_head = False
        self._stop_timer()
        if not (self.parser.should_upgrade() and b"upgrade" in dict(self.headers)):
            super().on_headers_complete()
            return
        version = self.parser.get_http_version().encode()
        lines = [b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, version)]
        lines += [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
        self._plain_head = b"\r\n".join([*lines, b"", b""])

    def on_message_complete(self) -> None:
        if self._plain_head:
            return
        if self.cycle.response_complete:  # the rest of a body that was refused early
            self._stop_timer()
            self.timeout_keep_alive_task = self.loop.call_later(
                self.timeout_keep_alive, self.timeout_keep_alive_handler
            )
        cast(dict[str, Any], self.scope)[IS_COMPLETE] = True
        super().on_message_complete()

    def _parse(self, data: bytes) -> bytes:
        """Return what must be parsed again."""
        try:
            self.parser.feed_data(data)
        except HttpParserError:
            self.logger.warning(message := "Invalid HTTP request received.")
            self.send_400_response(message)
        except HttpParserUpgrade as upgrade:
            if head := self._plain_head:
                self.parser, self._plain_head = HttpRequestParser(self), b""
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn
                return head + data[int(upgrade.args[0]) :]
        return b""

    def _start_timer(self) -> None:
        self._timer = self.loop.call_later(_settings().stall_seconds, self._time_out)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _time_out(self) -> None:
        if self._is_in_head and not self.transport.is_closing():
            reply = error_reply(StalledError("the request's headers were not finished in time"), "")
            headers = [b"%b: %b\r\n" % header for header in reply.headers.items()]
            self.transport.write(b"".join([STATUS_LINE[408], *headers, b"\r\n", reply.body]))
        self.transport.close()
