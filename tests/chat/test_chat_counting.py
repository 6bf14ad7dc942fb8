import base64
import json
import re

import pytest
from transformers import PreTrainedTokenizerFast

from tokenbudget import CHAT_MODELS, ChatModel, TextTokenizer, get_tokenizer

from .. import zoo
from ..builders import HELLO, PLACE, TOOL, data_url, exchange, templated

NAMESPACE = (
    "namespace functions {\n\n// Look it up\ntype weather = (_: {\n// A city\ncity: string,\n"
    "}) => any;\n\n} // namespace functions"
)


def count(text):
    return zoo.counter("cl100k_base")(text)


def test_plain_messages_follow_the_published_rule(tok):
    messages = [
        {"role": "system", "content": "Be <|endoftext|>"},
        {"role": "user", "name": "ann_b", "content": ""},
    ]
    fields = sum(count(value) for message in messages for value in message.values())
    assert tok.count_messages(messages) == fields + 3 * 2 + 1 + 3
    assert tok.count_messages(messages[1:], system="Be <|endoftext|>") == tok.count_messages(
        messages
    )
    assert (
        get_tokenizer("gpt-5").count_messages(HELLO)
        == get_tokenizer("gpt-4o").count_messages(HELLO) - 1
    )


def test_tools_cost_their_typescript_in_every_shape(tok):
    expected = tok.count_messages(HELLO) + count(NAMESPACE) + 9
    flat = {"type": "function", **TOOL["function"]}
    claude = {"name": "weather", "description": "Look it up", "input_schema": PLACE}
    assert [tok.count_messages(HELLO, tools=[tool]) for tool in (TOOL, flat, claude)] == [
        expected
    ] * 3
    assert tok.count_messages(HELLO, tools=[TOOL], system="Hi") == expected + count("Hi\n")


def test_any_schema_is_accepted_and_references_are_charged(tok):
    def cost(schema, **extra):
        parameters = {"type": "object", "properties": {"x": schema}, **extra}
        return tok.count_messages(HELLO, tools=[{"name": "f", "input_schema": parameters}])

    odd = [
        True,
        {},
        {"type": "array"},
        {"type": ["string", "null"]},
        {"$ref": "#"},
        {"$ref": "#/no"},
        {"type": {}},
    ]
    assert all(cost(schema) >= cost({"type": "string"}) for schema in odd)
    assert cost({"$ref": "#/$defs/p"}, **{"$defs": {"p": PLACE}}) == cost(PLACE)
    doubling = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 9} for n in range(40)}
    assert cost({"$ref": "#/$defs/d0"}, **{"$defs": doubling}) < 99_999


def test_a_call_costs_its_text_and_a_fixed_frame(tok):
    text = 2 * count("weather") + count('{"city":"Oslo"}') + count("Rain all day")
    assert 13 <= tok.count_messages(HELLO + exchange()) - tok.count_messages(HELLO) - text <= 15
    assert tok.count_messages(exchange('{\n  "city": "Oslo"\n}')) == tok.count_messages(exchange())
    items = [
        {
            "type": "function_call",
            "call_id": "c1",
            "name": "weather",
            "arguments": '{"city":"Oslo"}',
        },
        {"type": "function_call_output", "call_id": "c1", "output": "Rain all day"},
    ]
    blocks = [
        {
            "role": "assistant",
            "content": [
                {"type": "tool_use", "id": "c1", "name": "weather", "input": {"city": "Oslo"}}
            ],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "Rain all day"}],
        },
    ]
    assert tok.count_messages(items) == tok.count_messages(blocks) == tok.count_messages(exchange())


def image_cost(model, url, detail=None):
    tok, block = (
        get_tokenizer("o200k_base"),
        {"type": "image_url", "image_url": {"url": url, "detail": detail}},
    )
    with_it, without = ([{"role": "user", "content": content}] for content in ([block], []))
    return tok.count_messages(with_it, model=model) - tok.count_messages(without, model=model)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("PNG", {}),
        ("GIF", {}),
        ("JPEG", {"progressive": True, "icc_profile": b"x" * 99_999}),
        ("WEBP", {}),
        ("WEBP", {"lossless": True}),
        ("WEBP", {"icc_profile": b"x"}),
    ],
)
def test_image_sizes_come_from_their_headers(kind, options):
    assert image_cost("gpt-4o", data_url((512, 513), kind, **options)) == 85 + 2 * 170


