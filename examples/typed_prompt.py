"""Types follow a prompt through `fit`. This file passes `mypy --strict` with no cast."""

from dataclasses import dataclass
from typing import Any, TypedDict

from typing_extensions import assert_type

from tokenbudget import Fit, Rule, get_tokenizer


class Fields(TypedDict):
    docs: list[str]
    question: str


@dataclass
class Prompt:
    docs: list[str]
    question: str


def to_text(fields: Fields) -> str:
    return "\n".join([*fields["docs"], fields["question"]])


def to_messages(prompt: Prompt) -> list[dict[str, str]]:
    return [{"role": "user", "content": text} for text in (*prompt.docs, prompt.question)]


def report(fit: Fit) -> None:
    print(fit.tokens, "tokens")


tok = get_tokenizer("gpt-4o")
fields: Fields = {"docs": ["The ferry leaves at six. " * 50] * 5, "question": "When?"}
rules = {"question": Rule(pinned=True)}

as_text = tok.fit(fields, 100, rules=rules, render=to_text)
assert_type(as_text.value, Fields)
assert_type(as_text.text, str)
report(as_text)

as_messages = tok.fit(Prompt(**fields), 100, rules=rules, render=to_messages)
assert_type(as_messages.value, Prompt)
assert_type(as_messages.text, None)
assert_type(as_messages.messages, list[Any])
report(as_messages)

assert_type(tok.truncate_object(fields, 100), Fields)
assert_type(tok.fit(fields, 100, render=lambda f: f["question"]).text, str)
