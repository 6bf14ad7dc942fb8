"""Under any scores, an output is complete and valid within its budget."""

import datetime
import json
import re
import uuid
from decimal import Decimal
from functools import cache
from typing import Literal

import jsonschema
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import (
    UUID1,
    UUID4,
    AnyUrl,
    AwareDatetime,
    BaseModel,
    Field,
    FileUrl,
    FutureDatetime,
    HttpUrl,
    Json,
    NaiveDatetime,
    PastDate,
    PositiveInt,
    condecimal,
    conint,
    create_model,
)
from transformers import PreTrainedTokenizerFast

from tokenbudget import BudgetError, TextTokenizer, get_tokenizer
from tokenbudget.generate import (
    CFGLogitsProcessor,
    JSONLogitsProcessor,
    RegexLogitsProcessor,
    _automaton,
    _fragments,
)
from tokenbudget.generate._vocabulary import vocabulary_of

from .. import zoo


@cache
def wrapped(name):
    if name not in zoo.BUILT:
        return zoo.pretrained(name)
    eos = "</s>" if name == "llama2" else "<|endoftext|>"
    return PreTrainedTokenizerFast(tokenizer_object=zoo.built(name), eos_token=eos)


@pytest.fixture(params=["qwen", "llama2"])
def tokenizer(request):
    return wrapped(request.param)


def text_of(tokenizer, ids):
    """Decoded by the tokenizer itself, behind a letter so that no leading space is stripped."""
    lead = tokenizer.convert_tokens_to_ids("a")
    return tokenizer.backend_tokenizer.decode([lead, *ids], skip_special_tokens=False)[1:]


def sample(processor, tokenizer, limit, rng, *, stall=True):
    """The output's text, or `None` if it hasn't ended. To stall is to put off ending."""
    ids = []
    while len(ids) < limit:
        scores = rng.standard_normal(len(tokenizer) + 7).astype(np.float32)
        scores[tokenizer.eos_token_id] += -50 if stall else 3
        masked = processor(ids, scores)
        assert np.isfinite(masked.max())
        assert np.isneginf(masked[len(tokenizer) :]).all()
        if (token := int(masked.argmax())) == tokenizer.eos_token_id:
            return text_of(tokenizer, ids)
        ids.append(token)
    return None


def shortest(make):
    with pytest.raises(BudgetError) as caught:
        make(0)
    return caught.value.needed


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = Field(ge=1, le=9)


class Dog(BaseModel):
    kind: Literal["dog"]
    tricks: list[str] = Field(max_length=2)


class Owner(BaseModel):
    name: str = Field(min_length=2, max_length=8)
    pet: Cat | Dog = Field(discriminator="kind")
    trust: float = Field(gt=0, le=1)
    since: datetime.date | None = None


class Tree(BaseModel):
    label: bool
    children: list["Tree"]


PERSON = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "age": {"type": "integer"},
        "bio": {"type": "string"},
    },
    "required": ["name", "age", "bio"],
}
SCHEMAS = [
    PERSON,
    Owner.model_json_schema(),
    Tree.model_json_schema(),
    {"enum": [1, 10, 'é"🦩', None, {"a": [1]}], "type": ["integer", "string", "object"]},
    {"type": "object", "properties": {'a"\\(é': {"type": "null"}}, "required": ['a"\\(é', "b"]},
    {"type": "string", "pattern": r'^.{2}[^x]\s\W"\\|\d\w$'},
    {"prefixItems": [{"type": "boolean"}], "items": {"const": "x"}, "minItems": 3},
    {
        "type": "array",
        "items": {"type": "number", "minimum": -2.5, "exclusiveMaximum": 3},
        "minItems": 2,
    },
    {"type": "object", "additionalProperties": {"type": "string", "format": "uuid"}},
    {"type": "string", "minLength": 3},
    {"allOf": [{"type": "integer"}], "exclusiveMinimum": 17},
    {},
]


@pytest.mark.parametrize("schema", SCHEMAS, ids=range(len(SCHEMAS)))
def test_every_feasible_budget_gives_valid_json(tokenizer, schema):
    rng = np.random.default_rng(0)
    least = shortest(lambda n: JSONLogitsProcessor(schema, tokenizer, max_tokens=n))
    with pytest.raises(BudgetError):
        JSONLogitsProcessor(schema, tokenizer, max_tokens=least - 1)
    validator = jsonschema.Draft202012Validator(schema, format_checker=jsonschema.FormatChecker())
    for budget in [*range(least, least + 25), least + 120]:
        processor = JSONLogitsProcessor(schema, tokenizer, max_tokens=budget)
        for _ in range(3):
            validator.validate(json.loads(sample(processor, tokenizer, budget, rng)))


