"""Lays out the three tabs, and serves them."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .._boards.standard import OFFLINE, standard_sample
from .._boards.stores import store_at
from .._errors import TokenBudgetError, missing_extra
from .._io.disk import write_atomically
from ..compare import update_leaderboard
from . import views

try:
    import gradio
except ImportError as error:
    raise missing_extra("ui", "The browser interface") from error

# Gradio's event methods are made at run time, where a type checker can't see them.
gr: Any = gradio

_EXPECTED = (TokenBudgetError, OSError, ValueError)
_NAME_HINT = "Pick one, or type an OpenAI model, a Hub id or a path."


def _shown(view: Callable[[], str]) -> str:
    """Errors go through the page's own escaping, since Gradio's pop-ups render HTML."""
    try:
        return view()
    except _EXPECTED as error:
        return views.problem(error)


def _analyze_tab() -> tuple[Callable[..., str], list[Any], Any]:
    text = gr.Textbox(standard_sample(), label="Text", lines=6, max_lines=6, autoscroll=False)
    with gr.Row():
        name = gr.Dropdown(OFFLINE, label="Tokenizer", info=_NAME_HINT, allow_custom_value=True)
        budget = gr.Number(
            100, label="Budget", info="In tokens. Leave empty for none.", precision=0
        )
    button, output = gr.Button("Analyze text", variant="primary"), gr.HTML(elem_id="analysis")

    def analyze(text: str | None, name: str | None, budget: int | None) -> str:
        return _shown(lambda: views.analysis(text or "", (name or "").strip(), budget))

    button.click(analyze, [text, name, budget], output)
    return analyze, [text, name, budget], output


def _compare_tab() -> None:
    text = gr.Textbox(
        standard_sample(), label="Text to compare", lines=6, max_lines=6, autoscroll=False
    )
    names = gr.Dropdown(
        OFFLINE,
        value=list(OFFLINE[:5]),
        label="Tokenizers",
        info=_NAME_HINT,
        multiselect=True,
        allow_custom_value=True,
    )
    button, output = (
        gr.Button("Compare tokenizers", variant="primary"),
        gr.HTML(elem_id="comparison"),
    )

    def compare(text: str | None, names: list[str]) -> str:
        return _shown(lambda: views.comparison(text or "", names))

    button.click(compare, [text, names], output)


def _leaderboard_tab(path: str, download: Path) -> tuple[Callable[..., Any], list[Any]]:
    gr.Markdown("Tokenizers ranked by their count of the standard sample.")
    name = gr.Textbox(label="Tokenizer to add", placeholder="o200k_base")
    with gr.Row():
        add, save = gr.Button("Add", variant="primary"), gr.DownloadButton("Download CSV")
    output = gr.HTML(elem_id="leaderboard")

    def refresh(name: str | None = None) -> tuple[str, Any]:
        try:
            rows = update_leaderboard(path, [name.strip()]) if name else []
            board = store_at(path).read()
        except _EXPECTED as error:
            return views.problem(error), gr.DownloadButton(interactive=False)
        write_atomically(download, board.dump())
        page = views.notes(rows) + views.table(board.header, board.rows)
        return page, gr.DownloadButton(value=str(download), interactive=True)

    gr.on([add.click, name.submit], refresh, name, [output, save])
    return refresh, [output, save]


def serve(host: str, port: int | None, leaderboard: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        with gr.Blocks(title="tokenbudget", analytics_enabled=False) as app:
            gr.Markdown("# tokenbudget")
            with gr.Tab("Analyze"):
                app.load(*_analyze_tab())
            with gr.Tab("Compare"):
                _compare_tab()
            with gr.Tab("Leaderboard"):
                refresh, outputs = _leaderboard_tab(leaderboard, Path(scratch, "leaderboard.csv"))
                app.load(refresh, None, outputs)
        # The default theme fetches its fonts from Google.
        theme = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"])
        app.launch(
            server_name=host,
            server_port=port,
            share=False,
            ssr_mode=False,
            theme=theme,
            css=views.CSS,
            footer_links=[],
            quiet=True,
            prevent_thread_lock=True,
        )
        print(f"Serving on {app.local_url} (Ctrl-C stops it)", flush=True)
        app.block_thread()
