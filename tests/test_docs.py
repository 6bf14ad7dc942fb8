"""Every `pycon` and `console` example in the manual and the docstrings runs as written."""

import doctest
import importlib.util
import inspect
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tokenbudget

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


@pytest.fixture(autouse=True)
def _in_a_copy_of_the_checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    shutil.copy(ROOT / "LICENSE", tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "pycon")], ids=lambda page: page.name
)
def test_python_examples(page):
    run_python(blocks(page, "pycon"), page.name)


def run_python(examples, name, changed=()):
    if not importlib.util.find_spec("torch") and name == "recipes.md":
        examples = [example for example in examples if "AutoModel" not in example]
    source = "\n".join(examples)
    if "AutoModel" in source:
        pytest.importorskip("torch")
    test = doctest.DocTestParser().get_doctest(source, {}, name, name, 0)
    for example in test.examples:
        example.want = "...\n" if example.source.strip() in changed else example.want
    failed, attempted = doctest.DocTestRunner(optionflags=FLAGS).run(test)
    assert attempted
    assert not failed


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "console")], ids=lambda page: page.name
)
def test_shell_examples(page):
    run_shell(blocks(page, "console"))


def run_shell(examples):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command, expected in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(examples)):
        printed = subprocess.check_output(
            command,
            shell=True,
            encoding="utf-8",
            stdin=subprocess.DEVNULL,
            env=os.environ | {"PATH": path},
        )
        assert doctest.OutputChecker().check_output(expected.strip(), printed.strip(), FLAGS), (
            printed
        )


RELEASED = json.loads((ROOT / "tests/released/v4/examples.json").read_text(encoding="utf-8"))
del RELEASED["train.md"]  # Its figures follow the manual's own text. test_released.py trains.
# These must still run, but the changelog says that they print something else.
CHANGED = {
    "prompts.md": ["print(fit.text)", "print(fit.explain())", 'fit.fields["docs"].dropped_items'],
    # A plain chat's first message now stays, so these need not recall it.
    "README.md": [
        'Guard().call(send, model="gpt-4o", messages=[*history, {"role": "user", "content": "So?"}])'  # noqa: E501
    ],
    "recall.md": ['print(fit.request["messages"][-1]["content"])'],
    "recipes.md": ["answer"],
}


@pytest.mark.parametrize("page", [page for page, examples in RELEASED.items() if examples])
def test_the_released_manuals_examples(page):
    if python := [code for language, code in RELEASED[page] if language == "pycon"]:
        run_python(python, page, CHANGED.get(page, ()))
    shell = (code for language, code in RELEASED[page] if language == "console")
    run_shell([code.replace('"page": 1}', '"page": 1, "last_page": 1}') for code in shell])


def public_things():
    """Every public function, class and method, by its name."""
    integrations = (
        f"integrations.{each}" for each in ("langchain", "openai_agents", "pydantic_ai")
    )
    tools = ("compare", "documents", "generate", "model", "train", *integrations)
    modules = [tokenbudget, *(importlib.import_module(f"tokenbudget.{each}") for each in tools)]
    things = {name: getattr(module, name) for module in modules for name in module.__all__}
    for name, cls in [*things.items()]:
        if inspect.isclass(cls) and not name.endswith(("Middleware", "Capability")):
            methods = (pair for pair in vars(cls).items() if inspect.isfunction(pair[1]))
            things |= {f"{name}.{key}": each for key, each in methods if not key.startswith("_")}
    return things


PUBLIC = public_things()
# An error needs only its sentence, and only pickle calls that function.
DESCRIBED = [
    name
    for name, thing in PUBLIC.items()
    if callable(thing) and not name.endswith("Error") and name != "unpickle_tokenizer"
]


@pytest.mark.parametrize("name", [*DESCRIBED, "BudgetError"])
def test_help_has_an_example_that_runs(name, tok):
    test = doctest.DocTestParser().get_doctest(
        PUBLIC[name].__doc__, PUBLIC | {"tok": tok}, name, name, 0
    )
    failed, attempted = doctest.DocTestRunner(optionflags=FLAGS).run(test)
    assert attempted
    assert not failed


@pytest.mark.parametrize("name", [name for name in DESCRIBED if inspect.isfunction(PUBLIC[name])])
def test_help_gives_the_arguments_and_the_result(name):
    text, parameters = PUBLIC[name].__doc__, inspect.signature(PUBLIC[name]).parameters
    assert [each for each in parameters if each != "self" and each not in text] == []
    assert "Returns:" in text


def test_the_reference_has_every_public_name_and_parameter():
    reference = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    named = set(re.findall(r"`(?:await )?(\w+)[`(]", reference))
    assert [name for name in tokenbudget.__all__ if name not in named] == []
    for name, method in inspect.getmembers(tokenbudget.TextTokenizer, inspect.isfunction):
        if not name.startswith("_"):
            listed = re.search(rf"`{name}\((.*?)\)`", reference)[1]
            parameters = list(inspect.signature(method).parameters)[1:]
            assert re.findall(r"(?:^|, )(?:\*\*)?(\w+)", listed) == parameters


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], link
