"""`tokenbudget ui` in headless Chromium. Set SCREENSHOTS to a folder to keep its pictures."""

import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from benchmarks.documents import pdf_of
from tokenbudget import get_tokenizer
from tokenbudget._ui import names, views
from tokenbudget.compare import _comparison, compare, update_leaderboard
from tokenbudget.compare._leaderboard import store_at

from .. import hub_stand_in, office_files, texts, zoo
from ..condense_samples import SAMPLES

YAML = "ferry:\n    leaves: six\n"
EMOJI = "🦩🧭🛳️🌊 " * 9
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
    expect(page.get_by_label("Text to compare")).to_have_value(ATTACK)
    page.get_by_label("Text to compare").fill(texts.SAMPLE)
    page.get_by_role("button", name="Compare tokenizers").click()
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
    assert len(lines) == 3
    assert lines[2].startswith(f"gpt-4,{tokens},")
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
        long, short = (bar.bounding_box()["width"] for bar in page.locator(".bar").all())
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
    assert kept.endswith(before)
    assert text[len(kept) :].startswith(after)
    assert len(before) >= min(len(kept), 300)
    assert len(after) >= 300


@pytest.mark.parametrize(
    "typed",
    [" a/b ", "'a/b'", "https://huggingface.co/a/b", "hf.co/a/b/tree/main", "hf.co/a/b?x=1"],
)
def test_a_typed_name_is_cleaned(typed):
    assert names.cleaned(typed) == "a/b"
    assert names.cleaned("https://huggingface.co/gpt2/tree/main") == "gpt2"


def test_condensing_an_upload_equals_the_command_line(page, cli, tmp_path):
    (path := tmp_path / "build.log").write_text(SAMPLES["log"])
    analysis = page.locator("#analysis")
    expect(analysis).to_contain_text("keeps")
    page.get_by_label("Condense").check()
    page.locator("input[type=file]").set_input_files(path)
    expect(analysis).to_contain_text("Condensed as log")
    page.get_by_label("Query").fill("ledger")
    printed = cli("condense", path, "-n", 100, "--query", "ledger").out
    expect(analysis.locator(".result")).to_have_text(printed)
    expect(analysis.locator("mark", has_text="ledger.rs")).to_be_visible()
    keep_picture(page, "condense")
    (path := tmp_path / "broken.pdf").write_text("%PDF-1.7")
    page.locator("input[type=file]").set_input_files(path)
    expect(analysis).to_contain_text("broken.pdf: the file is damaged")


def test_what_a_new_user_does(page, tmp_path):
    analysis, comparison = page.locator("#analysis"), page.locator("#comparison")
    expect(analysis).to_contain_text("keeps")
    page.get_by_label("Tokenizer", exact=True).fill("claude-sonnet-4")
    expect(analysis).to_have_text("Press Enter to use this tokenizer.")
    page.keyboard.press("Enter")
    expect(analysis.locator("td").first).to_have_text("claude-sonnet-4")
    page.get_by_label("Budget").fill("4000")
    expect(analysis).to_contain_text("It fits.")
    page.get_by_label("Text", exact=True).fill(YAML * 900)
    analysis.get_by_text("Go to the cut").click()
    expect(analysis.locator(".cut")).to_be_in_viewport()

    page.get_by_role("tab", name="Compare").click()
    expect(page.get_by_label("Text to compare")).to_have_value(YAML * 900)
    zoo.pretrained(zoo.BERT).backend_tokenizer.save(bert := str(tmp_path / "bert.json"))
    for name in (bert, "GPT-5"):
        page.get_by_label("Another tokenizer").fill(name)
        expect(comparison.locator("table")).to_have_count(0)
        page.get_by_role("button", name="Compare tokenizers").click()
        expect(comparison.locator(".bar")).to_have_count(6)
    expect(comparison.locator("tr").last).to_contain_text("bert.json\xa0*")
    keep_picture(page, "lossy")
    page.get_by_role("tab", name="Analyze").click()
    page.set_viewport_size({"width": 390, "height": 800})
    box = page.locator(".name input").first
    box.fill("google-bert/bert-base-uncased")
    assert box.evaluate("box => box.scrollWidth <= box.clientWidth && box.list.options.length > 9")
    keep_picture(page, "narrow")


def upload(page, path, data):
    path.write_bytes(data)
    page.locator("input[type=file]").set_input_files(path)


