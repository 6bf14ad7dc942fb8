"""Promise 1: every count and id equals the reference library's, wherever the segments fall."""

import random
import re
import sys
import unicodedata

import pytest
import splintr
import tiktoken
from hypothesis import given
from hypothesis import strategies as st
from tiktoken_ext import openai_public
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from tokenbudget import InputTooLargeError, TextTokenizer, get_tokenizer
from tokenbudget._engines import patterns
from tokenbudget._engines.bundled import OPEN_VOCABULARIES, BundledCodec
from tokenbudget._engines.characters import classes

from .. import texts, zoo

CODE_POINTS = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000]
# Every plane that has characters, and a sample of the rest.
PLAUSIBLE = [*CODE_POINTS[:0x20000], *CODE_POINTS[0x20000::97], *map(chr, range(0xE0000, 0xE01F0))]


def test_a_large_unigram_is_accelerated_once_there_is_text_to_pay_for_it():
    tok, count = TextTokenizer(zoo.pretrained(zoo.XLMR)), zoo.counter(zoo.XLMR)
    assert tok.count(texts.SAMPLE) == count(texts.SAMPLE)
    assert not tok._meter.engine.fast_path
    assert tok.count(texts.PROSE) == count(texts.PROSE)
    assert tok._meter.engine.fast_path


@pytest.mark.parametrize("parse_special", [False, True])
@pytest.mark.parametrize("name", zoo.EVERY)
@given(text=texts.anything, ceiling=st.integers(0, 40))
def test_ids_and_counts_in_tiny_segments(name, engine, parse_special, text, ceiling):
    tok = zoo.subject(name, engine, 1, parse_special=parse_special)
    ids = zoo.judge(name, parse_special=parse_special)(text)
    assert tok.encode(text) == ids
    assert tok.count(text) == len(ids)
    assert tok.count(text, ceiling) == min(len(ids), ceiling + 1)
    assert tok.fits(text, ceiling) == (len(ids) <= ceiling)
    assert tok.count_stream(iter(text)) == len(ids)
    assert tok._meter.engine.count_without_gil(text) == len(ids)
    assert zoo.subject(name, engine, parse_special=parse_special).encode(text) == ids


@pytest.mark.parametrize("name", zoo.EVERY)
def test_every_pair_of_fragments_around_a_seam(name):
    rng = random.Random(0)
    pairs = [left + right for left in texts.FRAGMENTS for right in texts.FRAGMENTS]
    rng.shuffle(pairs)
    text = "".join(pairs[:4000])
    for parse_special in (False, True):
        tok = zoo.subject(name, "auto", 1, parse_special=parse_special)
        assert tok.encode(text) == zoo.judge(name, parse_special=parse_special)(text)


@pytest.mark.parametrize("name", [zoo.BERT, zoo.T5, zoo.XLMR, zoo.ROBERTA, zoo.MINILM, "llama2"])
@given(text=texts.anything, ceiling=st.integers(0, 20))
def test_added_special_tokens(name, engine, text, ceiling):
    tok = zoo.subject(name, engine, 3, add_special_tokens=True)
    ids = zoo.judge(name, add_special_tokens=True)(text)
    assert tok.encode(text) == ids
    capped = min(len(ids), ceiling + 1)
    assert tok.count(text, ceiling) == tok.count_stream([text], ceiling) == capped
    assert tok.count_batch([text], ceiling) == [capped]
    assert tok.fits(text, ceiling) == (len(ids) <= ceiling)


@pytest.mark.parametrize("name", zoo.MAIN)
def test_real_documents_on_the_pool(name, engine):
    text = texts.PROSE[:200_000] + texts.SAMPLE * 20 + texts.CODE
    expected = zoo.counter(name)(text)
    tok = zoo.subject(name, engine)
    assert tok.count(text) == tok.count(text, expected) == expected
    assert tok.count(text, expected - 1) == expected


@pytest.mark.parametrize("name", [*zoo.HUB, "qwen", "llama3", "llama2", "metaspace", "gemma"])
def test_the_accelerator_is_what_runs(name):
    fast_path = zoo.subject(name)._meter.engine.fast_path
    assert fast_path.takes(texts.CODE)
    assert fast_path.takes("Привет, 世界。🦩")
    assert zoo.subject(name, "reference")._meter.engine.fast_path is None


