"""HTTP/1.1 for callers that offer to switch protocols, as Java's HttpClient does on every plain connection.

httptools takes such an offer as accepted, and so drops the request's body. Here it is parsed again without the offer.
"""

from collections.abc import Callable
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class NoUpgradeProtocol(HttpToolsProtocol):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.parser = _Parser(self, self._head_without_offer)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # As uvicorn has its own.

    def on_headers_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def _head_without_offer(self) -> bytes:
        version = self.parser.get_http_version().encode()
        lines = [b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)]
        lines += [b"%s: %s" % (name, value) for name, value in self.headers if name != b"upgrade"]
        return b"\r\n".join(lines) + b"\r\n\r\n"


class _Parser(httptools.HttpRequestParser):
    def __init__(self, protocol: Any, head_without_offer: Callable[[], bytes]) -> None:
        super().__init__(protocol)
        self._head_without_offer = head_without_offer

    def feed_data(self, data: Any) -> None:
        while True:
            try:
                return super().feed_data(data)
            except httptools.HttpParserUpgrade as offer:
                if self.get_method() == b"CONNECT":  # A switch in itself, whatever its headers.
                    raise httptools.HttpParserError("CONNECT is not served.") from None
                end_of_head = offer.args[0]
                data = self._head_without_offer() + data[end_of_head:]
