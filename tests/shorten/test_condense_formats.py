"""What `condense` keeps of plans, stack traces, YAML, markup, transcripts and newer languages."""

import re
from itertools import cycle, islice

import lxml.etree
import lxml.html
import pytest
import yaml

from ..condense_samples import WORDS, noise

MARK = re.compile(r"\[…[^\]]*\]")
NAMES = [*islice(cycle(WORDS), 400)]


def update(name):
    return (
        f"  # aws_instance.{name} will be updated in-place\n"
        f'  ~ resource "aws_instance" "{name}" {{\n'
        f'        id   = "i-0{len(name)}ab"\n'
        f'      ~ tags = {{\n          ~ "Owner" = "ops" -> "{name}"\n        }}\n    }}\n\n'
    )


PLAN = (
    "".join(f"aws_instance.{name}: Refreshing state... [id=i-0{name}]\n" for name in NAMES[:300])
    + "\nTerraform will perform the following actions:\n\n"
    + "".join(map(update, NAMES[:30]))
    + "  # aws_db_instance.main must be replaced\n"
    + '-/+ resource "aws_db_instance" "main" {\n'
    + '      ~ engine = "mysql" -> "postgres" # forces replacement\n    }\n\n'
    + "".join(map(update, NAMES[30:60]))
    + "Plan: 1 to add, 60 to change, 1 to destroy.\n"
)


@pytest.mark.parametrize("query", [None, "Is this plan safe to apply to each instance?"])
@pytest.mark.parametrize("format", ["auto", "code", "log"])
def test_a_plan_keeps_its_one_replacement(tok, format, query):
    kept = tok.condense(PLAN, 1000, format=format, query=query).text
    assert "aws_db_instance.main must be replaced" in kept
    assert "forces replacement" in kept


TRACES = {
    "java": (
        "java.lang.IllegalStateException: no fare\n",
        "\tat org.springframework.web.{}.Filter.doFilter(Filter.java:{})\n",
        "\tat com.acme.fares.FareService.quote(FareService.java:42)\n",
    ),
    "node": (
        "TypeError: no fare\n",
        "    at next (/srv/node_modules/express/lib/{}.js:{}:5)\n",
        "    at quote (/srv/src/fares.js:42:9)\n",
    ),
    "python": (
        "Traceback (most recent call last):\n",
        '  File "/env/site-packages/django/{}.py", line {}, in inner\n    return call()\n',
        '  File "/srv/fares/views.py", line 42, in quote\n',
    ),
}


@pytest.mark.parametrize("language", TRACES)
@pytest.mark.parametrize("around", ["", noise("12:00:01 INFO Loading {} bean {}\n", 900)])
def test_a_trace_keeps_the_applications_frame_among_a_frameworks(tok, language, around):
    headline, frame, own = TRACES[language]
    trace = headline + noise(frame, 70) + own + noise(frame, 70, seed=1)
    kept = tok.condense(around + trace + around, 500).text
    assert headline in kept
    assert own in kept


def operation(word):
    return {
        "summary": f"Works on {word}",
        "parameters": [{"name": f"{word}_{n}", "in": "query", "required": False} for n in range(3)],
        "responses": {"200": {"description": "Done"}, "404": {"description": f"No {word}"}},
    }


PATHS = {
    f"/{word}/{{id}}": {verb: operation(word) for verb in ("get", "put", "delete")[: n % 3 + 1]}
    for n, word in enumerate(WORDS[40:53])
}
OPENAPI = yaml.safe_dump({"openapi": "3.0.2", "paths": PATHS, "tags": ["a"]}, sort_keys=False)


def lines_with_parents(text):
    above = []
    for line in (line for line in text.split("\n") if line and not MARK.fullmatch(line)):
        depth = len(line) - len(line.lstrip()) + 0.5 * line.lstrip().startswith("- ")
        above = [*(each for each in above if each[0] < depth), (depth, line)]
        yield tuple(above)


