"""What a config.json says about a model's window and cache. Nothing is guessed."""

from __future__ import annotations

from typing import Any

Config = dict[str, Any]

_WINDOW_KEYS = (
    "max_position_embeddings", "n_positions", "max_seq_len", "max_sequence_length",
    "seq_length", "n_ctx", "max_target_positions",
)  # fmt: skip
# transformers leaves a value out of a nested config where it is its class's default.
_DEFAULT_WINDOWS = {
    "gemma": 8192, "gemma2": 8192, "gemma3_text": 131_072, "gemma3n_text": 32_768,
    "llama": 2048, "mistral": 131_072, "qwen2": 32_768,
}  # fmt: skip
# These number their positions from just after the padding index.
_OFFSET_POSITIONS = frozenset(
    "camembert data2vec-text ibert layoutlmv3 lilt longformer luke markuplm mpnet roberta "
    "roberta-prelayernorm xlm-roberta xlm-roberta-xl xmod".split()
)
_ENCODERS = _OFFSET_POSITIONS | set(
    "albert bert deberta deberta-v2 distilbert electra modernbert nomic_bert".split()
)
# Decoders that keep one key and one value per head, layer and token. In the first group, every
# head has its own unless the config says otherwise.
_FULL_HEADS = frozenset(
    "bloom cohere gpt2 gpt_bigcode gpt_neox gptj granite llama olmo olmo2 olmoe opt "
    "phi phi3".split()
)
_GROUPED_HEADS = frozenset(
    "gemma gemma2 gemma3_text glm4 glm4_moe gpt_oss mistral mixtral qwen2 qwen2_moe qwen3 "
    "qwen3_moe smollm3 stablelm starcoder2".split()
)
_CONFIG_DTYPES = {"float16": "F16", "bfloat16": "BF16", "float32": "F32", "float64": "F64"}
_DTYPE_BYTES = {"F16": 2, "BF16": 2, "F32": 4, "F64": 8}


class UnderivableError(Exception):
    """A figure can't be derived from the config. The message says why."""


def _text_model(config: Config | None) -> Config:
    if config is None:
        raise UnderivableError("there is no config.json")
    inner = config.get("text_config")
    return inner if isinstance(inner, dict) else config


def _find(config: Config, *keys: str) -> int | None:
    return next((config[k] for k in keys if type(config.get(k)) is int and config[k] > 0), None)


def _need(config: Config, *keys: str) -> int:
    value = _find(config, *keys)
    if value is None:
        raise UnderivableError(f"config.json gives no {keys[0]}")
    return value


def context_window(config: Config | None, embedder: Config | None) -> int:
    """`embedder` is sentence-transformers' config, whose limit it truncates to silently."""
    if limit := _find(embedder or {}, "max_seq_length"):
        return limit
    is_nested, config = _text_model(config) is not config, _text_model(config)
    default = _DEFAULT_WINDOWS.get(str(config.get("model_type"))) if is_nested else None
    window = _find(config, *_WINDOW_KEYS) or default or _need(config, *_WINDOW_KEYS)
    if str(config.get("model_type")) in _OFFSET_POSITIONS:
        padding = config.get("pad_token_id")
        return window - (padding if type(padding) is int else 1) - 1
    return window


def kv_bytes_per_token(config: Config | None, parameters: dict[str, int]) -> int:
    text = _text_model(config)
    kind = str(text.get("model_type"))
    _check_attention(text, kind)
    heads = _need(text, "num_attention_heads", "n_head")
    if kind == "gpt_bigcode" and text.get("multi_query", True):
        kv_heads = 1
    elif kind in _FULL_HEADS:
        kv_heads = _find(text, "num_key_value_heads") or heads
    else:
        kv_heads = _need(text, "num_key_value_heads")
    if kind.startswith(("gemma", "qwen3")) or _find(text, "head_dim"):
        head_size = _need(text, "head_dim")
    else:
        head_size = _need(text, "hidden_size", "n_embd", "n_embed") // heads
    layers = _need(text, "num_hidden_layers", "n_layer")
    return 2 * layers * kv_heads * head_size * _value_bytes((config or {}) | text, parameters)


def _check_attention(config: Config, kind: str) -> None:
    if config.get("is_encoder_decoder"):
        raise UnderivableError("an encoder-decoder's cache depends on both input and output length")
    if kind in _ENCODERS:
        raise UnderivableError("an encoder keeps no KV cache")
    if config.get("kv_lora_rank"):
        raise UnderivableError("multi-head latent attention is not modelled")
    if kind not in _FULL_HEADS | _GROUPED_HEADS:
        raise UnderivableError(f"the attention of model type {kind!r} is not modelled")
    layer_types = config.get("layer_types")
    others = (
        set(map(str, layer_types)) - {"full_attention"} if isinstance(layer_types, list) else None
    )
    sliding = _find(config, "sliding_window") if config.get("use_sliding_window", True) else None
    if others or (sliding and sliding < (_find(config, *_WINDOW_KEYS) or sliding + 1) - 1):
        raise UnderivableError("sliding-window or other partial attention is not modelled")


def _value_bytes(config: Config, parameters: dict[str, int]) -> int:
    """The cache has the dtype that the model computes in: the config's, else its weights'."""
    declared = _CONFIG_DTYPES.get(str(config.get("dtype") or config.get("torch_dtype")))
    dtype = declared or max(parameters, key=parameters.__getitem__, default="")
    if dtype not in _DTYPE_BYTES:
        raise UnderivableError("config.json gives no dtype, and the weights are not plain floats")
    return _DTYPE_BYTES[dtype]
