"""A small case for each signal of each ranking, which fails without that signal; and `score`."""

import json
import re

import pytest

from tokenbudget import Rule
from tokenbudget._shorten import relevance

from ..condense_samples import WORDS, noise


def best(texts, query):
    return texts[relevance.ranked_texts(texts, query)[0]]


def test_a_rare_word_outweighs_a_common_one():
    texts = ["ferry ferry", *["ferry gate"] * 30, "oban gate"]
    assert best(texts, "ferry oban") == "oban gate"


def test_a_second_word_outweighs_many_repeats_of_one():
    texts = ["oban " * 6, "oban mull gate gate gate gate ", "mull", *["gate " * 6] * 30]
    assert best(texts, "oban mull").startswith("oban mull")


def test_a_short_passage_outweighs_a_long_one_with_the_same_match():
    assert best(["oban " + "gate " * 40, "oban gate"], "oban") == "oban gate"


def test_a_whole_word_outweighs_its_stem():
    assert best(["configure it", "configuration"], "configuration") == "configuration"


def test_a_question_word_is_no_match():
    assert best(["why the", "gate gull", "gate", "gate"], "why the gate") == "gate"


def test_the_sentence_after_a_match_comes_before_others(tok):
    filler = noise("It waits at {} for {} minutes. ", 200)
    kept = tok.condense(f"{filler}Zanzibar is far. Bring a hat. {filler}", 60, query="zanzibar")
    assert "Bring a hat." in kept.text


def kept_lines(tok, lines, budget):
    kept = tok.condense("".join(lines), budget, format="log").text.splitlines(True)
    return [at for at, line in enumerate(lines) if line in kept]


QUIET = [f"ferry {a} {b}\n" for a in "abcdefghijklmnopqrst" for b in "abcdefghijklmnopqrst"]


def test_more_stays_below_a_failure_than_above_it(tok):
    kept = kept_lines(tok, [*QUIET[:200], "FATAL: no disk\n", *QUIET[200:]], 300)
    assert sum(200 < at < 250 for at in kept) > 2 * sum(150 < at < 200 for at in kept) > 0


def test_a_fatal_line_outweighs_an_error_and_an_error_a_warning(tok):
    lines = [*QUIET[:99], "FATAL x\n", *QUIET[99:199], "ERROR x\n", *QUIET[199:299], "WARN x\n"]
    kept = kept_lines(tok, [*lines, *QUIET[299:]], 40)
    assert (99 in kept, 200 in kept, 301 in kept) == (True, False, False)
    kept = kept_lines(tok, [*lines, *QUIET[299:]], 300)
    assert (200 in kept, 301 in kept) == (True, False)


def test_the_lines_before_a_failed_step_outweigh_the_clean_up(tok):
    kept = kept_lines(tok, [*QUIET[:200], "make exited with 2\n", *QUIET[200:]], 150)
    assert sum(at < 200 for at in kept) > 5 * sum(at > 200 for at in kept)


FILLER = "".join(f"def step_{n}():\n    return {n}\n\n\n" for n in range(150))


def first_file(tok, files, query):
    """The one file that a budget for one passage shows."""
    (name,) = tok.pack(files, 130, query=query).spans
    return name


def test_a_definition_outweighs_a_use(tok):
    files = {
        "a.py": FILLER + "quote_fare(1)\n",
        "b.py": FILLER + "def quote_fare(n):\n    pass\n",
    }
    assert first_file(tok, files, "quote_fare is wrong") == "b.py"


def test_source_outweighs_a_test(tok):
    files = {"a_test.py": FILLER + "refund(refund)\n", "b.py": FILLER + "refund(1)\n"}
    assert first_file(tok, files, "refund") == "b.py"
    assert first_file(tok, files, "the tests of refund") == "a_test.py"


def test_a_file_that_the_query_names_comes_first(tok):
    files = {"a_ledger.py": FILLER + "refund(1)\n", "ledger.py": FILLER + "refund(1, 2, 3)\n"}
    assert first_file(tok, files, "refund in ledger.py") == "ledger.py"


