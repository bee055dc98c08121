"""The page in headless Chromium: `INTENTBENCH_CHROMIUM`, or else the one on PATH."""

import os
import shutil

import pytest

from tests.jobs.report.pages import MARKUP, SCRIPTS

sync_api = pytest.importorskip("playwright.sync_api", reason="the `browser` extra is not installed")

NAMES = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browser():
    found = os.environ.get("INTENTBENCH_CHROMIUM") or next(
        filter(None, map(shutil.which, NAMES)), ""
    )
    if not found:
        pytest.skip("no Chromium is on PATH, and INTENTBENCH_CHROMIUM names none")
    # Chromium refuses to start its sandbox as root.
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=found, chromium_sandbox=not is_root, args=["--disable-gpu"]
        )


@pytest.fixture
def page(browser, awkward):
    """Whatever a test does, the page may log nothing and fetch nothing."""
    page = browser.new_page(offline=True)
    complaints, requests = [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(str(complaint)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(awkward.path.as_uri())
    yield page
    page.close()
    assert complaints == []
    assert requests == [awkward.path.as_uri()]


def column(page, number):
    return page.locator(f".intents tbody tr:visible > :nth-child({number})").all_inner_texts()


def test_it_sorts_searches_and_opens_a_pair_by_keyboard(page):
    def tab_to(selector):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("[aria-label='Search intents']")
    page.keyboard.type("ОТМЕН")
    assert column(page, 1) == ["отмена"]
    assert page.locator("output").first.inner_text() == "1 of 7"
    page.keyboard.press("Escape")

    tab_to(".intents th:nth-child(6) button")
    page.keyboard.press("Enter")
    assert column(page, 6) == ["6", "7", "8", "9", "11", "12", "12"]
    page.keyboard.press("Space")
    assert column(page, 6) == ["12", "12", "11", "9", "8", "7", "6"]
    assert page.locator(".intents [aria-sort=descending]").inner_text() == "Rows"

    tab_to("[aria-label='Search pairs and utterances']")
    page.keyboard.type("onerror")
    utterance = page.locator(".pair li").filter(has_text=MARKUP)
    assert not utterance.is_visible()
    tab_to(".pair summary")
    page.keyboard.press("Enter")
    assert utterance.is_visible()


def test_arabic_alone_runs_from_the_right_and_a_phone_needs_no_sideways_scroll(page):
    page.set_viewport_size({"width": 360, "height": 640})
    directions = [
        page.locator(".pair li > bdi", has_text=text).first.evaluate(
            "text => getComputedStyle(text).direction"
        )
        for text in SCRIPTS.values()
    ]

    assert directions == ["ltr", "ltr", "ltr", "rtl"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
