"""Writes what a release stores, and its manual's examples, for test_released.py and test_docs.py.

Run it once per release, with that release on the path. `v1` is from 627a39e, `v2` from 8f46e8a,
`v3` from 8a036b8 and `v4` from 1f7943f:

    PYTHONPATH=CHECKOUT/src python tests/released/make.py tests/released/v1
"""

import importlib
import json
import pickle
import re
import sys
from pathlib import Path

import tiktoken
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

import tokenbudget as tb
from tokenbudget.compare import compare, update_leaderboard
from tokenbudget.model import ModelInfo, Tensor
from tokenbudget.train import train

CORPUS = "The ferry leaves at six, and the gulls follow it for miles. Привет, мир!\n" * 40
TRAINING = {"max_iterations": 20, "chunk_size": 1500, "special_tokens": ["<|end|>"]}
GUIDE_TRAINING = {"max_vocabulary": 400, "chunk_size": 1000}


def subclasses(cls):
    return {cls, *(found for child in cls.__subclasses__() for found in subclasses(child))}


def errors():
    importlib.import_module("tokenbudget.generate")
    arguments = {"BudgetError": (5, 3, "a pin"), "SchemaError": ("#/a", "why")}
    ours = (cls for cls in subclasses(Exception) if cls.__module__.startswith("tokenbudget"))
    internal = ("UnderivableError", "RefusedError", "UnreadableError")  # No caller sees these.
    raised = (cls for cls in ours if cls.__name__[0] != "_" and cls.__name__ not in internal)
    return {cls.__name__: cls(*arguments.get(cls.__name__, ["why"])) for cls in raised}


def write_manual(folder):
    """The release's examples, and a train cache for its guide, which is varied text."""
    checkout = Path(tb.__file__).parents[2]
    pages = [checkout / "README.md", *sorted((checkout / "docs").glob("*.md"))]
    examples = {
        page.name: re.findall(r"(?ms)^```(pycon|console)\n(.*?)^```", page.read_text("utf-8"))
        for page in pages
    }
    (folder / "examples.json").write_text(json.dumps(examples, indent=1) + "\n")
    guide = folder / "guide.txt"
    guide.write_bytes((checkout / "docs" / "guide.md").read_bytes())
    train([guide], folder / "guide.json", cache_dir=folder / "guide-cache", **GUIDE_TRAINING)


def second_release(folder):
    """What 8f46e8a added."""
    update_leaderboard(folder / "board.csv", ["claude-sonnet-4-5", "google-bert/bert-base-uncased"])
    limited = tb.TextTokenizer(Tokenizer.from_file(str(folder / "tokenizer.json")))
    limited.context_window = 512
    request = {"model": "gpt-4o", "messages": [{"role": "user", "content": "hello"}]}
    return {
        "by_claude": tb.get_tokenizer("claude-sonnet-4-5"),
        "with_window": limited,
        "headed_chunk": next(tb.get_tokenizer().chunk("# A\nb", 9, format="markdown")),
        "skipping_rule": tb.Rule(skip_oversized=True),
        "RequestSize": tb.count_request(request),
        "RequestFit": tb.fit_request(request, 50),
    }


def third_release():
    """What 8a036b8 added."""
    tok, page = tb.get_tokenizer(), "# A\n" + "One two. " * 9
    return {
        "Condensed": tok.condense("ok\n" * 40 + "ERROR disk full\n", 16),
        "Overflow": tb.parse_overflow("prompt is too long: 208310 tokens > 200000 maximum"),
        "chunk_with_context": list(tok.chunk(page, 20, format="markdown", context=True))[-1],
        "query_rule": tb.Rule(format="log", query="ferry"),
        "lossy_comparison": compare("a\n    b", ["google-bert/bert-base-uncased"])[0],
        "estimated_size": tb.count_request(
            {"model": "gpt-4o", "input": "hello", "previous_response_id": "resp_1"}
        ),
    }


