"""The cost of one step of constrained decoding."""

from __future__ import annotations

from statistics import mean

import numpy as np
import outlines_core
from outlines_core.kernels import numpy as kernels
from transformers import AutoTokenizer

from tokenbudget.generate import JSONLogitsProcessor
from tokenbudget.generate._schema import to_regex
from tokenbudget.generate._vocabulary import vocabulary_of

from .harness import Scale, agree, clock, duration, table, times

PERSON = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "age": {"type": "integer"},
        "bio": {"type": "string"},
    },
    "required": ["name", "age", "bio"],
}
SCHEMA = {"type": "array", "items": PERSON}
RECORD = '{"name": "Ada Lovelace", "age": 36, "bio": "She wrote the first published program."}'


def generation(scale: Scale) -> None:
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    output = tokenizer.encode(f"[{', '.join([RECORD] * scale.pick(140, 4))}]")
    tokens = outlines_core.Vocabulary(tokenizer.eos_token_id, vocabulary_of(tokenizer).ids_by_bytes)
    plain_build, index = clock(lambda: outlines_core.Index(to_regex(SCHEMA, None), tokens))
    build, processor = clock(lambda: JSONLogitsProcessor(SCHEMA, tokenizer, max_tokens=10**6))
    guide, bitmask = outlines_core.Guide(index), kernels.allocate_token_bitmask(len(tokenizer))
    scores = np.random.default_rng(0).standard_normal(len(tokenizer)).astype(np.float32)
    kernels.apply_token_bitmask_inplace(scores.copy(), bitmask)  # Compiles the kernel.

    def plain(ids: list[int], masked: np.ndarray) -> np.ndarray:
        if ids:
            guide.advance(ids[-1], return_tokens=False)
        kernels.fill_next_token_bitmask(guide, bitmask)
        kernels.apply_token_bitmask_inplace(masked, bitmask)
        return masked

    ours, theirs, ids = [], [], []
    for token in output:
        seconds, mine = clock(lambda: processor(ids, scores))
        ours.append(seconds)
        seconds, other = clock(lambda masked=scores.copy(): plain(ids, masked))  # noqa: B008
        theirs.append(seconds)
        agree("masks", True, np.array_equal(mine, other))
        ids.append(token)
    rows, span = (
        [["Compiling", duration(build), duration(plain_build), times(build / plain_build)]],
        len(output) // 8,
    )
    for start in (0, span, 3 * span, 7 * span):
        mine, other = (mean(each[start : start + span]) for each in (ours, theirs))
        rows.append(
            [
                f"A step, tokens {start:,} to {start + span:,}",
                duration(mine),
                duration(other),
                times(mine / other),
            ]
        )
    header = ["", "With `max_tokens`", "outlines-core's plain mask", "Time against it"]
    table("Constrained decoding of JSON, 49,152 tokens", header, rows)
