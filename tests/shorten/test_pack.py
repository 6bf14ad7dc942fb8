"""`pack`, judged by tiktoken and by a real Markdown parser."""

import json
import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from benchmarks.documents import pdf_of
from tokenbudget import BudgetError, Rule, get_tokenizer
from tokenbudget._shorten import relevance

from .. import zoo
from ..condense_samples import SAMPLES, noise

RETRY = "def send(request):\n    if request.is_streamed:\n        return  # The retry is skipped.\n"
QUERY = "Why is the retry skipped?"


def count(text):
    return zoo.counter("cl100k_base")(text)


def module(seed, middle=""):
    def functions(first):
        body = "".join(f"        {noise('{} = {}', 1, seed + n)}\n" for n in range(8))
        return "".join(f"    def step_{n}(self):\n{body}\n" for n in range(first, first + 20))

    inner = "".join(f"    {line}" for line in middle.splitlines(keepends=True))
    return f"import core\n\n\nclass Part{seed}:\n{functions(0)}{inner}\n{functions(20)}"


REPOSITORY = {
    "README.md": "# Ferry\n\nIt books crossings.\n\n```sh\nferry book\n```\n\n"
    + SAMPLES["markdown"],
    **{f"src/part{n}.py": module(n) for n in range(8)},
    "src/client.py": module(9, RETRY),
    "src/core.py": "def connect(port):\n" + "    port += 1\n" * 400,
    "src/empty.py": "",
    "tests/test_client.py": module(10, "def test_retry_is_skipped():\n    assert timeout\n"),
    "tests/fixtures/calls.json": '{"retry": "skipped"}\n' * 9000,
}


def shown_files(text):
    tokens = MarkdownIt().parse(text)
    fences = [at for at, token in enumerate(tokens) if token.type == "fence"]
    names = [tokens[at - 2].content for at in fences]
    assert len(names) == len({*names})
    return {name: tokens[at].content for name, at in zip(names, fences, strict=True)}


@given(st.integers(300, 12_000), st.sampled_from([None, QUERY, "nothing like it"]))
def test_a_pack_fits_fills_and_is_faithful(budget, query):
    packed = zoo.subject("cl100k_base").pack(REPOSITORY, budget, query=query)
    assert 0.9 * budget <= count(str(packed)) == packed.tokens <= budget
    assert count(packed.text.partition("## ")[0]) <= budget / 10
    shown = shown_files(packed.text)
    assert shown.keys() == packed.spans.keys()
    for name, spans in packed.spans.items():
        text, marks = REPOSITORY[name], re.compile(r"(?m)\[…[^]]*\]\n?|^…\n")
        assert marks.sub("", shown[name]).split() == "".join(text[a:b] for a, b in spans).split()
        gaps = [(a, b) for (_, a), (b, _) in pairwise([(0, 0), *spans, (len(text), 0)]) if b > a]
        assert len(gaps) <= len(marks.findall(shown[name]))
        for line, excerpt in re.findall(r"then line (\d+)\]\n([^[\n]*)", shown[name]):
            assert text.split("\n")[int(line) - 1].startswith(excerpt)


@pytest.mark.parametrize("spare", [0, 30, 999])
def test_all_that_fits_is_whole(tok, spare):
    files = {"a.md": "````\nno newline", "b.py": "x = 1\n", "c": ""}
    least = count(tok.pack(files, 9999).text.partition("\n\n")[2])
    packed = tok.pack(files, least + spare)
    assert shown_files(packed.text) == files | {"a.md": "````\nno newline\n"}
    assert packed.spans == {"a.md": ((0, 15),), "b.py": ((0, 6),), "c": ()}


def test_a_query_finds_its_source_under_its_signatures(tok):
    shown = shown_files(tok.pack(REPOSITORY, 1200, query=QUERY).text)
    assert "The retry is skipped" in shown["src/client.py"]
    assert "class Part9:" in shown["src/client.py"]
    assert len(shown.get("tests/fixtures/calls.json", "")) < 1000


def test_a_question_about_the_tests_finds_them(tok):
    assert "assert timeout" in tok.pack(REPOSITORY, 800, query="Which test has a timeout?").text


def test_a_path_that_matches_counts(tok):
    sizes = {
        name: len(text)
        for name, text in shown_files(tok.pack(REPOSITORY, 1500, query="part5.py").text).items()
    }
    assert max(sizes, key=sizes.get) == "src/part5.py"


def test_score_is_called_once_with_every_passage(tok):
    calls = []

    def score(passages):
        calls.append(passages)
        return [-1 + ("is_streamed" in passage) for passage in passages]

    assert "is_streamed" in tok.pack(REPOSITORY, 600, score=score).text
    assert len(calls) == 1
    assert {passage.partition("\n")[0] for passage in calls[0]} == REPOSITORY.keys() - {
        "src/empty.py"
    }


