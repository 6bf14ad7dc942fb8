"""What a provider refuses after a trim, beyond unpaired calls."""

import pytest
from google.genai import interactions
from pydantic import TypeAdapter

from tokenbudget import fit_request

from ..builders import say, words
from ..chat_shapes import check_anthropic
from ..more_shapes import check_anthropic_with_systems, check_bedrock

CLAUDE = "claude-sonnet-4-5"
HOUR = {"type": "ephemeral", "ttl": "1h"}


def text(words, **more):
    return {"type": "text", "text": words, **more}


def trims(request, key="messages", **options):
    """At every budget from very small to nearly whole."""
    whole = fit_request(request, 10**6).size.tokens
    budgets = range(whole // 4, whole, whole // 25)
    return [fit_request(request, budget, **options).request[key] for budget in budgets]


def test_a_cleared_result_of_bedrock_is_still_an_object():
    messages = [say("user", [{"text": "Go."}])]
    for n in range(9):
        result = {"toolUseId": f"c{n}", "content": [{"json": {"rows": words(200)}}]}
        messages += [
            say("assistant", [{"toolUse": {"toolUseId": f"c{n}", "name": "look", "input": {}}}]),
            say("user", [{"toolResult": result}]),
        ]
    drafts = trims({"modelId": CLAUDE, "messages": messages})
    assert "cleared" in str(drafts)
    for kept in drafts:
        check_bedrock(kept, None)


def test_a_cache_point_never_follows_a_document_that_is_no_pdf():
    document = {"document": {"format": "csv", "name": "a", "source": {"bytes": b"a,b"}}}
    messages = [
        say("user", [{"text": words(300)}]),
        say("assistant", [{"text": words(300)}, {"cachePoint": {"type": "default"}}]),
        say("user", [{"text": "Read it."}, document]),
    ]
    kept = fit_request({"modelId": CLAUDE, "messages": messages}, 150, marks=False).request
    assert [[*block] for block in kept["messages"][0]["content"]] == [
        ["text"],
        ["cachePoint"],
        ["document"],
    ]


def test_no_breakpoint_moves_to_a_message_that_expires():
    messages = [
        say("user", "Hi."),
        say("system", "Be brief.") | {"clear_at": "next_user_message"},
        say("assistant", [text(words(400), cache_control=HOUR)]),
        say("user", words(400)),
        say("assistant", "Yes."),
        say("user", "So?"),
    ]
    drafts = trims({"model": CLAUDE, "messages": messages}, pin=[1])
    for kept in drafts:
        check_anthropic_with_systems(kept, None)
        assert "cache_control" in str(kept)


def test_no_breakpoint_moves_to_the_message_that_automatic_caching_marks():
    messages = [say("user", words(400)), say("assistant", [text(words(400), cache_control=HOUR)])]
    request = {"model": CLAUDE, "messages": [*messages, say("user", "So?")]}
    fit = fit_request(request | {"cache_control": {"type": "ephemeral"}}, 99)
    assert fit.request["messages"][-1] == say("user", "So?")


@pytest.mark.parametrize(("key", "kind"), [("messages", "text"), ("input", "input_text")])
def test_openais_breakpoint_moves_to_a_message_that_stays(key, kind):
    mark = {"prompt_cache_breakpoint": {"mode": "explicit"}}
    marked = say("user", [{"type": kind, "text": words(400), **mark}])
    messages = [
        say("system", "Be brief."),
        marked,
        say("assistant", words(400)),
        say("user", "So?"),
    ]
    kept = fit_request({"model": "gpt-5.6", key: messages}, 60).request[key]
    assert kept[0] == say("system", [{"type": kind, "text": "Be brief.", **mark}])


def cited_chat():
    messages = []
    for n in range(5):
        url, fact = f"https://example.com/{n}", f"Ferry {n} leaves at noon."
        source = {"type": "text", "media_type": "text/plain", "data": fact + words(150)}
        page = {"type": "web_search_result", "url": url, "title": "", "encrypted_content": "x"}
        document = {"type": "document", "source": source, "citations": {"enabled": True}}
        citations = [
            {"type": "web_search_result_location", "url": f"https://example.com/{k}"}
            for k in range(n + 1)
        ] + [
            {"type": "char_location", "document_index": k, "cited_text": f"Ferry {k} leaves"}
            for k in range(n + 1)
        ]
        answer = [
            {"type": "server_tool_use", "id": f"s{n}", "name": "web_search", "input": {}},
            {"type": "web_search_tool_result", "tool_use_id": f"s{n}", "content": [page]},
            text("At noon.", citations=citations),
        ]
        messages += [say("user", [document, text("When?")]), say("assistant", answer)]
    return [*messages, say("user", "So?")]


def test_a_citation_goes_with_its_source_and_follows_its_number():
    drafts = trims({"model": CLAUDE, "messages": cited_chat()})
    for kept in drafts:
        check_anthropic(kept)
    cited = str(drafts[-1][-2]["content"][-1]["citations"])
    assert "Ferry 4 leaves" in cited
    assert "example.com/4" in cited


def test_geminis_interactions_are_read_with_their_speakers():
    steps = [{"type": "user_input", "content": [text("Mend the timetable.")]}]
    for n in range(40):
        steps += [
            {"type": "thought", "signature": "c2ln"},
            {"type": "function_call", "id": f"c{n}", "name": "look", "arguments": {"n": n}},
            {"type": "function_result", "call_id": f"c{n}", "name": "look", "result": words(200)},
        ]
    fit = fit_request({"model": "gemini-3-pro-preview", "input": steps}, 1200)
    kept = fit.request["input"]
    calls = [step["id"] for step in kept if step["type"] == "function_call"]
    assert kept[0] == steps[0]
    assert kept[-1] == steps[-1]
    assert 10 < len(calls) < 40
    assert calls == [step["call_id"] for step in kept if step["type"] == "function_result"]
    read = TypeAdapter(list[interactions.Step]).validate_python(kept)
    assert [step.type for step in read] == [step["type"] for step in kept]
