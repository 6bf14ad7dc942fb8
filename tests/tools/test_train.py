import gzip
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast

from tokenbudget import get_tokenizer
from tokenbudget._io.decoding import Decoding
from tokenbudget.train import train
from tokenbudget.train._corpus import Corpus

from .. import texts, zoo

TEXT = texts.PROSE[:150_000].replace("\n\n\n", "<|end|>") + texts.SAMPLE
OPTIONS = {"max_vocabulary": 1000, "special_tokens": ["<|end|>"], "chunk_size": 20_000}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    (folder / "corpus.txt").write_text(TEXT, encoding="utf-8")
    return folder, train([folder / "corpus.txt"], folder / "tokenizer.json", **OPTIONS)


@given(text=texts.anything.filter(lambda text: not any("\ud800" <= c <= "\udfff" for c in text)))
def test_any_text_round_trips(trained, text):
    tok = get_tokenizer(trained[0] / "tokenizer.json")
    assert tok.decode(tok.encode(text + "<|end|>")) == text + "<|end|>"


def test_transformers_loads_it_and_the_report_is_true(trained):
    folder, report = trained
    assert sorted(path.name for path in folder.iterdir()) == ["corpus.txt", "tokenizer.json"]
    loaded = PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))
    assert len(loaded) == report.vocab_size == 1000
    assert len(loaded.encode("<|end|>")) == 1
    assert loaded.decode(loaded.encode(texts.SAMPLE)) == texts.SAMPLE
    corpus = Corpus([folder / "corpus.txt"], ["<|end|>"], Decoding(), None)
    seen = [text for chunk in corpus.chunks(10**9) for text in chunk]
    assert sum(map(len, seen)) + report.held_out_chars == len(TEXT.replace("<|end|>", ""))
    assert report.tokens == sum(len(loaded.encode(text)) for text in corpus.held_out) > 0
    assert report.cl100k_tokens == sum(map(zoo.counter("cl100k_base"), corpus.held_out))

    plain = Tokenizer(models.BPE())
    plain.pre_tokenizer = loaded.backend_tokenizer.pre_tokenizer
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    plain.train_from_iterator(
        seen,
        trainers.BpeTrainer(
            vocab_size=999, min_frequency=2, initial_alphabet=alphabet, show_progress=False
        ),
    )
    assert (
        json.loads(plain.to_str())["model"]
        == json.loads((folder / "tokenizer.json").read_bytes())["model"]
    )


def test_how_the_corpus_was_saved_makes_no_difference(trained, tmp_path):
    (tmp_path / "saved.gz").write_bytes(gzip.compress(TEXT.replace("\n", "\r\n").encode("utf-16")))
    train([tmp_path / "saved.gz"], tmp_path / "out.json", **OPTIONS)
    assert (tmp_path / "out.json").read_bytes() == (trained[0] / "tokenizer.json").read_bytes()


def test_limits_on_merges(trained, tmp_path):
    def size(**options):
        return train([trained[0] / "corpus.txt"], tmp_path / "out.json", **options).vocab_size

    assert (size(max_iterations=7), size(max_iterations=0), size(merge_threshold=10**6)) == (
        263,
        256,
        256,
    )


def test_other_or_damaged_cache_is_detected(trained, tmp_path, caplog):
    folder, report = trained
    other, cache, output = tmp_path / "other.txt", tmp_path / "cache", tmp_path / "out.json"
    other.write_text(TEXT.upper(), encoding="utf-8")
    train([other], output, cache_dir=cache, **OPTIONS)
    assert train([folder / "corpus.txt"], output, cache_dir=cache, **OPTIONS).resumed_chunks == 0
    assert len(caplog.records) == 1
    assert "other input or settings" in caplog.text
    (cache / "chunk-000001.json").write_text("{")
    again = train([folder / "corpus.txt"], output, cache_dir=cache, **OPTIONS)
    assert again.resumed_chunks == report.chunks - 1
    assert output.read_bytes() == (folder / "tokenizer.json").read_bytes()
    train([folder / "corpus.txt"], output, cache_dir=cache, **OPTIONS | {"chunk_size": 7777})
    assert output.read_bytes() == (folder / "tokenizer.json").read_bytes()


def test_a_killed_run_resumes_and_writes_the_same_file(cli, tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(texts.PROSE.encode() * 8))
    args = ["train", "-i", "a.gz", "--chunk-size", "50000", "--max-vocabulary", "600"]
    with subprocess.Popen(
        [sys.executable, "-m", "tokenbudget", *args, "-o", "killed.json"], cwd=tmp_path
    ) as process:
        while not (tmp_path / "killed.json.cache/chunk-000002.json").exists():
            assert process.poll() is None
            time.sleep(0.002)
        process.kill()
    assert not (tmp_path / "killed.json").exists()
    assert "Resumed" in cli(*args, "-o", "killed.json").out
    assert "for cl100k_base" in cli(*args, "-o", "whole.json").out
    assert (tmp_path / "killed.json").read_bytes() == (tmp_path / "whole.json").read_bytes()


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["-i", "missing"], "missing: No such file"),
        (["-i", "empty"], "no text"),
        (["-i", "text", "-o", "text"], "also an input"),
        (["-i", "text", "--max-vocabulary", "100"], "max_vocabulary must be at least 256"),
        (["-i", "text", "--special-token", "<é>"], "special token"),
    ],
)
def test_mistakes(cli, tmp_path, args, cause):
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("some text")
    assert cause in cli("train", *args, status=2).err
    assert (tmp_path / "text").read_text() == "some text"
    assert len([*tmp_path.iterdir()]) == 2


def test_runs_with_one_output_take_turns_and_clear_up_after_killed_ones(trained, tmp_path):
    output, killed = tmp_path / "tokenizer.json", "0" * 32
    (tmp_path / "tokenizer.json.cache").mkdir()
    for name in (".tokenizer.json", "tokenizer.json.cache/.chunk-000009.json"):
        (tmp_path / f"{name}.{killed}.tmp").touch()
    with ThreadPoolExecutor(3) as pool:
        corpus = [trained[0] / "corpus.txt"]
        reports = list(pool.map(lambda _: train(corpus, output, **OPTIONS), range(3)))
    assert {(report.vocab_size, report.chunks) for report in reports} == {(1000, trained[1].chunks)}
    assert list(tmp_path.iterdir()) == [output]
