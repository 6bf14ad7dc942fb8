"""A folder is walked as real git sees it, by `pack` and by `count`."""

import json
import os
import subprocess
import sys

import pytest

FILES = """a.py b.txt x.log X.LOG lib/c.py lib/x.log lib/d.cfg sub/e.py sub/f.txt sub/lib/g.py
    sub/lib/h.cfg sub/deep/x.log build/i.py sub/build/j.py doc/k[1].txt""".split()
REPOSITORY_SETTINGS = "[core]\n\tbare = false\n\t{}\n"
CASES = {
    "a pattern": {".gitignore": "*.log\n"},
    "a folder taken back": {".gitignore": "*.cfg\nlib/\n", "sub/.gitignore": "!lib/\n"},
    "only Python": {".gitignore": "*\n!*/\n!*.py\n"},
    "anchored": {".gitignore": "/build\nsub/*.txt\n"},
    "a file taken back in vain": {".gitignore": "lib/\n!lib/c.py\n"},
    "a file taken back": {".gitignore": "lib/*\n!lib/c.py\n"},
    "any depth": {".gitignore": "sub/**/*.log\n**/lib/*.py\n"},
    "escapes": {".gitignore": "k\\[1\\].txt\nb.txt  \n"},
    "Windows": {".gitignore": "\ufeff*.log\r\nbuild/\r\n"},
    "a comment in Latin-1": {".gitignore": "# caf\udce9\n*.log\n"},
    "bad lines": {".gitignore": "[\n*.log\n!\n"},
    "ripgrep's own file": {".ignore": "*.py\n"},
    "info/exclude": {".git/info/exclude": "*.txt\n"},
    "global excludes": {"~/.config/git/ignore": "*.txt\n/build\n"},
    "a global setting": {"~/.gitconfig": "[core]\nexcludesfile = ~/mine\n", "~/mine": "*.log\n"},
    "a repository's setting": {
        ".git/config": REPOSITORY_SETTINGS.format("excludesFile = ~/mine"),
        "~/mine": "*.log\n/lib/\n",
    },
    "any case": {
        ".git/config": REPOSITORY_SETTINGS.format("ignorecase = true"),
        ".gitignore": "*.log",
    },
    "rules above the repository": {"../.gitignore": "*\n"},
}


def git(folder, *arguments):
    return subprocess.check_output(["git", "-C", folder, *arguments], encoding="utf-8")


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    write(tmp_path / "repo", dict.fromkeys(FILES, "text\n"))
    git(tmp_path / "repo", "init", "--quiet")
    return tmp_path / "repo"


def write(folder, files):
    for name, text in files.items():
        (path := folder / os.path.expanduser(name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(errors="surrogateescape"))


def listed_by_git(folder):
    names = git(folder, "ls-files", "-z", "-co", "--exclude-standard").split("\0")
    return {name for name in names if name and "/." not in f"/{name}"}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("start", [".", "sub"])
def test_pack_reads_what_git_lists(tok, repository, case, start):
    write(repository, CASES[case])
    assert {*tok.pack(repository / start, 9999).spans} == listed_by_git(repository / start)


def test_count_reads_what_git_lists(cli, repository):
    write(repository, CASES["only Python"])
    counted = {line.split()[1] for line in cli("count", "repo").out.splitlines()[:-1]}
    assert counted == {f"repo/{name}" for name in listed_by_git(repository)}


@pytest.mark.parametrize("start", [".", ".."])
def test_a_child_repositorys_own_excludes_hold(tok, repository, start):
    git(repository / "sub", "init", "--quiet")
    write(repository, {"sub/.git/info/exclude": "f.txt\n"})
    names = " ".join(tok.pack(repository / start, 9999).spans)
    assert "sub/e.py" in names
    assert "f.txt" not in names


def test_an_include_reaches_a_hidden_path_that_it_names(tok, repository):
    hidden = [".github/workflows/ci.yml", ".github/.draft.yml", ".tox/a.yml", "sub/.babelrc"]
    write(repository, dict.fromkeys(hidden, "on: push\n"))
    assert [*tok.pack(repository, 999, include=[".github/**"]).spans] == hidden[:1]
    assert [*tok.pack(repository, 999, include=["*.yml", "**/.babelrc"]).spans] == hidden[-1:]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="It needs named pipes.")
@pytest.mark.parametrize("place", [".", "sub", "sub/lib", "build"])
def test_a_pipe_in_place_of_gits_rules_is_never_opened(repository, place):
    write(repository, {"lib/.gitignore": "*.log\n"})
    expected = listed_by_git(repository)
    os.mkfifo(repository / place / ".gitignore")
    command = [sys.executable, "-m", "tokenbudget", "pack", repository, "-n", "999", "--json"]
    assert {*json.loads(subprocess.check_output(command, timeout=30))["spans"]} == expected


def test_where_we_differ_from_git_a_file_is_skipped(tok, repository):
    write(repository, {"~/.config/git/ignore": "*.txt\n", "sub/.gitignore": "!f.txt\n"})
    assert listed_by_git(repository) - {*tok.pack(repository, 9999).spans} == {"sub/f.txt"}
