"""`Tokenizer.apply_chat_template`."""

from collections.abc import Mapping
from copy import copy
from difflib import get_close_matches
from inspect import signature
from typing import Any

from arrowtok.errors import ArrowtokError
from arrowtok.settings import strict_options
from arrowtok.tokenizer.chat.dialects import lightly_read
from arrowtok.tokenizer.chat.messages import read_tools
from arrowtok.tokenizer.transformers_api.calling import Caller
from arrowtok.tokenizer.transformers_api.encoding import BatchEncoding
from arrowtok.tokenizer.transformers_api.tensors import TensorKind, to_tensor


class Chatter(Caller):
    """The mixin for chat templates."""

    __slots__ = ()

    @strict_options
    def get_chat_template(self, chat_template: str | None = None, tools: Any = None) -> str:
        """Return the Jinja source that `apply_chat_template` uses, given the same arguments.

        Args:
            chat_template: Jinja source, or the name of one of the tokenizer's templates.
            tools: With any, a template named "tool_use" comes before the default one.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/bpe")
            >>> tok.get_chat_template() == tok.chat_template
            True
        """
        from arrowtok.tokenizer.chat.template import choose_source  # Jinja is slow to import.

        return choose_source(self._definition.chat_templates, chat_template, tools is not None)

    def apply_chat_template(
        self,
        conversation: Any,
        tools: Any = None,
        *,
        documents: Any = None,
        chat_template: str | None = None,
        add_generation_prompt: bool = False,
        continue_final_message: bool | str = False,
        tokenize: bool = True,
        padding: Any = False,
        truncation: Any = False,
        max_length: int | None = None,
        return_tensors: TensorKind | None = None,
        return_dict: bool = True,
        return_assistant_tokens_mask: bool = False,
        tokenizer_kwargs: Mapping[str, Any] | None = None,
        **variables: Any,
    ) -> Any:
        r"""Render a conversation with the chat template, and by default encode the text.

        Args:
            conversation: A list of messages with "role" and "content", or a list of such lists.
            tools: JSON schemas of the tools that the model may call.
            documents: Documents for templates that quote sources.
            chat_template: Jinja source, or the name of one of the tokenizer's templates.
            add_generation_prompt: End with the header of a new reply by the assistant.
            continue_final_message: End after the last message's text, so that a model goes on with
                it. A string names the field to go on with, such as "reasoning_content".
            tokenize: Encode the text. If false, return the text itself.
            padding, truncation, max_length, return_tensors: As in calling the tokenizer.
            return_dict: Return a `BatchEncoding`. If false, only its "input_ids".
            return_assistant_tokens_mask: Add "assistant_masks", 1 on the assistant's tokens.
            tokenizer_kwargs: More options for encoding.
            **variables: More variables for the template, such as `enable_thinking`.

        Example:
            >>> tok = Tokenizer.from_pretrained("fixtures/bpe")
            >>> messages = [{"role": "user", "content": "Hello"}]
            >>> tok.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
            '<|im_start|>user\nHello<|im_end|>\n<|im_start|>assistant\n'
        """
        # Imported here because Jinja is slow to import.
        from arrowtok.tokenizer.chat.control_tokens import control_tokens_of
        from arrowtok.tokenizer.chat.renderer import turns_in
        from arrowtok.tokenizer.chat.template import ChatTemplate
        from arrowtok.tokenizer.chat.traces import find_traces

        if continue_final_message and (add_generation_prompt or return_assistant_tokens_mask):
            raise ArrowtokError(
                "continue_final_message cannot be used with add_generation_prompt or "
                "return_assistant_tokens_mask."
            )
        if return_assistant_tokens_mask and not (tokenize and return_dict):
            raise ArrowtokError("return_assistant_tokens_mask needs tokenize and return_dict.")
        template = ChatTemplate.of(self._definition, chat_template, has_tools=tools is not None)
        _refuse_misspellings(variables, template.source)
        template = template.with_variables(
            {"tools": read_tools(tools), "documents": documents, **variables}
        )
        batched = _is_batch(conversation)
        chats = [
            lightly_read(each, keep_sharegpt=template.reads_sharegpt)
            for each in (conversation if batched else [conversation])
        ]
        template = template.with_variables({"add_generation_prompt": add_generation_prompt})
        field = continue_final_message if isinstance(continue_final_message, str) else "content"
        texts = [
            template.render_open(chat, field) if continue_final_message else template.render(chat)
            for chat in chats
        ]
        if not tokenize:
            return texts if batched else texts[0]
        options = {"padding": padding, "truncation": truncation, "max_length": max_length}
        options |= {"add_special_tokens": False, **(tokenizer_kwargs or {})}
        encode = self
        if control_tokens := control_tokens_of(self._snapshot):
            encode = copy(self)
            encode._snapshot = control_tokens.snapshot
            traces = (find_traces(template, chat, template.render(chat)) for chat in chats)
            texts = list(map(control_tokens.respelled, texts, traces))
        encoding = encode(texts if batched else texts[0], return_tensors=return_tensors, **options)
        if return_assistant_tokens_mask:
            spans = [turns.spans(turns.replies) for turns in turns_in(template, chats)]
            masks = [_mask(encoding, row, own) for row, own in enumerate(spans)]
            if return_tensors is not None:
                encoding["assistant_masks"] = to_tensor("assistant_masks", masks, return_tensors)
            else:
                encoding["assistant_masks"] = masks if batched else masks[0]
        return encoding if return_dict else encoding["input_ids"]


def _is_batch(conversation: Any) -> bool:
    is_list = isinstance(conversation, list | tuple) and len(conversation) > 0
    return is_list and isinstance(conversation[0], list | tuple)


def _refuse_misspellings(variables: Mapping[str, Any], source: str) -> None:
    """Refuse a variable that the template does not use and that looks like a misspelled option.

    Other unused ones are allowed, because callers pass the same variables to every model.
    """
    for name in (name for name in variables if name not in source):
        options = signature(Chatter.apply_chat_template).parameters
        if nearest := get_close_matches(name, options, n=1, cutoff=0.8):
            raise ArrowtokError(
                f"apply_chat_template has no option {name!r}. Did you mean {nearest[0]!r}?"
            )


def _mask(encoding: BatchEncoding, row: int, spans: list[tuple[int, int]]) -> list[int]:
    """1 for each token of a row that overlaps one of the character ranges in `spans`."""
    offsets = encoding._row("offset_mapping", row)
    return [int(any(start < to and end > since for since, to in spans)) for start, end in offsets]
