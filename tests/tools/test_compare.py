import csv
import io
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import splintr
import tiktoken

from tokenbudget._engines.bundled import BundledCodec
from tokenbudget.compare import compare, update_leaderboard
from tokenbudget.compare._leaderboard import store_at

from .. import hub_stand_in, texts, zoo

HEADER = "Model ID,Token Count,Vocab Size,Tokens/Word,Chars/Token,Timestamp"


def table(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"))))


def test_figures_order_and_failures():
    text = "one 🦩 鬱鬱 two"
    rows = compare(text, ["gpt 4", "GPT-4", zoo.BERT, "GPT-4"])
    gpt, bert, failed = rows
    assert [row.tokenizer for row in rows] == ["GPT-4", zoo.BERT, "gpt 4"]
    tokens, ids = zoo.counter("cl100k_base")(text), zoo.judge(zoo.BERT)(text)
    assert (gpt.tokens, gpt.tokens_per_word, gpt.chars_per_token) == (
        tokens,
        tokens / 4,
        12 / tokens,
    )
    assert (gpt.vocab_size, gpt.unknown_tokens) == (tiktoken.get_encoding("cl100k_base").n_vocab, 0)
    assert (bert.ratio, gpt.ratio, bert.unknown_tokens) == (len(ids) / tokens, 1, ids.count(100))
    assert failed.tokens is None
    assert "Unknown tokenizer" in failed.error
    assert compare("", ["gpt-4"])[0].tokens == 0


@pytest.mark.parametrize(
    ("name", "pattern"), [("llama3", splintr.LLAMA3_PATTERN), ("qwen3", splintr.QWEN2_PATTERN)]
)
def test_bundled_vocabularies_equal_tiktoken_on_the_same_ranks(name, pattern):
    codec = BundledCodec(name)
    ranks = {codec.token_bytes(i): i for i in range(min(codec.specials.values()))}
    encoding = tiktoken.Encoding(name, pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    text = texts.PROSE + texts.SAMPLE + "<|user|><think>"
    assert compare(text, [name])[0].tokens == len(encoding.encode(text))


def test_the_command(cli, tmp_path):
    rows = json.loads(cli("compare", "--json", HF_HUB_OFFLINE="1").out)
    assert {"llama3", "qwen3", "deepseek_v3", "o200k_base"} <= {row["tokenizer"] for row in rows}
    assert [row["tokens"] for row in rows] == sorted(row.tokens for row in compare(texts.SAMPLE))
    (tmp_path / "a").write_text("one two")
    out = cli("compare", "a", "a", "--csv", "-t", "gpt-4", "-t", "=cmd()", status=2).out
    assert [row[:2] for row in table(out.encode())] == [
        ["tokenizer", "tokens"],
        ["gpt-4", "4"],
        ["'=cmd()", ""],
    ]
    shown = cli("compare", "-t", zoo.BERT, "-t", "gpt-4", stdin="a 🦩".encode()).out
    assert "█" in shown
    assert "1 unknown" in shown


def test_one_ranked_row_per_tokenizer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    zoo.built("qwen").save("=evil.json")
    for names in (["gpt-4", "=evil.json"], ["gpt 5", "gpt-4o", "gpt-4"], ["=evil.json"]):
        update_leaderboard("new/board.csv", names)
    header, *rows = table((tmp_path / "new/board.csv").read_bytes())
    assert header == HEADER.split(",")
    assert [row[0] for row in rows] == [
        "gpt-4o",
        "gpt-4",
        "'=evil.json",
    ]
    assert int(rows[1][1]) == zoo.counter("cl100k_base")(texts.SAMPLE)


RESAVED = {
    "plain": f"{HEADER}\nmodèle,1234,50257,1.5,3.25,then\n".encode(),
    "exponents": f"{HEADER}\nmodèle,1.234E+03,5.0257E+04,1.5E+00,3.25,then\n".encode(),
    "excel": f'{HEADER}\r\nmodèle,"1,234","50,257",1.5,3.25,then\r\n,,,,,\r\n'.encode("utf-8-sig"),
    "german": f"sep=;\n{HEADER.replace(',', ';')};;\n"
    "modèle;1.234;50257,00;1,5;3,25;then;;".encode(),
    "unicode text": f"{HEADER}\nmodèle,1\xa0234,50257,1.5,3.25,then".replace(",", "\t").encode(
        "utf-16"
    ),
    "rearranged": "timestamp, model id,token count,vocab size,chars/token,tokens/word\n"
    "then, modèle,1234,50257,3.25,1.5".encode(),
}


@pytest.mark.parametrize("form", RESAVED)
def test_a_board_saved_by_a_spreadsheet_opens(tmp_path, form):
    (path := tmp_path / "board.csv").write_bytes(RESAVED[form])
    update_leaderboard(path, ["gpt-4"])
    assert table(path.read_bytes())[2:] == [["modèle", "1234", "50257", "1.500", "3.250", "then"]]


def test_titles_and_notes_are_kept(tmp_path):
    (path := tmp_path / "board.csv").write_text(
        f"Our board\n{HEADER},Notes\ngpt-4,1,1,1,1,then,=1+1\n"
    )
    update_leaderboard(path, ["gpt-4"])
    title, header, row = table(path.read_bytes())
    assert (title, header[-1], row[-1]) == (["Our board"], "Notes", "'=1+1")
    assert row[1] != "1"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"name,age\nAnn,3", "no header"),
        (b"PK\3\4\0\0", "binary"),
        (f"{HEADER}\na,many,1,1,1,then".encode(), "line 2: Token Count is 'many'"),
        (f"{HEADER}\na,1,12.5,1,1,then".encode(), "Vocab Size"),
    ],
)
def test_an_unreadable_board_is_reported_and_left(cli, tmp_path, data, cause):
    (tmp_path / "board.csv").write_bytes(data)
    assert cause in cli("compare", "-t", "gpt-4", "--leaderboard", "board.csv", status=2).err
    assert (tmp_path / "board.csv").read_bytes() == data


