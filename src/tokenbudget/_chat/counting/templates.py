"""Counts a request through a Hugging Face chat template."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._errors import MalformedMessageError, summary
from ..access import plain, to_json
from ..formats import template_turns
from ..formats.template_turns import Turn
from ..message import Media, Message
from .base import Costs, Frame, arguments_of
from .sizer import Sizer

_TURN_TOKENS = 5


class TemplateCosts(Costs):
    """`rendered` must parse special tokens, since the template writes them.

    `guide` divides the total among the parts, and estimates what the template leaves out.
    """

    adds_up = False

    def __init__(self, pretrained: Any, rendered: Sizer, guide: Costs) -> None:
        super().__init__(guide.sizer, guide.model, guide.envelope)
        self._pretrained = pretrained
        self._rendered = rendered
        self._guide = guide
        self._is_estimate = False

    def _frame(self) -> Frame:
        return self._guide._frame()

    def _body(self, message: Message) -> int:
        return self._guide._body(message)

    def _image(self, message: Message, image: Media) -> int:
        return self._guide._image(message, image)

    def _caveats(self, messages: Sequence[Message]) -> list[str]:
        """llama.cpp's server changes all but the first of these before its template sees them."""
        is_prefill = messages and messages[-1].role == "assistant" and self.envelope.expects_reply
        caveats = {
            "what the chat template can't take as it is, is estimated": self._is_estimate,
            "a server may fill in what a tool leaves out": any(
                not (tool.description and tool.schema) for tool in self.tools
            ),
            "a server may write a call's arguments out again": any(
                isinstance(call.arguments, str) for message in messages for call in message.calls
            ),
            "a server may go on from the assistant's last message": is_prefill,
            "a server may rename the developer role": any(
                map(template_turns.is_developer, messages)
            ),
        }
        return [caveat for caveat, applies in caveats.items() if applies]

    def sizes(self, messages: Sequence[Message]) -> tuple[Frame, list[int]]:
        (system, tools, _), sizes = super().sizes(messages)
        return Frame(system, tools, self.total(messages) - system - tools - sum(sizes)), sizes

    def total(self, messages: Sequence[Message]) -> int:
        messages = [*self.envelope.system, *messages]
        if not messages:
            return self.frame.tools
        ceiling = self.sizer.ceiling
        if ceiling is not None and any(
            self.tokens(m) > ceiling and _is_huge(m, ceiling) for m in messages
        ):
            return ceiling + 1
        turns, tools, text = self._render_any_form(messages)
        unseen = self._ignored(turns, tools)
        for message in messages:
            unseen += self.attached(message) + sum(self.count(part.text) for part in message.fixed)
            # A host may pass reasoning on under a key that this template does read.
            unwritten = (t for t in message.thoughts if t.text.strip() not in text or not t.text)
            unseen += sum(map(self._thought, unwritten))
        self._is_estimate |= bool(unseen)
        return self._rendered.count(text) + unseen

    def _render(self, turns: list[Turn], tools: list[Any]) -> str:
        options = {"add_generation_prompt": self.envelope.expects_reply}
        options |= self.envelope.template_options | {"tokenize": False}
        return str(self._pretrained.apply_chat_template(turns, tools=tools or None, **options))

    def _render_any_form(self, messages: Sequence[Message]) -> tuple[list[Turn], list[Any], str]:
        """Tries the messages as given, and then simpler forms that more templates accept."""
        self._is_estimate = False
        tools = [*map(template_turns.as_tool, self.tools)]
        if all(map(template_turns.is_native, messages)):
            turns = [plain(message.raw) for message in messages]
            blocks = (p.text.strip() for m in messages for p in m.texts if len(p.path) > 1)
            try:
                text = self._render(turns, tools)
            except Exception:  # A template is a program, and can raise anything.
                pass
            else:
                if all(block in text for block in blocks):
                    return turns, tools, text
        self._is_estimate = True
        try:
            turns = [turn for m in messages for turn in template_turns.as_turns(m, arguments_of)]
            return turns, tools, self._render(turns, tools)
        except Exception:
            pass  # DeepSeek's joins a call's arguments to a string, so it needs them as JSON text.
        try:
            turns = [turn for m in messages for turn in template_turns.as_turns(m, _as_text)]
            return turns, tools, self._render(turns, tools)
        except Exception as error:
            raise MalformedMessageError(
                f"The chat template refuses these messages: {summary(error)}"
            ) from error

    def _ignored(self, turns: list[Turn], tools: list[Any]) -> int:
        """An estimate for the tools, calls and results that the template leaves out.

        They are found by rendering again with a unique word in each.
        """
        marked_turns, marked_tools, probes = template_turns.probed(turns, tools)
        if not probes:
            return 0
        try:
            text = self._render(marked_turns, marked_tools)
        except Exception:
            return 0  # Only a template that reads those fields could tell the difference.
        missing = [content for word, content in probes.items() if word not in text]
        return sum(
            self.frame.tools if each is None else self.count(each) + _TURN_TOKENS
            for each in missing
        )


def _as_text(call: Any) -> str:
    return (
        call.arguments if isinstance(call.arguments, str) else to_json(call.arguments, spaced=True)
    )


def _is_huge(message: Message, ceiling: int) -> bool:
    """Whether it is so far over the budget that it need not be rendered."""
    return any(len(part.text) > 64 * (ceiling + 1000) for part in message.texts)
