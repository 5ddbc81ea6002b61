"""Replies that wait on disk, so that a slow client holds no more memory than a quick one."""

import asyncio
import tempfile
import weakref
from collections import OrderedDict
from collections.abc import AsyncIterator, Hashable, Mapping
from pathlib import Path

from starlette.responses import Response, StreamingResponse
from starlette.types import Message, Send

PIECE_BYTES = 2**16
"""A reply is sent in pieces of this size, and one that is no larger stays in memory."""
STALL_SECONDS = 300
"""A client that takes nothing for this long is cut off."""
KEPT_REPLIES = 128
KEPT_BYTES = 2**30


class Spool:
    """The bytes of one reply, in a nameless file. One thread writes it, and then the event loop may send it often."""

    def __init__(self, folder: Path) -> None:
        self.size = 0
        self._file = tempfile.SpooledTemporaryFile(PIECE_BYTES, dir=str(folder))  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def write(self, content: bytes | memoryview) -> None:
        self.size += self._file.write(content)

    def response(self, headers: Mapping[str, str], status: int = 200) -> Response:
        if self.size <= PIECE_BYTES:
            return Response(self._piece_at(0), status, headers)
        return PiecewiseResponse(self._pieces(), status, {**headers, "content-length": str(self.size)})

    async def _pieces(self) -> AsyncIterator[bytes]:
        for start in range(0, self.size, PIECE_BYTES):
            yield self._piece_at(start)

    def _piece_at(self, start: int) -> bytes:
        self._file.seek(start)
        return self._file.read(PIECE_BYTES)


class PiecewiseResponse(StreamingResponse):
    """Lets other requests run between its pieces, and gives up on a client that has stalled."""

    async def stream_response(self, send: Send) -> None:
        async def send_in_time(message: Message) -> None:
            async with asyncio.timeout(STALL_SECONDS):
                await send(message)
            await asyncio.sleep(0)

        await super().stream_response(send_in_time)


class KeptReplies:
    """The replies that were asked for last, of those that take long to make. Use it on the event loop only."""

    def __init__(self) -> None:
        self._by_key: OrderedDict[Hashable, Spool] = OrderedDict()

    def get(self, key: Hashable) -> Spool | None:
        if key in self._by_key:
            self._by_key.move_to_end(key)
        return self._by_key.get(key)

    def keep(self, key: Hashable, reply: Spool) -> None:
        self._by_key[key] = reply
        while len(self._by_key) > KEPT_REPLIES or sum(kept.size for kept in self._by_key.values()) > KEPT_BYTES:
            self._by_key.popitem(last=False)
