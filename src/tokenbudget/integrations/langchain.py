"""Keeps a LangChain agent's model calls within their budget."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from typing_extensions import Unpack

from .._chat.recall_tool import RECALL_NAME, RECALL_TOOL
from .._chat.sizes import RequestFit
from .._chat.trim_options import TrimOptions
from .._errors import missing_package
from .._requests import loop, servers
from .._requests.answers import aobserved, observed
from .._requests.guard import Guard
from .._support import checks
from .._tokenizer import TextTokenizer
from ._shared import Request, given, guard_of, output_format, recalled

try:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest
    from langchain_core.messages import ToolMessage
    from langchain_core.tools import StructuredTool
except ImportError as error:
    raise missing_package("langchain", __name__) from error

__all__ = ["BudgetMiddleware"]


class BudgetMiddleware(AgentMiddleware[Any, Any]):
    """For `create_agent(middleware=[...])`. The stored history is never changed.

    >>> middleware = [BudgetMiddleware(50_000, recall_tool=True)]

    Args:
        max_input_tokens, tokenizer, context_window: The budget, the counter and the window. They
            default to the agent's model's.
        on_fit: Is given each request's `RequestFit`.
        options: Such as `pin` and `keep_results`. `help(TrimOptions)` describes each.
        guard: A `Guard` to use in place of all those.
        recall_tool: Gives the agent a tool that reads back what was cut.
    Raises: `ValueError` if `guard` comes with any of those.
    """

    def __init__(
        self,
        max_input_tokens: int | None = None,
        *,
        guard: Guard | None = None,
        on_fit: Callable[[RequestFit], object] | None = None,
        tokenizer: str | TextTokenizer | None = None,
        context_window: int | None = None,
        recall_tool: bool = False,
        **options: Unpack[TrimOptions],
    ) -> None:
        super().__init__()
        self._guard = guard_of(
            guard,
            max_input_tokens=max_input_tokens,
            on_fit=on_fit,
            tokenizer=tokenizer,
            context_window=context_window,
            **options,
        )
        self._offers_recall = checks.flag(recall_tool, "recall_tool")
        #: The latest model's settings, window and server, which a tool's call isn't told of.
        self._model: tuple[Request, int | None, str] = {}, None, ""
        if recall_tool:
            description, schema = RECALL_TOOL["description"], RECALL_TOOL["parameters"]
            self.tools = [
                StructuredTool(name=RECALL_NAME, description=description, args_schema=schema)
            ]

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        return self._recalled(request) if self._is_recall(request) else handler(request)

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        if self._is_recall(request):
            return await loop.in_thread(self._recalled, request)
        return await handler(request)

    def _is_recall(self, request: Any) -> bool:
        return self._offers_recall and request.tool_call["name"] == RECALL_NAME

    def _recalled(self, request: Any) -> ToolMessage:
        (settings, window, server), call = self._model, request.tool_call
        answer = recalled(
            self._guard,
            settings | {"messages": request.state["messages"]},
            call["args"],
            window,
            server,
        )
        return ToolMessage(answer, name=RECALL_NAME, tool_call_id=call["id"])

    def _read(self, request: ModelRequest[Any]) -> tuple[Request, int | None]:
        described, window = _described(request), _window_of(request)
        self._model = (
            {key: described.get(key) for key in ("model", "max_tokens", "options")},
            window,
            _server_of(request),
        )
        return described, window

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Any]
    ) -> Any:
        described, window = self._read(request)
        exchange = self._guard._planned(described, _server_of(request), window)

        def send(fitted: Request) -> Any:
            return observed(exchange, handler(_changed(request, described, fitted)))

        return loop.send_fitted(exchange, send)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[Any]]
    ) -> Any:
        described, window = self._read(request)
        exchange = await loop.in_thread(
            self._guard._planned, described, _server_of(request), window
        )

        def send(fitted: Request) -> Awaitable[Any]:
            return aobserved(exchange, handler(_changed(request, described, fitted)))

        return await loop.asend_fitted(exchange, send)


def _server_of(request: ModelRequest[Any]) -> str:
    """Each provider's package has its own name for the SDK's client."""
    model = getattr(request.model, "bound", request.model)
    clients = (getattr(model, name, None) for name in ("root_client", "_client", "client"))
    return servers.of_client(next((each for each in clients if each is not None), model))


def _window_of(request: ModelRequest[Any]) -> int | None:
    return (getattr(request.model, "profile", None) or {}).get("max_input_tokens")


def _changed(request: ModelRequest[Any], described: Request, fitted: Request) -> ModelRequest[Any]:
    settings = request.model_settings
    if fitted.get("options") != described.get("options"):  # Ollama's.
        settings = settings | {"options": given(fitted["options"])}
    elif fitted.get("max_tokens") != described.get("max_tokens"):
        key = "max_output_tokens" if hasattr(request.model, "max_output_tokens") else "max_tokens"
        settings = settings | {key: fitted["max_tokens"]}
    return request.override(messages=fitted["messages"], model_settings=settings)


def _described(request: ModelRequest[Any]) -> Request:
    # `.bind()` keeps its arguments in `kwargs`.
    settings = getattr(request.model, "kwargs", {}) | request.model_settings

    def setting(kind: type, *names: str) -> Any:
        """Each provider's package has its own name for it."""
        found = [*map(settings.get, names), *(getattr(request.model, n, None) for n in names)]
        return next((value for value in found if isinstance(value, kind)), None)

    output = request.response_format
    described = {
        "model": setting(str, "model_name", "model", "model_id"),
        "max_tokens": setting(int, "max_tokens", "max_output_tokens"),
        "options": given({name: setting(int, name) for name in ("num_ctx", "num_predict")}) or None,
        "system": request.system_message and str(request.system_message.text),
        "tools": [*request.tools, *map(_as_tool, getattr(output, "schema_specs", ()))],
        "tool_choice": request.tool_choice,
        "response_format": output_format(_schema_of(output)),
        "messages": request.messages,
    }
    return given(described)


def _as_tool(spec: Any) -> dict[str, Any]:
    return {"name": spec.name, "description": spec.description, "parameters": spec.json_schema}


def _schema_of(output: Any) -> Any:
    """The schema of structured output that isn't asked for as a tool."""
    if output is None or hasattr(output, "schema_specs"):
        return None
    from langchain.agents.structured_output import ProviderStrategy

    return (
        output if hasattr(output, "schema_spec") else ProviderStrategy(output.schema)
    ).schema_spec.json_schema