def test_a_path_that_matches_counts_however_strong_the_best_passage_is(tok):
    strong = FILLER + "refund(coupon, voucher, rebate, credit)\n"
    files = {
        "a/x.py": f"{strong}refund(coupon, voucher)\n{FILLER}",
        "b/billing.py": strong + FILLER,
    }
    assert first_file(tok, files, "billing: refund coupon voucher rebate credit") == "b/billing.py"


@pytest.mark.parametrize("tokens", range(200, 900, 35))
def test_what_too_many_matches_leave_over_opens_no_other_file(tok, tokens):
    filler = "".join(f"def fare_{n}():\n    return {n}\n\n\n" for n in range(300))
    files = {"README.md": "Hi", "fares.py": filler, "client.py": filler + "def retry(): ...\n"}
    packed = tok.pack(files, tokens, query="Why is the retry skipped?")
    assert [*packed.spans] == ["README.md", "client.py"]
    assert "def retry()" in packed.text
    assert tok.count(packed.text) > 0.9 * tokens


def test_all_of_a_long_function_that_the_query_names_outweighs_the_rest_of_its_file(tok):
    body = "".join(f"    total += {n}\n\n" for n in range(1500))
    text = f"def quote_fare():\n{body}    return total\n\n\n{FILLER * 9}"
    tokens = tok.count(body) + 5000
    assert "return total" in tok.pack({"a.py": FILLER * 9 + text}, tokens, query="quote_fare").text


def test_a_match_lifts_its_neighbours(tok):
    before = FILLER * 9
    ((start, end),) = tok.pack(
        {"a.py": f"{before}refund(1)\n{before}"}, 2000, query="refund"
    ).spans["a.py"]
    assert start < len(before) - 1500
    assert end > len(before) + 1500


def test_the_end_of_one_file_is_no_neighbour_of_the_next(tok):
    files = {"a.py": "refund(1)\n" + FILLER * 9, "b.py": "refund(refund)\n" + FILLER * 9}
    spans = tok.pack(files, 2500, query="refund").spans
    assert all(end < len(FILLER) * 4 for name in files for _, end in spans[name])


SENTENCES = [f"Boat {n} is {WORDS[n % len(WORDS)]}, and it sails at dawn. " * 9 for n in range(900)]
SENTENCES[700] = "Zanzibar has a pier. " * 20
RANKED = {
    "condense": lambda tok, **by: tok.condense("\n\n".join(SENTENCES), 500, **by).text,
    "JSON": lambda tok, **by: tok.condense(json.dumps(SENTENCES), 500, **by).text,
    "pack": lambda tok, **by: tok.pack({"a.txt": "\n\n".join(SENTENCES)}, 500, **by).text,
    "a text": lambda tok, **by: tok.fit({"a": "\n\n".join(SENTENCES)}, 500, render=str, **by).text,
    "a list": lambda tok, **by: tok.fit({"a": SENTENCES}, 500, render=str, **by).text,
    "files": lambda tok, **by: (
        tok.fit({"a": {f"{n}.txt": s for n, s in enumerate(SENTENCES)}}, 500, render=str, **by).text
    ),
    "a rule": lambda tok, **by: (
        tok.fit({"a": SENTENCES}, 500, rules={"a": Rule(**by)}, render=str).text
    ),
}


@pytest.mark.parametrize("call", RANKED)
@pytest.mark.parametrize("query", ["Where is the pier?", "boat pier", None])
def test_score_is_given_a_shortlist_beside_a_query_and_everything_without(tok, call, query):
    given = []

    def score(passages):
        given.append(passages)
        return ["Zanzibar" in passage for passage in passages]

    assert "Zanzibar" in RANKED[call](tok, query=query, score=score)
    (passages,) = given
    assert len(passages) == 256 if query else len(passages) > 800


@pytest.mark.parametrize("call", RANKED)
def test_score_can_choose_a_passage_that_shares_no_word_with_the_query(tok, call):
    chosen = []

    def score(passages):
        chosen.append(passages[-9])
        return [passage == chosen[0] for passage in passages]

    kept = RANKED[call](tok, query="pier", score=score)
    number = re.search(r"Boat (\d+)", chosen[0])[1]
    assert f"Boat {number} " in kept
    assert int(number) > 750