def test_an_old_inputs_result_never_stands_beside_the_new(page):
    analysis, name = page.locator("#analysis"), page.get_by_label("Tokenizer", exact=True)
    expect(analysis).to_contain_text("keeps")
    name.fill("nobody/stalled")
    name.press("Enter")
    expect(analysis).to_have_text("Loading…")
    name.fill("gpt-4o")
    # Another page that asks later shows when the first answer has come.
    later = page.context.browser.new_page()
    later.goto(page.url)
    later.get_by_label("Tokenizer", exact=True).fill("nobody/stalled")
    later.keyboard.press("Enter")
    expect(later.locator("#analysis")).to_contain_text("nobody/stalled")
    expect(analysis).to_have_text("Press Enter to use this tokenizer.", timeout=1000)
    name.press("Enter")
    expect(analysis.locator("td").first).to_have_text("gpt-4o")


def test_uploads(page, tmp_path):
    analysis, text = page.locator("#analysis"), page.get_by_label("Text", exact=True)
    expect(analysis).to_contain_text("keeps")
    page.get_by_label("Condense").check()
    upload(page, tmp_path / "a.py", SAMPLES["code"].encode())
    expect(analysis).to_contain_text("Condensed as code")
    text.fill(SAMPLES["log"])
    expect(analysis).to_contain_text("Condensed as log")

    page.get_by_label("Tokenizer", exact=True).fill("claude-sonnet-4-5")
    pdf = pdf_of([[f"Page {n} is about the ferry."] for n in range(40)])
    upload(page, tmp_path / "good.pdf", pdf)
    expect(analysis).to_contain_text(re.compile(r"as \w+, from ~\d+ to ~\d+ tokens"))
    expect(analysis).to_contain_text("~ is an estimate")
    expect(analysis.locator(".result .page-break").first).to_be_visible()
    expect(analysis).not_to_contain_text("x0c")
    page.context.grant_permissions(["clipboard-read"])
    analysis.get_by_role("button", name="Copy").click()
    kept = get_tokenizer("claude-sonnet-4-5").condense(text.input_value(), 100).text
    assert page.evaluate("navigator.clipboard.readText()") == kept
    keep_picture(page, "pages")

    for kind, words in (("pdf", "scanned"), ("png", "an image). Upload a text")):
        Image.new("RGB", (99, 99)).save(picture := tmp_path / f"picture.{kind}")
        upload(page, picture, picture.read_bytes())
        expect(analysis).to_contain_text(words)
    upload(page, tmp_path / "good.pdf", pdf)
    expect(analysis).to_contain_text("Condensed as")


def test_compare_keeps_its_own_text_and_refuses_a_mistyped_name(page, tmp_path):
    comparison, own = page.locator("#comparison"), page.get_by_label("Text to compare")
    page.get_by_role("tab", name="Compare").click()
    own.fill(EMOJI)
    page.get_by_role("tab", name="Analyze").click()
    page.get_by_label("Text", exact=True).fill("Something else")
    expect(page.locator("#analysis")).to_contain_text("Something else")
    page.get_by_role("tab", name="Compare").click()
    expect(own).to_have_value(EMOJI)

    page.get_by_label("Another tokenizer").fill("claude-sonet-4-5")
    page.keyboard.press("Enter")
    expect(comparison).to_contain_text("Did you mean")
    expect(page.get_by_role("checkbox")).to_have_count(5)
    zoo.pretrained(zoo.BERT).backend_tokenizer.save(bert := str(tmp_path / "bert.json"))
    page.get_by_label("Another tokenizer").fill(bert)
    page.keyboard.press("Enter")
    expect(comparison.locator("tr").last).to_contain_text("bert.json")
    expect(comparison.locator("tr").nth(1).locator("td").last).to_have_text("1.00")


def test_a_downloaded_board_is_in_the_pages_order_or_says_why_not(page, tmp_path):
    zoo.pretrained(zoo.T5).backend_tokenizer.save(lossy := str(tmp_path / "t5.json"))
    update_leaderboard(board := tmp_path / "leaderboard.csv", ["gpt-4", "llama2", lossy])
    page.get_by_role("tab", name="Leaderboard").click()
    shown = page.locator("#leaderboard td:first-child")
    expect(shown).to_have_text(["gpt-4", "llama2", f"{lossy}\xa0*"])
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    rows = Path(download.value.path()).read_text().splitlines()[1:]
    assert [row.partition(",")[0] for row in rows] == ["gpt-4", "llama2", lossy]
    board.write_text("Not a board")
    page.get_by_text("Download CSV").click()
    expect(page.locator("#leaderboard")).to_contain_text("is not a leaderboard")


def test_ratios_are_to_the_cheapest_that_keeps_the_text():
    *others, bert = compare(EMOJI, ["gpt-5", "cl100k_base", zoo.BERT])
    assert bert.ratio < 1
    assert [row.ratio for row in others] == [row.tokens / others[0].tokens for row in others]


