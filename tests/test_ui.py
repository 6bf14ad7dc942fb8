"""`tokenbudget ui` in headless Chromium. Set SCREENSHOTS to a folder to keep its pictures."""

import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tokenbudget import get_tokenizer
from tokenbudget._ui import names, views
from tokenbudget.compare import update_leaderboard

from . import hub_stand_in, texts, zoo

ATTACK = (
    '<img src=x onerror="window.hacked=1"><script>window.hacked=1</script> **b** $$x$$ ${7*6} {{7}}'
)


@pytest.fixture
def page(tmp_path):
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs chromium")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "tokenbudget", "ui", "--port", str(port)]
    with (
        hub_stand_in.stalled() as stalled,
        subprocess.Popen(
            command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, env=os.environ | stalled
        ) as server,
    ):
        try:
            assert f"Serving on http://127.0.0.1:{port}/" in server.stdout.readline()
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=chromium)
                page = browser.new_page(viewport={"width": 1100, "height": 900})
                page.outside = []

                def block(route):
                    page.outside.append(route.request.url)
                    route.abort()

                page.route(lambda url: not url.startswith(f"http://127.0.0.1:{port}/"), block)
                expect.set_options(timeout=60_000)
                page.goto(f"http://127.0.0.1:{port}/")
                yield page
        finally:
            server.terminate()


def keep_picture(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.wait_for_timeout(700)
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


def test_the_three_tabs(page, tok):
    tokens, analysis = zoo.counter("cl100k_base")(texts.SAMPLE), page.locator("#analysis")
    expect(analysis).to_contain_text(f"keeps {len(tok.truncate(texts.SAMPLE, 100))} of")
    keep_picture(page, "analyze")
    page.get_by_label("Text", exact=True).fill(ATTACK)
    page.get_by_label("Budget").fill("3")
    page.get_by_role("button", name="Analyze text").click()
    kept = tok.truncate(ATTACK, 3)
    expect(analysis.locator(".tokens")).to_have_text(f"{kept}cut{ATTACK[len(kept) :]}")

    page.get_by_role("tab", name="Compare").click()
    page.get_by_role("button", name="Compare tokenizers").click()
    expect(page.locator("#comparison .bar")).to_have_count(5)
    expect(page.locator("#comparison tr", has_text="cl100k_base")).to_contain_text(str(tokens))
    keep_picture(page, "compare")

    page.get_by_role("tab", name="Leaderboard").click()
    for name in ("gpt-4", "llama3", ATTACK):
        page.get_by_label("Tokenizer to add").fill(name)
        page.get_by_role("button", name="Add", exact=True).click()
        expect(page.locator("#leaderboard")).to_contain_text(name)
    keep_picture(page, "leaderboard")
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    lines = Path(download.value.path()).read_text().splitlines()
    assert len(lines) == 3 and lines[2].startswith(f"gpt-4,{tokens},")
    assert page.evaluate("window.hacked") is None
    assert page.outside == []


def test_remote_code_never_runs(tmp_path):
    (tmp_path / "evil.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Evil: pass")
    config = '{"tokenizer_class": "Evil", "auto_map": {"AutoTokenizer": ["evil.Evil", null]}}'
    (tmp_path / "tokenizer_config.json").write_text(config)
    assert "Cannot load a tokenizer" in views.analysis("text", str(tmp_path), 5)
    assert not (tmp_path / "ran").exists()


def test_typing_waiting_and_narrow_screens(page, tmp_path):
    analysis, box = page.locator("#analysis"), page.get_by_label("Tokenizer", exact=True)
    expect(analysis).to_contain_text("cl100k_base")
    stuck = page.context.browser.new_page()
    stuck.goto(page.url)
    expect(stuck.locator("#analysis")).to_contain_text("cl100k_base")
    stuck.get_by_label("Tokenizer", exact=True).fill("nobody/stalled")
    stuck.keyboard.press("Enter")

    box.fill(" claude-sonnet-4-0 ")
    box.press("Enter")
    expect(analysis).to_contain_text("~ is an estimate")
    page.get_by_label("Budget").fill("7")
    page.keyboard.press("Enter")
    expect(analysis).to_contain_text("A budget of 7 keeps")
    expect(stuck.locator("#analysis")).to_contain_text(re.compile("still loading|can't be fetched"))

    long_name = tmp_path / ("a-very-long-name-" * 4 + ".json")
    zoo.pretrained(zoo.T5).backend_tokenizer.save(str(long_name))
    update_leaderboard(tmp_path / "leaderboard.csv", ["gpt-4", long_name])
    page.get_by_role("tab", name="Leaderboard").click()
    expect(page.locator("#leaderboard .lossy")).to_have_count(1)
    for width in (700, 360):
        page.set_viewport_size({"width": width, "height": 800})
        short, long = (bar.bounding_box()["width"] for bar in page.locator(".bar").all())
        assert 40 < short < 0.95 * long
        number = page.locator("#leaderboard td", has_text="100277")
        lines = "cell => (r = new Range, r.selectNodeContents(cell), r.getClientRects().length)"
        assert number.evaluate(lines) == 1
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    update_leaderboard(tmp_path / "leaderboard.csv", ["qwen3"])
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    assert download.value.suggested_filename == "leaderboard.csv"
    assert "qwen3," in Path(download.value.path()).read_text()


@pytest.mark.parametrize("name", ["gpt-4", "claude-sonnet-4-5"])
@pytest.mark.parametrize("budget", [0, 4999, 5000, 12_000])
def test_the_text_around_any_cut_is_drawn(name, budget):
    text = "".join(f" w{n}" for n in range(6000))
    kept = get_tokenizer(name).truncate(text, budget)
    drawn = views.analysis(text, name, budget).partition('<div class="tokens">')[2]
    before, after = (re.sub("<.*?>", "", side) for side in drawn.split('<b class="cut">cut</b>'))
    assert kept.endswith(before) and text[len(kept) :].startswith(after)
    assert len(before) >= min(len(kept), 300) and len(after) >= 300


@pytest.mark.parametrize(
    "typed",
    [" a/b ", "'a/b'", "https://huggingface.co/a/b", "hf.co/a/b/tree/main", "hf.co/a/b?x=1"],
)
def test_a_typed_name_is_cleaned(typed):
    assert names.cleaned(typed) == "a/b"


def test_every_offered_name_loads_offline(python):
    program = f"""
        from tokenbudget import get_tokenizer
        print(all(get_tokenizer(name).count("Hello") for name in {names.OFFERED}))
    """
    assert python(program, HF_HUB_OFFLINE="1") == "True"
