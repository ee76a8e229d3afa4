"""Trying a remote store again after a failure that may pass."""

import errno
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

Result = TypeVar("Result")

# The waits double from the first, with jitter, and add up to about half a minute.
ATTEMPTS = 9
FIRST_WAIT_SECONDS = 0.25

_TRANSIENT_STATUSES = {408, 429, 500, 502, 503, 504}
_TRANSIENT_ERRNOS = {errno.ECONNRESET, errno.ECONNABORTED, errno.EPIPE, errno.ETIMEDOUT}
# By name, since each store's client is optional: Python's, aiohttp's, httpx's and botocore's.
_TRANSIENT_CLASSES = {
    *("TimeoutError", "ConnectionResetError", "IncompleteRead", "ChunkedEncodingError"),
    *("ClientPayloadError", "ServerDisconnectedError"),
    *("TimeoutException", "ReadError", "RemoteProtocolError"),
    *("ConnectionClosedError", "IncompleteReadError", "ReadTimeoutError", "ResponseStreamingError"),
}


def retried(action: Callable[[], Result]) -> Result:
    """The result of `action`, which is called again, with back-off, while it fails transiently."""
    import tenacity  # Local files never need it.

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_transient),
        wait=tenacity.wait_random_exponential(FIRST_WAIT_SECONDS, max=30),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        reraise=True,
    )(action)


def is_transient(error: BaseException) -> bool:
    return status_of(error) in _TRANSIENT_STATUSES or any(
        getattr(each, "errno", None) in _TRANSIENT_ERRNOS
        or not _TRANSIENT_CLASSES.isdisjoint(kind.__name__ for kind in type(each).__mro__)
        for each in _causes(error)
    )


def is_missing(error: BaseException) -> bool:
    """Whether there is no such file. fsspec says so of a URL whatever went wrong."""
    status = status_of(error)
    return (
        isinstance(error, FileNotFoundError) and status in (None, 404) and not is_transient(error)
    )


def status_of(error: BaseException) -> int | None:
    """The HTTP status of the refusal that led to an error, wherever its client keeps that."""
    for each in _causes(error):
        response: Any = getattr(each, "response", None)
        found = [getattr(each, name, None) for name in ("status", "status_code")]
        found.append(found[0] or getattr(each, "code", None))  # aiohttp warns of its `code`.
        found.append(getattr(response, "status_code", None))
        if isinstance(response, dict):
            found.append(response.get("ResponseMetadata", {}).get("HTTPStatusCode"))
        for status in found:
            if isinstance(status, int) and status >= 400:
                return status
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__
