"""The published site in headless Chromium. Any console error, dialog or request to a network fails a test."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from gpubench.model.gemm import Gemm
from gpubench.model.machine import Machine
from gpubench.model.problems import Memory
from gpubench.model.results import Measurement
from tests.support.histories import CPU, ScriptedHistory, gpubench, timed

pytestmark = [pytest.mark.browser, pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")]
expect.set_options(timeout=20_000)

MARKUP = "<img src=x onerror=alert(1)><b>&amp;\"'#?%20"
ODD = f"odd/</script>{MARKUP}"
SLOWED = "mine/f16/NN/1000x16x1000"
COPY = "memory/copy/d2d/1000000000B"


def measure(number):
    for m, n in [(1000, 16), (1000, 1000), (2000, 16), (2000, 1000)]:
        problem = Gemm(m, n, 1000, dtype="f16")
        time_s = 1.1e-3 if number >= 10 and n == 16 else 1e-3
        yield timed(f"mine/{problem.label}", time_s, problem, weight=1, driver=MARKUP if number >= 5 else "1")
    for problem in (Memory("copy", 10**9), Memory("copy", 1 << 20)):
        yield timed(f"memory/{problem.label}", 1e-3, problem, verified=False)
    yield Measurement(ODD, None, "wrong", MARKUP) if number >= 16 else timed(ODD, 1.0)
    yield timed("retimed/x", 1.0 + (number >= 8), method=f"v{number >= 8}")
    yield from (timed(f"many/{index}", 1e-6 * index) for index in range(1, 21))


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Its last commit was measured, and then dropped from the branch."""
    url = "https://example.invalid/team/commit/"
    root = tmp_path_factory.mktemp("a folder é")
    history = ScriptedHistory(root, 21, {10: MARKUP}, project=MARKUP, show_commit_url=url)
    history.store(measure)
    for machine in (CPU, Machine(MARKUP)):
        history.store(lambda number: [timed(SLOWED, 1e-2, Gemm(1000, 16, 1000))], machine, range(6))
    history.git("tag", "v<1>", history.commits[3].hash)
    history.git("update-ref", "refs/heads/main", history.commits[19].hash)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        patch.setattr("gpubench.report.site.chunks._CHUNK_POINTS", 50)  # so that there are several
        assert gpubench("publish").exit_code == 0
    return history


