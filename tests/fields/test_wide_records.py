"""A record with dozens of links, as an API gives it, keeps its facts first."""

import json

import pytest

from .. import texts
from ..condense_samples import CARGO, SAMPLES

API = "https://api.github.com"
USER = {"login": "octo", "id": 583231, "node_id": "MDQ6VXNlcjU4MzIzMQ==", "site_admin": False} | {
    f"{name}_url": f"{API}/users/octo/{name}"
    for name in "avatar html followers following gists starred organizations repos events".split()
}
TITLE = "Refunds are rounded down when the fare has two legs"
ISSUE = {
    **{
        f"{name}_url": f"{API}/repos/ferries/fares/issues/1347/{name}"
        for name in "repository labels comments events html timeline".split()
    },
    "id": 1296269,
    "number": 1347,
    "title": TITLE,
    "user": USER,
    "labels": [{"id": 208045946, "url": f"{API}/labels/bug", "name": "bug", "color": "f29513"}],
    "state": "open",
    "locked": False,
    "assignee": USER,
    "assignees": [USER],
    "milestone": None,
    "comments": 3,
    "created_at": "2026-04-22T13:33:48Z",
    "closed_at": None,
    "body": " ".join(f"Step{n} shows that the refund is short." for n in range(40)),
}
NOTES = " ".join(texts.PROSE.split()[:3000])
RENDERS = {
    "none": None,
    "str": str,
    "JSON": json.dumps,
    "members": lambda f: "{issue[title]}\n{issue[body]}\n{issue[html_url]}\n{notes}".format_map(f),
}


@pytest.mark.parametrize("render", RENDERS)
def test_a_larger_budget_never_keeps_less_of_the_title_and_body(tok, render):
    steps = []
    for budget in range(280, 3000, 100):
        fit = tok.fit({"issue": ISSUE, "notes": NOTES}, budget, render=RENDERS[render])
        assert fit.value["issue"]["title"] == TITLE
        steps.append(fit.value["issue"].get("body", "").count("Step"))
    assert steps == sorted(steps)
    assert steps[10] >= 20  # At 1,280 tokens.
    assert steps[-1] == 40


def test_a_template_that_names_members_keeps_them_all(tok):
    fit = tok.fit({"issue": ISSUE, "notes": NOTES}, 300, render=RENDERS["members"])
    assert fit.value["issue"].keys() == ISSUE.keys()
    assert ISSUE["html_url"] in fit.text


def test_json_text_keeps_as_much_of_the_body_as_the_dict(tok):
    as_dict = tok.fit({"issue": ISSUE}, 600).value["issue"]
    as_text = json.loads(tok.fit({"issue": json.dumps(ISSUE)}, 600).value["issue"])
    assert as_text["body"].count("Step") == pytest.approx(as_dict["body"].count("Step"), abs=3)


def test_a_log_in_a_wide_record_keeps_its_failure(tok):
    assert CARGO in tok.fit({"job": ISSUE | {"body": SAMPLES["log"]}}, 900).value["job"]["body"]