@pytest.mark.parametrize("name", ["qwen", "llama2", zoo.SMOL])
@pytest.mark.parametrize(
    "pattern", [r"[a-z]+( [a-z]+){3}\.", r"^ (🦩|鬱)+é$", r"1|10|100", r"a*?", ""]
)
def test_every_feasible_budget_gives_a_whole_match(name, pattern):
    tokenizer, rng = wrapped(name), np.random.default_rng(1)
    least = shortest(lambda n: RegexLogitsProcessor(pattern, tokenizer, max_tokens=n))
    for budget in range(least, least + 15):
        processor = RegexLogitsProcessor(pattern, tokenizer, max_tokens=budget)
        assert re.fullmatch(pattern, sample(processor, tokenizer, budget, rng))


def allowed(processor, ids, tokenizer):
    return set(np.flatnonzero(np.isfinite(processor(ids, np.zeros(len(tokenizer))))).tolist())


def test_the_mask_is_exactly_what_can_still_finish(tokenizer):
    """The language is small enough to search by brute force."""
    language, tokens = {b"the", b"then the", b" a"}, vocabulary_of(tokenizer).tokens

    def next_tokens(text, left):
        found = {tokenizer.eos_token_id} if text in language and left >= 1 else set()
        viable = (
            t for t, data in tokens.items() if any(w.startswith(text + data) for w in language)
        )
        return found | {t for t in viable if left > 1 and next_tokens(text + tokens[t], left - 1)}

    for budget in range(2, 7):
        processor = RegexLogitsProcessor("the|then the| a", tokenizer, max_tokens=budget)
        pending = [[]]
        while pending:
            ids = pending.pop()
            expected = next_tokens(b"".join(tokens[t] for t in ids), budget - len(ids))
            assert allowed(processor, ids, tokenizer) == expected
            pending += [[*ids, token] for token in expected - {tokenizer.eos_token_id}]


def test_a_loose_budget_leaves_outlines_own_mask(tokenizer):
    import outlines_core

    vocabulary = outlines_core.Vocabulary(
        tokenizer.eos_token_id, vocabulary_of(tokenizer).ids_by_bytes
    )
    pattern = outlines_core.json_schema.build_regex_from_schema(json.dumps(PERSON))
    guide, ids = outlines_core.Guide(outlines_core.Index(pattern, vocabulary)), []
    processor, rng = (
        JSONLogitsProcessor(PERSON, tokenizer, max_tokens=999),
        np.random.default_rng(2),
    )
    while len(ids) < 60 and not guide.is_finished():
        assert allowed(processor, ids, tokenizer) == set(guide.get_tokens())
        ids.append(int(rng.choice(sorted(guide.get_tokens()))))
        guide.advance(ids[-1])


def test_token_bytes_are_the_true_ones(tokenizer):
    tokens, text = vocabulary_of(tokenizer).tokens, "naïve  🦩\n鬱"
    ids = tokenizer.encode(text, add_special_tokens=False)
    assert b"".join(tokens[token] for token in ids).decode().lstrip() == text
    if "<0x20>" in tokenizer.get_vocab():
        spaces = set(tokenizer.convert_tokens_to_ids(["<0x20>", "▁"]))
        assert allowed(RegexLogitsProcessor(" ", tokenizer), [], tokenizer) == spaces


def test_schemas_as_text_or_models_and_text_tokenizers(tokenizer):
    before, rng = tokenizer.backend_tokenizer.to_str(), np.random.default_rng(3)
    for schema in (Owner, json.dumps(Owner.model_json_schema())):
        processor = JSONLogitsProcessor(
            schema, TextTokenizer(tokenizer), max_tokens=90, whitespace_pattern=r"\s{0,2}"
        )
        Owner.model_validate_json(sample(processor, tokenizer, 90, rng))
    assert tokenizer.backend_tokenizer.to_str() == before


@pytest.mark.parametrize(
    ("name", "parse"),
    [
        ("date", datetime.date.fromisoformat),
        ("date-time", lambda text: datetime.datetime.strptime(text[:19], "%Y-%m-%dT%H:%M:%S")),
        ("uuid", uuid.UUID),
    ],
)
@given(data=st.data())
def test_formats_are_real_values(name, parse, data):
    assert parse(data.draw(st.from_regex(_fragments.FORMATS[name], fullmatch=True)))


