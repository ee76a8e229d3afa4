"""The digest by which jobs and streams recognise their settings and inputs."""

import hashlib
import json


def digest_of(value: object) -> str:
    """128 bits of the SHA-256 hash of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
