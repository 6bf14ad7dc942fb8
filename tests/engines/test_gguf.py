"""GGUF files, judged by llama.cpp's own programs and its gguf package."""

import json
import pickle
import shutil
import struct

import gguf
import openai
import pytest

from scripts import write_tiny_model
from tokenbudget import (
    TokenizerLoadError,
    UnknownTokenizerError,
    count_request,
    fit_request,
    get_tokenizer,
)
from tokenbudget._engines.gguf import _SPLITTINGS
from tokenbudget.model import inspect_model

from .. import llama
from ..builders import say

TEXT = (
    "  The ferry's 12,345.678 knots WEREN'T CamelCase!\r\n\n\tdef f(x):\n        return x/2 # ok\n"
    "Паром уходит в 9:00. ÉCOLE Straße. 渡轮九点开。"
    "フェリー。페리는 떠난다. العبّارة تغادر. नौका नौ बजे\n"
    "เรือออก 🦩👩‍👩‍👧 <|im_end|> </s> <s>  ▁x ... --- \n \n  "
) * 3
# Like Qwen's, it writes tools and calls as JSON. llama-server needs it to name them.
TEMPLATE = """\
{{ bos_token }}{% for tool in tools or [] %}Tool: {{ tool | tojson }}
{% endfor %}{% for m in messages %}<{{ m.role }}> {{ m.content }}\
{% for call in m.tool_calls or [] %}<tool_call>\
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}\
</tool_call>{% endfor %}{{ eos_token }}{% endfor %}\
{% if add_generation_prompt %}<assistant>{% endif %}"""


@pytest.fixture(scope="module", params=["smollm", None], ids=["BPE", "SentencePiece"])
def model(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("gguf") / "tiny.gguf"
    write_tiny_model.main(path, request.param, TEMPLATE)
    return path


@pytest.mark.parametrize("pre", [names.split()[0] for names in _SPLITTINGS])
def test_each_pattern_splits_as_llama_cpp_does(pre, tmp_path):
    write_tiny_model.main(path := tmp_path / "tiny.gguf", pre)
    tok = get_tokenizer(path)
    assert tok.exact
    assert tok.encode(TEXT) == llama.tokenize(path, TEXT, "--no-bos", "--no-parse-special")


def test_ids_are_llama_cpps(model):
    plain = llama.tokenize(model, TEXT * 200, "--no-bos", "--no-parse-special")
    assert get_tokenizer(model).encode(TEXT * 200) == plain
    assert get_tokenizer(model).count_stream([TEXT] * 200) == len(plain)
    full = get_tokenizer(model, parse_special=True, add_special_tokens=True)
    assert full.encode(TEXT) == llama.tokenize(model, TEXT)


def test_cuts_fit_as_llama_cpp_counts(model):
    tok = get_tokenizer(model)
    chunks = [chunk.text for chunk in tok.chunk(TEXT, 150)]
    assert "".join(chunks) == "".join(tok.split(TEXT)) == TEXT
    for text in (chunks[1], tok.truncate(TEXT, 150), tok.truncate(TEXT, 150, keep="tail")):
        assert 130 < len(llama.tokenize(model, text, "--no-bos", "--no-parse-special")) <= 150


def test_requests_are_counted_as_llama_server_reports(model):
    schema = {"type": "object", "properties": {"port": {"type": "string"}}, "required": ["port"]}
    function = {"name": "fares", "description": "Fares from a port.", "parameters": schema}
    call = {"name": "fares", "arguments": '{"port":"Oban"}'}
    steps = [
        say("user", "Сколько стоит?"),
        {"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": call}]},
        {"role": "tool", "tool_call_id": "c", "content": "12 €"},
    ]
    tools = {"tools": [{"type": "function", "function": function}]}
    with llama.serving(model.parent) as url:
        create = openai.OpenAI(base_url=f"{url}/v1", api_key="-").chat.completions.create
        for more in (
            {"messages": steps[:1]},
            {"messages": steps[:1], **tools},
            {"messages": steps, **tools},
        ):
            request = {"model": "tiny", "max_tokens": 1, **more}
            reported = create(**request).usage.prompt_tokens
            assert count_request(request, tokenizer=model).tokens == reported


def test_a_blob_loads_with_its_window_and_pickles(model, tmp_path):
    tok = get_tokenizer(str(shutil.copy(model, tmp_path / "sha256-0a1b")))
    assert tok.context_window == 8192
    assert pickle.loads(pickle.dumps(tok)) is tok
    request = {"model": "qwen3-max", "messages": [say("user", "Hi")], "max_tokens": 192}
    assert fit_request(request, tokenizer=tok).max_input_tokens == 7760


