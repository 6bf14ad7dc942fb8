"""Writes a 14 MB model for llama-server: one random layer, with SmolLM2's vocabulary and template.

python scripts/write_tiny_model.py tiny.gguf
"""

import json
import sys

import gguf
import numpy as np
import splintr
from transformers import AutoTokenizer

SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"
WIDTH = 32


def add_merged_vocabulary(writer, pre, template):
    tokenizer = AutoTokenizer.from_pretrained(SOURCE)
    tokens = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    special = tokenizer.added_tokens_decoder
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre)
    writer.add_token_list(tokens)
    kinds = gguf.TokenType
    writer.add_token_types(
        [kinds.CONTROL if n in special else kinds.NORMAL for n in range(len(tokens))]
    )
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(template or tokenizer.chat_template)
    return tokens


def add_scored_vocabulary(writer, template):
    """Llama 2's pieces, which are in the order of their scores."""
    bundled, kinds = splintr.Tokenizer.from_pretrained("llama2"), gguf.TokenType
    words = [bundled.decode_token_bytes(n).decode().replace(" ", "▁") for n in range(259, 32_000)]
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *words]
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_scores([-float(n) for n in range(len(tokens))])
    writer.add_token_types(
        [kinds.UNKNOWN, *[kinds.CONTROL] * 2, *[kinds.BYTE] * 256, *[kinds.NORMAL] * len(words)]
    )
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)
    if template:
        writer.add_chat_template(template)
    return tokens


def add_weights(writer, tokens):
    random = np.random.default_rng(0)

    def noise(rows):
        return random.normal(0, 0.02, (rows, WIDTH)).astype(np.float32)

    # Random bytes aren't UTF-8, so every input leans one way, and that way leads to plain words.
    embeddings, output = noise(len(tokens)), noise(len(tokens))
    embeddings[:, 0] = 1
    output[:, 0] = [5 * (t[0] in "Ġ▁" and t[1:].isascii() and t[1:].isalpha()) for t in tokens]
    writer.add_tensor("token_embd.weight", embeddings)
    writer.add_tensor("output.weight", output)
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        writer.add_tensor(f"blk.0.{name}.weight", noise(WIDTH))


def main(path, pre="smollm", template=None):
    """With no `pre`, the vocabulary is SentencePiece's."""
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(8192)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    if pre:
        add_weights(writer, add_merged_vocabulary(writer, pre, template))
    else:
        add_weights(writer, add_scored_vocabulary(writer, template))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(sys.argv[1])