@pytest.fixture(scope="module")
def tab():
    """One for all tests, since loading Plotly is most of their time."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(60_000)
        page.faults = faults = []
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        local = ("file:", "http://127.0.0.1:")
        page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        yield page


@pytest.fixture
def visit(tab, history):
    def visit(page="", **query):
        tab.goto(f"{(history.root / 'reports/site/index.html').as_uri()}#/{page}?{urlencode(query)}")
        return settled(tab)

    tab.faults.clear()
    tab.context.set_offline(True)
    tab.set_viewport_size({"width": 1200, "height": 900})
    yield visit
    assert tab.faults == []


def settled(tab):
    tab.evaluate("new Promise(done => setTimeout(done))")  # lets hashchange fire
    tab.wait_for_selector("main[aria-busy=false]")
    assert tab.faults == []
    return tab


def rows(tab, section="Cases"):
    return tab.get_by_role("region", name=section).locator("tbody tr")


def test_the_front_page_says_what_is_slower_since_when_and_by_how_much(visit, history):
    tab = visit()
    expect(tab.locator("h1")).to_have_text("1 open regression, 1 breakage")
    for text in ("+10.0%", history.commits[10].short, MARKUP):
        expect(tab.locator(".verdict p")).to_contain_text(text)
    expect(tab.locator(".notices")).to_contain_text(history.commits[20].short)
    expect(rows(tab, "Creep")).to_have_count(2)
    finding = tab.locator(".finding", has_text="2 cases slower")
    finding.locator("summary").click()
    expect(finding).to_contain_text("mine takes +5.0% in all")
    good, bad = history.commits[9:11]
    diff = f"https://example.invalid/team/compare/{good.hash}...{bad.hash}"
    expect(finding.get_by_role("link", name="Diff")).to_have_attribute("href", diff)
    finding.get_by_role("link", name="Link to this finding").click()
    expect(tab.locator(".finding")).to_have_count(1)


def test_the_table_searches_sorts_and_pages_by_keyboard_and_the_address_keeps_the_view(visit):
    tab = visit()
    expect(rows(tab)).to_have_count(20)
    tab.get_by_role("region", name="Cases").get_by_role("button", name="Next").press("Enter")
    expect(rows(tab)).to_have_count(8)
    tab.keyboard.type("/MANY/1")
    tab.get_by_role("button", name="Newest").press("Enter")
    expect(tab.get_by_role("button", name="Newest")).to_be_focused()
    tab.reload()
    expect(rows(tab)).to_have_count(11)
    expect(rows(tab).first).to_contain_text("many/19")
    expect(tab.locator(".heat .strip")).to_have_count(11)


def test_a_heat_map_cell_opens_the_case_at_that_commit(visit, history):
    tab = visit(q=SLOWED)
    tab.locator(".cell.stepped", has_text="+10.0%").click()
    expect(tab.locator("h1")).to_have_text(SLOWED)
    expect(tab.locator(".point")).to_contain_text(f"{history.commits[10].short} {MARKUP}")
    expect(tab.locator(".annotation-text")).to_have_text(["v<1>", f"driver {MARKUP}"[:31] + "…", "+10.0%"])


def test_a_case_changes_metric_overlays_machines_and_zooms(visit, history):
    def trace(name):
        script = "name => document.querySelector('.plot').data.find(trace => trace.name === name).y"
        return settled(tab).evaluate(script, name)

    tab = visit("case", id=SLOWED)
    assert trace("Median") == pytest.approx([1] * 10 + [1.1] * 10)
    tab.get_by_role("button", name="TFLOP/s").click()
    tab.get_by_label("host (CPU)").last.check()
    assert trace("gpu")[0] == pytest.approx(0.032)
    assert trace("host (CPU)") == pytest.approx([0.0032] * 6)
    tab.locator(".nsewdrag").first.scroll_into_view_if_needed()
    box = tab.locator(".nsewdrag").first.bounding_box()
    tab.mouse.move(box["x"] + box["width"] * 0.5, box["y"] + 100)
    tab.mouse.down()
    tab.mouse.move(box["x"] + box["width"] * 0.75, box["y"] + 100, steps=3)
    tab.mouse.up()
    tab.wait_for_url(f"**from={history.commits[10].short}*")
    assert len(trace("gpu")) == 5


def test_a_device_copy_shows_traffic_and_bytes_copied_and_that_it_is_unverified(visit):
    tab = visit("case", id=COPY)
    expect(tab.locator(".tile", has_text="Traffic")).to_contain_text("2,000 GB/s")
    expect(tab.locator(".tile", has_text="Copied")).to_contain_text("1,000 GB/s")
    expect(tab.locator(".chips")).to_contain_text("unverified")
    expect(tab.locator(".legend")).to_contain_text("Unverified")


def test_markup_in_names_reasons_and_machines_stays_text(visit):
    tab = visit()
    rows(tab).get_by_role("link", name=ODD).click()
    expect(tab.locator("h1")).to_have_text(ODD)
    expect(tab.locator(".point pre")).to_have_text(MARKUP)
    expect(tab.locator(".brand")).to_have_text(MARKUP)
    visit("case", id=SLOWED, **{"with": MARKUP})
    expect(tab.locator(".legendtext", has_text="<img src=x")).to_have_count(1)
    expect(tab.locator("main img, main b")).to_have_count(0)


def test_any_two_commits_compare_by_tag_or_hash_but_not_across_methods(visit, history):
    tab = visit("compare", base="v<1>")
    tab.get_by_label("Head", exact=True).fill(history.commits[20].hash[:10])
    tab.keyboard.press("Enter")
    expect(tab.locator(".picker").last).to_contain_text("Change 20")
    for case, text in ((SLOWED, "1.100"), (ODD, "broken"), ("retimed/x", "unlike methods"), (COPY, "noise")):
        expect(rows(tab).filter(has_text=case)).to_contain_text(text)
    expect(tab.locator(".tile", has_text="Workload mine")).to_contain_text("+5.0%")
    tab.get_by_role("button", name="Swap").click()
    expect(rows(tab).filter(has_text=SLOWED)).to_contain_text("0.909")
    expect(visit("compare", base="nope").locator(".problem")).to_contain_text("nope")


def test_sweeps_and_the_roofline_hold_the_right_numbers(visit):
    expect(visit("sweeps").locator(".grid a")).to_have_text(["0.02909", "2.000", "0.05818", "4.000"])
    tab = visit("sweeps", base="v<1>")
    expect(tab.locator(".grid a")).to_have_text(["+10.0%", "0.0%", "+10.0%", "0.0%"])
    assert tab.evaluate("document.querySelector('.plot').data[0].y") == pytest.approx([2.097152, 2000])
    roofs = visit("roofline").evaluate("document.querySelector('.plot').data.map(one => [one.x, one.y])")
    assert (roofs[1][0][0], roofs[1][1][0]) == pytest.approx((200, 400))  # where the two roofs meet


def test_no_page_is_wider_than_a_phone(visit, tab):
    tab.set_viewport_size({"width": 360, "height": 700})
    for page, query in (("", {}), ("case", {"id": ODD}), ("compare", {}), ("sweeps", {}), ("roofline", {})):
        assert visit(page, **query).evaluate("document.documentElement.scrollWidth") == 360


def test_the_theme_can_be_switched(visit):
    tab = visit()
    tab.get_by_role("button", name="light and dark").click()
    expect(tab.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")


@pytest.mark.parametrize(
    ("page", "query", "heading"),
    [
        ("case", {"id": "gone"}, "This page cannot be shown"),
        ("constructor", {}, "This page cannot be shown"),
        ("", {"machine": "gone"}, "This page cannot be shown"),
        (
            "",
            {"cases-page": "x", "cases-sort": "x", "window": "-1", "finding": "x"},
            "1 open regression, 1 breakage",
        ),
        ("", {"branch": "other commits"}, "Commits on no tracked branch"),
        ("case", {"id": SLOWED, "branch": "other commits", "from": "x", "metric": "x"}, SLOWED),
    ],
)
def test_odd_addresses_give_a_page(visit, page, query, heading):
    expect(visit(page, **query).locator("h1")).to_have_text(heading)


def test_it_works_under_any_prefix_of_a_server(visit, tab, history):
    tab.context.set_offline(False)
    handler = partial(SimpleHTTPRequestHandler, directory=history.root)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            tab.goto(f"http://127.0.0.1:{server.server_port}/reports/site/")
            tab.get_by_role("link", name="Compare", exact=True).click()
            expect(tab.locator("h1")).to_have_text("Compare two commits")
        finally:
            server.shutdown()
