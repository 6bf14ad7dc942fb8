"""Whole programs: start-up, a large file, and training."""

from __future__ import annotations

import compileall
import tempfile
from pathlib import Path

import tokenbudget

from .harness import Scale, agree, duration, fresh_tiktoken, run_python, table, times

_HEADER = ["Program", "Time", "Peak memory", "Time against the first row"]


def _compare(title: str, programs: dict[str, str], rounds: int) -> list[str]:
    runs = [[run_python(program) for program in programs.values()] for _ in range(rounds)]
    best = [min(each) for each in zip(*runs, strict=True)]
    rows = (
        [name, duration(seconds), f"{megabytes:.0f} MB", times(seconds / best[0][0])]
        for name, (seconds, megabytes, _) in zip(programs, best, strict=True)
    )
    table(title, _HEADER, rows)
    return [printed for _, _, printed in best]


def start_up(scale: Scale) -> None:
    compileall.compile_dir(Path(tokenbudget.__file__).parent, quiet=1)  # As pip does for the peer.
    text = repr("An uncommonly zxqv sentence.")
    programs = {
        "tiktoken, warm cache": "import tiktoken; "
        f"print(len(tiktoken.get_encoding('cl100k_base').encode({text})))",
        "tokenbudget": f"import tokenbudget; print(tokenbudget.get_tokenizer().count({text}))",
        "tokenbudget, by a model's name": "from tokenbudget import get_tokenizer; "
        f"tok = get_tokenizer('azure/gpt-4'); tok.context_window; print(tok.count({text}))",
    }
    title = "Start Python, import and count"
    agree("start-up", *_compare(title, programs, scale.rounds * 2))


def loading(scale: Scale) -> None:
    model = "google-t5/t5-small" if scale.tiny else "FacebookAI/xlm-roberta-base"
    text = repr("An uncommonly zxqv sentence. ")
    programs = {
        "`AutoTokenizer`": "from transformers import AutoTokenizer; "
        f"print(len(AutoTokenizer.from_pretrained({model!r}).tokenize({text})))",
        "tokenbudget": "from tokenbudget import get_tokenizer; "
        f"print(get_tokenizer({model!r}).count({text}))",
    }
    agree("loading", *_compare(f"Load {model} and count", programs, min(scale.rounds, 3)))


def long_runs(scale: Scale) -> None:
    """Memory for a text with no seam, beyond that for the same tokenizer on ordinary text."""
    chars = scale.pick(2_000_000, 200_000)
    tokenizers = ["cl100k_base", "o200k_base", "llama2", "gemma3"]
    tokenizers += ["google-bert/bert-base-uncased", "FacebookAI/xlm-roberta-base"]

    def bytes_per_char(name: str, engine: str, alphabet: str) -> str:
        program = (
            "import random, tokenbudget\n"
            f"tok = tokenbudget.get_tokenizer({name!r}, engine={engine!r}, slow_call_ms=None)\n"
            "tok.count('Zxqv ыфвъ 鬱鬰 ' * 20_000)\n"
            f"text = ''.join(random.Random(0).choices({alphabet!r}, k={chars}))\n"
            "open('/proc/self/clear_refs', 'w').write('5')\n"  # Resets the peak.
            "print(open('/proc/self/status').read().split('VmRSS:')[1].split()[0])\n"
            "tok.count(text), tok.truncate(text, len(text) // 50)"
        )
        _, peak, before = run_python(program)
        return f"{(peak * 1e6 - int(before) * 1024) / chars:,.0f}"

    alphabets = {"Latin": "abcdefghijklmnopqrstuvwxyz", "one Chinese character": "鬱"}
    cases = [(engine, kind) for engine in ("auto", "reference") for kind in alphabets]
    rows = (
        [name, *(bytes_per_char(name, engine, alphabets[kind]) for engine, kind in cases)]
        for name in tokenizers[: scale.pick(99, 1)]
    )
    header = ["Tokenizer", *(f"`{engine}`, {kind}" for engine, kind in cases)]
    table("Count and truncate one unbroken run: bytes of memory per character", header, rows)


def large_file(scale: Scale) -> None:
    # A line's start is a seam, so the file's count is the block's times the copies.
    block = f"A{scale.mixed(scale.pick(8_450_000, 9000))}\n"
    tokens, data = len(fresh_tiktoken("cl100k_base").encode_ordinary(block)), block.encode()
    with tempfile.TemporaryDirectory() as folder:
        programs = {}
        for copies in (10, 100):
            with open(path := Path(folder, str(copies)), "wb") as file:
                file.writelines([data] * copies)
            programs[f"`count_file`, {len(data) * copies / 1e6:,.0f} MB"] = (
                "from tokenbudget import get_tokenizer; "
                f"print(get_tokenizer(slow_call_ms=None).count_file({str(path)!r}))"
            )
        title = "Count a file"
        agree(
            "files",
            _compare(title, programs, min(scale.rounds, 2)),
            [str(tokens * 10), str(tokens * 100)],
        )


def training(scale: Scale) -> None:
    with tempfile.TemporaryDirectory() as folder:
        corpus, output = f"{folder}/corpus.txt", f"{folder}/tokenizer.json"
        size, vocabulary = (
            Path(corpus).write_bytes(scale.mixed(scale.pick(42_500_000, 9000)).encode()),
            scale.pick(32_000, 400),
        )
        programs = {
            "tokenizers' `ByteLevelBPETokenizer.train`": (
                "from tokenizers import ByteLevelBPETokenizer as B; t = B(); "
                f"t.train([{corpus!r}], {vocabulary}, show_progress=False); t.save({output!r}); "
                "print(t.get_vocab_size())"
            ),
            "`tokenbudget.train`": (
                "from tokenbudget.train import train; "
                f"print(train([{corpus!r}], {output!r}, max_vocabulary={vocabulary}).vocab_size)"
            ),
        }
        title = f"Train {vocabulary:,} tokens on {size / 1e6:.0f} MB"
        agree("training", *_compare(title, programs, min(scale.rounds, 2)))
