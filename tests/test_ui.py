"""`tokenbudget ui` in headless Chromium. Set SCREENSHOTS to a folder to keep its pictures."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from . import texts, zoo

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
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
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
    from tokenbudget._ui import views

    (tmp_path / "evil.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Evil: pass")
    config = '{"tokenizer_class": "Evil", "auto_map": {"AutoTokenizer": ["evil.Evil", null]}}'
    (tmp_path / "tokenizer_config.json").write_text(config)
    assert "Cannot load a tokenizer" in views.analysis("text", str(tmp_path), 5)
    assert not (tmp_path / "ran").exists()
