"""What a trim removed can be read back: by a call, by `recall_tokens`, and by an agent's tool."""

import asyncio
import gc
import json
import re
import sys

import agents
import openai
import pydantic_ai
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage

from examples import recall_loop
from tokenbudget import RECALL_TOOL, Guard, count_request, fit_request
from tokenbudget.integrations.langchain import BudgetMiddleware
from tokenbudget.integrations.openai_agents import BudgetFilter
from tokenbudget.integrations.pydantic_ai import BudgetCapability

from .. import provider
from ..builders import PLAIN, TURNS, say, talk, with_results
from ..condense_samples import noise
from ..more_shapes import EVERY_SHAPE

WANTED = "The Zanzibar ferry leaves at 6:40."
QUESTION = "When does the Zanzibar ferry leave?"
TOOLS = [{"type": "function", "function": RECALL_TOOL}]


def page(n, lines=30):
    return (
        noise("It calls at {} in {} minutes.\n", lines, n)
        + f"{WANTED}\n" * (n == 1)
        + noise("{} is {}.\n", lines, n)
    )


def chat(turns):
    return [WANTED if n == 11 else noise("We spoke of {} and {}. ", 3, n) for n in range(turns)]


@pytest.mark.parametrize("shape", EVERY_SHAPE)
def test_a_cleared_results_note_leads_back_to_it(tok, shape):
    messages, model, key = with_results(shape, [page(n) for n in range(8)])
    request = {"model": model, key: messages, "tools": TOOLS}
    sent = fit_request(request, count_request(request).tokens * 7 // 10).request[key]
    assert WANTED not in str(sent)
    ref = re.findall(r"recall ref ([\w:-]+)\]", str(sent))[1]
    assert WANTED in tok.recall(messages, 5000, ref=ref)
    assert WANTED in tok.recall(messages, 80, ref=ref, query="Zanzibar")
    assert f", ref {ref}]" in tok.recall(messages, 300, query=QUESTION)
    assert "recall ref" not in str(fit_request(request | {"tools": []}, 2000).request)


@pytest.mark.parametrize(
    "result", [page(1, 300), json.dumps([*range(3000)]), json.dumps({"out": page(1, 300)})]
)
def test_a_shortened_result_holds_its_reference(result):
    messages, model, _ = with_results("completions", [result])
    fit = fit_request({"model": model, "messages": messages, "tools": TOOLS}, 600)
    kept = fit.request["messages"][-1]
    assert f"recall ref {kept['tool_call_id']}]" in kept["content"]
    assert 540 <= count_request(fit.request).tokens <= 600
    assert result.startswith("It") or json.loads(kept["content"])


def test_a_message_is_found_by_its_index(tok):
    _, messages = talk("completions", chat(20))
    assert (
        tok.recall(messages, 99, ref=11)
        == tok.recall(messages, 99, ref="11")
        == f"[assistant, ref 11]\n{WANTED}"
    )


@pytest.mark.parametrize(
    "arguments", [{}, {"query": " "}, {"ref": "c99"}, {"ref": [1]}, {"query": 7}, {"ref": True}]
)
def test_bad_arguments_get_an_answer(tok, arguments):
    assert 'Send "ref"' in tok.recall(talk("completions", chat(4))[1], 99, **arguments)


@pytest.mark.parametrize("budget", [0, 5, 30, 200, 900])
def test_an_answer_fits(tok, budget):
    messages = with_results("completions", [page(n) for n in range(8)])[0]
    assert 0.7 * budget - 10 <= tok.count(tok.recall(messages, budget, query="minutes")) <= budget


def test_no_text_is_kept_after_the_call(tok):
    text = page(1, 400)
    messages = [say("user", text)]
    tok.recall([say("user", page(2))], 99, query="minutes")
    holders = sys.getrefcount(text)
    assert WANTED in tok.recall(messages, 99, query="Zanzibar")
    gc.collect()
    assert sys.getrefcount(text) == holders


@pytest.mark.parametrize("shape", TURNS)
def test_dropped_turns_come_back_after_the_latest_words(shape):
    key, messages = talk(shape, [*chat(200), QUESTION])
    request = {"model": "gpt-4o", key: messages}
    fit = fit_request(request, 1000, recall_tokens=300)
    last = str(fit.request[key][-1])
    assert 0 < last.index(QUESTION) < last.index(f"assistant: {WANTED}")
    assert 700 <= count_request(fit.request).tokens == fit.size.tokens <= 1000
    assert len(messages) - 1 not in fit.shortened
    assert "recalled" not in str(messages)


def test_nothing_is_added_if_all_fits_or_nothing_matches():
    for texts, budget in (([*chat(20), QUESTION], 9999), ([*chat(200), "Xylophone?"], 1000)):
        request = {"model": "gpt-4o", "messages": talk("completions", texts)[1]}
        assert fit_request(request, budget, recall_tokens=300) == fit_request(request, budget)


@pytest.mark.parametrize("shape", EVERY_SHAPE)
def test_a_tools_output_never_comes_back_as_the_users(shape):
    turns = [("Look it up.", [PLAIN | {"results": [page(n % 8, 3)]}]) for n in range(57)] + [
        (f"{QUESTION} Look it up.", [])
    ]
    build, _, key, model = EVERY_SHAPE[shape]
    messages = build(turns)
    fit = fit_request({"model": model, key: messages}, 900, recall_tokens=300, keep_results=None)
    assert "user: Look it up." in str(fit.request[key])
    assert WANTED not in str(fit.request[key])
    assert count_request(fit.request).tokens <= 900


def blocks_of(request):
    """Each block's text, and whether a breakpoint is on it."""
    for message in request["messages"]:
        content = message["content"]
        for block in [{"text": content}] if isinstance(content, str) else content:
            yield block["text"], "cache_control" in block


@pytest.mark.parametrize("breakpoint", ["block", "message", "request"])
def test_most_of_a_long_chat_is_still_served_from_the_cache(tok, breakpoint):
    guard, control = Guard(5000, recall_tokens=500), {"cache_control": {"type": "ephemeral"}}
    texts, stored, served, total, recalls = chat(500), set(), 0, 0, 0
    for end in range(201, 500, 2):
        *earlier, last = talk("completions", texts[:end])[1]
        on_block = last | {"content": [{"type": "text", "text": last["content"]} | control]}
        last = {"block": on_block, "message": last | control, "request": last}[breakpoint]
        request = {"model": "claude-sonnet-4-5", "messages": [*earlier, last]}
        sent = guard.call(dict, **request, **control if breakpoint == "request" else {})
        blocks = [*blocks_of(sent)]
        said, sizes = [text for text, _ in blocks], [tok.count(text) for text, _ in blocks]
        ends = [at + 1 for at, (_, has) in enumerate(blocks) if has] or [len(blocks)]
        # Anthropic looks up to 20 blocks back from a breakpoint for a prefix that it has stored.
        hits = (n for n in range(ends[-1], ends[-1] - 20, -1) if tuple(said[:n]) in stored)
        served, total = served + sum(sizes[: next(hits, 0)]), total + sum(sizes)
        stored.add(tuple(said[: ends[-1]]))
        recalls += "recalled" in said[-1]
    assert recalls > 100
    assert served / total >= 0.7


def look(page_number: int) -> str:
    """Read a page."""
    return page(page_number)


class Script:
    """Reads eight pages, gets the tool wrong, and then recalls by the reference in a note."""

    def __init__(self):
        self.seen = []

    def next_call(self, sent):
        self.seen.append(str(sent))
        if (step := len(self.seen) - 1) < 8:
            return "look", {"page_number": step}
        if step < 11:
            return "recall", [{"ref": {"a": 1}}, {"query": ""}, {"reference": 3}][step - 8]
        if step == 11:
            return "recall", {
                "ref": re.findall(r"recall ref ([\w:-]+)\]", str(sent))[1],
                "query": "Zanzibar",
            }
        return None


def with_langchain(script, options, is_async):
    class Model(GenericFakeChatModel):
        model_name: str = "gpt-4o"

        def bind_tools(self, tools, **_):
            assert "recall" in [tool.name for tool in tools]
            return self

        def _generate(self, messages, *args, **kwargs):
            call = script.next_call(messages)
            calls = (
                [{"id": f"c{len(script.seen)}", "name": call[0], "args": call[1]}] if call else []
            )
            self.messages = iter([AIMessage("Done.", tool_calls=calls)])
            return super()._generate(messages, *args, **kwargs)

    agent = create_agent(Model(messages=iter(())), [look], middleware=[BudgetMiddleware(**options)])
    state = {"messages": [say("user", "Read.")]}
    return asyncio.run(agent.ainvoke(state)) if is_async else agent.invoke(state)


def with_pydantic_ai(script, options, is_async):
    def answer(messages, info):
        assert "recall" in [tool.name for tool in info.function_tools]
        call = script.next_call(messages)
        if call and call[1] == {"reference": 3}:
            call = "recall", "[not JSON"
        usage = RequestUsage(
            input_tokens=count_request({"model": "gpt-4o", "messages": messages}).tokens
        )
        return ModelResponse([ToolCallPart(*call) if call else TextPart("Done.")], usage=usage)

    model = FunctionModel(answer, model_name="gpt-4o")
    agent = pydantic_ai.Agent(model, tools=[look], capabilities=[BudgetCapability(**options)])
    return asyncio.run(agent.run("Read.")) if is_async else agent.run_sync("Read.")


def with_openai_agents(script, options, is_async):
    def answer(asked):
        assert [tool.name for tool in asked.tools] == ["look", "recall"]
        call = script.next_call(asked.input)
        return [
            function_call(*call, call_id=f"c{len(script.seen)}")
            if call
            else assistant_message("Done.")
        ]

    model = ScriptedModel([{"responder": answer}] * 13)
    model.model = "gpt-4o"
    tools = [agents.function_tool(look), BudgetFilter.recall_tool]
    agent = agents.Agent("reader", model=model, tools=tools)
    del options["recall_tool"]
    config = agents.RunConfig(
        call_model_input_filter=BudgetFilter(**options), tracing_disabled=True
    )
    run = {"starting_agent": agent, "input": "Read.", "run_config": config, "max_turns": 20}

    async def streamed():
        return [event async for event in agents.Runner.run_streamed(**run).stream_events()]

    asyncio.run(streamed()) if is_async else agents.Runner.run_sync(**run)


@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
@pytest.mark.parametrize("has_guard", [False, True], ids=["plain", "guard"])
@pytest.mark.parametrize("run", [with_langchain, with_pydantic_ai, with_openai_agents])
def test_an_agent_reads_back_a_cleared_result(run, has_guard, is_async):
    options = {"guard": Guard(3000)} if has_guard else {"max_input_tokens": 3000}
    run(script := Script(), options | {"recall_tool": True}, is_async)
    assert script.seen[-2].count("a few words to search for") == 3
    assert WANTED not in script.seen[-2]
    assert WANTED in script.seen[-1]


def test_an_answer_is_not_cut_on_the_next_step():
    options = {
        "max_input_tokens": 3000,
        "max_result_tokens": 60,
        "keep_results": 0,
        "recall_tool": True,
    }
    state = with_langchain(script := Script(), options, False)
    assert repr(state["messages"][-2].content) in script.seen[-1]
    assert len(state["messages"][-2].content) > 600


def test_the_example_against_a_local_server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for n in range(8):
        (tmp_path / str(n)).write_text(page(n))
    script = Script()

    def judge(path, headers, heard):
        call = script.next_call(heard["messages"])
        if call is None:
            return 200, {"choices": [{"message": say("assistant", "At 6:40.")}]}
        name, arguments = (
            ("read_file", {"name": str(call[1]["page_number"])}) if call[0] == "look" else call
        )
        function = {"name": name, "arguments": json.dumps(arguments)}
        calls = [{"id": f"c{len(script.seen)}", "type": "function", "function": function}]
        return 200, {"choices": [{"message": say("assistant", None) | {"tool_calls": calls}}]}

    with provider.serving(judge) as server:
        client = openai.OpenAI(base_url=server.url, api_key="-", max_retries=0)
        assert recall_loop.run(client, "gpt-4o", QUESTION, budget=3000) == "At 6:40."
    assert WANTED not in script.seen[-2]
    assert WANTED in script.seen[-1]
