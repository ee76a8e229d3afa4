"""Files at http:// and https:// addresses."""

from contextlib import suppress
from typing import Any

from fsspec.asyn import sync
from fsspec.implementations.http import HTTPFileSystem
from yarl import URL

# From a server that ignores ranges, so many bytes are read and dropped to reach a place.
_MOST_SKIPPED_BYTES = 16 << 20


class WebFileSystem(HTTPFileSystem):  # type: ignore[misc]
    """fsspec's, asking only for ranges: a presigned URL refuses HEAD.

    Unlike fsspec's, it takes no failure but a 404 for a missing file.
    """

    def encode_url(self, url: str) -> URL:
        # A signature covers the query as it is spelled.
        return URL(url, encoded=self.encoded or ("?" in url and url.isascii() and " " not in url))

    def read_range(self, url: str, start: int, stop: int) -> tuple[bytes, dict[str, Any]]:
        """Some bytes of a file, and the `info` of the version that they are from."""
        return sync(self.loop, self._read_range, url, start, stop)  # type: ignore[no-any-return]

    async def _info(self, url: str, **options: Any) -> dict[str, Any]:
        return (await self._read_range(url, 0, 1))[1]

    async def _read_range(self, url: str, start: int, stop: int) -> tuple[bytes, dict[str, Any]]:
        options = dict(self.kwargs)
        own = {"Range": f"bytes={start}-{stop - 1}", "Accept-Encoding": "identity"}
        options["headers"] = {**options.get("headers", {}), **own}
        session = await self.set_session()
        async with session.get(self.encode_url(url), **options) as response:
            if response.status != 416:  # The range lies past the end, as in an empty file.
                self._raise_not_found_for_status(response, url)
            info = _info_from(url, response)
            if response.status == 416 or info["size"] is None:
                return b"", info
            if response.status == 206:
                return await response.read(), info
            if start > _MOST_SKIPPED_BYTES:
                raise ValueError("the server does not send parts of a file. Download it first.")
            data = bytearray()
            while len(data) < stop and (chunk := await response.content.read(stop - len(data))):
                data += chunk
            return bytes(data[start:]), info


def _info_from(url: str, response: Any) -> dict[str, Any]:
    headers, size = response.headers, response.content_length
    if response.status in (206, 416):
        size = 0 if response.status == 416 else None
        with suppress(ValueError):
            size = int(headers.get("Content-Range", "").rpartition("/")[2])
    if headers.get("Content-Encoding", "identity") not in ("identity", ""):
        size = None  # That is not the length of what the client would give.
    stamps = {name: headers.get(name) for name in ("ETag", "Last-Modified")}
    return {"name": url, "type": "file", "size": size, **stamps}