@pytest.mark.parametrize("name", zoo.OPENAI)
def test_the_accelerator_runs_openai_encodings_and_their_objects(name):
    encoding = tiktoken.get_encoding(name)
    for tok in (get_tokenizer(name), TextTokenizer(encoding)):
        assert isinstance(tok._meter.engine.codec, BundledCodec)
        assert tok._meter.engine.max_token_chars == max(map(len, encoding.token_byte_values()))
    assert not isinstance(zoo.subject(name, "reference")._meter.engine.codec, BundledCodec)


@pytest.mark.parametrize(
    "name",
    [
        *zoo.OPENAI,
        zoo.GPT2,
        zoo.BERT,
        zoo.T5,
        zoo.XLMR,
        "qwen",
        "deepseek",
        "bert-cased",
        "unigram",
    ],
)
def test_the_accelerator_on_every_code_point_that_it_takes(name):
    tok, judge = zoo.subject(name), zoo.judge(name)
    fast_path = getattr(tok._meter.engine, "fast_path", None)
    assert fast_path or isinstance(tok._meter.engine.codec, BundledCodec)
    chars = [char for char in PLAUSIBLE if fast_path is None or fast_path.takes(char)]
    assert len(chars) > 45_000
    for at in range(0, len(chars), 2000):
        text = "".join(f"e{char}\u0323a " for char in chars[at : at + 2000])
        assert fast_path is None or fast_path.takes(text)
        ids = fast_path.accelerator.encode(text) if fast_path else tok.encode(text)
        assert list(ids) == judge(text)


@pytest.mark.parametrize("ignore_merges", [False, True])
@pytest.mark.parametrize("seed", range(20))
def test_merge_lists_that_no_trainer_would_write(seed, ignore_merges):
    rng = random.Random(seed)
    tokens, merges = list("abc"), []
    for _ in range(30):
        pair = rng.choice(tokens), rng.choice(tokens)
        if len("".join(pair)) < 6 and pair not in merges:
            merges.append(pair)
            tokens.append("".join(pair))
    pieces = sorted({*pre_tokenizers.ByteLevel.alphabet(), *tokens, "cab", "abcabc"})
    rng.shuffle(pieces)
    vocab = {piece: index for index, piece in enumerate(pieces)}
    reference = Tokenizer(models.BPE(vocab, merges, ignore_merges=ignore_merges))
    reference.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    text = "\n".join("".join(rng.choices("abc", k=rng.randint(1, 12))) for _ in range(2000))
    tok = TextTokenizer(reference)
    assert tok.encode(text) == reference.encode(text).ids
    # Only whole-word look-ups that no merge could make are a reason to decline.
    assert ignore_merges or tok._meter.engine.fast_path.takes(text)


def members(characters):
    return re.findall(f"[{characters}]", "".join(CODE_POINTS[:0x10000]))


