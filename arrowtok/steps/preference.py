"""The step that tokenizes preference pairs."""

import warnings
from collections import Counter
from dataclasses import KW_ONLY, replace
from itertools import takewhile
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arrowtok.core.caching import cached_property
from arrowtok.core.columns.buffers import bounds_from, list_array, string_array
from arrowtok.core.columns.list_arrays import gather, numbers, row_lengths, shared_lengths
from arrowtok.core.columns.text import text_array, text_buffers
from arrowtok.engine.layout.options import EncodeOptions
from arrowtok.errors import ArrowtokError, ArrowtokWarning, RowError
from arrowtok.kernels.runtime.types import Flags, Positions
from arrowtok.loaders.added_tokens import added_spellings
from arrowtok.settings import check_at_least, settings
from arrowtok.steps.builtin import Longest
from arrowtok.steps.builtin.conversations import ConversationStep, Setting, is_plain_text
from arrowtok.steps.builtin.replies import joined, without_eos
from arrowtok.steps.builtin.tokenizing import naming
from arrowtok.steps.output import Output
from arrowtok.tokenizer.chat.messages import Message

_COLUMNS = ("prompt_ids", "chosen_ids", "rejected_ids")


@settings
class TokenizePreference(ConversationStep):
    """A step that writes `prompt_ids`, `chosen_ids` and `rejected_ids`, as TRL's DPOTrainer does.

    Each reply is tokenized together with its prompt, and starts where the ids depart from the
    prompt's own. Texts end in one EOS; messages are rendered with the chat template.

    Args:
        tokenizer: One of arrowtok, tokenizers or transformers.
        prompt_column: Holds texts or lists of messages. If it is None, or the default and the
            input has no such column, the prompt is the start that the two replies share.
        chosen_column, rejected_column: Hold texts, lists of messages, or single messages.
        max_length: Drop a pair whose prompt and longer reply have more tokens than this.
        nulls: Whether a null in a row is an "error", or we "drop" the row.
        tools_column, system_column, roles, keys: For messages, as in `TokenizeChat`.
        chat_template, chat_template_kwargs, incomplete_rows: Likewise.

    Example:
        >>> step = TokenizePreference(families.characters("abc"))
        >>> step({"chosen": ["aab"], "rejected": ["aac"]})["chosen_ids"]
        [[6]]
    """

    _: KW_ONLY
    prompt_column: str | None = "prompt"
    chosen_column: str = "chosen"
    rejected_column: str = "rejected"
    max_length: int | None = None
    nulls: Literal["error", "drop"] = "error"

    output_prefix = ""

    def __post_init__(self) -> None:
        check_at_least("max_length", self.max_length, 1)
        super().__post_init__()

    @property
    def columns_written(self) -> tuple[str, ...]:  # type: ignore[override]
        return _COLUMNS

    @property
    def _columns_read(self) -> tuple[str, ...]:
        prompt = () if self.prompt_column is None else (self.prompt_column,)
        return (*prompt, self.chosen_column, self.rejected_column, *self._side_columns)

    @cached_property
    def _options(self) -> EncodeOptions:
        return EncodeOptions(padding=False, truncation=False, return_attention_mask=False)

    def _sources(self, schema: pa.Schema) -> tuple[str, ...]:
        """The chosen and the rejected column, and the prompt's if there is one."""
        name = self.prompt_column
        implicit = name is None or (name == "prompt" and name not in schema.names)
        return self.chosen_column, self.rejected_column, *([] if implicit else [str(name)])

    def _check(self, schema: pa.Schema) -> None:
        self._check_pair(schema, *self._sources(schema))

    def _produce(self, batch: pa.RecordBatch, longest: Longest) -> Output:
        self._check(batch.schema)
        names, counts = self._sources(batch.schema), Counter[str]()
        rows = self._filled_rows(batch, names)
        counts["null_rows"], batch = len(batch) - len(rows), batch.take(rows)
        try:
            (prompts, *wholes), incomplete = self._encoded(batch, names)
        except RowError as error:
            raise error.relocated(row=int(rows[error.row])) from None
        own = numbers(prompts.flatten()), row_lengths(prompts)
        shared = np.minimum(
            *(shared_lengths(*own, numbers(e.flatten()), row_lengths(e)) for e in wholes)
        )
        chosen, rejected = map(row_lengths, wholes)
        dropped = incomplete & (self.incomplete_rows == "drop")
        if self.max_length is not None:
            dropped |= np.maximum(chosen, rejected) > self.max_length
        tokens, zeros = chosen + rejected - shared, np.zeros_like(shared)
        counts.update(
            tokens=int(tokens[~dropped].sum()),
            incomplete_rows=int(incomplete.sum()),
            dropped_rows=int(dropped.sum()),
            dropped_tokens=int(tokens[dropped].sum()),
        )
        cuts = (prompts, zeros, shared), (wholes[0], shared, chosen), (wholes[1], shared, rejected)
        columns = {name: _cut(*cut, ~dropped) for name, cut in zip(_COLUMNS, cuts, strict=True)}
        may_drop = self.max_length is not None or "drop" in (self.nulls, self.incomplete_rows)
        return Output(columns, rows[~dropped] if may_drop else None, counts=counts)

    def _filled_rows(self, batch: pa.RecordBatch, names: tuple[str, ...]) -> Positions:
        filled = np.ones(len(batch), np.bool_)
        for name in names:
            filled &= np.asarray(batch[name].is_valid())
            if self.nulls == "error" and not filled.all():
                cause = "it is null. Pass nulls='drop' to leave such rows out."
                raise RowError(int(filled.argmin()), cause, f"column {name!r}")
        return np.flatnonzero(filled)

    def _encoded(self, batch: pa.RecordBatch, names: tuple[str, ...]) -> tuple[list[Any], Flags]:
        """The ids of the prompts alone and with each reply, and which rows are incomplete."""
        incomplete = np.zeros(len(batch), np.bool_)
        if self._holds_messages(batch, *names):
            rows = self._for_each_row(batch, names, self._rendered)
            texts = [[row[at] for row in rows] for at in range(3)]
            incomplete[:] = [row[3] for row in rows]
            encoder, options = self._chat_encoder, replace(self._options, add_special_tokens=False)
            with naming(names[0]):
                return [
                    encoder.encode(t, None, options).columns["input_ids"] for t in texts
                ], incomplete
        return self._encoded_texts(batch, names), incomplete

    def _encoded_texts(self, batch: pa.RecordBatch, names: tuple[str, ...]) -> list[Any]:
        texts = []
        for name in names:
            with naming(name):
                texts.append(text_array(batch[name]))
        chosen, rejected, *given = texts
        prompts = given[0] if given else _shared_start(chosen, rejected)
        if not given and self.prompt_column and pc.any(pc.equal(prompts, "")).as_py():
            warnings.warn(
                "The input has no column 'prompt', and some pairs share no start to serve as one. "
                "Name the prompts' column as prompt_column, or pass None if there is none.",
                ArrowtokWarning,
                stacklevel=1,
            )
        wholes = [joined(prompts, each) if given else each for each in (chosen, rejected)]
        definition = self._snapshot.definition
        eos, options = definition.special_tokens.get("eos_token"), self._options
        if eos in added_spellings(definition):
            ending = pa.scalar(eos, pa.large_string())
            wholes = [pc.if_else(pc.ends_with(e, eos), e, joined(e, ending)) for e in wholes]
        elif eos is not None:  # The model would take its spelling for text.
            wholes, options = (
                [without_eos(e, eos) for e in wholes],
                replace(options, append_eos=True),
            )
        with naming(names[0]):
            jobs = (prompts, self._options), *((each, options) for each in wholes)
            return [self._snapshot.encoder.encode(t, None, o).columns["input_ids"] for t, o in jobs]

    def _rendered(
        self, setting: Setting, chosen: Any, rejected: Any, prompt: Any = None
    ) -> tuple[str, str, str, bool]:
        """A row's prompt alone and with each reply, and whether any of them is incomplete."""
        self._require_messages(chosen, rejected, prompt)
        replies = [
            self._read_as("assistant", chosen, self.chosen_column),
            self._read_as("assistant", rejected, self.rejected_column),
        ]
        asked = [] if prompt is None else self._read_as("user", prompt, str(self.prompt_column))
        if not all(replies):
            raise ArrowtokError("A reply has no messages.")
        shared = _shared_messages(*replies)
        if asked:  # Then only a repeated prompt moves, as the rest is the replies' own.
            others = [at for at, each in enumerate(shared) if each["role"] in ("system", "user")]
            shared = shared[: others[-1] + 1] if others and others[0] == 0 else []
        asked = _whole_prompt(asked, shared, is_text=is_plain_text(prompt))
        wholes = [asked + each[len(shared) :] for each in replies]
        parts = [
            self._render(setting, asked, prompt=True),
            *(self._render(setting, e) for e in wholes),
        ]
        return parts[0].text, parts[1].text, parts[2].text, any(part.fault for part in parts)