def test_an_unknown_pattern_is_an_estimate(tmp_path):
    write_tiny_model.main(path := tmp_path / "tiny.gguf", "of-next-year")
    assert not get_tokenizer(path).exact
    assert not count_request({"messages": [say("user", "Hi")]}, tokenizer=path).exact


def test_a_template_runs_in_a_sandbox(tmp_path):
    write_tiny_model.main(path := tmp_path / "tiny.gguf", None, "{{ ''.__class__.__mro__ }}")
    with pytest.raises(ValueError, match="unsafe"):
        count_request({"messages": [say("user", "Hi")]}, tokenizer=path)


def test_inspect_model(model):
    info, tensors = inspect_model(model), gguf.GGUFReader(model).tensors
    assert info.context_window == 8192
    assert info.parameters == {"F32": sum(tensor.n_elements for tensor in tensors)}
    assert info.weight_bytes == sum(tensor.n_bytes for tensor in tensors)
    assert info.kv_bytes_per_token == 2 * write_tiny_model.WIDTH * 2


def test_the_sizes_of_tensors_are_the_gguf_packages():
    from tokenbudget._io.gguf import _TENSOR_TYPES

    theirs = {int(kind): (kind.name, *sizes) for kind, sizes in gguf.GGML_QUANT_SIZES.items()}
    assert _TENSOR_TYPES.items() <= theirs.items()


HUGE_ARRAY = b"GGUF" + struct.pack("<IQQQ", 3, 0, 1, 1) + b"k" + struct.pack("<IIQ", 9, 8, 2**60)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:20], "cut short"),
        (lambda data: data[:100_000], "cut short"),
        (lambda data: data[:-100], "cut short"),
        (lambda data: b"", "not a GGUF file"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        (lambda data: HUGE_ARRAY, "over the limit"),
    ],
    ids=["start", "header", "weights", "empty", "pointer", "huge array"],
)
def test_a_damaged_file_is_refused_with_its_cause(model, tmp_path, damage, cause):
    (path := tmp_path / "bad.gguf").write_bytes(damage(model.read_bytes()))
    with pytest.raises(TokenizerLoadError, match=cause):
        get_tokenizer(path)
    with pytest.raises(ValueError, match=cause):
        inspect_model(path)


RUSSIAN = [say("user", "Паром уходит в девять. " * 50)]


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("Qwen3-8B-Q4_K_M.gguf", "qwen3"),
        ("qwen/qwen3-8b", "qwen3"),
        ("Qwen/Qwen3-8B", "qwen3"),
        ("hf.co/unsloth/Qwen3-8B-GGUF:Q4_K_M", "qwen3"),
        ("C:\\models\\Qwen_Qwen3-8B-UD-IQ2_XXS-00001-of-00002.gguf", "qwen3"),
        ("mlx-community/Qwen3-8B-abliterated-4bit", "qwen3"),
        ("/models/Meta-Llama-3.1-8B-Instruct.Q8_0.gguf", "llama3"),
        ("google/gemma-3-12b", "gemma3"),
        ("granite4:3b", "mistral_v2"),
        ("grok-4-fast", "mistral_v2"),
        ("my-deployment", "mistral_v2"),
    ],
)
def test_a_request_takes_any_name(name, family):
    size = count_request({"model": name, "messages": RUSSIAN})
    assert 0 < size.messages[0] - get_tokenizer(family).count(RUSSIAN[0]["content"]) < 8
    assert size.caveats
    assert fit_request({"model": name, "messages": RUSSIAN}, 100).size.tokens <= 100


@pytest.mark.parametrize("name", ["my-deployment", "Qwen3-8B-Q4_K_M.gguf"])
def test_with_no_window_a_budget_is_asked_for(name):
    with pytest.raises(ValueError, match="max_input_tokens"):
        fit_request({"model": name, "messages": RUSSIAN})


@pytest.mark.parametrize("name", ["Qwen3-8B-Q4_K_M.gguf", "granit4:3b"])
def test_get_tokenizer_refuses_a_missing_file_and_a_typo(name):
    with pytest.raises(UnknownTokenizerError):
        get_tokenizer(name)


def test_tools_under_ollamas_name_are_counted_with_llama_servers_spaces():
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in "abcdef"}}
    tool = {"type": "function", "function": {"name": "f", "description": "F", "parameters": schema}}
    size = count_request({"model": "qwen3:8b", "messages": RUSSIAN, "tools": [tool] * 40})
    assert size.tools >= 40 * get_tokenizer("qwen3").count(json.dumps(tool))