def long_chat():
    """A system prompt, and turns with text in another script, a tool's call and its result."""
    messages = [{"role": "system", "content": "Be brief."}]
    for n in range(40):
        call = {"name": "times", "arguments": json.dumps({"pier": n})}
        messages += [
            {"role": "user", "content": f"When does ferry {n} leave? Привет! " * 8},
            {
                "role": "assistant",
                "tool_calls": [{"id": f"call_{n}", "type": "function", "function": call}],
            },
            {"role": "tool", "tool_call_id": f"call_{n}", "content": f"At {n % 24}:00."},
            {"role": "assistant", "content": f"It leaves at {n % 24}:00. " * 8},
        ]
    return [*messages, {"role": "user", "content": "And back?"}]


def summarized(store, summarize):
    """The messages that a guard with this store sends for the long chat."""
    guard = tb.Guard(2000, summarize=summarize, store=store)
    return guard.call(lambda model, messages: messages, model="gpt-4o", messages=long_chat())


def fourth_release(folder):
    """What 1f7943f added."""
    tok, store = tb.get_tokenizer(), {}
    summarized(store, lambda transcript, max_tokens: f"Ferries, part {len(store) + 1}.")
    (folder / "summaries.json").write_text(json.dumps(store, indent=1) + "\n")
    fields = {"log": "ok\n" * 40 + "ERROR disk full\n", "rows": [*range(99)], "question": "Why?"}
    return {
        "Packed": tok.pack({"a.txt": "Oban: 12", "b.txt": "Mull"}, 20, exclude=["b.txt"]),
        "explained_fit": tok.fit(fields, 60, rules={"question": tb.Rule(pinned=True)}, render=str),
        "explained_request": tb.fit_request({"model": "gpt-4o", "messages": long_chat()}, 300),
        "weighted_rule": tb.Rule(score="metadata.score", weight=2),
        "chunk_with_page": list(tok.chunk("One two.\n\fThree four.", 4))[-1],
    }


def write(folder):
    (folder / "corpus.txt").write_text(CORPUS, encoding="utf-8")
    vocabulary = folder / "tokenizer.json"
    report = train([folder / "corpus.txt"], vocabulary, cache_dir=folder / "cache", **TRAINING)
    update_leaderboard(folder / "board.csv", ["gpt-4", "qwen3"])
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"th": 256}
    encoding = tiktoken.Encoding("own", pat_str=r"\w+|.", mergeable_ranks=ranks, special_tokens={})
    trained = Tokenizer.from_file(str(vocabulary))
    template = "{% for m in messages %}{{ m.content }}<|end|>{% endfor %}"
    stored = {
        "by_model": tb.get_tokenizer("gpt-4o", parse_special=True, slow_call_ms=None),
        "by_vocabulary": tb.get_tokenizer("llama3"),
        "by_hub_id": tb.get_tokenizer("google-bert/bert-base-uncased", add_special_tokens=True),
        "by_encoding": tb.TextTokenizer(encoding),
        "by_tokenizer": tb.TextTokenizer(trained, parse_special=True),
        "by_pretrained": tb.TextTokenizer(
            PreTrainedTokenizerFast(tokenizer_object=trained, chat_template=template)
        ),
        "Rule": tb.Rule("tail", "…", "word", 2, 9, False, True),
        "Chunk": tb.Chunk("ab", 1, 3, 1),
        "Fit": tb.Fit({"a": "b"}, "b", 1, {"a": tb.FieldFit(1, True, 0)}),
        "ChatModel": tb.ChatModel(per_message=4, image_base=85),
        "Comparison": compare("one two", ["gpt-4"])[0],
        "ModelInfo": ModelInfo(8, {"F32": 2}, 8, None, {"a": "b"}, {"w": Tensor("F32", (2,), 8)}),
        "TrainingReport": report,
    }
    if hasattr(tb, "fit_request"):
        stored |= second_release(folder)
    if hasattr(tb, "Guard"):
        stored |= third_release()
    if hasattr(tb, "Packed"):
        stored |= fourth_release(folder)
    for name, value in (stored | errors()).items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value, protocol=4))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
    write_manual(Path(sys.argv[1]))