@pytest.mark.parametrize("saved", [OPENAPI, "\ufeff# An API.\n---\n" + OPENAPI])
def test_yaml_keeps_every_path(tok, saved):
    kept = tok.condense(saved, tok.count(OPENAPI) // 3)
    assert kept.format == "yaml"
    assert [path for path in PATHS if path not in kept.text] == []


@pytest.mark.parametrize("query", [None, "delete", f"What is {WORDS[45]}_2?", "404"])
@pytest.mark.parametrize("budget", [90, 300, 900])
def test_a_line_of_yaml_stays_under_its_own_parents(tok, query, budget):
    kept = [*lines_with_parents(tok.condense(OPENAPI, budget, query=query).text)]
    assert len(kept) > 5
    assert {*kept} <= {*lines_with_parents(OPENAPI)}


def test_a_chunk_of_yaml_has_its_parent_keys_as_context(tok):
    *_, chunk, _ = tok.chunk(OPENAPI, 60, context=True)
    assert chunk.context.startswith(f"paths:\n  {[*PATHS][-1]}:\n")


def link(word):
    return f'<a rel="mw:WikiLink" href="/wiki/{word}" title="{word}">{word}</a>'


ARTICLE = "".join(
    f'<h2 id="s{n}">Part {n}</h2>\n<p>Ferry {n} calls at {link(WORDS[n])} daily. '
    + noise("It waits at {} for {} minutes. ", 8, n)
    + "\n"
    for n in range(40)
)
PAGE = (
    '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n<title>Ferry</title>\n'
    + "<script>" + noise('if (a<b) set("<p>{}", {});\n', 600) + "</script>\n"
    + "<style>" + noise(".{} {{ margin: {}px }}\n", 300) + "</style>\n</head>\n<body>\n"
    + "<nav><p>Main menu</p></nav>\n<ul>" + "".join(f"<li>{link(w)}" for w in WORDS[:200]) + "</ul>"
    + f'<div class="content">\n<h1>Ferry</h1>\n{ARTICLE}</div>\n</body>\n</html>\n'
)  # fmt: skip


@pytest.mark.parametrize("saved", [PAGE, PAGE.replace("\n", ""), PAGE.replace("\n", "\r\n")])
def test_a_page_keeps_its_text_before_scripts_and_menus(tok, saved):
    kept = tok.condense(saved, 2000)
    assert kept.format == "html"
    assert all(saved[start:end] in kept.text for start, end in kept.spans)
    shown = lxml.html.fromstring(MARK.sub("", kept.text)).text_content()
    assert f"Ferry 0 calls at {WORDS[0]} daily." in shown
    assert shown.count("It waits at") > 70
    assert not re.search("margin|set\\(|Main menu", kept.text)


def test_a_query_finds_its_answer_in_a_page(tok):
    page = PAGE.replace("Ferry 31 calls", "Zanzibar is far. Ferry 31 calls")
    assert "<p>Zanzibar is far." in tok.condense(page, 200, query="zanzibar").text


XML = (
    '<?xml version="1.0"?>\n<!--\n' + noise("You may copy {} under clause {}.\n", 200) + "-->\n"
    + "<!DOCTYPE fleet [\n" + noise("  <!ELEMENT {}{} EMPTY>\n", 200) + "]>\n<fleet>\n"
    + "".join(
        f'  <{kind} size="9">\n'
        + noise("    <boat>\n      <name>{}</name>\n      <seats>{}</seats>\n    </boat>\n", 90)
        + f"  </{kind}>\n"
        for kind in ("ferries", "tugs", "barges")
    )
    + "</fleet>\n"
)  # fmt: skip


@pytest.mark.parametrize("query", [None, WORDS[9]])
def test_xml_keeps_its_outline_and_each_element_under_its_own_parents(tok, query):
    kept = tok.condense(XML, 1200, query=query).text
    fleet = lxml.etree.fromstring(re.sub(r"(?s)<!DOCTYPE.*\]>", "", MARK.sub("", kept)).strip())
    assert [each.tag for each in fleet] == ["ferries", "tugs", "barges"]
    assert all(len(each) > 2 for each in fleet)
    assert {name.getparent().tag for name in fleet.iter("name")} == {"boat"}
    assert query or "You may copy" not in kept


SAID = [
    f"I think {a} matters more than {b} here."
    for a, b in zip(NAMES[:301], NAMES[9:310], strict=True)
]
TIMES = [f"00:{n // 12:02}:{n % 12 * 5:02}" for n in range(len(SAID))]
TURNS = [*zip(TIMES, cycle(["Ann", "Bo Li"]), SAID)]
TRANSCRIPTS = {
    "stamped": "".join(f"[{time}] {who}: {said}\n" for time, who, said in TURNS),
    "vtt": "WEBVTT\n\n"
    + "".join(f"{t}.000 --> {t}.900\n{who}: {said}\n\n" for t, who, said in TURNS),
    "srt": "".join(
        f"{n}\r\n{t},000 --> {t},900\r\n{who}: {said}\r\n\r\n"
        for n, (t, who, said) in enumerate(TURNS, 1)
    ),
}


@pytest.mark.parametrize("kind", TRANSCRIPTS)
def test_a_transcript_keeps_talk_from_both_ends(tok, kind):
    kept = tok.condense(TRANSCRIPTS[kind], 1000)
    assert kept.format == "text"
    assert [said for said in SAID[:20] + SAID[-20:] if said not in kept.text] == []


@pytest.mark.parametrize("kind", ["vtt", "srt"])
def test_subtitles_lose_their_cues_but_a_gap_says_where_the_talk_goes_on(tok, kind):
    kept = tok.fit({"talk": TRANSCRIPTS[kind]}, 1000).value["talk"]
    assert "-->" not in kept
    time, said = re.search(r"lines, then (\S+)\]\n.*?: (.*?)\r?\n", kept).groups()
    assert TIMES[SAID.index(said)] == time


def test_a_log_whose_lines_have_times_and_names_is_no_transcript(tok):
    assert tok.condense(noise("[10:00:01] Worker: read /srv/{}/{}.bin\n", 500), 99).format == "log"


FUNCTIONS = {
    "swift": (
        "import Foundation\n\nextension Fares {\n",
        "    override public func fare{}(for route: Route) async throws -> Int {{\n",
        "        let {} = try await lookUp(route, {})\n",
    ),
    "kotlin": (
        "package fares\n\nopen class Fares(private val db: Db) {\n",
        "    override suspend fun fare{}(route: Route): Int {{\n",
        "        val {} = db.lookUp(route, {})\n",
    ),
}


@pytest.mark.parametrize("language", FUNCTIONS)
def test_swift_and_kotlin_keep_every_signature(tok, language):
    opening, signature, statement = FUNCTIONS[language]
    signatures = [signature.format(n) for n in range(30)]
    bodies = (noise(statement, 15, n) + "        return total\n    }\n\n" for n in range(30))
    code = opening + "".join(map(str.__add__, signatures, bodies)) + "}\n"
    kept = tok.condense(code, 1500)
    assert kept.format == "code"
    assert [line for line in signatures if line not in kept.text] == []