@given(
    low=st.integers(-1200, 1200) | st.just(-np.inf), high=st.integers(-1200, 1200) | st.just(np.inf)
)
def test_integer_ranges_are_exact(low, high):
    pattern = _fragments.numbers(low, high, open_low=False, open_high=True, whole=True)
    matches = re.compile(pattern or "(?!)").fullmatch
    tried = range(-1300, 1300)
    assert [n for n in tried if matches(str(n))] == [n for n in tried if low <= n < high]


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ('{"type": ', "line 1, column 10"),
        ({"type": "text"}, "type can't be 'text'"),
        ({"properties": {"a": {"type": "integer", "multipleOf": 2}}}, "#/properties/a: multipleOf"),
        ({"type": "array", "uniqueItems": True}, "uniqueItems"),
        ({"oneOf": [{"type": "integer"}, {"type": "number"}]}, "may overlap"),
        ({"allOf": [{"type": "null"}, {"type": "null"}]}, "allOf"),
        ({"$ref": "other.json#/a"}, "not in this schema"),
        ({"properties": {"a": {"$ref": "#"}}, "required": ["a"]}, "recursion"),
        ({"type": "string", "format": "ipv6"}, "format"),
        ({"type": "string", "pattern": "a", "maxLength": 3}, "only one of"),
        ({"type": "string", "pattern": "a(?=b)"}, "look-around"),
        ({"type": "string", "maxLength": 1_000_000}, "too large"),
    ],
)
def test_bad_schemas_fail_at_construction(schema, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        JSONLogitsProcessor(schema, wrapped("qwen"))


@pytest.mark.parametrize(
    "pattern", ["(a", "a)(b", r"(a)\1", r"\ba", r"[^\s\S]", "(a|b)*a(a|b){40}"]
)
def test_bad_patterns_fail_at_construction(pattern):
    with pytest.raises(ValueError, match="pattern"):
        RegexLogitsProcessor(pattern, wrapped("qwen"))


def test_bad_arguments():
    with pytest.raises(TypeError, match="tokenizer"):
        RegexLogitsProcessor("a", get_tokenizer())
    with pytest.raises(ValueError, match="eos_token"):
        RegexLogitsProcessor("a", zoo.pretrained(zoo.BERT))
    with pytest.raises(ValueError, match="can't write"):
        JSONLogitsProcessor(PERSON, zoo.pretrained(zoo.T5))
    with pytest.raises(ValueError, match="whitespace_pattern"):
        JSONLogitsProcessor(PERSON, wrapped("qwen"), whitespace_pattern="x?")
    processor = RegexLogitsProcessor("a", wrapped("qwen"))
    with pytest.raises(ValueError, match="scores has 5"):
        processor([], np.zeros(5))
    with pytest.raises(ValueError, match="without the prompt"):
        processor(wrapped("qwen").encode("b"), np.zeros(3000))


def test_the_cache_is_shared_and_bounded(monkeypatch):
    monkeypatch.setattr(_automaton, "_CACHED_AUTOMATA", 2)
    made = [RegexLogitsProcessor(p, wrapped("qwen"))._constraint for p in "xyxzy"]
    assert made[0] is made[2]
    assert made[1] is not made[4]
    assert len(_automaton._cache) == 2


SUMS = 'start: term\nterm: NUMBER | "(" term " plus é " term ")"\nNUMBER: /[1-9][0-9]?/'


def is_sum(text):
    while (simpler := re.sub(r"\([1-9]\d? plus é [1-9]\d?\)", "1", text)) != text:
        text = simpler
    return re.fullmatch(r"[1-9]\d?", text)


def test_grammars(tokenizer):
    processor, rng = CFGLogitsProcessor(SUMS, tokenizer), np.random.default_rng(4)
    outputs = [sample(processor, tokenizer, 300, rng, stall=False) for _ in range(60)]
    assert all(is_sum(text) for text in outputs if text is not None)
    assert any("(" in text for text in outputs if text is not None)
    for bad in ("start: missing", "start: (", "other: /a/"):
        with pytest.raises(ValueError, match="grammar is invalid"):
            CFGLogitsProcessor(bad, tokenizer)


@pytest.mark.parametrize("kind", ["regex", "grammar"])
def test_batches_with_padding_and_reordered_rows(tokenizer, kind):
    pattern, rng, eos = r"[a-z]{3,9}=[0-9]{2}", np.random.default_rng(5), tokenizer.eos_token_id
    processor = CFGLogitsProcessor(f"start: /{pattern}/", tokenizer)
    if kind == "regex":
        processor = RegexLogitsProcessor(pattern, tokenizer, max_tokens=13)
    for width in (4, 4, 9):
        rows = rng.integers(300, 900, (5, width))
        rows[0, :2] = eos
        while not (rows[:, width:] == eos).any(axis=1).all():
            scores = rng.standard_normal((5, len(tokenizer)))
            untouched = scores.copy()
            chosen = processor(rows, scores).argmax(axis=1)
            assert (scores == untouched).all()
            rows = np.column_stack([rows, chosen])[rng.integers(0, 5, 5)]
        for row in rows[:, width:].tolist():
            assert re.fullmatch(pattern, text_of(tokenizer, row[: row.index(eos)]))


def test_numpy_scores_need_no_torch(python):
    assert python("import sys, tokenbudget.generate; print('torch' in sys.modules)") == "False"


PROMPTS = ["Describe Ada Lovelace at length.", "Invent a sailor and tell her long life story."]


def test_a_real_model_finishes_only_with_a_budget():
    torch = pytest.importorskip("torch")
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer, limit = AutoTokenizer.from_pretrained(zoo.SMOL, padding_side="left"), 24
    model = AutoModelForCausalLM.from_pretrained(zoo.SMOL, dtype=torch.float32)
    chats = [[{"role": "user", "content": f"{prompt} Answer in JSON."}] for prompt in PROMPTS]
    inputs = tokenizer.apply_chat_template(
        chats, add_generation_prompt=True, padding=True, return_tensors="pt"
    )

    def run(processor, **options):
        out = model.generate(
            **inputs, logits_processor=[processor], max_new_tokens=limit, **options
        )
        return tokenizer.batch_decode(
            out[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True
        )

    budgeted = JSONLogitsProcessor(PERSON, tokenizer, max_tokens=limit)
    torch.manual_seed(0)
    for options in ({}, {"num_beams": 3}, {"do_sample": True}):
        for text in run(budgeted, **options):
            jsonschema.validate(json.loads(text), PERSON)
    for text in run(JSONLogitsProcessor(PERSON, tokenizer)):
        with pytest.raises(json.JSONDecodeError):
            json.loads(text)
    yes_or_no = RegexLogitsProcessor("yes|no", tokenizer, max_tokens=2)
    assert set(run(yes_or_no, num_beams=4)) <= {"yes", "no"}
    scores = torch.zeros(len(tokenizer), dtype=torch.bfloat16)
    assert budgeted([], scores).dtype == torch.bfloat16


def model_of(annotation):
    return create_model("Model", value=(annotation, ...))


@pytest.mark.parametrize(
    "annotation",
    [
        Decimal,
        condecimal(max_digits=5, decimal_places=2),
        condecimal(gt=0, decimal_places=2),
        condecimal(ge=0, max_digits=3),
        condecimal(max_digits=2, decimal_places=2),
        condecimal(gt=-3, le=7),
        dict[int, str],
        dict[int, dict[int, conint(ge=1, le=5)]],
        dict[str, int],
        HttpUrl,
        AnyUrl,
        UUID1,
        UUID4,
        NaiveDatetime,
        AwareDatetime,
    ],
    ids=str,
)
def test_a_pydantic_model_accepts_every_output(annotation):
    model, tokenizer, rng = model_of(annotation), wrapped("qwen"), np.random.default_rng(0)
    processor = JSONLogitsProcessor(model, tokenizer, max_tokens=70)
    outputs = {sample(processor, tokenizer, 70, rng) for _ in range(20)}
    assert len([*map(model.model_validate_json, outputs)]) > 3


@pytest.mark.parametrize(
    "annotation",
    [
        condecimal(multiple_of=2),
        condecimal(le=9, decimal_places=1),
        dict[float, str],
        dict[bool, str],
        dict[PositiveInt, str],
        FileUrl,
        PastDate,
        FutureDatetime,
        complex,
        Json,
    ],
    ids=str,
)
def test_what_only_pydantic_would_check_is_refused_by_name(annotation):
    with pytest.raises(ValueError, match=r"#/properties/value: .* can't be enforced"):
        JSONLogitsProcessor(model_of(annotation), wrapped("qwen"))
