"""What the first release stored still opens whole, and what it accepted is still accepted."""

import csv
import json
import pickle
import shutil
from pathlib import Path

import pytest
from tokenizers import Tokenizer

import tokenbudget as tb
from tokenbudget.compare import Comparison, update_leaderboard
from tokenbudget.model import ModelInfo, Tensor
from tokenbudget.train import TrainingReport, train

from . import texts, zoo
from .released import make

V1 = Path(__file__).parent / "released" / "v1"
SURFACE = json.loads((V1 / "surface.json").read_text())


def stored(name):
    return pickle.loads((V1 / f"{name}.pickle").read_bytes())


def test_tokenizers_stored_by_name():
    assert stored("by_model") is tb.get_tokenizer("gpt-4o", parse_special=True, slow_call_ms=None)
    assert stored("by_vocabulary") is tb.get_tokenizer("llama3")
    assert stored("by_hub_id") is tb.get_tokenizer(zoo.BERT, add_special_tokens=True)


def test_tokenizers_stored_by_object():
    trained, text = Tokenizer.from_file(str(V1 / "tokenizer.json")), "The ferry<|end|>"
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
def test_records(record):
    opened = stored(type(record).__name__)
    assert type(opened) is type(record) and opened == record and repr(opened) == repr(record)


@pytest.mark.parametrize("name", sorted(path.stem for path in V1.glob("*Error.pickle")))
def test_errors(name):
    messages = {
        "BudgetError": "The budget is 3 tokens, but a pin needs at least 5.",
        "SchemaError": "schema is invalid or unsupported at #/a: why.",
    }
    for error in (stored(name), pickle.loads(pickle.dumps(stored(name)))):
        assert type(error).__name__ == name and str(error) == messages.get(name, "why")
        assert isinstance(error, tb.TokenBudgetError)


def test_each_pickle_opens_in_a_process_that_has_imported_nothing(python):
    for name in ("by_model", "Rule", "ChatModel", "HubError", "BinaryFileError"):
        path = str(V1 / f"{name}.pickle")
        program = f"import pickle; print(repr(pickle.load(open({path!r}, 'rb'))))"
        assert python(program, PYTHONUTF8="1") == repr(stored(name))


def test_a_leaderboard(tmp_path):
    path = shutil.copy(V1 / "board.csv", tmp_path)
    update_leaderboard(path, ["gpt-4o"])
    old, new = (
        list(csv.reader(Path(board).read_text().splitlines())) for board in (V1 / "board.csv", path)
    )
    assert [row[:6] for row in new if row[0] != "gpt-4o"] == old and len(new) == len(old) + 1


def test_a_train_cache_and_its_vocabulary(tmp_path):
    cache, output = shutil.copytree(V1 / "cache", tmp_path / "cache"), tmp_path / "tokenizer.json"
    report = train([V1 / "corpus.txt"], output, cache_dir=cache, **make.TRAINING)
    assert report.resumed_chunks == report.chunks == len(list((V1 / "cache").iterdir())) > 1
    assert stored("TrainingReport") == TrainingReport(**vars(report) | {"resumed_chunks": 0})
    ids = Tokenizer.from_file(str(V1 / "tokenizer.json")).encode(texts.SAMPLE).ids
    for path in (V1 / "tokenizer.json", output):
        assert tb.get_tokenizer(path).encode(texts.SAMPLE) == ids


def test_every_name_and_parameter_is_still_accepted():
    today = make.signatures()
    for name, released in SURFACE.items():
        if ":" not in name:
            continue
        assert name in today
        if released is None:
            continue
        positional = [p for p in released if p[1] == "POSITIONAL_OR_KEYWORD"]
        assert today[name][: len(positional)] == positional, name
        assert all(parameter in today[name] for parameter in released), name
        assert all(p[2] for p in today[name] if p not in released), f"{name} requires more"


def test_every_flag_is_still_accepted():
    today = make.flags()
    for command, flags in SURFACE.items():
        for flag, choices in () if ":" in command else flags.items():
            assert set(choices) <= set(today[command][flag]), (command, flag)


def test_a_new_pickle_names_one_function_and_its_version():
    data = pickle.dumps(tb.get_tokenizer("gpt-4o"))
    assert data.count(b"tokenbudget") == 1 and b"tokenbudget." not in data
    restore, (version, state) = tb.get_tokenizer("gpt-4o").__reduce__()
    with pytest.raises(tb.TokenizerLoadError, match="newer tokenbudget"):
        restore(version + 1, state)
