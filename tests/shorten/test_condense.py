"""`condense`: the packer's promises for any text, and what each format keeps."""

import ast
import csv
import io
import json
import math
import pickle
import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from benchmarks import outlines
from tokenbudget import Condensed, InputTooLargeError, get_tokenizer

from .. import condense_samples as samples
from .. import texts, zoo
from ..condense_samples import SAMPLES, noise

FORMATS = [*SAMPLES, "json", "yaml", "html", "auto"]
MARK = re.compile(r"\[…(?: (\d+) lines?)?\]")
GAP = "\uf8ff"


def squeezed(text):
    return re.sub(f"{GAP}+", GAP, "".join(text.split()))


def check(text, kept, budget, count):
    assert kept.tokens == count(kept.text) <= budget
    assert str(kept) == kept.text
    if kept.text == text or kept.format == "json":
        return
    edges = [0, *(edge for span in kept.spans for edge in span), len(text)]
    assert edges == sorted(edges)
    assert len(set(edges[1:-1])) == len(edges) - 2
    if kept.format == "log" or not kept.spans:
        return
    gaps = [GAP * (start < end) for start, end in zip(edges[::2], edges[1::2], strict=True)]
    pieces = [text[start:end] for start, end in kept.spans]
    expected = squeezed("".join(map(str.__add__, gaps, [*pieces, ""])))
    shown = squeezed(MARK.sub(GAP, kept.text))
    assert shown.startswith(expected)
    assert re.fullmatch("[`~]*", shown.removeprefix(expected))


excerpts = st.builds(
    lambda text, at, size: text[at : at + size],
    st.sampled_from([*SAMPLES.values(), texts.SAMPLE]),
    st.integers(0, 2000),
    st.integers(0, 5000),
)


@pytest.mark.parametrize("name", [*zoo.MAIN, "claude-sonnet-4-5"])
@given(
    parts=st.lists(excerpts | texts.anything, max_size=3),
    budget=st.integers(0, 600),
    format=st.sampled_from(FORMATS),
    query=st.none() | st.sampled_from(["ferry total", "мир", "型", "(", ""]),
)
def test_any_text_fits_in_order_with_every_gap_marked(name, parts, budget, format, query):
    tok = get_tokenizer(name) if "claude" in name else zoo.subject(name)
    count, text = tok.count if "claude" in name else zoo.counter(name), "".join(parts)
    kept = tok.condense(text, budget, format=format, query=query)
    check(text, kept, budget, count)
    assert kept == tok.condense(text, budget, format=format, query=query)
    assert kept.text == text or count(text) > budget


@pytest.mark.parametrize("format", SAMPLES)
@pytest.mark.parametrize("budget", [500, 777, 1500])
def test_each_kind_is_recognised_and_fills_its_budget(tok, format, budget):
    text = SAMPLES[format]
    kept = tok.condense(text, budget)
    assert kept.format == format
    assert kept.tokens >= 0.9 * budget
    assert kept == tok.condense(text, budget, query="zyzzyva")
    if format in ("log", "diff", "table"):
        hidden = sum(map(int, MARK.findall(kept.text)))
        assert hidden + sum(text[a:b].count("\n") for a, b in kept.spans) == text.count("\n")
        assert all(MARK.fullmatch(line) for line in kept.text.split("\n") if "[…" in line)


HOSTILE = {
    "one line": "word " * 400_000,
    "one word": "q" * 2_000_000,
    "blank lines": "start" + "\n" * 1_000_000 + "end",
    "junk": bytes(range(256)).decode("latin-1") * 2000,
    "crlf": SAMPLES["markdown"].replace("\n", "\r\n"),
    "broken diff": "@@ -1 +1 @@\n+++ b\n--- a\ndiff \n@@ -x\n-a\n" * 999,
    "ragged": 'a,b\n1,"2\n3\n4,5,6,7\n' * 999,
    "open tags": "<a b='<i><!x </b>" * 20_000,
    "deep": "".join(f"{' ' * n}<a>k:\n" for n in range(900)),
    "no parse": "def (:\n  class {{ ```\n'''\n" * 999,
}


@pytest.mark.parametrize("kind", HOSTILE)
@pytest.mark.parametrize("format", FORMATS)
def test_hostile_text_fits_and_fills(tok, kind, format):
    kept = tok.condense(HOSTILE[kind], 500, format=format)
    check(HOSTILE[kind], kept, 500, zoo.counter("cl100k_base"))
    assert kept.tokens >= 450 or (kind, kept.format) == ("blank lines", "log")


