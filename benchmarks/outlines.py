"""What `condense` keeps of real diffs, source files and Markdown, judged by real parsers.

Diffs are this repository's commits. Other files are those under the folder's `files`, or without
that, those of Python's library and the installed packages.
"""

from __future__ import annotations

import importlib
import random
import re
import subprocess
import sysconfig
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from markdown_it import MarkdownIt

from tokenbudget import get_tokenizer

from .harness import table

tok = get_tokenizer(slow_call_ms=None)
FILES_PER_KIND = 60
LANGUAGES = {
    "py": "python", "js": "javascript", "ts": "typescript", "go": "go", "rs": "rust",
    "java": "java", "c": "c", "cpp": "cpp", "cs": "c_sharp", "rb": "ruby", "php": "php",
}  # fmt: skip
OTHER_SUFFIXES = ("md", "csv", "json")
_DEFINITION = re.compile(
    r"(function|method|class|interface|constructor|struct|enum|trait|generator_function)"
    r"_(definition|declaration|item|specifier)|impl_item|(singleton_)?method|class|module"
)
_GENERATED = re.compile(r"\.lock$|\.min\.|tests/released/")
CUTS: dict[str, Callable[[str, int], str]] = {
    "`condense`": lambda text, budget: tok.condense(text, budget).text,
    "`truncate`": tok.truncate,
}


@cache
def _parser(language: str):
    from tree_sitter import Language, Parser

    grammar = importlib.import_module(f"tree_sitter_{language}")
    load = getattr(grammar, f"language_{language}", None) or grammar.language
    return Parser(Language(load()))


def signatures(text: str, language: str) -> list[str]:
    """For each named definition that has a body, the line with its name."""
    data, found = text.encode(), []
    tree, lines = _parser(language).parse(data), text.split("\n")
    pending = [tree.root_node]
    while pending:
        node = pending.pop()
        pending += node.children
        if node.is_named and _DEFINITION.fullmatch(node.type) and node.child_by_field_name("body"):
            names = (node.child_by_field_name(key) for key in ("name", "declarator", "type"))
            if name := next(filter(None, names), None):
                while inner := name.child_by_field_name("declarator"):
                    name = inner
                found.append(lines[data.count(b"\n", 0, name.start_byte)].strip())
    return found


def headings(text: str) -> list[str]:
    tokens, lines = MarkdownIt("commonmark").enable("table").parse(text), text.split("\n")
    return [lines[token.map[0]].strip() for token in tokens if token.type == "heading_open"]


def leaves_a_fence_open(text: str) -> bool:
    tokens = MarkdownIt().parse(text + "\n\nThe very end")
    return any("The very end" in token.content for token in tokens if token.type == "fence")


def texts_of(roots: list[Path], suffix: str, seed: int) -> Iterator[str]:
    found = (p for root in roots for p in root.rglob(f"*.{suffix}") if ".min." not in p.name)
    paths = sorted(path for path in found if path.is_file() and 6e3 < path.stat().st_size < 2e5)
    for path in random.Random(seed).sample(paths, min(len(paths), FILES_PER_KIND)):
        yield path.read_text(encoding="utf-8", errors="replace")


def outline_row(name: str, texts: list[str], outline: Callable[[str], list[str]]) -> list[str]:
    """Only files whose outline takes under half the budget count."""
    kept, total, files = Counter[str](), 0, 0
    for text in texts:
        wanted, budget = Counter(outline(text)), tok.count(text) // 4
        if wanted and tok.count("\n".join(wanted.elements())) < budget / 2:
            total, files = total + wanted.total(), files + 1
            for method, cut in CUTS.items():
                lines = Counter(map(str.strip, cut(text, budget).split("\n")))
                kept[method] += (wanted & lines).total()
    return [name, str(files), *(f"{kept[method] / max(total, 1):.1%}" for method in CUTS)]


def diffs(least_files: int = 5) -> Iterator[str]:
    for commit in subprocess.check_output(["git", "rev-list", "HEAD"], text=True).split():
        diff = subprocess.check_output(["git", "show", commit], text=True, errors="replace")
        if least_files <= diff.count("\ndiff --git ") <= 50 and not tok.fits(diff, 2000):
            yield diff


def files_with_changes(diff: str) -> set[str]:
    found, name = set(), ""
    for line in diff.split("\n"):
        if line.startswith(("diff --git ", "+++ b/", "+++ /dev/null")):
            name = line.rpartition(" b/")[2]
        elif line.startswith(("+", "-")) and not line.startswith("--- "):
            found.add(name)
    return {name for name in found if not (_GENERATED.search(name) or "/dev/null" in name)}


def diff_rows(texts: list[str]) -> Iterator[list[str]]:
    named, changed = ({method: [] for method in CUTS} for _ in range(2))
    for text in texts:
        for method, cut in CUTS.items():
            kept = cut(text, 2000)
            shown = files_with_changes(kept)
            named[method] += [n in kept for n in re.findall(r"(?m)^diff --git .* b/(.*)", text)]
            changed[method] += [name in shown for name in files_with_changes(text)]
    for label, found in (("Files named", named), ("Written files with a changed line", changed)):
        shares = (sum(each) / max(len(each), 1) for each in found.values())
        yield [label, str(len(texts)), *(f"{share:.1%}" for share in shares)]


def source_changes(diff: str) -> list[str]:
    """The lines that a commit adds to or removes from the files in `src` that it keeps."""
    files = (each for each in diff.split("\ndiff --git ") if "\n+++ b/src/" in each[:600])
    lines = (line for each in files for line in each.partition("\n@@")[2].split("\n"))
    return [line for line in lines if line.startswith(("+", "-"))]


def review_row() -> list[str]:
    changes = ((diff, source_changes(diff)) for diff in diffs(least_files=2))
    small = [(diff, lines) for diff, lines in changes if 0 < tok.count("\n".join(lines)) < 1200]
    kept = (
        [{*lines} <= {*cut(diff, 2000).split("\n")} for diff, lines in small]
        for cut in CUTS.values()
    )
    label = "Commits with all their source changes, where those take under 1,200 tokens"
    return [label, str(len(small)), *(f"{sum(each) / max(len(each), 1):.1%}" for each in kept)]


def outlines(folder: Path, seed: int = 1) -> None:
    library = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib")]
    roots = [folder / "files"] if (folder / "files").is_dir() else library
    files = {suffix: [*texts_of(roots, suffix, seed)] for suffix in (*LANGUAGES, *OTHER_SUFFIXES)}
    commits, pages = [*diffs()], [text for text in files["md"] if not leaves_a_fence_open(text)]
    rows = [*diff_rows(commits), review_row()]
    for suffix, language in LANGUAGES.items():
        if files[suffix]:
            judge = partial(signatures, language=language)
            rows.append(outline_row(f"Signatures, .{suffix}", files[suffix], judge))
    rows.append(outline_row("Headings", pages, headings))
    cut_pages = ([cut(text, tok.count(text) // 4) for text in pages] for cut in CUTS.values())
    left_open = (sum(map(leaves_a_fence_open, each)) for each in cut_pages)
    rows.append(["Fences left open", str(len(pages)), *map(str, left_open)])
    title = "Commits at 2,000 tokens, and files at a quarter of their size"
    table(title, ["Kept", "Inputs", *CUTS], rows)
    chosen = []
    for name, texts in (files | {"diff": commits}).items():
        formats = Counter(tok.condense(text, 10**6).format for text in texts).most_common()
        chosen.append([name, ", ".join(f"{format} {times}" for format, times in formats)])
    table('The formats that "auto" chose', ["Files", "Formats"], chosen)
