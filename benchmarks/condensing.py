"""What condensing costs, beside the time that tiktoken takes only to count the same text."""

import random
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tokenbudget import Rule

from .harness import VERSUS, Scale, duration, fresh, fresh_tiktoken, race, table, times, versus

QUERY = "How do I configure the network interface to use a static address?"


def build_log(scale: Scale, chars: int) -> str:
    pick, words, lines = random.Random(0), scale.corpus("prose").split()[:50_000], []
    while chars > 0:
        level = pick.choices(["INFO", "WARN", "ERROR"], [94, 5, 1])[0]
        stamp = f"2026-03-01 10:{pick.randrange(60):02}:{pick.randrange(60):02}"
        lines.append(f"{stamp} {level} {' '.join(pick.sample(words, 8))}\n")
        chars -= len(lines[-1])
    return "".join(lines)


def _repeated(scale: Scale, name: str, chars: int) -> str:
    text = scale.corpus(name)
    return (text * (chars // len(text) + 1))[:chars]


def _pages(chars: int) -> str:
    text = "".join(
        path.read_text("utf-8") for path in Path(__file__).parent.parent.glob("docs/*.md")
    )
    return (text * (chars // len(text) + 1))[:chars]


def _changelog(chars: int) -> str:
    return "".join(f"## v{n}\n\n- fix\n\n" for n in range(chars // 18))


def _peak(call) -> int:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _rows(scale: Scale) -> Iterator[list[str]]:
    tok, peer = fresh("cl100k_base"), fresh_tiktoken("cl100k_base")
    for job, make, options in (
        ("A log", partial(build_log, scale), {}),
        ("A query over prose", partial(_repeated, scale, "prose"), {"query": QUERY}),
        ("Code", partial(_repeated, scale, "code"), {"format": "code"}),
        ("Markdown", _pages, {"format": "markdown"}),
        ("A changelog of one-word entries", _changelog, {"format": "markdown"}),
    ):
        for chars in (scale.pick(10**6, 10_000), scale.pick(10**7, 20_000)):
            text = make(chars)
            condense = partial(tok.condense, text, 2000, **options)
            count = partial(peer.encode_ordinary, text)
            ours, theirs = race(min(scale.rounds, 3), lambda f=condense: f, lambda f=count: f)
            ratios = times(ours.first / theirs.first), times(_peak(condense) / len(text.encode()))
            yield [job, f"{chars / 1e6:g} MB", duration(ours.first), *ratios]


def _prompt_rows(scale: Scale) -> Iterator[list[str]]:
    tok, peer, prose = fresh("cl100k_base"), fresh_tiktoken("cl100k_base"), scale.corpus("prose")
    pieces = [prose[at : at + 900] for at in range(0, 900 * 300, 900) if at < len(prose)]
    turns = [
        {"role": ("user", "assistant")[n % 2], "content": p} for n, p in enumerate(pieces[:99])
    ]
    obj = {
        "history": turns,
        "docs": pieces[-200:],
        "log": build_log(scale, scale.pick(10**6, 9999)),
    }
    code = _repeated(scale, "code", scale.pick(400_000, 9999))
    obj["files"] = {f"part_{at}.py": code[at : at + 40_000] for at in range(0, len(code), 40_000)}
    fields = [*pieces[:99], *obj["docs"], obj["log"], *obj["files"].values()]
    ours, theirs = race(
        scale.rounds,
        lambda: partial(tok.fit, obj, 8000, render=str),
        lambda: lambda: [*map(peer.encode_ordinary, fields)],
    )
    job = "Fit a history, 200 passages, a log and ten files"
    yield versus(job, "tiktoken's count", ours.first, theirs.first)
    for size in (scale.pick(2 * 10**6, 30_000), scale.pick(2 * 10**7, 60_000)):
        code = _repeated(scale, "code", size)
        files = {f"src/part_{at}.py": code[at : at + 20_000] for at in range(0, size, 20_000)}
        pack = partial(tok.pack, files, scale.pick(32_000, 2000), query=prose[:3000])
        count = partial(list, map(peer.encode_ordinary, files.values()))
        ours, theirs = race(1, lambda f=pack: f, lambda f=count: f)
        job = f"Pack {size / 1e6:g} MB for a long query, in {_peak(pack) / size:.1f}× its memory"
        yield versus(job, "tiktoken's count", ours.first, theirs.first)
    words = prose.split()
    tiny = {f"k{n}": " ".join(words[n % 999 : n % 999 + 6]) for n in range(scale.pick(20_000, 600))}
    for job, rules in (
        ("no rule", None),
        ("one pinned", {"k7": Rule(pinned=True)}),
        ("a rule for all", {"*": Rule(keep="tail", max_tokens=7)}),
    ):
        fit = partial(tok.truncate_object, tiny, 5 * len(tiny), rules=rules)
        ours, theirs = race(
            scale.rounds,
            lambda f=fit: f,
            lambda: lambda: [*map(peer.encode_ordinary, tiny.values())],
        )
        yield versus(f"Fit 20,000 tiny fields, {job}", "tiktoken's count", ours.first, theirs.first)


def condensing(scale: Scale) -> None:
    header = [
        "Condense to 2,000 tokens",
        "Size",
        "Time",
        "Of tiktoken's count",
        "Peak memory, of the text",
    ]
    table("Condensing", header, _rows(scale))
    table("Whole prompts", VERSUS, _prompt_rows(scale))
