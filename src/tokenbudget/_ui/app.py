"""Lays out the three tabs, and serves them."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from .._errors import BinaryFileError, TokenBudgetError, missing_extra
from .._io.decoding import Decoding, with_advice
from .._io.files import joined
from .._shorten.options import CONDENSE_FORMATS, format_of_name
from ..compare import update_leaderboard
from ..compare._comparison import standard_sample
from ..compare._leaderboard import store_at
from ..documents._reading import read_pieces
from . import names, views

try:
    import gradio
    from starlette.responses import HTMLResponse, Response
    from starlette.routing import Route
except ImportError as error:
    raise missing_extra("ui", "The browser interface") from error

# Gradio's event methods are made at run time, where a type checker can't see them.
gr: Any = gradio

_EXPECTED = (TokenBudgetError, OSError, ValueError)
_NAME_HINT = "A model, a Hub id or a path."
_COMPARED = ["cl100k_base", "gpt-5", "claude-sonnet-4-5", "gemini-2.5-pro", "llama3"]
_HINTS = ("block_info_text_color", "body_text_color_subdued", "input_placeholder_color")
_HINT_COLOURS = {"": "#52525b", "_dark": "#d4d4d8"}
_LOADING = "Loading…"
_DOWNLOAD = "/leaderboard.csv"
# Gradio's default is one call at a time, so a download would hold up every other tab.
_CALLS_AT_ONCE = 16


def _shown(view: Callable[[], str]) -> str:
    """Errors go through the page's own escaping, since Gradio's pop-ups render HTML."""
    try:
        return view()
    except _EXPECTED as error:
        return views.problem(error)


def _name_box(label: str, value: str = "") -> Any:
    """A plain box, so that Enter takes what was typed. The browser suggests the offered names."""
    return gr.Textbox(
        value, label=label, placeholder=_NAME_HINT, max_lines=1, elem_classes="name", min_width=280
    )


def _text_box(label: str, elem_id: str) -> Any:
    return gr.Textbox(
        standard_sample(), label=label, lines=6, max_lines=6, autoscroll=False, elem_id=elem_id
    )


def _outdates(events: list[Any], output: Any, note: str) -> None:
    """Clears the old result in the browser, so that it never stands beside new input."""
    gr.on(events, None, None, output, js=f"() => '<p>{note}</p>'")


def _answers(
    listen: Any, view: Callable[..., str], inputs: list[Any], output: Any, mode: str
) -> None:
    """Shows the view of the inputs, unless they have changed by the time that it is ready."""
    answer = gr.Textbox("", visible="hidden")

    def answered(fingerprint: str, *values: Any) -> str:
        # The time makes it a change even if the view is the same as before.
        return f"{fingerprint} <!--{time.time_ns()}-->{_shown(lambda: view(*values))}"

    sent = "(_, ...inputs) => [fingerprint(inputs), ...inputs]"
    listen(answered, [answer, *inputs], answer, js=sent, trigger_mode=mode, show_progress="hidden")
    answer.change(None, [answer, *inputs], output, js="(...values) => unlessOutdated(...values)")


def _own_file(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


def _analyze_tab(app: Any) -> Any:
    text = _text_box("Text", "analyzed")
    upload = gr.UploadButton("Upload a document or a log instead", size="sm")
    with gr.Row():
        name = _name_box("Tokenizer", names.OFFERED[0])
        budget = gr.Number(
            100, label="Budget", placeholder="Tokens, or empty for none", precision=0, min_width=200
        )
        cut = gr.Radio(["Truncate", "Condense"], value="Truncate", label="Cut", min_width=260)
    with gr.Row(visible=False) as focus:
        format = gr.Dropdown(CONDENSE_FORMATS, value="auto", label="Format", filterable=False)
        query = gr.Textbox(label="Query", placeholder="What the reader wants to know", scale=3)
    button, output = gr.Button("Analyze text", variant="primary"), gr.HTML(elem_id="analysis")

    def analyze(
        text: str | None,
        name: str | None,
        budget: int | None,
        cut: str,
        format: str,
        query: str | None,
        uploaded: str,
    ) -> str:
        # A text box turns each carriage return into a line break, which hides redrawn lines.
        is_unedited = re.sub("\r\n?", "\n", uploaded) == re.sub("\r\n?", "\n", text or "")
        given = uploaded if is_unedited else text or "", names.cleaned(name), budget
        return (
            views.analysis(*given)
            if cut == "Truncate"
            else views.condensed(*given, (format, query or ""))
        )

    def read(path: str) -> tuple[Any, ...]:
        try:
            content = joined(read_pieces(path, Decoding(newline=""), "all"), views.MAX_CHARS, path)
        except _EXPECTED as error:
            message = with_advice(error, "save it as UTF-8").replace(path, Path(path).name)
            advice = ". Upload a text, a PDF or an Office file." * isinstance(
                error, BinaryFileError
            )
            return *[gr.skip()] * 4, views.problem(message + advice)
        return content, content, format_of_name(path), str(time.time_ns()), gr.skip()

    # It changes at each upload, even if the text doesn't.
    uploaded_at, uploaded = gr.Textbox("", visible="hidden"), gr.State("")
    changes = [each.change for each in (text, budget, cut, format, query, uploaded_at)]
    submits = [button.click, name.submit, budget.submit, query.submit]
    inputs = [text, name, budget, cut, format, query, uploaded]
    _outdates(changes + submits, output, _LOADING)
    _outdates([name.change], output, "Press Enter to use this tokenizer.")
    _answers(partial(gr.on, [app.load, *changes]), analyze, inputs, output, "always_last")
    # These don't wait for a download that is under way.
    _answers(partial(gr.on, submits), analyze, inputs, output, "multiple")
    cut.change(lambda cut: gr.Row(visible=cut == "Condense"), cut, focus)
    upload.upload(read, upload, [text, uploaded, format, uploaded_at, output])
    upload.upload(None, [], [], js="() => { edited.delete('analyzed') }")
    uploaded_at.change(None, format, [], js="format => { formatOfUpload = format }")
    text.change(None, format, format, js="format => formatAfterEdit(format)")
    return text


def _compare_tab(analyzed: Any) -> None:
    text = _text_box("Text to compare", "compared")
    chosen = gr.CheckboxGroup(_COMPARED, value=_COMPARED, label="Tokenizers")
    name, listed = _name_box("Another tokenizer"), gr.State(_COMPARED)
    button = gr.Button("Compare tokenizers", variant="primary")
    output, refusal = gr.HTML(elem_id="comparison"), gr.Textbox("", visible="hidden")

    def compare(text: str | None, chosen: list[str], refusal: str = "") -> str:
        return (refusal and views.problem(refusal)) + views.comparison(text or "", chosen)

    # Several names may be loading at once. Each joins the list as it is when that name is ready.
    ready = gr.State([])

    def load(typed: str | None, listed: list[str], ready: list[tuple[str, str]]) -> None:
        if new := names.cleaned(typed):
            new = next((each for each in listed if each.casefold() == new.casefold()), new)
            ready.append((new, str(names.problems_with([new]).get(new, ""))))

    def add(
        typed: str | None, chosen: list[str], listed: list[str], ready: list[tuple[str, str]]
    ) -> tuple[Any, Any, Any, str]:
        """A name that doesn't load stays in its box, to be corrected."""
        done = [ready.pop(0) for _ in range(len(ready))]
        refusal, new = " ".join(why for _, why in done).strip(), [n for n, why in done if not why]
        if not new:
            return gr.skip(), gr.skip(), gr.skip(), refusal
        chosen, listed = ([*dict.fromkeys([*each, *new])] for each in (chosen, listed))
        box = "" if names.cleaned(typed).casefold() in map(str.casefold, new) else gr.skip()
        return gr.CheckboxGroup(listed, value=chosen), box, listed, refusal

    analyzed.change(None, analyzed, text, js="text => edited.has('compared') ? UNCHANGED : text")
    note = "Press Compare to see the counts."
    _outdates([text.change], output, note)
    _outdates([chosen.input, text.submit, button.click, name.submit], output, _LOADING)
    # Adding a name empties its box, which must not take the new table away.
    name.change(None, name, output, js=f"name => name ? '<p>{note}</p>' : UNCHANGED")
    quietly = {"show_progress": "hidden", "trigger_mode": "multiple"}
    loaded = gr.on([button.click, name.submit], load, [name, listed, ready], None, **quietly)
    added = loaded.then(
        add, [name, chosen, listed, ready], [chosen, name, listed, refusal], **quietly
    )
    _answers(added.then, compare, [text, chosen, refusal], output, "multiple")
    _answers(
        partial(gr.on, [chosen.input, text.submit]), compare, [text, chosen], output, "always_last"
    )


