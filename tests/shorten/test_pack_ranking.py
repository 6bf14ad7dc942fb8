"""Which passages `pack` takes first for a query."""

import pytest


def lines(first, number):
    return "".join(f"    total += {first + n}\n" for n in range(number))


def others(first, number=30):
    return "".join(f"def step_{n}():\n{lines(first + 10 * n, 8)}\n\n" for n in range(number))


def in_either_order(first, second):
    """A tie goes to the earlier file, so each is tried in both places."""
    return [{"a.py": first, "b.py": second}, {"a.py": second, "b.py": first}]


@pytest.mark.parametrize(
    "head",
    [
        "async def moor():",
        "export default function moor() {",
        "app.x = function moor() {",
        "pub(crate) fn moor() {",
        "func (b *Boat) moor() {",
    ],
)
@pytest.mark.parametrize("mention", ["# def moor():", "x=[1];function moor(){}"])
def test_a_definition_beats_one_in_a_comment_or_in_minified_code(tok, head, mention):
    body = lines(900, 120)
    defines = f"{others(0)}{head}\n{body}\n\n{others(1000)}"
    mentions = f"{others(0)}{mention}\n{lines(2000, 120)}\n\n{others(1000)}"
    for files in in_either_order(defines, mentions):
        assert body in tok.pack(files, 1200, query="moor()").text


@pytest.mark.parametrize("name", ["lower_anchor", "lowerAnchor", "AnchorLowering"])
def test_a_function_named_by_the_querys_words_comes_before_one_that_uses_them(tok, name):
    defines = f"{others(0)}def {name}():\n{lines(7000, 120)}\n\n{others(1000)}"
    uses = f"{others(0)}def main({name}):\n{lines(8000, 120)}\n\n{others(1000)}"
    for files in in_either_order(defines, uses):
        text = tok.pack(files, 1200, query="How do we lower an anchor?").text
        assert text.count("+= 7") > text.count("+= 8") > 0


def test_a_match_brings_its_files_imports_before_the_far_parts_of_that_file(tok):
    text = f"import winch\n\n\n{others(0, 100)}def moor():\n    pass\n\n\n{others(1000, 100)}"
    shown = tok.pack({"boat.py": text}, 3000, query="Why does moor() fail?").text
    assert "import winch" in shown
    assert "def moor():" in shown
    assert "+= 500\n" not in shown
