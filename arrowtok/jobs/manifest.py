"""What a folder says of itself: the job that writes it and, once that has ended, the result."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple, dataclass, field
from typing import Any

from arrowtok.core.digests import digest_of
from arrowtok.errors import ArrowtokError
from arrowtok.io.store.drafts import File
from arrowtok.io.store.folder import BOOKKEEPING, TOKENIZERS, OutputFolder, json_bytes
from arrowtok.io.units import Fragment
from arrowtok.io.writers import WRITERS, writer_class
from arrowtok.io.writers.base import Writer
from arrowtok.jobs.histogram import histogram_from_json, histogram_to_json
from arrowtok.jobs.records import file_from_json
from arrowtok.jobs.report import COUNTS, Report, StepReport
from arrowtok.settings import check_choice

FORMAT_VERSION = 1
MANIFEST = f"{BOOKKEEPING}/manifest.json"

_MOST_CHANGES_NAMED = 8
# What a step's description holds as a digest.
_DIGESTS = {"tokenizer": "the tokenizer", "source": "the source (or a value it uses)"}


class DamagedManifest(ArrowtokError):
    """A manifest that cannot be parsed, which `overwrite` may replace."""


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The content of a folder's manifest.json. Once it is written, it decides what the job is."""

    # Names the job in its tasks' records. It is worked out once, when the job is first planned.
    fingerprint: str
    settings: dict[str, Any]
    # Each input file's version, in the order of reading.
    inputs: dict[str, str]
    # Where that version holds the file's time, the version without it.
    samples: dict[str, str] = field(default_factory=dict)
    # How many work units there are, and each one's fragments, with a digest of those. The first
    # release recorded no fragments.
    units: int
    fragments: list[list[Fragment]]
    units_digest: str
    tokenizers: Sequence[str]
    # The files whose presence says that the folder is unfinished.
    markers: Sequence[str]
    versions: dict[str, str]
    report: Report | None = None
    files: Sequence[File] = ()
    # The warning with which the job ended, if it lost much. Whoever finds it finished hears it too.
    loss: str = ""
    # The bookkeeping that belongs to the result: hashes for `deduplicate`, and lists of bad rows.
    ledger: Sequence[File] = ()
    # For each call that has appended to the folder, its `inputs` and its number of `units`.
    appended: Sequence[dict[str, Any]] = ()

    def writer(self) -> Writer:
        """One that can read the folder's files."""
        check_choice("The folder's format", self.settings["format"], WRITERS)
        kind = writer_class(self.settings["format"])
        return kind(**{name: self.settings[name] for name in kind.options if name in self.settings})

    @property
    def step_names(self) -> list[str]:
        return _step_names(self.settings["steps"])

    def changes_to(self, inputs: dict[str, str], settings: dict[str, Any]) -> str:
        """What makes a job of these inputs and settings another one, in words. "" if nothing."""
        changes = [*_input_changes(self.inputs, inputs), *_setting_changes(self.settings, settings)]
        more = len(changes) - _MOST_CHANGES_NAMED
        return "; ".join(changes[:_MOST_CHANGES_NAMED] + [f"and {more} more"] * (more > 0))

    def write(self, folder: OutputFolder) -> None:
        stored = {
            "format_version": FORMAT_VERSION,
            "versions": self.versions,
            "fingerprint": self.fingerprint,
            "settings": self.settings,
            "inputs": [{"name": name, "version": each} for name, each in self.inputs.items()],
            "samples": self.samples,
            "units": {
                "count": self.units,
                "digest": self.units_digest,
                "fragments": fragments_to_json(self.fragments),
            },
            "tokenizers": self.tokenizers,
            "markers": self.markers,
            "result": self.report and _result_to_json(self.report, self),
            "appended": self.appended,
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
                fingerprint=stored["fingerprint"],
                settings=dict(stored["settings"]),
                inputs={each["name"]: each["version"] for each in stored["inputs"]},
                samples=dict(stored.get("samples", {})),
                units=stored["units"]["count"],
                fragments=[
                    [Fragment(*each) for each in unit]
                    for unit in stored["units"].get("fragments", ())
                ],
                units_digest=stored["units"]["digest"],
                tokenizers=list(stored["tokenizers"]),
                markers=list(stored["markers"]),
                versions=dict(stored["versions"]),
                appended=list(stored.get("appended", ())),
                **_result_from_json(stored["result"]),
            )
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise DamagedManifest(f"{MANIFEST} in {folder} is damaged: {error!r:.200}.") from None


def tokenizer_file(digest: str) -> str:
    return f"{TOKENIZERS}/{digest}.json"


def fragments_to_json(units: Sequence[Sequence[Fragment]]) -> list[list[tuple[Any, ...]]]:
    return [[astuple(fragment) for fragment in unit] for unit in units]


def _result_to_json(report: Report, manifest: Manifest) -> dict[str, Any]:
    return {
        "counts": {name: getattr(report, name) for name in COUNTS},
        "lengths": histogram_to_json(report.lengths),
        "files": [asdict(file) for file in manifest.files],
        "ledger": [asdict(file) for file in manifest.ledger],
        "steps": [asdict(step) for step in report.steps],
        "loss": manifest.loss,
    }


def _result_from_json(result: dict[str, Any] | None) -> dict[str, Any]:
    if result is None:
        return {}
    files = [file_from_json(file) for file in result["files"]]
    report = Report(
        lengths=histogram_from_json(result["lengths"]),
        files=tuple(file.name for file in files),
        # An earlier release may have counted less.
        steps=tuple(StepReport(**step) for step in result.get("steps", ())),
        **{name: result["counts"].get(name, 0) for name in COUNTS},
    )
    ledger = [file_from_json(file) for file in result.get("ledger", ())]
    return {"report": report, "files": files, "ledger": ledger, "loss": result.get("loss", "")}


def _input_changes(old: dict[str, str], new: dict[str, str]) -> Iterator[str]:
    for name in {**old, **new}:
        if old.get(name) != new.get(name):
            verb = "was added" if name not in old else "is gone" if name not in new else "changed"
            # The first release kept a URL's query in its name.
            yield f"the input {name if name in new else name.partition('?')[0]} {verb}"
    if old == new and list(old) != list(new):
        yield "the order of the inputs changed"


def _setting_changes(old: dict[str, Any], new: dict[str, Any], place: str = "") -> Iterator[str]:
    for name in {**old, **new}:
        before, now = old.get(name), new.get(name)
        if digest_of(before) == digest_of(now):  # Unlike ==, it tells 1 from True.
            continue
        if name == "steps" and not place:
            yield from _step_changes(before or [], now or [])
        elif name == "reading" and isinstance(before, dict) and isinstance(now, dict):
            yield from _setting_changes(before, now, place)
        elif name in _DIGESTS:
            yield f"{_DIGESTS[name]}{place} changed"
        else:
            yield f"{name}{place} was {before!r:.80} and is now {now!r:.80}"


def _step_changes(old: list[dict[str, Any]], new: list[dict[str, Any]]) -> Iterator[str]:
    before, now = _step_names(old), _step_names(new)
    if before != now:
        yield f"the steps were [{', '.join(before)}] and are now [{', '.join(now)}]"
        return
    for index, name in enumerate(now):
        yield from _setting_changes(old[index], new[index], f" of step {index + 1} ({name})")


def _step_names(steps: list[dict[str, Any]]) -> list[str]:
    return [step["name" if step["type"] == "function" else "type"] for step in steps]
