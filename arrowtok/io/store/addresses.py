"""Addresses as they may be shown and stored: without the credentials that they can hold."""

import re
from urllib.parse import unquote

_USER = re.compile(r"(?<=://)[^/?#\s]*@")
# The container in "abfs://container@account" is no user, nor is a repository or a member.
_NO_USER = re.compile(r"(abfss?|wasbs?|az|oci|hf|zip|tar)://")
_WEB_QUERY = re.compile(r"(https?://[^?#]*)[?#].*", re.DOTALL | re.IGNORECASE)
# In other addresses a question mark is a glob's, unless a parameter follows it.
_OTHER_QUERY = re.compile(r"\?[\w.%-]+=.*", re.DOTALL)
_CHAIN = re.compile(r"::(?=[a-z][\w+.-]*://)")
_QUOTED_ADDRESS = re.compile(r"[a-z][\w+.-]*://[^\s'\"<>]*[^\s'\"<>.,:;)]", re.IGNORECASE)
_SIGNATURE = re.compile(
    r"(x-amz-[\w-]+|x-goog-[\w-]+|signature|expires|awsaccesskeyid|policy|sig|s[etpv])=",
    re.IGNORECASE,
)
_SHORTEST_SECRET = 6


def is_web(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


def public(address: str) -> str:
    """An address without its query and its `user:password@`, in each link of a chain."""
    return "::".join(map(_public_link, _CHAIN.split(address)))


def unsigned(address: str) -> str:
    """A URL without the parameters that the large stores use for a signature."""
    place, _, query = address.partition("?")
    kept = sorted(each for each in query.split("&") if each and not _SIGNATURE.match(each))
    return "?".join([public(place), *kept])


def redacted(message: str, address: str = "") -> str:
    """A library's message, with each address in it made public, and no secret of `address`."""
    message = _QUOTED_ADDRESS.sub(lambda found: public(found[0]), message)
    for secret in sorted(_secrets(address), key=len, reverse=True):
        message = message.replace(secret, "...")
    return message


def _public_link(link: str) -> str:
    if "://" not in link:
        return link
    if not _NO_USER.match(link):
        link = _USER.sub("", link, count=1)
    if is_web(link):
        return _WEB_QUERY.sub(r"\1", link)
    return link if link.startswith("file:") else _OTHER_QUERY.sub("", link)


def _secrets(address: str) -> set[str]:
    """The values that `public` leaves out, which a message may quote apart from their address."""
    found: list[str] = []
    for link in _CHAIN.split(address):
        if _public_link(link) != link:
            user, query = _USER.search(link), link.partition("?")[2]
            found += [user[0][:-1], user[0][:-1].rpartition(":")[2]] if user else []
            found += [query, *(each.partition("=")[2] for each in query.split("&"))]
    spellings = {spelling for each in found for spelling in (each, unquote(each))}
    return {each for each in spellings if len(each) >= _SHORTEST_SECRET}
