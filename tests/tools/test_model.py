import json

import numpy as np
import pytest
from safetensors.numpy import save
from transformers import AutoConfig

from tokenbudget.model import Tensor, _config, inspect_model

from .. import hub_stand_in, zoo

LLAMA = {
    "model_type": "llama",
    "max_position_embeddings": 4096,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "hidden_size": 64,
}
SHARDED = {
    "config.json": json.dumps(LLAMA).encode(),
    "model.safetensors.index.json": json.dumps(
        {"weight_map": {"a": "one.safetensors", "b": "two.safetensors"}}
    ).encode(),
    "one.safetensors": save({"a": np.zeros((1000, 500), np.float16)}, {"format": "pt"}),
    "two.safetensors": save({"b": np.zeros((), np.int64)}),
}


@pytest.fixture
def folder(tmp_path):
    for name, data in SHARDED.items():
        (tmp_path / name).write_bytes(data)
    return tmp_path


def test_real_models(cli):
    report = json.loads(
        cli("model", zoo.SMOL, "--json", "--memory", "24GB", "--revision", "main").out
    )
    assert (report["context_window"], report["kv_bytes_per_token"]) == (8192, 23040)
    assert report["parameters"] == {"BF16": 134515008}
    assert report["tokens_in_memory"] == (24 * 10**9 - 2 * 134515008) // 23040
    shown = cli("model", zoo.ROBERTA, "--memory", "1GiB").out
    assert "512 tokens" in shown
    assert "an encoder keeps no KV cache" in shown
    assert inspect_model(zoo.GPT2).kv_bytes_per_token == 2 * 12 * 768 * 4
    assert "encoder-decoder" in inspect_model(zoo.T5).reasons["kv_bytes_per_token"]


def test_folders_indexes_and_single_files(folder):
    info = inspect_model(folder)
    assert info == inspect_model(str(folder / "model.safetensors.index.json"))
    assert info.tensors == {"a": Tensor("F16", (1000, 500), 10**6), "b": Tensor("I64", (), 8)}
    assert (info.parameters, info.weight_bytes) == ({"F16": 500_000, "I64": 1}, 10**6 + 8)
    assert (info.context_window, info.kv_bytes_per_token, info.reasons) == (4096, 256, {})
    assert (info.tokens_in_memory(10**6 + 8 + 2559), info.tokens_in_memory(5)) == (9, 0)
    (folder / "config.json").unlink()
    alone = inspect_model(folder / "two.safetensors")
    assert alone.parameters == {"I64": 1}
    assert alone.context_window is alone.tokens_in_memory(10**9) is None
    assert alone.reasons["context_window"] == "there is no config.json"


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"head_dim": 128, "torch_dtype": "float32"}, 4096),
        ({"num_key_value_heads": None}, 512),
        ({"model_type": "qwen2", "sliding_window": 512, "use_sliding_window": False}, 256),
        ({"model_type": "llava", "text_config": LLAMA | {"num_hidden_layers": 1}}, 128),
        ({"model_type": "mistral", "sliding_window": 512}, "sliding"),
        ({"layer_types": ["full_attention", "linear_attention"]}, "partial"),
        ({"model_type": "deepseek_v3", "kv_lora_rank": 512}, "latent"),
        ({"model_type": "mamba"}, "'mamba' is not modelled"),
        ({"num_hidden_layers": "two"}, "no num_hidden_layers"),
    ],
)
def test_the_cache_is_derived_or_explained(folder, change, expected):
    (folder / "config.json").write_text(json.dumps(LLAMA | change), encoding="utf-8-sig")
    info = inspect_model(folder)
    if isinstance(expected, int):
        assert info.kv_bytes_per_token == expected
    else:
        assert info.kv_bytes_per_token is None
        assert expected in info.reasons["kv_bytes_per_token"]


def header(data):
    return len(data).to_bytes(8, "little") + data


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("two.safetensors", b"abc", "cut short"),
        ("two.safetensors", SHARDED["two.safetensors"][:20], "cut short"),
        ("two.safetensors", header(b"<html>"), "not JSON"),
        (
            "two.safetensors",
            header(b'{"b": {"dtype": "F32", "shape": [-1]}}'),
            "malformed entry for 'b'",
        ),
        ("two.safetensors", (25_000_001).to_bytes(8, "little"), "25 MB"),
        ("two.safetensors", b"version https://git-lfs", "Git LFS"),
        ("two.safetensors", None, "two.safetensors, which is missing"),
        ("model.safetensors.index.json", b'{"weight_map": {"a": "../x"}}', "weight_map"),
        ("model.safetensors.index.json", None, "no safetensors"),
        ("config.json", b"{", "config.json is not JSON"),
    ],
)
def test_damage_is_named(folder, name, data, cause):
    (folder / name).unlink() if data is None else (folder / name).write_bytes(data)
    with pytest.raises(ValueError, match=cause):
        inspect_model(folder)


def test_only_headers_come_over_the_network(cli):
    with hub_stand_in.serving(SHARDED) as hub:
        report = json.loads(cli("model", "acme/thing", "--json", **hub.environment).out)
        assert report["parameters"] == {"F16": 500_000, "I64": 1}
        assert hub.bytes_sent < 1000
        assert (
            "no such revision"
            in cli("model", "acme/thing", "--revision", "v9", status=2, **hub.environment).err
        )
        assert "no such repository" in cli("model", "acme/other", status=2, **hub.environment).err


def test_a_busy_hub_is_asked_again(cli):
    with hub_stand_in.serving(SHARDED) as hub:
        hub.hiccups = [429, 503]
        assert "4,096 tokens" in cli("model", "acme/thing", **hub.environment).out
        assert not hub.hiccups


@pytest.mark.parametrize("kind", _config._DEFAULT_WINDOWS)
def test_a_nested_config_has_transformers_default_window(folder, kind):
    config = {"model_type": "gemma3", "text_config": {"model_type": kind}}
    (folder / "config.json").write_text(json.dumps(config))
    expected = AutoConfig.for_model(kind).max_position_embeddings
    assert inspect_model(folder).context_window == expected


def test_an_embedders_window_is_what_it_reads():
    assert inspect_model(zoo.MINILM).context_window == 256


def test_a_hosted_models_limits_need_no_network(cli):
    shown = cli("model", "claude-sonnet-4-5", HF_HUB_OFFLINE="1").out
    assert "200,000 tokens" in shown
    assert "64,000 tokens" in shown
    assert "an estimate" in shown
    report = json.loads(cli("model", "azure/gpt-5", "--json", HF_HUB_OFFLINE="1").out)
    assert (report["context_window"], report["max_input_tokens"]) == (400_000, 272_000)
    assert "needs weights" in cli("model", "gpt-4o", "--memory", "1GB", status=2).err