def test_image_costs(monkeypatch):
    square = data_url((1024, 1024))
    assert image_cost("gpt-4o", square) == 765
    assert image_cost("gpt-4o", data_url((2048, 4096))) == 1105
    assert image_cost("gpt-4o-mini-2024-07-18", square, "low") == 2833
    assert image_cost("gpt-4.1-mini", square) == 1659
    assert image_cost("gpt-5.2", square) == 1229
    for unknown in ("https://example.com/a.png", square[:30], "data:image/png;base64,é"):
        assert image_cost("gpt-4o", unknown) == 85 + 8 * 170
    with pytest.raises(ValueError, match=r"messages\[0\] has an image"):
        image_cost(None, square)
    monkeypatch.setitem(CHAT_MODELS, "mine", ChatModel(image_base=7))
    assert image_cost("mine", square) == 7


def test_unknown_blocks_are_not_free_and_base64_is_not_text(tok):
    def cost(block):
        return tok.count_messages([{"role": "user", "content": [block]}]) - 7

    sound = base64.b64encode(bytes(range(256)) * 999).decode()
    assert cost({"type": "novel", "words": "one two three"}) > 3
    assert 200 < cost({"type": "input_audio", "input_audio": {"data": sound}}) < count(sound) / 5


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("hello", TypeError),
        ({"content": "x"}, ValueError),
        ({"role": "robot", "content": "x"}, ValueError),
        ({"role": ["user"], "content": "x"}, ValueError),
        ({"role": "user"}, ValueError),
        ({"role": "user", "content": 5}, ValueError),
        ({"role": "user", "content": ["x"]}, ValueError),
        ({"role": "user", "content": [{"type": "text"}]}, ValueError),
        ({"role": "assistant", "tool_calls": [{"id": "a"}]}, ValueError),
        ({"role": "tool", "content": "x"}, ValueError),
        ({"type": "function_call", "name": "f"}, ValueError),
    ],
)
def test_a_malformed_message_is_named(tok, message, kind):
    for call in (tok.count_messages, lambda messages: tok.truncate_messages(messages, 999)):
        with pytest.raises(kind, match=re.escape("messages[1]")):
            call([*HELLO, message])


@pytest.mark.parametrize("specials", [False, True])
def test_a_hugging_face_count_is_its_templates(engine, specials):
    tok = zoo.subject(zoo.SMOL, engine, add_special_tokens=specials)
    chat = [*HELLO, {"role": "assistant", "content": "Hi <|im_end|> 🦩\n\n1. x"}, *HELLO]
    assert tok.count_messages(chat) == templated(zoo.pretrained(zoo.SMOL), chat)
    full = [{"role": "system", "content": "Be brief."}, *chat]
    assert tok.count_messages(chat, system="Be brief.") == templated(zoo.pretrained(zoo.SMOL), full)
    parts = [{"role": "user", "content": [{"type": "text", "text": "hello"}]}]
    assert tok.count_messages(parts) == tok.count_messages(HELLO)


def test_what_a_template_ignores_is_not_free():
    tok, long = zoo.subject(zoo.SMOL), json.dumps({"city": "Oslo " * 100})
    assert tok.count_messages(HELLO, tools=[TOOL]) >= tok.count_messages(HELLO) + 30
    for content in (None, "Looking."):
        short = tok.count_messages(HELLO + exchange(content=content))
        assert tok.count_messages(HELLO + exchange(long, content)) >= short + 99


def test_a_template_that_writes_tools_is_exact():
    template = (
        "{{ tools | tojson }}{% for m in messages %}<|im_start|>{{ m.role }} {{ m.content }}"
        "{% for c in m.tool_calls or [] %}{{ c.function | tojson }}{% endfor %}{% endfor %}"
    )
    pretrained = PreTrainedTokenizerFast(
        tokenizer_object=zoo.built("llama2"), chat_template=template
    )
    chat, tok = HELLO + exchange(), TextTokenizer(pretrained, add_special_tokens=True)
    assert tok.count_messages(chat, tools=[TOOL]) == templated(pretrained, chat, tools=[TOOL])


def test_no_template_is_an_error_that_a_counter_avoids():
    for tok in (zoo.subject(zoo.BERT), get_tokenizer("olmo2")):
        with pytest.raises(ValueError, match="no chat template"):
            tok.count_messages(HELLO)
        assert tok.truncate_messages(HELLO, 5, counter=len) == HELLO