@pytest.mark.parametrize(
    ("characters", "pattern"),
    [("letter", r"\p{L}"), ("punctuation", r"\p{P}"), ("sign", r"[\p{P}\p{S}]")],
)
def test_seam_classes_are_the_engines_own(characters, pattern):
    text = "".join(members(classes()[characters]))
    ranks = {bytes([byte]): byte for byte in range(256)}
    matcher = tiktoken.Encoding("class", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    assert matcher.decode(matcher.encode(text)) == text
    assert not pre_tokenizers.Split(Regex(pattern), "removed").pre_tokenize_str(text)
    apart = " ".join(text)
    assert unicodedata.is_normalized("NFC", apart)
    assert normalizers.NFC().normalize_str(apart) == apart


@pytest.mark.parametrize("name", zoo.EVERY)
def test_any_character_beside_a_seam(name):
    rng = random.Random(0)
    odd = [c for c in CODE_POINTS[:0x10000] if unicodedata.normalize("NFKD", c)[0] == " "]
    chars = [
        *odd,
        *CODE_POINTS[:0x400],
        *rng.sample(CODE_POINTS[0x400:0x3400], 1500),
        *PLAUSIBLE[::200],
    ]
    around = [" ", "\n", "\xa0", "a", "7", ".", "", ""]
    text = "".join(rng.choice(around) + char + rng.choice(around) for char in chars * 2)
    assert zoo.subject(name, "reference", 1).encode(text) == zoo.judge(name)(text)


@pytest.mark.parametrize("name", [*zoo.OPENAI, "o200k_harmony"])
def test_offline_encodings_are_tiktokens(name):
    theirs = tiktoken.get_encoding(name)
    ours = get_tokenizer(name, engine="reference")._meter.engine.codec._encoding
    for field in ("_pat_str", "_special_tokens", "_mergeable_ranks"):
        assert getattr(ours, field) == getattr(theirs, field)


def test_known_patterns_are_the_published_ones():
    assert openai_public.r50k_pat_str == patterns.R50K
    published = {
        "GPT2": splintr.GPT2_PATTERN,
        "LLAMA3": splintr.LLAMA3_PATTERN,
        "QWEN2": splintr.QWEN2_PATTERN,
        "QWEN35": splintr.QWEN35_PATTERN,
        "TEKKEN": splintr.MISTRAL_V3_PATTERN,
    }
    assert {name: getattr(patterns, name) for name in published} == published


@pytest.mark.parametrize("pattern", [patterns.R50K, r"\w+ \w+|\s+|.", r"\p{L}+"])
@given(text=texts.anything, budget=st.integers(0, 12))
def test_any_tiktoken_encoding(pattern, engine, text, budget):
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"th": 256, b"the": 257, b"e ": 258}
    encoding = tiktoken.Encoding(
        "cl100k_base", pat_str=pattern, mergeable_ranks=ranks, special_tokens={"<s>": 300}
    )
    tok = TextTokenizer(encoding, engine=engine, parse_special=True)
    tok._meter.segment_chars = 2
    ids = encoding.encode(text, allowed_special="all")
    assert tok.encode(text) == ids
    assert "".join(tok.split(text)) == (text if ids else "")
    assert len(encoding.encode(tok.truncate(text, budget), allowed_special="all")) <= budget


@pytest.mark.parametrize("specials", [{}, {"<｜é｜>": 300}, {"｜é": 300}])
@pytest.mark.parametrize("end", ["", "\udc9f"])
def test_an_encodings_special_tokens_stay_text_on_the_pool(specials, end):
    ranks = {bytes([byte]): byte for byte in range(256)} | {b" a": 256}
    encoding = tiktoken.Encoding(
        "own", pat_str=patterns.CL100K, mergeable_ranks=ranks, special_tokens=specials
    )
    text = " a <｜é｜> ｜é" * 30_000 + end
    assert TextTokenizer(encoding).count(text) == len(encoding.encode_ordinary(text))


@pytest.mark.parametrize("name", OPEN_VOCABULARIES)
@given(text=texts.anything, budget=st.integers(0, 12))
def test_bundled_vocabularies_in_tiny_segments(name, text, budget):
    shared = get_tokenizer(name)
    tok = TextTokenizer._from_source(shared._source, None, shared._options)
    tok._meter.segment_chars = 1
    native = shared._meter.engine.codec._accelerator.native

    def whole(text):
        return native.encode_ordinary(
            text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        )

    assert tok.encode(text) == whole(text)
    assert "".join(tok.split(text)) == text
    assert len(whole(tok.truncate(text, budget, keep="tail"))) <= budget


@pytest.mark.parametrize("name", [*zoo.OPENAI, *OPEN_VOCABULARIES])
def test_every_special_token_of_the_accelerator_stays_text(name):
    tok, specials = get_tokenizer(name), splintr.Tokenizer.from_pretrained(name).special_tokens()
    for special, token in specials.items():
        ids = tok.encode(text := f"a < b {special}")
        assert token not in ids
        assert tok.decode(ids) == text
        assert tok.count(text) == len(ids)
        assert name not in zoo.OPENAI or ids == zoo.judge(name)(text)


