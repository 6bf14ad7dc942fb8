"""Rules for the source as a whole. import-linter holds the layers, and that there is no circle."""

import re
from collections import Counter
from pathlib import Path

import tokenbudget


def test_no_class_name_means_two_things():
    sources = (path.read_text("utf-8") for path in Path(tokenbudget.__file__).parent.rglob("*.py"))
    names = Counter(name for text in sources for name in re.findall(r"(?m)^class _?(\w+)", text))
    assert len(names) > 100
    assert [name for name, times in names.items() if times > 1] == []


def test_no_test_module_imports_another():
    sources = (path.read_text("utf-8") for path in Path(__file__).parent.rglob("*.py"))
    assert [line for text in sources for line in re.findall(r"(?m)^from [\w.]*test_.*", text)] == []
