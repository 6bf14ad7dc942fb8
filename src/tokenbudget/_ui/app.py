"""Lays out the three tabs, and serves them."""

from __future__ import annotations

from collections.abc import Callable
from importlib.resources import files
from typing import Any

from .._boards.standard import standard_sample
from .._boards.stores import store_at
from .._errors import TokenBudgetError, missing_extra
from ..compare import update_leaderboard
from . import names, views

try:
    import gradio
    from starlette.responses import PlainTextResponse, Response
    from starlette.routing import Route
except ImportError as error:
    raise missing_extra("ui", "The browser interface") from error

# Gradio's event methods are made at run time, where a type checker can't see them.
gr: Any = gradio

_EXPECTED = (TokenBudgetError, OSError, ValueError)
_NAME_HINT = "Pick one, or type a model, a Hub id or a path."
_COMPARED = ["cl100k_base", "gpt-5", "claude-sonnet-4-5", "gemini-2.5-pro", "llama3"]
_DOWNLOAD = "/leaderboard.csv"
# Gradio's default is one call at a time, so a download would hold up every other tab.
_CALLS_AT_ONCE = 16


def _shown(view: Callable[[], str]) -> str:
    """Errors go through the page's own escaping, since Gradio's pop-ups render HTML."""
    try:
        return view()
    except _EXPECTED as error:
        return views.problem(error)


def _choice(label: str, **options: Any) -> Any:
    return gr.Dropdown(
        names.OFFERED, label=label, info=_NAME_HINT, allow_custom_value=True, **options
    )


def _analyze_tab(app: Any) -> None:
    text = gr.Textbox(standard_sample(), label="Text", lines=6, max_lines=6, autoscroll=False)
    with gr.Row():
        name = _choice("Tokenizer")
        budget = gr.Number(
            100, label="Budget", info="In tokens. Leave empty for none.", precision=0
        )
    button, output = gr.Button("Analyze text", variant="primary"), gr.HTML(elem_id="analysis")

    def analyze(text: str | None, name: str | None, budget: int | None) -> str:
        return _shown(lambda: views.analysis(text or "", names.cleaned(name), budget))

    events = [app.load, button.click, name.input, budget.submit, text.submit]
    gr.on(events, analyze, [text, name, budget], output, trigger_mode="always_last")


def _compare_tab() -> None:
    text = gr.Textbox(
        standard_sample(), label="Text to compare", lines=6, max_lines=6, autoscroll=False
    )
    chosen = _choice("Tokenizers", value=_COMPARED, multiselect=True)
    button = gr.Button("Compare tokenizers", variant="primary")
    output = gr.HTML(elem_id="comparison")

    def compare(text: str | None, chosen: list[str]) -> str:
        return _shown(lambda: views.comparison(text or "", [*map(names.cleaned, chosen)]))

    events = [button.click, chosen.input, text.submit]
    gr.on(events, compare, [text, chosen], output, trigger_mode="always_last")


def _leaderboard_tab(tab: Any, path: str) -> None:
    gr.Markdown("Tokenizers ranked by their count of the standard sample.")
    name = gr.Textbox(label="Tokenizer to add", placeholder="claude-sonnet-4-5")
    with gr.Row():
        button = gr.Button("Add", variant="primary")
        gr.Button("Download CSV", link=_DOWNLOAD)
    output = gr.HTML(elem_id="leaderboard")

    def show() -> str:
        return _shown(lambda: views.leaderboard(store_at(path).read()))

    def enter(name: str) -> str:
        names.load(name)
        update_leaderboard(path, [name])
        return ""

    def add(typed: str | None) -> str:
        problem, board = _shown(lambda: enter(names.cleaned(typed))), show()
        return board if problem == board else problem + board

    gr.on([button.click, name.submit], add, name, output)
    tab.select(show, None, output)


def _download(path: str) -> Response:
    """Read at each click, since another tab or program may have added a row."""
    try:
        data = store_at(path).read().dump()
    except _EXPECTED as error:
        return PlainTextResponse(str(error), 409)
    headers = {"content-disposition": "attachment", "cache-control": "no-store"}
    return Response(data, media_type="text/csv", headers=headers)


def serve(host: str, port: int | None, leaderboard: str) -> None:
    with gr.Blocks(title="tokenbudget", analytics_enabled=False, fill_width=True) as app:
        gr.Markdown("# tokenbudget")
        with gr.Tab("Analyze"):
            _analyze_tab(app)
        with gr.Tab("Compare"):
            _compare_tab()
        with gr.Tab("Leaderboard") as tab:
            _leaderboard_tab(tab, leaderboard)
    # The default theme fetches its fonts from Google.
    theme = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"])
    app.queue(default_concurrency_limit=_CALLS_AT_ONCE).launch(
        server_name=host,
        server_port=port,
        share=False,
        ssr_mode=False,
        theme=theme,
        css=(files(__package__) / "style.css").read_text(encoding="utf-8"),
        app_kwargs={"routes": [Route(_DOWNLOAD, lambda _: _download(leaderboard))]},
        footer_links=[],
        quiet=True,
        prevent_thread_lock=True,
    )
    print(f"Serving on {app.local_url} (Ctrl-C stops it)", flush=True)
    app.block_thread()
