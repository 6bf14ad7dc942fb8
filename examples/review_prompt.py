"""A code review prompt, with no rules: a commit, its test log, its files, its record and a thread.

Run it in a clone: python examples/review_prompt.py [MAX_TOKENS]

The log is what pytest printed for this commit's tests before its source was changed.
"""

import json
import subprocess
import sys
from pathlib import Path

from tokenbudget import get_tokenizer

COMMIT = "95dc3ed"
HERE = Path(__file__).parent


def git(*arguments):
    return subprocess.check_output(["git", "-C", HERE, *arguments], encoding="utf-8")


def read_fields():
    paths = git("show", "--name-only", "--format=", COMMIT).split()
    history = git("log", "-8", "--format=%h %as %s", COMMIT).splitlines()
    record = {
        "title": git("show", "--no-patch", "--format=%s", COMMIT).strip(),
        "state": "open",
        "checks": {"lint": "passed", "types": "passed", "tests": "failed"},
        "commits": [
            dict(zip(["sha", "date", "subject"], line.split(" ", 2), strict=True))
            for line in history
        ],
    }
    thread = []
    for path in paths:
        change = git("show", "--shortstat", "--format=", COMMIT, "--", f":/{path}").strip()
        thread.append({"role": "user", "content": f"How much of {path} does this touch?"})
        thread.append({"role": "assistant", "content": change})
    thread.append({"role": "user", "content": "Do these changes make the failing tests pass?"})
    return {
        "record": json.dumps(record, indent=2),
        "diff": git("show", "--format=%s%n%b", COMMIT),
        "log": (HERE / "review_prompt_tests.txt").read_text(encoding="utf-8"),
        "files": {path: git("show", f"{COMMIT}:{path}") for path in paths},
        "thread": thread,
    }


def render(fields):
    sections = {
        "Pull request": fields["record"],
        "Diff": fields["diff"],
        "Tests, before the change": fields["log"],
        **fields["files"],
        "Comments": "\n".join(f"{turn['role']}: {turn['content']}" for turn in fields["thread"]),
    }
    return "Review this change.\n\n" + "\n\n".join(
        f"## {title}\n{text}" for title, text in sections.items()
    )


if __name__ == "__main__":
    max_tokens = int(sys.argv[1]) if len(sys.argv) > 1 else 4000
    fit = get_tokenizer("gpt-4o").fit(read_fields(), max_tokens, render=render)
    print(fit.text, fit.explain(), sep="\n\n")