def test_lossy_means_that_text_is_dropped():
    def lossy(text):
        return [row.tokenizer for row in compare(text, [zoo.BERT, zoo.XLMR, "gpt-4"]) if row.lossy]

    assert sorted(lossy(YAML)) == [zoo.XLMR, zoo.BERT]
    assert lossy("one line with a ﬁne cafe.\n") == []
    assert lossy("SELECT FIRST_NAME FROM EMPLOYEES") == lossy("café") == [zoo.BERT]
    assert zoo.BERT in lossy("a\tb")
    assert zoo.BERT in lossy("a\u200bb")


def test_the_hubs_refusals_and_failures_are_named(python):
    program = """
        from tokenbudget._ui import names
        for error in names.problems_with(["acme/missing", "acme/gated", "acme/thing"]).values():
            print(" ".join(str(error).split()))
    """
    with hub_stand_in.serving({}) as hub:
        hub.failing = True
        missing, gated, failing = python(program, **hub.environment).splitlines()
    assert "No model" in missing
    assert "gated" in gated
    assert "error 500" in failing


def test_a_busy_port_names_the_flag(cli):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "--port" in cli("ui", "--port", busy.getsockname()[1], status=2).err


def test_every_offered_name_loads_offline(python):
    program = f"""
        from tokenbudget import get_tokenizer
        print(all(get_tokenizer(name).count("Hello") for name in {names.OFFERED}))
    """
    assert python(program, HF_HUB_OFFLINE="1") == "True"


def test_a_tokenizer_that_loses_case_is_last_on_a_board(tmp_path, monkeypatch):
    monkeypatch.setattr(_comparison, "standard_sample", lambda: "SELECT FIRST_NAME FROM EMPLOYEES")
    update_leaderboard(path := tmp_path / "board.csv", [zoo.BERT, "llama2"])
    board = store_at(str(path)).read()
    assert [row[0] for row in board.ranking()] == ["llama2", zoo.BERT]
    assert "drops whitespace, case or characters" in views.leaderboard(board)


def test_a_board_that_says_no_has_no_marks(tmp_path):
    header = "Model ID,Token Count,Vocab Size,Tokens/Word,Chars/Token,Timestamp"
    (path := tmp_path / "board.csv").write_text(
        f"{header},Unknown Tokens,Estimate\na,9,,,,,0.00,no\nb,10,,,,,,FALSE\n"
    )
    board = store_at(str(path)).read()
    assert [row[0] for row in board.ranking()] == ["a", "b"]
    assert not re.search("[~*]", views.leaderboard(board))
    path.write_bytes(office_files.workbook())
    with pytest.raises(ValueError, match=r"save it as CSV\.$"):
        store_at(str(path)).read()


def test_right_to_left_text_redrawn_lines_and_dark_mode(page, cli, tmp_path):
    analysis = page.locator("#analysis")
    expect(analysis).to_contain_text("keeps")
    page.get_by_label("Text", exact=True).fill("تغادر العبارة الميناء في الساعة التاسعة صباحا")
    page.get_by_label("Budget").fill("10")
    expect(analysis).to_contain_text("A budget of 10 keeps")
    parts = (".tokens > .c0 >> nth=0", ".cut", ".dropped > span >> nth=-1")
    first, cut, last = (analysis.locator(each).bounding_box()["x"] for each in parts)
    assert first > cut > last

    progress = "".join(f"Receiving objects: {n}% ({n * 7}/700), {n} MiB\r" for n in range(100))
    log = f"Cloning into 'ferries'...\n{progress}Receiving objects: 100%, done.\n{SAMPLES['log']}"
    page.get_by_label("Budget").fill("100")
    page.get_by_label("Condense").check()
    upload(page, path := tmp_path / "clone.log", log.encode())
    expect(analysis.locator(".result")).to_have_text(cli("condense", path, "-n", 100).out)

    page.evaluate("document.body.classList.add('dark')")
    upload(page, tmp_path / "a.pdf", pdf_of([[f"Page {n} is about ferries."] for n in range(40)]))
    colour = analysis.locator(".page-break").first.evaluate("e => getComputedStyle(e).color")
    assert min(map(int, re.findall(r"\d+", colour))) > 200


@pytest.mark.parametrize(
    ("tab", "box", "output"),
    [
        ("Compare", "Another tokenizer", "#comparison"),
        ("Leaderboard", "Tokenizer to add", "#leaderboard"),
    ],
)
def test_a_name_is_added_while_a_slow_one_loads(page, tab, box, output):
    page.get_by_role("tab", name=tab).click()
    for name in ("nobody/stalled", "qwen3"):
        page.get_by_label(box).fill(name)
        page.keyboard.press("Enter")
    expect(page.locator(f"{output} table")).to_contain_text("qwen3")
    expect(page.locator(output)).to_contain_text("nobody/stalled")
    expect(page.locator(f"{output} table")).to_contain_text("qwen3")