def _whole_prompt(asked: list[Message], shared: list[Message], *, is_text: bool) -> list[Message]:
    """A row's prompt, with what both replies start with. Many datasets repeat the prompt there."""
    if not asked and not shared:
        raise ArrowtokError(
            "The two replies share no first message, so the pair has no prompt. Name its column, "
            "as in prompt_column='conversations'."
        )
    systems = [[*takewhile(lambda each: each["role"] == "system", own)] for own in (asked, shared)]
    system = systems[0] + [each for each in systems[1] if each not in systems[0]]
    asked, shared = asked[len(systems[0]) :], shared[len(systems[1]) :]
    questions = [str(each["content"]).strip() for each in shared if each["role"] == "user"]
    if is_text and questions:
        if asked[0]["content"].strip() not in questions:
            raise ArrowtokError(
                "Both replies start with a question that is not the prompt. To go by theirs, pass "
                "prompt_column=None."
            )
        return system + shared
    is_repeated = shared[: len(asked)] == asked
    return system + (shared if is_repeated else asked + shared)


def _shared_messages(chosen: list[Message], rejected: list[Message]) -> list[Message]:
    """The messages that both start with. Each keeps at least its last."""
    pairs = list(zip(chosen, rejected, strict=False))[:-1]
    return chosen[: next((at for at, (a, b) in enumerate(pairs) if a != b), len(pairs))]


