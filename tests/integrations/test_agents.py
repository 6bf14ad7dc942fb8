"""Each framework's agent runs 40 tool steps and a follow-up, on that framework's own fake model."""

import asyncio
import inspect
from itertools import takewhile

import agents
import pydantic_ai
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage

from tokenbudget import Guard, count_request, fit_request
from tokenbudget._chat.formats.reading import read_message
from tokenbudget._chat.transcripts import spoken
from tokenbudget.integrations.langchain import BudgetMiddleware
from tokenbudget.integrations.openai_agents import BudgetFilter
from tokenbudget.integrations.pydantic_ai import BudgetCapability

from ..builders import words

STEPS, BUDGET, MODEL = 40, 6000, "gpt-4o"
SYSTEM, TASK, RESULT = "Be careful." * 100, "Fix the ferry timetable.", words(200)


def look(query: str) -> str:
    """Look something up."""
    return RESULT


def run_langchain(is_async, on_fit):
    seen = []

    class Model(GenericFakeChatModel):
        model_name: str = MODEL

        def bind_tools(self, tools, **_):
            return self

        def _generate(self, messages, *args, **kwargs):
            seen.append({"messages": messages, "tools": [tool(look)]})
            return super()._generate(messages, *args, **kwargs)

    calls = ([{"id": f"c{n}", "name": "look", "args": {"query": "x"}}] for n in range(STEPS))
    script = [*(AIMessage("", tool_calls=each) for each in calls), "Done.", "Yes."]
    middleware = [BudgetMiddleware(BUDGET, on_fit=on_fit)]
    agent = create_agent(
        Model(messages=iter(script)), [look], system_prompt=SYSTEM, middleware=middleware
    )
    stored = []
    for text in (TASK, "Sure?"):
        state = {"messages": [*stored, {"role": "user", "content": text}]}
        stored = (asyncio.run(agent.ainvoke(state)) if is_async else agent.invoke(state))[
            "messages"
        ]
    return seen, stored


def run_pydantic_ai(is_async, on_fit):
    seen = []

    def answer(messages, info):
        seen.append(
            {"messages": messages, "tools": info.function_tools, "system": info.instructions}
        )
        is_step = len(seen) <= STEPS
        return ModelResponse(
            [ToolCallPart("look", {"query": "x"}) if is_step else TextPart("Done.")],
            usage=RequestUsage(input_tokens=count_request(seen[-1], tokenizer=MODEL).tokens),
        )

    capabilities = [BudgetCapability(BUDGET, on_fit=on_fit)]
    model = FunctionModel(answer, model_name=MODEL)
    agent = pydantic_ai.Agent(model, instructions=SYSTEM, tools=[look], capabilities=capabilities)
    stored = []
    for text in (TASK, "Sure?"):
        run = (agent.run if is_async else agent.run_sync)(text, message_history=stored)
        stored = (asyncio.run(run) if is_async else run).all_messages()
    return seen, stored


def run_openai_agents(is_async, on_fit):
    script = [[function_call("look", {"query": "x"}, call_id=f"c{n}")] for n in range(STEPS)]
    model = ScriptedModel([*script, [assistant_message("Done.")], [assistant_message("Yes.")]])
    agent = agents.Agent("a", instructions=SYSTEM, tools=[agents.function_tool(look)], model=model)
    limit = BudgetFilter(BUDGET, tokenizer=MODEL, on_fit=on_fit)
    options = {
        "run_config": agents.RunConfig(call_model_input_filter=limit, tracing_disabled=True),
        "max_turns": 99,
    }
    stored = []
    for text in (TASK, "Sure?"):
        runner = agents.Runner.run if is_async else agents.Runner.run_sync
        run = runner(agent, [*stored, {"role": "user", "content": text}], **options)
        stored = (asyncio.run(run) if is_async else run).to_input_list()
    calls = [
        {"input": c.input, "instructions": c.system_instructions, "tools": c.tools}
        for c in model.calls
    ]
    return calls, stored


def cached_share(requests, fits):
    """Of all the input, what repeats the start of the request before it."""
    lists = [request.get("messages") or request["input"] for request in requests]
    cached = 0
    for old, new, fit in zip(lists, lists[1:], fits[1:], strict=False):
        pairs = zip(map(transcript, old), map(transcript, new), strict=False)
        same = len([*takewhile(lambda pair: pair[0] == pair[1], pairs)])
        cached += fit.size.tokens - sum(
            fit.size.messages[len(fit.size.messages) - len(new) + same :]
        )
    return cached / sum(fit.size.tokens for fit in fits)


def transcript(raw):
    return ": ".join(spoken(read_message(raw, 0)))


@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
@pytest.mark.parametrize("run", [run_langchain, run_pydantic_ai, run_openai_agents])
def test_a_long_run_stays_within_budget_and_keeps_its_task(run, is_async, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    fits = []
    seen, stored = run(is_async, fits.append)
    sizes = [count_request(request, tokenizer=MODEL).tokens for request in seen]
    assert len(seen) == STEPS + 2
    assert sizes == [fit.size.tokens for fit in fits]
    assert max(sizes) <= BUDGET
    assert min(sizes[30:]) >= 0.65 * BUDGET
    assert cached_share(seen, fits) >= 0.85
    assert all(TASK in str(request) and SYSTEM in str(request) for request in seen)
    assert len(stored) == 2 * STEPS + 4
    assert str(stored).count(RESULT) == STEPS


@pytest.mark.parametrize("kind", [Guard, BudgetMiddleware, BudgetCapability, BudgetFilter])
def test_options_are_shared_and_a_mistake_is_named(kind):
    own = inspect.signature(kind).parameters
    assert {*inspect.signature(fit_request).parameters} - {*own} == {"request"}
    with pytest.raises(TypeError, match=r"'keep_result'.*keep_results"):
        kind(keep_result=3)


@pytest.mark.parametrize("kind", [BudgetMiddleware, BudgetCapability, BudgetFilter])
def test_a_subclass_may_pass_its_keywords_on(kind):
    class Own(kind):
        def __init__(self, **kw):
            super().__init__(**kw)

    assert Own(max_input_tokens=99, keep_results=1)._guard._state.fitter.options.keep_results == 1


def test_a_missing_framework_is_named_and_none_is_imported_unasked(python):
    program = """
        import importlib, sys, tokenbudget.integrations
        assert not {"langchain", "pydantic_ai", "agents"} & sys.modules.keys()
        sys.modules.update(langchain=None, pydantic_ai=None, agents=None)
        for name in ("langchain", "pydantic_ai", "openai_agents"):
            try:
                importlib.import_module(f"tokenbudget.integrations.{name}")
            except ImportError as error:
                print(str(error).split()[-1])
    """
    assert python(program).split() == ["langchain", "pydantic-ai-slim", "openai-agents"]
