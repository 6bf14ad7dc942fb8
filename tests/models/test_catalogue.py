"""Models by name: spellings, tokenizers and limits."""

import json
import logging
import pickle
import typing
import zipfile

import anthropic.types
import openai.types.shared
import pytest
from google.genai._gaos.types.interactions import model as gemini_models
from pydantic_ai.models import KnownModelName

from scripts import update_catalogue
from tokenbudget import UnknownTokenizerError, get_tokenizer
from tokenbudget._models import hosted, limits, models

from .. import texts, zoo


def literals(annotation):
    arguments = typing.get_args(annotation)
    return [n for each in arguments for n in ([each] if isinstance(each, str) else literals(each))]


@pytest.mark.parametrize(
    ("spelling", "name", "vocabulary", "window"),
    [
        ("azure/GPT-4o", "gpt-4o", "o200k_base", 128_000),
        ("openai:gpt-5", "gpt-5", "o200k_base", 400_000),
        ("openrouter/openai/gpt-5", "gpt-5", "o200k_base", 400_000),
        ("gpt-5.6-sol", "gpt-5.6-sol", "o200k_base", 1_050_000),
        ("azure/gpt-35-turbo", "gpt-35-turbo", "cl100k_base", 16_385),
        ("openai:ft:gpt-4.1-2025-04-14:acme::x", "gpt-4.1-2025-04-14", "o200k_base", 1_047_576),
        ("gpt-oss:20b", "gpt-oss:20b", "o200k_harmony", None),
        ("anthropic/claude-sonnet-4.5", "claude-sonnet-4-5", "claude-3.0", 200_000),
        ("us.anthropic.claude-opus-4-8", "claude-opus-4-8", "claude-4.8", 1_000_000),
        (
            "bedrock/eu.anthropic.claude-haiku-4-5-20251001-v1:0",
            "claude-haiku-4-5-20251001",
            "claude-3.0",
            200_000,
        ),
        ("claude-sonnet-4-5@20250929", "claude-sonnet-4-5-20250929", "claude-3.0", 200_000),
        ("claude-sonnet-4-20250514", "claude-sonnet-4-20250514", "claude-3.0", 200_000),
        ("claude-3-5-haiku-latest", "claude-3-5-haiku-latest", "claude-3.0", 200_000),
        ("claude-opus-4-7", "claude-opus-4-7", "claude-4.7", 1_000_000),
        ("models/gemini-2.5-pro", "gemini-2.5-pro", "gemma3", 1_048_576),
        ("google/gemini-2.5-flash", "gemini-2.5-flash", "gemma3", 1_048_576),
        ("deepseek-chat", "deepseek-chat", "deepseek_v3", 131_072),
        ("groq/llama-3.3-70b-versatile", "llama-3.3-70b-versatile", "llama3", 131_072),
        ("us.meta.llama3-1-8b-instruct-v1:0", "llama3-1-8b-instruct", "llama3", 128_000),
        ("llama3.1:8b", "llama3.1:8b", "llama3", None),
        ("Llama3", "llama3", "llama3", None),
        ("ollama/qwen3:32b", "qwen3:32b", "qwen3", None),
        ("ollama/deepseek-v3", "deepseek-v3", "deepseek_v3", None),
        ("qwen2.5-coder:7b-instruct-q4_K_M", "qwen2.5-coder:7b-instruct-q4_k_m", "qwen3", None),
        ("mistral:7b", "mistral:7b", "mistral_v2", None),
        ("mistral/mistral-small-latest", "mistral-small-latest", "mistral_v3", 262_144),
        ("glm-4.6", "glm-4.6", "glm4", 200_000),
        ("kimi-k2.5", "kimi-k2.5", "kimi_k2", 262_144),
        ("phi4:14b", "phi4:14b", "phi4", None),
        ("gemma3:1b", "gemma3:1b", "gemma3", None),
    ],
)
def test_spellings(spelling, name, vocabulary, window):
    tok = get_tokenizer(spelling)
    assert (tok.name, tok._source.name, tok.context_window) == (name, vocabulary, window)


def test_every_text_model_of_the_sdks_resolves():
    listed = literals(openai.types.shared.AllModels) + literals(openai.types.shared.ResponsesModel)
    listed += literals(anthropic.types.Model) + literals(gemini_models.Model)
    text = [name for name in listed if name.startswith(("gpt", "o", "c", "gem"))]
    assert len(text) > 120
    assert [name for name in text if models.find(name) is None] == []


def test_every_row_of_the_table_is_found_by_its_name():
    found = {name: models.find(name) for name in limits.table()}
    # A bare name, such as codestral, is Ollama's, whose server sets the window.
    served = {name: model.limits for name, model in found.items() if not model.is_ollama}
    sizes = {name: row._replace(is_input_only=False) for name, row in served.items()}
    assert len(served) > 400
    assert sizes.items() <= limits.table().items()


@pytest.mark.parametrize(
    "name",
    "gpt-4oo gpt-40 gpt-10 gpt-5-mni claude-opus-9 claude-sonet-4 llama4:scout "
    "grok-44 xai/grok-44 voyage-33 google/gemma-3-4b-it Qwen/Qwen3-8B openai/whisper-tiny "
    "mistralai/Mistral-7B-v0.1 Groq/Llama-3-Groq-8B-Tool-Use".split(),
)
def test_typos_unknown_vocabularies_and_hub_ids_are_not_models(name):
    assert models.find(name) is None