def _leaderboard_tab(tab: Any, path: str) -> None:
    gr.Markdown("Tokenizers ranked by their count of the standard sample.")
    name = gr.Textbox(label="Tokenizer to add", placeholder="claude-sonnet-4-5")
    with gr.Row():
        button = gr.Button("Add", variant="primary")
        download = gr.Button("Download CSV")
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

    gr.on([button.click, name.submit], add, name, output, trigger_mode="multiple")
    tab.select(show, None, output)
    download.click(None, None, output, js=f"() => downloadBoard('{_DOWNLOAD}')")


def _download(path: str) -> Response:
    """Read at each click, since another tab or program may have added a row."""
    try:
        data = store_at(path).read().dump()
    except _EXPECTED as error:
        return HTMLResponse(views.problem(error), 409)
    headers = {"content-disposition": "attachment", "cache-control": "no-store"}
    return Response(data, media_type="text/csv", headers=headers)


def serve(host: str, port: int | None, leaderboard: str) -> None:
    with gr.Blocks(title="tokenbudget", analytics_enabled=False, fill_width=True) as app:
        gr.Markdown("# tokenbudget")
        with gr.Tab("Analyze"):
            text = _analyze_tab(app)
        with gr.Tab("Compare"):
            _compare_tab(text)
        with gr.Tab("Leaderboard") as tab:
            _leaderboard_tab(tab, leaderboard)
    # The default theme fetches its fonts from Google.
    theme = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"])
    theme.set(
        **{f"{hint}{mode}": colour for hint in _HINTS for mode, colour in _HINT_COLOURS.items()}
    )
    script = f"const OFFERED_NAMES = {json.dumps(names.OFFERED)};\n{_own_file('page.js')}"
    app.queue(default_concurrency_limit=_CALLS_AT_ONCE).launch(
        server_name=host,
        server_port=port,
        share=False,
        ssr_mode=False,
        theme=theme,
        head=f"<script>{script}</script>",
        max_file_size="200mb",
        css=_own_file("style.css"),
        app_kwargs={"routes": [Route(_DOWNLOAD, lambda _: _download(leaderboard))]},
        footer_links=[],
        quiet=True,
        prevent_thread_lock=True,
    )
    print(f"Serving on {app.local_url} (Ctrl-C stops it)", flush=True)
    app.block_thread()
