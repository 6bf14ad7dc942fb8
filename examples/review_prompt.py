"""A code review prompt, with a question and no rules: a commit, its test log, files and comments.

Run it in a clone: python examples/review_prompt.py [MAX_TOKENS]

The log is what pytest printed for this commit's tests before its source was changed.
"""

import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

from tokenbudget import get_tokenizer

COMMIT = "95dc3ed"
QUESTION = "Do these changes make the failing tests pass?"
HERE = Path(__file__).parent


def git(*arguments):
    return subprocess.check_output(["git", "-C", HERE, *arguments], encoding="utf-8")


def read_fields():
    paths = git("show", "--name-only", "--format=", COMMIT).split()
    history = git("log", "-8", "--format=%h %aI %s", COMMIT).splitlines()
    record = {
        "title": git("show", "--no-patch", "--format=%s", COMMIT).strip(),
        "state": "open",
        "checks": {"lint": "passed", "types": "passed", "tests": "failed"},
        "commits": [
            dict(zip(["sha", "date", "subject"], line.split(" ", 2), strict=True))
            for line in history
        ],
    }
    bodies = [f"Coverage of {path} is unchanged by push {n}." for n in range(5) for path in paths]
    bodies.append("Don't merge this yet: the changelog has no entry for it.")
    opened = datetime(2026, 3, 1)
    return {
        "record": record,
        "diff": git("show", "--format=%s%n%b", COMMIT),
        "log": (HERE / "review_prompt_tests.txt").read_text(encoding="utf-8"),
        "files": {path: git("show", f"{COMMIT}:{path}") for path in paths},
        "comments": [
            {"created_at": opened + timedelta(hours=n), "body": body}
            for n, body in enumerate(bodies)
        ],
    }


def render(fields):
    record = fields["record"]
    sections = {
        "Pull request": f"{record['title']} ({record['state']})\nChecks: {record['checks']}",
        "Commits": "\n".join(f"{each['sha']} {each['subject']}" for each in record["commits"]),
        "Diff": fields["diff"],
        "Tests, before the change": fields["log"],
        **fields["files"],
        "Comments": "\n".join(f"{c['created_at']}: {c['body']}" for c in fields["comments"]),
    }
    return "".join(f"## {title}\n{text}\n\n" for title, text in sections.items()) + QUESTION


def fitted(fields, max_tokens):
    return get_tokenizer("gpt-4o").fit(fields, max_tokens, render=render, query=QUESTION)


if __name__ == "__main__":
    fit = fitted(read_fields(), int(sys.argv[1]) if len(sys.argv) > 1 else 4000)
    print(fit, fit.explain(), sep="\n\n")