@pytest.mark.parametrize(("name", "newest"), [("gpt-7", "gpt-5"), ("gemini-5-zeta", "gemma3")])
def test_a_newer_model_is_a_guess_with_one_warning(name, newest, caplog):
    with caplog.at_level(logging.WARNING):
        tok, _ = get_tokenizer(name), get_tokenizer(name.upper())
    assert len(caplog.records) == 1
    assert name in caplog.text
    assert (tok.exact, tok.context_window, tok.max_output_tokens) == (False, None, None)
    assert tok.encode(texts.SAMPLE) == get_tokenizer(newest).encode(texts.SAMPLE)


def test_a_path_wins_over_a_new_model_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    zoo.built("qwen").save("deepseek-chat")
    assert get_tokenizer("deepseek-chat").encode("a b") == zoo.judge("qwen")("a b")
    with pytest.raises(UnknownTokenizerError):
        get_tokenizer("llama4:scout")


def test_model_names_never_touch_the_network(python):
    program = """
        import socket, sys, tokenbudget
        socket.socket = socket.getaddrinfo = None
        for name in "claude-opus-5 gemini-2.5-pro gpt-5.6-sol deepseek-chat qwen3:8b".split():
            tok = tokenbudget.get_tokenizer(name)
            assert tok.count("Hello") and tok.name == name
        print("transformers" in sys.modules)
    """
    assert python(program) == "False"


def test_exact_and_input_budget():
    names = ["gpt-4o", "cl100k_base", "gemini-2.5-pro", "gemini-3.5-flash", "claude-opus-5"]
    assert [get_tokenizer(name).exact for name in names] == [True, True, True, False, False]
    gpt5 = get_tokenizer("gpt-5")
    assert (gpt5.input_budget(0), gpt5.input_budget(200_000)) == (272_000, 200_000)
    with pytest.raises(ValueError, match="leave no input"):
        gpt5.input_budget(400_000)
    with pytest.raises(ValueError, match="window of 'cl100k_base' is unknown"):
        get_tokenizer().input_budget(1)


def test_windows_of_hub_models():
    assert [get_tokenizer(name).context_window for name in (zoo.MINILM, zoo.BERT)] == [256, 512]
    assert zoo.subject("qwen").context_window is None
    assert get_tokenizer(zoo.BERT).name == zoo.BERT


def test_attributes_can_be_assigned_and_are_pickled():
    tok = zoo.subject.__wrapped__("qwen")
    tok.name, tok.exact, tok.context_window, tok.max_output_tokens = "mine", False, 100, 10
    clone = pickle.loads(pickle.dumps(tok))
    assert (clone.name, clone.exact, clone.input_budget(clone.max_output_tokens)) == (
        "mine",
        False,
        90,
    )


@pytest.mark.parametrize(
    "name",
    "grok-4 amazon.nova-pro-v1:0 command-a-03-2025 MiniMax-M2 voyage-3 xai:grok-4 "
    "bedrock:us.meta.llama4-scout-17b-instruct-v1:0".split(),
)
def test_a_model_whose_vocabulary_we_lack_is_an_estimate_with_limits(name, caplog):
    models.warn_of_guess.cache_clear()
    tok, _ = get_tokenizer(name), get_tokenizer(name)
    assert not tok.exact
    assert tok.context_window >= 32_000
    assert len(caplog.records) == 1
    assert tok.count(texts.PROSE[:9999]) > get_tokenizer("gpt-4o").count(texts.PROSE[:9999])
    assert tok.count_messages([{"role": "user", "content": "Hi"}]) > 8
    assert pickle.loads(pickle.dumps(tok)) is tok


def test_every_listed_model_is_found_with_its_hosts_window():
    for name, by_host in hosted.table().items():
        for host, own in by_host.items():
            model = models.find(f"{host}/{name}")
            assert model.is_ollama or own.context_window in (None, model.limits.context_window)


def test_pydantic_ais_names_resolve():
    known = typing.get_args(KnownModelName.__value__)
    assert len([name for name in known if models.find(name) is None]) < len(known) / 20


@pytest.mark.parametrize(
    ("name", "window"),
    [
        ("claude-opus-5-6", 1_000_000),
        ("heroku:claude-4-5-haiku", 200_000),
        ("gpt-6.3-astra", 1_050_000),
        ("gemini-3-pro-preview", 1_048_576),
        ("@google/gemini-2.5-pro", 1_048_576),
        ("llama-3.3-70b-versatile", 131_072),
        ("mistral-large-2411", 128_000),
        ("o1-preview", 128_000),
        ("claude-sonnet-4-5[1m]", 1_000_000),
        ("heroku:claude-sonnet-4-5", 200_000),
    ],
)
def test_windows(name, window):
    assert get_tokenizer(name).context_window == window


def test_geminis_window_is_for_input_alone():
    assert get_tokenizer("gemini-2.5-pro").input_budget(60_000) == 1_048_576


def test_the_update_script_writes_both_tables(tmp_path, monkeypatch):
    entry = {"mode": "chat", "max_input_tokens": 272_000, "max_output_tokens": 128_000}
    entries = {
        "gpt-5": entry | {"litellm_provider": "openai"},
        "groq/ferry-7b": entry | {"litellm_provider": "groq"},
    }
    wheel = tmp_path / "litellm-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr(update_catalogue.SOURCE, json.dumps(entries))
    monkeypatch.setattr(limits, "TABLE", tmp_path / "limits.csv")
    monkeypatch.setattr(hosted, "TABLE", tmp_path / "hosted.txt")
    update_catalogue.main(wheel)
    assert "gpt-5,400000,128000,272000" in limits.TABLE.read_text().splitlines()
    assert "groq,272000,128000, ferry-7b" in hosted.TABLE.read_text().splitlines()


def test_a_hosts_general_window_outranks_a_regions():
    assert get_tokenizer("azure/gpt-4.1").context_window == 1_047_576
