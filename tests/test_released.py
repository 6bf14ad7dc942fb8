"""What each release stored still opens whole."""

import csv
import json
import pickle
import pickletools
import re
import shutil
from dataclasses import is_dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import get_type_hints

import pytest
from tokenizers import Tokenizer

import tokenbudget as tb
from tokenbudget.compare import Comparison, update_leaderboard
from tokenbudget.model import ModelInfo, Tensor
from tokenbudget.train import TrainingReport, train

from . import texts, zoo
from .released import make

V1, V2, V3, V4 = (Path(__file__).parent / "released" / f"v{number}" for number in (1, 2, 3, 4))


@pytest.fixture(params=[V1, V2, V3, V4], ids=["0.1.0", "0.2.0", "0.3.0", "0.4.0"])
def release(request):
    return request.param


@pytest.fixture
def stored(release):
    return partial(opened_from, release)


def opened_from(release, name):
    return pickle.loads((release / f"{name}.pickle").read_bytes())


def test_tokenizers_stored_by_name(stored):
    assert stored("by_model") is tb.get_tokenizer("gpt-4o", parse_special=True, slow_call_ms=None)
    assert stored("by_vocabulary") is tb.get_tokenizer("llama3")
    assert stored("by_hub_id") is tb.get_tokenizer(zoo.BERT, add_special_tokens=True)


def test_tokenizers_stored_by_object(release, stored):
    trained, text = Tokenizer.from_file(str(release / "tokenizer.json")), "The ferry<|end|>"
    assert stored("by_encoding").encode("the") == [256, ord("e")]
    assert stored("by_tokenizer").encode(text) == trained.encode(text).ids
    messages = [{"role": "user", "content": "The ferry"}]
    assert stored("by_pretrained").count_messages(messages) == len(trained.encode(text))


@pytest.mark.parametrize(
    "record",
    [
        tb.Rule("tail", "…", "word", 2, 9, False, True),
        tb.Chunk("ab", 1, 3, 1),
        tb.Fit({"a": "b"}, "b", 1, {"a": tb.FieldFit(1, True, 0)}),
        tb.ChatModel(per_message=4, image_base=85),
        Comparison("gpt-4", 2, 100277, 1.0, 3.5, 1.0, 0),
        ModelInfo(8, {"F32": 2}, 8, None, {"a": "b"}, {"w": Tensor("F32", (2,), 8)}),
    ],
    ids=lambda record: type(record).__name__,
)
def test_records(stored, record):
    opened = stored(type(record).__name__)
    assert type(opened) is type(record)
    assert opened == record
    assert repr(opened) == repr(record)


@pytest.mark.parametrize("name", sorted(path.stem for path in V1.glob("*Error.pickle")))
def test_errors(stored, name):
    messages = {
        "BudgetError": "The budget is 3 tokens, but a pin needs at least 5.",
        "SchemaError": "schema is invalid or unsupported at #/a: why.",
    }
    for error in (stored(name), pickle.loads(pickle.dumps(stored(name)))):
        assert type(error).__name__ == name
        assert str(error) == messages.get(name, "why")
        assert isinstance(error, tb.TokenBudgetError)


def test_each_pickle_opens_in_a_process_that_has_imported_nothing(release, stored, python):
    for name in ("by_model", "Rule", "Fit", "ChatModel", "HubError", "BinaryFileError"):
        path = str(release / f"{name}.pickle")
        program = f"import pickle; print(repr(pickle.load(open({path!r}, 'rb'))))"
        assert python(program, PYTHONUTF8="1") == repr(stored(name))


def test_a_leaderboard(release, tmp_path):
    path = shutil.copy(release / "board.csv", tmp_path)
    update_leaderboard(path, ["gpt-4o"])
    old, new = (
        list(csv.reader(Path(board).read_text().splitlines()))
        for board in (release / "board.csv", path)
    )
    assert sorted(row[: len(old[0])] for row in new if row[0] != "gpt-4o") == sorted(old)
    assert len(new) == len(old) + 1


def test_a_train_cache_and_its_vocabulary(release, stored, tmp_path):
    cache, output = (
        shutil.copytree(release / "cache", tmp_path / "cache"),
        tmp_path / "tokenizer.json",
    )
    report = train([release / "corpus.txt"], output, cache_dir=cache, **make.TRAINING)
    assert report.resumed_chunks == report.chunks == len(list((release / "cache").iterdir())) > 1
    assert stored("TrainingReport") == TrainingReport(**vars(report) | {"resumed_chunks": 0})
    ids = Tokenizer.from_file(str(release / "tokenizer.json")).encode(texts.SAMPLE).ids
    for path in (release / "tokenizer.json", output):
        assert tb.get_tokenizer(path).encode(texts.SAMPLE) == ids


def test_a_new_pickle_names_one_function_and_its_version():
    data = pickle.dumps(tb.get_tokenizer("gpt-4o"))
    assert data.count(b"tokenbudget") == 1
    assert b"tokenbudget." not in data
    restore, (version, state) = tb.get_tokenizer("gpt-4o").__reduce__()
    with pytest.raises(tb.TokenizerLoadError, match="newer tokenbudget"):
        restore(version + 1, state)


@pytest.mark.parametrize("release", [V2, V3, V4], ids=["0.2.0", "0.3.0", "0.4.0"])
def test_what_the_second_release_added(stored):
    request = {"model": "gpt-4o", "messages": [{"role": "user", "content": "hello"}]}
    size = tb.RequestSize(8, 0, 0, (5,), 3, ())
    assert stored("RequestSize") == size
    assert stored("RequestFit") == tb.RequestFit(request, size, 50, (), ())
    assert stored("by_claude") is tb.get_tokenizer("claude-sonnet-4-5")
    assert stored("with_window").context_window == 512
    assert stored("headed_chunk").headings == ("A",)
    assert stored("skipping_rule") == tb.Rule(skip_oversized=True)


