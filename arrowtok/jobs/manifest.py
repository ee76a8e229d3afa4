"""What a folder says of itself: the job that writes it and, once that has ended, the result."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from arrowtok.errors import ArrowtokError
from arrowtok.io.store.folder import BOOKKEEPING, OutputFolder, json_bytes
from arrowtok.jobs.histogram import Histogram
from arrowtok.jobs.records import File
from arrowtok.jobs.report import COUNTS, Report

FORMAT_VERSION = 1
MANIFEST = f"{BOOKKEEPING}/manifest.json"
TOKENIZERS = f"{BOOKKEEPING}/tokenizers"

_MOST_CHANGES_NAMED = 8
# What a step's description holds as a digest.
_DIGESTS = {"tokenizer": "the tokenizer", "source": "the source (or a value it uses)"}


class DamagedManifest(ArrowtokError):
    pass


@dataclass(frozen=True, kw_only=True)
class Manifest:
    settings: dict[str, Any]
    # Each input file's version, in the order of reading.
    inputs: dict[str, str]
    # How many work units there are, and a digest of where they start and end.
    units: int
    units_digest: str
    tokenizers: Sequence[str]
    # The files whose presence says that the folder is unfinished.
    markers: Sequence[str]
    versions: dict[str, str]
    report: Report | None = None
    files: Sequence[File] = ()

    @property
    def fingerprint(self) -> str:
        return digest_of([self.settings, list(self.inputs.items()), self.units_digest])

    def changes_to(self, new: "Manifest") -> str:
        """What makes `new` another job, in words."""
        changes = [
            *_input_changes(self.inputs, new.inputs),
            *_setting_changes(self.settings, new.settings),
        ]
        more = len(changes) - _MOST_CHANGES_NAMED
        named = changes[:_MOST_CHANGES_NAMED] + [f"and {more} more"] * (more > 0)
        return "; ".join(named) or "this version of arrowtok divides the input in another way"

    def write(self, folder: OutputFolder) -> None:
        stored = {
            "format_version": FORMAT_VERSION,
            "versions": self.versions,
            "fingerprint": self.fingerprint,
            "settings": self.settings,
            "inputs": [{"name": name, "version": each} for name, each in self.inputs.items()],
            "units": {"count": self.units, "digest": self.units_digest},
            "tokenizers": self.tokenizers,
            "markers": self.markers,
            "result": self.report and _result_to_json(self.report, self.files),
        }
        folder.write(MANIFEST, json_bytes(stored))

    @classmethod
    def read(cls, folder: OutputFolder) -> "Manifest":
        if not folder.exists(MANIFEST):
            raise ArrowtokError(f"{folder} is not the output of an arrowtok job: no {MANIFEST}.")
        try:
            stored = json.loads(folder.read(MANIFEST))
            if stored["format_version"] != FORMAT_VERSION:
                raise ArrowtokError(
                    f"{folder} has a manifest of format {stored['format_version']!r:.20}, and "
                    f"this arrowtok reads format {FORMAT_VERSION}. Upgrade arrowtok."
                )
            return cls(
                settings=dict(stored["settings"]),
                inputs={each["name"]: each["version"] for each in stored["inputs"]},
                units=stored["units"]["count"],
                units_digest=stored["units"]["digest"],
                tokenizers=list(stored["tokenizers"]),
                markers=list(stored["markers"]),
                versions=dict(stored["versions"]),
                **_result_from_json(stored["result"]),
            )
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise DamagedManifest(f"{MANIFEST} in {folder} is damaged: {error!r:.200}.") from None


def tokenizer_file(digest: str) -> str:
    return f"{TOKENIZERS}/{digest}.json"


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def _result_to_json(report: Report, files: Sequence[File]) -> dict[str, Any]:
    return {
        "counts": {name: getattr(report, name) for name in COUNTS},
        "lengths": report.lengths._to_json(),
        "files": [asdict(file) for file in files],
    }


def _result_from_json(result: dict[str, Any] | None) -> dict[str, Any]:
    if result is None:
        return {}
    files = [File.from_json(file) for file in result["files"]]
    report = Report(
        lengths=Histogram._from_json(result["lengths"]),
        files=tuple(file.name for file in files),
        # An earlier release may have known fewer counts.
        **{name: result["counts"].get(name, 0) for name in COUNTS},
    )
    return {"report": report, "files": files}


def _input_changes(old: dict[str, str], new: dict[str, str]) -> Iterator[str]:
    for name in {**old, **new}:
        if old.get(name) != new.get(name):
            verb = "was added" if name not in old else "is gone" if name not in new else "changed"
            yield f"the input {name} {verb}"
    if old == new and list(old) != list(new):
        yield "the order of the inputs changed"


def _setting_changes(old: dict[str, Any], new: dict[str, Any], place: str = "") -> Iterator[str]:
    for name in {**old, **new}:
        before, now = old.get(name), new.get(name)
        if before == now:
            continue
        if name == "steps" and not place:
            yield from _step_changes(before or [], now or [])
        elif isinstance(before, dict) and isinstance(now, dict):
            yield from _setting_changes(before, now, place)
        elif name in _DIGESTS:
            yield f"{_DIGESTS[name]}{place} changed"
        else:
            yield f"{name}{place} was {before!r:.80} and is now {now!r:.80}"


def _step_changes(old: list[dict[str, Any]], new: list[dict[str, Any]]) -> Iterator[str]:
    before, now = ([step.get("name", step["type"]) for step in steps] for steps in (old, new))
    if before != now:
        yield f"the steps were [{', '.join(before)}] and are now [{', '.join(now)}]"
        return
    for index, name in enumerate(now):
        yield from _setting_changes(old[index], new[index], f" of step {index + 1} ({name})")
