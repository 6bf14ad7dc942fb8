"""What each model is shown around a request's texts, by published formats and reported counts."""

import pytest

from tokenbudget import count_request, get_tokenizer

from .test_request_trimming import say

SAIL = {"name": "sail", "description": "Sets a course"}
ASKED = say("user", "Where to?")


def schema(**described):
    properties = {key: {"type": "string", "description": text} for key, text in described.items()}
    return {"type": "object", "properties": properties, "required": [*described]}


COURSE = schema(port="Where it ends", speed="In knots")


def tokens(model, **request):
    return count_request(request, tokenizer=model).tokens


def gemini_tools(parameters):
    return [{"functionDeclarations": [SAIL | {"parametersJsonSchema": parameters}]}]


def test_gemini_2_5_is_shown_tools_as_python():
    shown = (
        "def sail(\n    port: str,\n    speed: str | None = None,\n) -> dict:\n"
        '  """Sets a course\n\n  Args:\n    port: Where it ends\n    speed: In knots\n  """\n'
    )
    request = {"contents": "Hi", "tools": gemini_tools(COURSE | {"required": ["port"]})}
    size = count_request(request, tokenizer="gemini-2.5-flash")
    assert size.tools == get_tokenizer("gemma3").count(shown)


@pytest.mark.parametrize(
    "around",
    [
        lambda inner: inner,
        lambda inner: {"type": "array", "items": inner},
        lambda inner: {"type": "array", "prefixItems": [inner]},
        lambda inner: {"anyOf": [inner, {"type": "null"}]},
        lambda inner: {"oneOf": [{"type": "string"}, inner]},
        lambda inner: {"allOf": [inner]},
    ],
)
@pytest.mark.parametrize("model", ["gemini-2.0-flash", "gemini-2.5-flash", "gemini-3.5-flash"])
def test_gemini_counts_a_nested_objects_words(model, around):
    def with_words(count):
        nested = {"type": "object", "properties": {"a": around(schema(b="word " * count))}}
        return tokens(model, contents="Hi", tools=gemini_tools(nested))

    assert with_words(101) - with_words(1) == 100