@pytest.mark.parametrize("release", [V3, V4], ids=["0.3.0", "0.4.0"])
def test_what_the_third_release_added(stored):
    kept = "[… 37 lines]\nok\nok\nok\nERROR disk full\n"
    assert stored("Condensed") == tb.Condensed(kept, 15, "log", ((111, 136),))
    assert stored("Overflow") == tb.Overflow(200_000, 208_310, None)
    assert stored("chunk_with_context") == ("One two. " * 4, 49, 85, 16)
    assert stored("chunk_with_context").context == "# A\n"
    assert stored("query_rule") == tb.Rule(format="log", query="ferry")
    assert stored("lossy_comparison").lossy
    assert stored("estimated_size").caveats == (
        "the provider holds part of the context",
        "the overheads of Responses have varied",
    )
    assert str(stored("KeyTypeError")) == "why"


def test_what_the_fourth_release_added():
    stored = partial(opened_from, V4)
    text = "## a.txt\n```\nOban: 12\n```\n\n"
    assert stored("Packed") == tb.Packed(text, 14, {"a.txt": ((0, 8),)}, {"b.txt": "excluded"})
    assert stored("weighted_rule") == tb.Rule(score="metadata.score", weight=2)
    assert (stored("chunk_with_page").line, stored("chunk_with_page").page) == (2, 2)
    assert isinstance(stored("MalformedMessageError"), tb.MalformedMessageError)


def test_a_stored_fit_still_explains_itself():
    fit = opened_from(V4, "explained_fit")
    assert fit.fields["rows"] == tb.FieldFit(11, True, 88)
    assert re.search(r"rows .*11 .*kept the first 11 of 99 items", fit.explain())
    assert re.search(r"question .*it is pinned", fit.explain())


def test_a_stored_request_still_explains_itself():
    explained = opened_from(V4, "explained_request").explain()
    assert "7,257 → 293 tokens" in explained
    assert re.search(r"154 from 2 to 156 +dropped +the oldest go first", explained)


def test_a_stored_summary_is_built_on_and_never_made_again():
    calls, store = [], json.loads((V4 / "summaries.json").read_text())
    sent = make.summarized(store, lambda transcript, max_tokens: calls.append(transcript) or "New.")
    assert len(calls) <= 1  # The cut may lie a message further on than it did.
    assert "Ferries, part 5." in str([sent, calls])
    assert str(calls).count("user:") <= 1


@pytest.mark.parametrize("lost_chunks", [0, 1])
def test_a_cache_is_resumed_by_its_own_division(release, lost_chunks, tmp_path, caplog):
    cache = shutil.copytree(release / "guide-cache", tmp_path / "cache")
    for path in sorted(cache.iterdir(), reverse=True)[:lost_chunks]:
        path.unlink()
    output = tmp_path / "tokenizer.json"
    report = train([release / "guide.txt"], output, cache_dir=cache, **make.GUIDE_TRAINING)
    assert report.resumed_chunks == report.chunks - lost_chunks
    assert "damaged" not in caplog.text
    assert model_in(output) == model_in(release / "guide.json")


def model_in(path):
    model = json.loads(path.read_bytes())["model"]
    return model["vocab"], model["merges"]


def test_a_new_run_divides_as_the_second_release_did(tmp_path):
    for release, is_same in ((V2, True), (V1, False)):
        cache = tmp_path / release.name
        train([release / "guide.txt"], tmp_path / "t.json", cache_dir=cache, **make.GUIDE_TRAINING)
        ours, theirs = (
            [path.read_bytes() for path in sorted(folder.glob("chunk-*"))]
            for folder in (cache, release / "guide-cache")
        )
        assert (ours == theirs) == is_same


def test_unpickling_leaves_the_shared_tokenizer_alone():
    shared = tb.get_tokenizer("gpt-4o", slow_call_ms=7)
    plain = pickle.dumps(shared)
    shared.context_window = 512
    limited = pickle.dumps(shared)
    assert pickle.loads(plain).context_window == 128_000
    del shared.context_window
    assert (pickle.loads(limited).context_window, shared.context_window) == (512, 128_000)


def public_classes():
    modules = [
        tb,
        *map(import_module, ("tokenbudget.compare", "tokenbudget.model", "tokenbudget.train")),
    ]
    found = (getattr(module, name) for module in modules for name in module.__all__)
    return [each for each in found if is_dataclass(each) or each is tb.Chunk]


@pytest.mark.parametrize("kind", public_classes(), ids=lambda kind: kind.__name__)
def test_a_public_records_annotations_can_be_read(kind):
    assert get_type_hints(kind)


@pytest.mark.parametrize("path", sorted(V4.glob("*.pickle")), ids=lambda path: path.stem)
def test_a_new_pickle_names_nothing_private(path):
    opcodes = pickletools.genops(pickle.dumps(opened_from(V4, path.stem)))
    names = [str(argument) for _, argument, _ in opcodes]
    modules = [at for at, name in enumerate(names) if re.fullmatch(r"tokenbudget[\w.]*", name)]
    assert modules
    # A memo comes between a module and the name in it.
    assert [names[at] for at in modules if "._" in f"{names[at]}.{names[at + 2]}"] == []
