import shutil
from dataclasses import replace

import pytest

from gpubench.report.comparison.page import as_page
from tests.support.comparisons import HEAD, broken, comparison_of, paired

pytestmark = [pytest.mark.browser, pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")]
MARKUP = "</pre></script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """The page, and everything that went wrong or was fetched."""
    from playwright.sync_api import sync_playwright

    comparison = comparison_of(
        paired("gemm/slow", 1.05, noise=0.001),
        paired("gemm/fast", 0.8, noise=0.001, verified=False),
        paired(f"gemm/{MARKUP}/{'long' * 40}", 1),
        broken("gemm/bad", MARKUP),
        head=replace(HEAD, subject=MARKUP),
    )
    path = tmp_path_factory.mktemp("page") / "page.html"
    path.write_text(as_page(comparison, "https://example.invalid/commit/"))
    with sync_playwright() as playwright:
        page, events = (
            playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True),
            [],
        )
        for name in ("console", "pageerror", "dialog"):
            page.on(name, lambda event: events.append(event))
        page.on("request", lambda request: request.url == path.as_uri() or events.append(request))
        page.goto(path.as_uri())
        yield page, events


def test_it_stands_alone_and_shows_markup_as_text(opened):
    page, events = opened
    assert page.locator("img").count() == 0
    assert MARKUP in page.inner_text("header")
    assert MARKUP in page.inner_text(".failure")
    assert events == []


def test_a_case_opens_by_keyboard_to_its_distributions_and_statistics(opened):
    case = opened[0].locator("details[data-verdict=slower]")
    case.locator("summary").press("Enter")
    base, head = (case.locator(f".lane.{side} circle").first.bounding_box()["x"] for side in ("base", "head"))
    assert base < head
    assert {"min", "max", "mean", "median", "SD", "share of peak"} <= set(
        case.locator("th").all_inner_texts()
    )


def test_slower_is_plotted_right_of_the_line_and_faster_left(opened):
    def offset(verdict):
        plot = opened[0].locator(f"[data-verdict={verdict}] .ratio-plot")
        return plot.locator("circle").bounding_box()["x"] - plot.locator(".one").bounding_box()["x"]

    assert offset("faster") < -20 < 20 < offset("slower")
    assert opened[0].inner_text("[data-verdict=faster] .mark") == "unverified"


def test_the_filters_narrow_the_list(opened):
    page, _ = opened
    page.get_by_label("1 same").uncheck()
    assert page.locator("#cases > details:visible").count() == 3
    page.get_by_label("Filter cases").fill("GEMM slow")
    assert page.locator("#cases > details:visible .case").all_inner_texts() == ["gemm/slow"]
    page.get_by_label("Filter cases").fill("")
    page.get_by_label("1 same").check()


def test_it_fits_a_phone(opened):
    page, _ = opened
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