def test_mistakes_are_named(tok):
    text = SAMPLES["text"]
    for options, message in [
        ({"format": "toml"}, "format must be"),
        ({"score": lambda passages: [1]}, "returned 1 numbers"),
        ({"score": lambda passages: [math.nan] * len(passages)}, "NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            tok.condense(text, 99, **options)
    with pytest.raises(ValueError, match="max_tokens"):
        tok.condense(text, -1)
    with pytest.raises(InputTooLargeError):
        tok.condense("a" * 100_000_001, 9)


def test_the_record(tok):
    assert tok.condense("Hi", 9) == Condensed("Hi", 1, "text", ((0, 2),))
    assert pickle.loads(pickle.dumps(tok.condense(None, 0))) == Condensed("", 0, "text", ())
    kept = get_tokenizer(zoo.BERT, add_special_tokens=True).condense(SAMPLES["text"], 100)
    assert kept.tokens == len(zoo.pretrained(zoo.BERT)(kept.text)["input_ids"]) <= 100


@pytest.mark.parametrize("failure", [samples.PYTEST, samples.CARGO, samples.TRACEBACK])
def test_a_failure_in_the_middle_stays_whole(tok, failure):
    around = noise("tests/test_{}.py::test_{} PASSED\n", 3000)
    kept = tok.condense(around + failure + around + "1 failed, 6000 passed\n", 500).text
    assert squeezed(failure) in squeezed(kept)
    assert kept.endswith("6000 passed\n")


def test_a_long_stack_trace_keeps_its_cause(tok):
    around = noise("12:00:01 INFO Loading {} bean {}\n", 3000)
    kept = tok.condense(around + samples.JAVA + around, 500).text
    assert "could not start" in kept
    assert "Connection refused\n\tat org.acme.db.Pool" in kept


@pytest.mark.parametrize("as_json", [False, True])
def test_a_services_rare_lines_outlive_its_usual_errors(tok, as_json):
    kept = tok.condense(samples.service_log(100_000, as_json=as_json), 1000)
    traceback = json.dumps(samples.TRACEBACK.rstrip())[1:-1] if as_json else samples.TRACEBACK
    assert "replica lost its disk" in kept.text
    assert traceback in kept.text
    assert kept.format == "log"
    assert "2026-03-01T10:05:33" in kept.text


def test_a_log_is_shown_as_a_terminal_would(tok):
    lines = ["\x1b[32mFetching\x1b[0m", "", "10%\r55%\r100%\r", "\x1b[31merror: no disk\x1b[0m"]
    log = "".join(f"2026-01-02T03:04:05.6789012Z {line}\n" for line in lines)
    kept = tok.condense(log, 30)
    assert (kept.text, kept.spans) == ("Fetching\n100%\nerror: no disk\n", ((0, len(log)),))


def test_one_line_cannot_take_the_budget(tok):
    log = SAMPLES["log"] + "error: " + "x1 " * 9999 + "\nDone.\n"
    kept = tok.condense(log, 600).text
    assert samples.CARGO in kept
    assert re.search(r"(?m)^error: x1 .*\[…\].*x1 $", kept)


def test_a_diff_names_every_file_and_shows_a_lock_file_last(tok):
    names = ["yarn.lock", *(f"src/part_{n}.py" for n in range(24))]
    kept = tok.condense(samples.diff(names), 2000).text
    assert "yarn.lock" in kept
    assert outlines.files_with_changes(kept) == {*names[1:]}
    assert re.search(r"b/yarn.lock\n\[… \d+ lines\]\n(diff|\+\+\+)", kept)
    assert all(name in tok.condense(samples.diff(names), 450).text for name in names)
    assert tok.condense(samples.diff(names[:3]), 1500).text.count("100644\n--- a/") == 3


def test_code_keeps_every_signature(tok):
    kept = tok.condense(texts.CODE, tok.count(texts.CODE) // 4).text.split("\n")
    lines, nodes = texts.CODE.split("\n"), ast.walk(ast.parse(texts.CODE))
    defined = [n for n in nodes if isinstance(n, (ast.FunctionDef, ast.ClassDef))]
    assert [node.name for node in defined if lines[node.lineno - 1] not in kept] == []


DEFINITIONS = {
    "javascript": "class A{0} {{\n  async get{0}(id) {{\n{1}  }}\n}}\nfunction f{0}(a) {{\n{1}}}\n",
    "typescript": "interface I{0} {{\n  n: number;\n}}\nfunction f{0}<T>(a: T): T {{\n{1}}}\n",
    "go": "func (s *Store) Get{0}(id int) error {{\n{1}}}\n",
    "rust": "impl<'a> A{0}<'a> {{\n    pub(crate) fn get(&'a self) -> u8 {{\n{1}    }}\n}}\n",
    "java": "class A{0} {{\n  @Override\n  public List<T> get(int id) throws E {{\n{1}  }}\n}}\n",
    "c": "static struct node *\nfind{0}(const char *name)\n{{\n{1}}}\n",
    "cpp": "template <class T>\nstd::vector<T> A{0}::get(int id) const {{\n{1}}}\n",
    "c_sharp": "class A{0}\n{{\n  public async Task<int> Get(int id)\n  {{\n{1}  }}\n}}\n",
    "ruby": "module M{0}\n  def self.get(id)\n{1}  end\nend\n",
    "php": "<?php\nfinal class A{0}\n{{\n  public function get($id)\n  {{\n{1}  }}\n}}\n?>\n",
}


@pytest.mark.parametrize("language", DEFINITIONS)
def test_signatures_in_each_language(tok, language):
    body = noise("        total = add(total, x_{}, {});\n", 20)
    code = "".join(DEFINITIONS[language].format(n, body) for n in range(12))
    kept, wanted = tok.condense(code, tok.count(code) // 4), outlines.signatures(code, language)
    assert kept.format == "code"
    assert len(wanted) >= 12
    assert all(kept.text.count(line) == code.count(line) for line in wanted)


def test_markdown_keeps_its_headings_fences_and_table_headers(tok):
    text = samples.page(6)
    for budget in range(0, 2200, 23):
        kept = tok.condense(text, budget).text
        assert not outlines.leaves_a_fence_open(kept)
        assert kept.count("```") % 2 == 0
        assert budget < 220 or outlines.headings(kept) == outlines.headings(text)
        assert not re.search(r"### Times \d\n\n(\[.*\n)?\| (?!Ferry)", kept)
    assert tok.condense(text, 400).text.count("is about ferries.") == 6
    unclosed = "# A\n\n```py\n" + "x = 1\n" * 99
    assert tok.condense(unclosed, 50, format="markdown").text.endswith("lines]\n```")


def test_a_table_keeps_its_header_and_whole_rows_from_both_ends(tok):
    every = [*csv.reader(io.StringIO(samples.CSV))]
    kept = [*csv.reader(io.StringIO(tok.condense(samples.CSV, 300).text))]
    gap = next(at for at, row in enumerate(kept) if len(row) == 1)
    assert gap > 5
    assert kept[:gap] == every[:gap]
    assert kept[gap + 1 :] == every[gap + 1 - len(kept) :]


def test_text_keeps_whole_sentences_from_both_ends(tok):
    head, tail = tok.condense(SAMPLES["text"], 200).text.split("[…] ")
    assert SAMPLES["text"].startswith(head)
    assert SAMPLES["text"].endswith(tail)
    assert head.endswith("minutes. ")
    assert tail.startswith("The ferry")


def test_json_stays_json_or_says_that_it_is_text(tok):
    data = json.dumps({"rows": [*range(999)]})
    kept = tok.condense(data, 30)
    assert (kept.text, kept.format, kept.spans) == (tok.truncate_json(data, 30), "json", ())
    assert tok.condense(data[:-1], 30, format="json").format == "text"
    assert tok.condense(data, 0).format == "text"


@pytest.mark.parametrize(
    ("needle", "query"),
    [
        ("Call parseConfig first.", "parse config"),
        ("Call parse_config first.", "parseConfig"),
        ("Rotating a gasket is easy.", "rotate gaskets?"),
        ("Паромы уходят на рассвете.", "когда уходит паром"),
        ("渡轮在黎明时分出发。", "渡轮什么时候出发"),
        ("เรือข้ามฟากออกตอนรุ่งสาง", "เรือข้ามฟากออกกี่โมง"),
    ],
)
@pytest.mark.parametrize("format", SAMPLES)
def test_a_query_finds_its_answer_in_any_format_and_script(tok, format, needle, query):
    text = SAMPLES[format]
    middle = text.index("\n" if "\n" in text else " The", len(text) * 2 // 3)
    text = f"{text[:middle]} {needle}{text[middle:]}"
    assert needle in tok.condense(text, 400, format=format, query=query).text


def test_a_match_comes_with_what_it_stands_under(tok):
    page = re.sub(r"(?s)(Times 31.*?---\|\n)", r"\1| Zanzibar | 9 |\n", samples.page(40))
    kept = tok.condense(page, 70, query="zanzibar").text
    assert re.search(r"(?s)# Guide.*## Part 31.*### Times 31.*\| Ferry .*Zanzibar", kept)
    kept = tok.condense(texts.CODE, 150, query="mutually exclusive arguments must be optional").text
    assert re.search(r"(?s)class _MutuallyExclusiveGroup.*def _add_action.*must be optional", kept)


def test_score_is_called_once_in_place_of_a_query(tok):
    calls = []

    def score(passages):
        calls.append(passages)
        return [float("Mull" in passage) for passage in passages]

    text = SAMPLES["text"] + "It stops at Mull. " + SAMPLES["text"]
    assert "Mull" in tok.condense(text, 200, score=score).text
    assert len(calls) == 1
    assert "".join(calls[0]) == text


def test_a_query_keeps_an_arrays_relevant_items_in_order(tok):
    items = [{"id": n, "title": f"About {word}"} for n, word in enumerate(samples.WORDS[:300])]
    items[100]["title"] = items[200]["title"] = "Zanzibar"
    text = tok.truncate_json({"items": items}, 42, query="zanzibar")
    expected = ["… 100 more", items[100], "… 99 more", items[200], "… 99 more"]
    assert json.loads(text)["items"] == expected
    assert tok.condense(json.dumps({"items": items}), 42, query="zanzibar").text == text
    assert tok.truncate_json(items, 99, query="zyzzyva") == tok.truncate_json(items, 99)


def test_the_command(cli, tmp_path, tok):
    (tmp_path / "notes.log").write_text(SAMPLES["text"])
    assert json.loads(cli("condense", "notes.log", "-n", 50, "--json").out)["format"] == "log"
    printed = cli("condense", "-n", 99, "--query", "ledger", stdin=SAMPLES["log"].encode()).out
    assert printed == tok.condense(SAMPLES["log"], 99, query="ledger").text
    assert "missing.log" in cli("condense", "missing.log", "-n", 9, status=2).err


def test_blank_lines_before_an_overlong_line_take_none_of_the_budget(tok):
    assert 900 <= tok.condense("\n" * 100_000 + "x " * 5000, 1000, format="log").tokens <= 1000


def changed_lines(diff, sign="+-"):
    return [s for s in diff.split("\n") if s[:1] and s[0] in sign and s[:3] not in ("+++", "---")]


@pytest.mark.parametrize(
    "other", ["tests/test_a.py", "docs/a.md", "tests/cassettes/a.yaml", "a_test.go", "data/a.json"]
)
def test_a_diffs_source_comes_before_larger_changes_to_other_files(tok, other):
    source = samples.diff(["src/a.py", "src/b.py"], changes=6)
    kept = tok.condense(samples.diff([other], changes=200) + source, 900).text
    assert [line for line in changed_lines(source) if line not in kept] == []


def test_a_diff_shows_both_sides_of_a_change_and_logic_before_imports(tok):
    imports = "".join(f"+import module_{n}\n context\n" for n in range(90))
    rewrite = samples.noise("-old({}, {})\n", 204) + samples.noise("+new({}, {})\n", 400)
    kept = tok.condense(
        f"--- a/a.py\n+++ b/a.py\n@@ -1,294 +1,580 @@\n{imports}{rewrite}", 1000
    ).text
    assert kept.count("\n-old(") == pytest.approx(kept.count("\n+new(") / 2, rel=0.25)
    assert kept.count("\n+new(") > 60
    assert kept.count("+import") < 3


def test_a_coloured_diff_is_condensed_as_the_plain_one(tok):
    plain = samples.diff([f"src/part_{n}.py" for n in range(15)])
    colours = {"+": "32", "-": "31", "@": "36", "d": "1", "i": "1"}
    coloured = "".join(
        f"\x1b[{colours[line[0]]}m{line}\x1b[m\n" if line[0] in colours else f"{line}\x1b[m\n"
        for line in plain.splitlines()
    )
    assert tok.condense(coloured, 1500).text == tok.condense(plain, 1500).text


@pytest.mark.parametrize("margin", ["> ", "> > ", "  "])
def test_a_fence_in_a_quote_or_a_list_stays_one_fence(tok, margin):
    lines = ["```", *(f"step({n})" for n in range(300)), "```"]
    text = "# Steps\n\n- Run:\n\n" + "".join(f"{margin}{line}\n" for line in lines) + "\nDone.\n"
    kept = tok.condense(text, 80, format="markdown").text
    (fence,) = (token for token in MarkdownIt().parse(kept) if token.type == "fence")
    assert re.fullmatch(r"(step\(\d+\)\n){3,}\[… \d+ lines\]\n", fence.content)


@pytest.mark.parametrize("format", ["code", "markdown", "diff", "log"])
@pytest.mark.parametrize("share", [0.2, 0.5, 0.9])
def test_no_mark_costs_more_than_what_it_replaces(tok, format, share):
    text = SAMPLES[format]
    kept = tok.condense(text, int(share * tok.count(text)))
    gaps = [text[end:start] for (_, end), (start, _) in pairwise(kept.spans)]
    assert gaps
    assert [gap for gap in gaps if tok.count(gap) < (6 if "\n" in gap[:-1] else 3)] == []