@given(text=texts.anything, rng=st.randoms())
def test_cuts_between_tokens_are_true_in_any_order(text, rng):
    text = text.encode("utf-8", "ignore").decode()
    encoding = tiktoken.get_encoding("cl100k_base")
    ids, tokens = encoding.encode_ordinary(text), get_tokenizer()._meter.engine.tokenize(text)
    for index in rng.sample(range(len(ids) + 1), len(ids) + 1):
        before, after = (encoding.decode(part, "ignore") for part in (ids[:index], ids[index:]))
        assert tokens.cut(index) == (len(before), len(text) - len(after))


def test_bundled_sentencepiece_pieces_line_up():
    assert get_tokenizer("llama2").split("Hello wörld") == ["Hello", " w", "ör", "ld"]
    assert get_tokenizer("llama2").decode(get_tokenizer("llama2").encode(" a b")) == " a b"


@pytest.mark.parametrize(("name", "expected"), [("cl100k_base", 7814), ("o200k_base", 7814)])
def test_a_million_spaces_on_which_tiktoken_panics(name, engine, expected, capfd):
    encoding = tiktoken.get_encoding(name)
    assert len(encoding._encode_single_piece(" " * 999_999)) + 1 == expected
    assert zoo.subject(name, engine).count(" " * 1_000_000 + "x") == expected
    assert "panic" not in capfd.readouterr().err


@pytest.mark.parametrize("name", zoo.MAIN)
@pytest.mark.parametrize("text", ["q" * 200_000, " " * 300_000 + "x"], ids=["letters", "spaces"])
def test_long_runs(name, engine, text):
    tok, count = zoo.subject(name, engine), zoo.counter(name)
    assert tok.count(text) == count(text)
    assert count(tok.truncate(text, 100, keep="tail")) <= 100


@pytest.mark.parametrize("name", [zoo.GPT2, "qwen", "o200k", "deepseek"])
def test_a_million_spaces_on_hugging_face(name, engine):
    text = " " * 1_000_000 + "x"
    assert zoo.subject(name, engine).count(text) == zoo.counter(name)(text)


def test_runs_on_which_tokenizers_would_panic_are_refused(capfd):
    with pytest.raises(InputTooLargeError, match="regex engine"):
        zoo.subject("qwen", "reference").count(" " * 10_100_000 + "x")
    assert "panic" not in capfd.readouterr().err
    explosive = Tokenizer.from_str(zoo.built("qwen").to_str())
    explosive.pre_tokenizer = pre_tokenizers.Split(Regex("(a|a?)+b"), "isolated")
    with pytest.raises(InputTooLargeError, match="regex engine"):
        TextTokenizer(explosive).count("a" * 60 + " b")


def test_the_pipeline_is_autotokenizers_not_the_raw_files():
    text = "x\n\n1. item\n\n2. item"
    assert get_tokenizer(zoo.SMOL).encode(text) == zoo.pretrained(zoo.SMOL)(text)["input_ids"]


@pytest.mark.parametrize("name", ["cl100k_base", zoo.SMOL, "qwen", "llama2"])
def test_decode_round_trips(name, engine):
    tok = zoo.subject(name, engine)
    assert tok.decode(tok.encode(texts.CODE[:2000] + "🦩")) == texts.CODE[:2000] + "🦩"
    for unknown in (-1, 10**7, 2**70):
        with pytest.raises(ValueError, match=f"ids holds {unknown}"):
            tok.decode([1, unknown])


def test_decode_knows_tiktokens_specials_and_not_splintrs(engine):
    tok = zoo.subject("cl100k_base", engine)
    assert tok.decode([100257]) == "<|endoftext|>"
    with pytest.raises(ValueError, match="100278"):
        tok.decode([100278])


@pytest.mark.parametrize("name", [zoo.T5, zoo.XLMR])
def test_unigram_ties_break_as_in_autotokenizer(name, engine):
    theirs = zoo.pretrained(name)
    for tok in (zoo.subject(name, engine), TextTokenizer(theirs, engine=engine)):
        for text in (char * size for char in "-.=*0a" for size in range(1, 40)):
            assert tok.encode(text) == theirs(text, add_special_tokens=False)["input_ids"]