def test_with_no_query_the_readme_and_outlines_come_first(tok):
    shown = shown_files(tok.pack(REPOSITORY, 900).text)
    assert "It books crossings." in shown["README.md"]
    assert shown["src/core.py"] == "def connect(port):\n…\n"


def test_the_map_names_every_file_or_folds_folders(tok):
    assert tok.pack(REPOSITORY, 2000).text.startswith("# Files\n" + "\n".join(REPOSITORY) + "\n\n")
    many = REPOSITORY | {f"docs/page{n}.md": "Text" for n in range(1500)}
    assert "\ndocs/ (1,500 files)\n" in tok.pack(many, 2000).text


@pytest.fixture
def folder(tmp_path):
    key = "-----BEGIN RSA PRIVATE KEY-----\nSECRET\n-----END RSA PRIVATE KEY-----\n"
    files = {
        "app.py": 'HEADER = "-----BEGIN PRIVATE KEY-----"\n',
        "docs/guide.md": "# Guide\n",
        ".env": "SECRET",
        ".gitignore": "local/\n",
        "local/notes.txt": "SECRET",
        "server.pem": key,
        "account.json": json.dumps({"private_key": key}),
        "../outside.txt": "SECRET",
    }
    for name, text in files.items():
        (path := tmp_path / "repo" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    (tmp_path / "repo/fares.pdf").write_bytes(pdf_of([["Oban costs 12."]]))
    (tmp_path / "repo/broken.pdf").write_bytes(b"%PDF-1.4")
    (tmp_path / "repo/old.txt").write_bytes("цена".encode("cp1251"))
    for name, target in {"out.txt": "../outside.txt", "env.txt": ".env", "up": ".."}.items():
        (tmp_path / "repo" / name).symlink_to(target)
    return tmp_path / "repo"


def test_nothing_private_is_packed(tok, folder):
    packed = tok.pack(folder, 999)
    assert [*packed.spans] == ["app.py", "fares.pdf", "docs/guide.md"]
    assert "Oban costs 12." in packed.text
    assert "SECRET" not in packed.text
    reasons = {".env": "hidden", "local/": "git", "server.pem": "key", "account.json": "key"}
    reasons |= {
        "out.txt": "link",
        "env.txt": "link",
        "up/": "link",
        "broken.pdf": "damaged",
        "old.txt": "--encoding",
    }
    assert [name for name, word in reasons.items() if word not in packed.skipped[name]] == []


def test_a_file_that_is_named_is_read(tok, folder):
    packed = tok.pack([folder / ".env", folder / "server.pem", folder / "docs"], 999)
    assert [*packed.spans] == [".env", "server.pem", "docs/guide.md"]


def test_include_and_exclude(tok, folder):
    assert [*tok.pack(folder, 999, include=["*.py", "docs/"], exclude=["app.*"]).spans] == [
        "docs/guide.md"
    ]
    assert "README.md" not in tok.pack(REPOSITORY, 999, exclude=["*.md"]).text


def test_nothing_to_read_is_an_error(tok, folder):
    with pytest.raises(FileNotFoundError, match="missing"):
        tok.pack(folder / "missing", 99)
    with pytest.raises(ValueError, match="nothing to pack"):
        tok.pack(folder, 99, include=["*.rs"])


def test_the_command(cli, tok, folder):
    packed = tok.pack(folder, 200, query="Oban", exclude=["docs/**"])
    command = ("pack", "repo", "-n", 200, "--query", "Oban", "--exclude", "docs/**")
    assert cli(*command).out == packed.text
    assert json.loads(cli(*command, "--json").out) == json.loads(json.dumps(vars(packed)))
    assert "missing: No such file" in cli("pack", "missing", "-n", 9, status=2).err


@pytest.mark.parametrize(
    "render", [None, lambda fields: "".join(fields["files"][name] for name in REPOSITORY)]
)
@pytest.mark.parametrize("how", [{"query": QUERY}, {"rules": {"files": Rule(query=QUERY)}}])
def test_fit_ranks_a_mapping_of_files_alike(tok, render, how):
    fit = tok.fit({"files": REPOSITORY}, 1500, render=render, **how)
    assert 1350 <= fit.tokens <= 1500
    assert "The retry is skipped" in fit.value["files"]["src/client.py"]
    assert len(fit.value["files"].get("tests/fixtures/calls.json", "")) < 1000


def test_both_ways_of_counting_terms_agree():
    text = "\n".join([*SAMPLES.values(), "parseHTTPConfig2 naïve_keys 渡轮时刻 İstanbul"])
    edges = [0, *(found.end() for found in re.finditer("\n", text)), len(text)]
    query = noise("{} {} ", 30) + "http config key naïve 时刻 istanbul error"
    direct = [*relevance._counts(text, edges, query)]
    assert relevance._counts_by_vocabulary(text, edges, query) == direct
    assert sum(bool(term.counts) for term in direct) > 8


def test_documents_share_the_budget_whatever_their_names(tok):
    names = ["mime-spec.pdf", "test_results.docx", "fares.xlsx", "about.html", "manual.pdf"]
    packed = tok.pack({name: noise("Row {} has {} seats.\n", 900, 1) for name in names}, 6000)
    kept = [sum(end - start for start, end in packed.spans[name]) for name in names]
    assert max(kept) < 3 * min(kept)


def test_a_gap_at_a_page_break_has_one_mark(tok):
    pages = [
        f"Page {n} tells of {'ferries' if n == 20 else 'trains'}.\n" * 10 for n in range(1, 41)
    ]
    text = tok.pack({"a.pdf": "\f".join(pages)}, 500, query="ferries").text
    assert re.search(r"then line \d+, page (\d+)\]\nPage \1 ", text)
    assert "[…]" not in text


def test_a_named_file_that_cant_be_read_is_an_error(cli, tok, folder):
    command = ("pack", "repo/app.py", "repo/old.txt", "-n", 99)
    assert re.search("old.txt: not valid utf-8.*--encoding", cli(*command, status=2).err)
    assert "цена" in cli(*command, "--encoding", "cp1251").out
    assert "\ufffd" in tok.pack(folder / "old.txt", 99, errors="replace").text
    with pytest.raises(ValueError, match=r"broken\.pdf.*damaged"):
        tok.pack([folder / "app.py", folder / "broken.pdf"], 99)


@pytest.mark.parametrize("budget", [0, 5])
def test_a_budget_too_small_for_anything_is_an_error(cli, tok, folder, budget):
    with pytest.raises(BudgetError, match="any file"):
        tok.pack(REPOSITORY, budget)
    assert "any file" in cli("pack", "repo", "-n", budget, status=2).err


def test_a_slow_pack_gives_the_size_that_it_read(folder, caplog):
    get_tokenizer(slow_call_ms=0).pack(folder / "docs", 99)
    assert "on 8 characters" in caplog.text


@pytest.mark.parametrize(
    ("query", "first"),
    [("About the anchor\nThe buoy is mentioned.", "anchor"), ("anchor buoy buoy buoy", "buoy")],
)
def test_a_title_and_a_repeated_word_weigh_more(query, first):
    for texts in (["anchor", "buoy"], ["buoy", "anchor"]):
        assert texts[relevance.ranked_texts(texts, query)[0]] == first


def ruby_project():
    def source(name, methods):
        body = "".join(
            f"    def {name.lower()}_{n}(site, options)\n      site.add({n}, options)\n"
            f"      site.write(options.fetch(:destination))\n    end\n\n"
            for n in range(methods)
        )
        return f"module Press\n  class {name}\n{body}  end\nend\n"

    logo = '<p align="center"><img src="art/logo.png" width="400"></p>'
    badges = "".join(
        f"[![Build {n}](https://ci.test/{n}.svg)](https://ci.test/{n})\n" for n in range(9)
    )
    return {
        "README.md": f"{logo}\n\n# Press\n\n{badges}\nIt builds sites.\n",
        **{f"lib/press/helper{n}.rb": source(f"Helper{n}", 1) for n in range(175)},
        "lib/press/site.rb": source("Site", 12),
        "lib/press/page.rb": source("Page", 9),
        "lib/press/words.rb": "# An explanation of this repo's code.\n" * 9,
    }


@pytest.mark.parametrize("query", [None, "Explain this repo", "What does this project do?"])
def test_an_overview_shows_what_the_project_is_and_its_main_files(tok, query):
    text = tok.pack(ruby_project(), 4000, query=query).text
    shown = shown_files(text)
    assert "It builds sites." in shown["README.md"]
    assert "ci.test" not in text
    assert "logo.png" not in text
    assert shown["lib/press/site.rb"].count("def site_") == 12
    assert shown["lib/press/page.rb"].count("def page_") == 9
    assert sum(map(count, re.findall(r"(?m)^(?:…|\[….*\])\n", text))) <= 4000 / 8


def test_a_short_question_gets_the_readmes_opening(tok):
    shown = shown_files(tok.pack(ruby_project(), 2000, query="Who sets the destination?").text)
    assert "It builds sites." in shown["README.md"]
    assert len(shown) > 10