def test_a_failed_write_changes_nothing_and_racing_writers_lose_nothing(tmp_path, monkeypatch):
    path, names = tmp_path / "board.csv", ["gpt-4", "gpt-4o", "o3", "gpt-5", "llama3", "qwen3"]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda name: update_leaderboard(path, [name]), names))
    before = path.read_bytes()
    assert {row[0] for row in table(before)[1:]} == set(names)
    monkeypatch.setattr(os, "fsync", lambda _: os.close(-1))
    with pytest.raises(OSError, match=r"board\.csv"):
        update_leaderboard(path, ["o1"])
    assert path.read_bytes() == before
    assert os.listdir(tmp_path) == ["board.csv"]


def test_a_board_on_a_stand_in_hub(cli):
    with hub_stand_in.serving({}) as hub:

        def add(name, status=0):
            path = "hf://datasets/acme/thing/boards/a.csv"
            return cli(
                "compare", "-t", name, "--leaderboard", path, status=status, **hub.environment
            )

        add("gpt-4"), add("gpt-4o")
        hub.failing = True
        assert "Cannot read boards/a.csv" in add("o3", status=2).err
        assert [row[0] for row in table(hub.files["boards/a.csv"])] == [
            "Model ID",
            "gpt-4o",
            "gpt-4",
        ]


def test_lost_text_and_estimates_are_marked_on_the_board(tmp_path, cli):
    path = tmp_path / "board.csv"
    for name in ("qwen3", zoo.T5, "claude-sonnet-4-5", "gpt-4"):
        update_leaderboard(path, [name])
    header, *rows = table(path.read_bytes())
    unknown = zoo.judge(zoo.T5)(texts.SAMPLE).count(2)
    assert header[6:] == ["Unknown Tokens", "Estimate"]
    assert unknown
    assert {row[0]: row[6:] for row in rows if any(row[6:])} == {
        zoo.T5: [str(unknown), ""],
        "claude-sonnet-4-5": ["", "yes"],
    }
    assert "~ is an estimate" in cli("compare", "-t", "claude-sonnet-4-5", stdin=b"Hi").out


def test_a_sorted_board_with_a_total_and_two_spellings(tmp_path):
    rows = ["qwen3,9,1,1,1,1,", "Total,15,,,,,", "gpt-4o,3,1,1,1,3,new", "GPT-4o,3,1,1,1,2,old"]
    (path := tmp_path / "board.csv").write_text("\n".join([f"{HEADER},Notes", *rows]))
    assert [row[0] for row in store_at(str(path)).read().ranking()] == ["gpt-4o", "qwen3"]
    update_leaderboard(path, ["Gpt-4o"])
    saved = [(row[0], row[6]) for row in table(path.read_bytes())[1:]]
    assert saved == [("qwen3", ""), ("Gpt-4o", "old; new"), ("Total", "")]