def _shared_start(chosen: pa.Array, rejected: pa.Array) -> pa.Array:
    """The text that both start with, less a last space. Each keeps at least one character."""
    (data, starts, ends), (other, other_starts, other_ends) = map(text_buffers, (chosen, rejected))
    lengths, other_lengths = ends - starts, other_ends - other_starts
    shared = shared_lengths(data, lengths, other, other_lengths)
    departs = shared < np.minimum(lengths, other_lengths)
    cuts, data = starts + np.maximum(shared - ~departs, 0), np.append(data, np.uint8(0))
    for _ in range(3):  # Back to the start of a character.
        cuts -= data[cuts] & 0xC0 == 0x80
    cuts -= departs & (cuts > starts) & (data[cuts - 1] == ord(" "))
    kept = gather(pa.array(data.view(np.int8)), starts, cuts - starts)
    return text_array(string_array(numbers(kept).view(np.uint8), bounds_from(cuts - starts)))


def _cut(ids: pa.ListArray, starts: Positions, ends: Positions, kept: Flags) -> pa.ListArray:
    """Of each row that is `kept`, the ids from its start to its end."""
    firsts, lengths = (bounds_from(row_lengths(ids))[:-1] + starts)[kept], (ends - starts)[kept]
    return list_array(gather(ids.flatten(), firsts, lengths), bounds_from(lengths))
