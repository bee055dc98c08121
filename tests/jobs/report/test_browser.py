"""The page in headless Chromium: `INTENTBENCH_CHROMIUM`, or else the one on PATH."""

import os
import shutil
import subprocess

import pytest

import intentbench
from tests import toys
from tests.jobs.report.pages import ACCENTED, MARKUP, SCRIPTS, Page

sync_api = pytest.importorskip("playwright.sync_api", reason="the `browser` extra is not installed")

NAMES = ("chromium", "chromium-browser", "google-chrome")
# Widths in pixels. Paper is A4 within its margins.
PHONE, WIDE, PAPER = 375, 1920, 703
OPEN_EVERYTHING = """() => {
  for (const row of document.querySelectorAll("details")) row.open = true;
  for (const button of document.querySelectorAll(".more")) button.click();
}"""
# Whatever cannot be seen, or sticks out of the page or of a box that hides or scrolls it.
CUT_OFF = """selector => [...document.querySelectorAll(selector)].filter((element) => {
  if (!element.checkVisibility()) return true;
  const own = element.getBoundingClientRect();
  for (let box = element; (box = box.parentElement); ) {
    const { right, bottom } = box.getBoundingClientRect();
    const hides = box.matches(".frame, html") || getComputedStyle(box).overflow !== "visible";
    if (hides && (own.right > right + 1 || own.bottom > bottom + 1)) return true;
  }
  return element.scrollWidth > element.clientWidth + 1;
}).map((element) => element.textContent.slice(0, 60))"""
# The lowest contrast of any text or chart's label with what is behind it, as WCAG defines it.
LOWEST_CONTRAST = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const known = {};
  const luminance = (colour) => known[colour] ??= (() => {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const [red, green, blue] = [...pen.getImageData(0, 0, 1, 1).data].map((each) =>
      each < 11 ? each / 255 / 12.92 : ((each / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  })();
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  const texts = "p, small, a, th, td, li, mark, .badge, svg text";
  return Math.min(...[...document.querySelectorAll(texts)].map((element) => {
    const { color, fill } = getComputedStyle(element);
    const ratio = luminance(element.matches("text") ? fill : color) / luminance(behind(element));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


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
            executable_path=found,
            chromium_sandbox=not is_root,
            args=["--disable-gpu", "--disable-background-networking"],
        )


@pytest.fixture(scope="module")
def context(browser):
    return browser.new_context(offline=True)


@pytest.fixture
def show(context):
    """Opens a written page. Whatever a test does, it may log nothing and fetch nothing else."""
    tab = context.new_page()
    complaints, requests, opened = [], set(), set()
    for event in ("console", "pageerror", "dialog"):
        tab.on(event, lambda complaint: complaints.append(str(complaint)))
    tab.on("request", lambda request: requests.add(request.url.partition("#")[0]))

    def show(written, width=WIDE, **media):
        tab.set_viewport_size({"width": width, "height": 667})
        tab.emulate_media(**media)
        opened.add(written.path.as_uri())
        tab.goto(written.path.as_uri())
        return tab

    yield show
    tab.close()
    assert complaints == []
    assert requests == opened


@pytest.fixture
def written(awkward, two_gates, papers):
    return awkward, two_gates, papers


def column(page, number):
    return page.locator(
        f"#bot-1 .intents tbody tr:visible > :nth-child({number})"
    ).all_inner_texts()


def tab_to(page, selector):
    for _ in range(80):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"
            return
    pytest.fail(f"Tab never reaches {selector}")


def test_it_sorts_searches_and_opens_a_pair_by_keyboard(show, awkward):
    page = show(awkward)
    tab_to(page, ".skip")
    page.keyboard.press("Enter")
    tab_to(page, "[aria-label='Search intents']")
    page.keyboard.type("ОТМЕН")
    assert column(page, 1) == ["отмена"]
    assert page.locator("output").first.inner_text() == "1 of 8 match"
    page.keyboard.press("Escape")

    tab_to(page, ".intents th:nth-child(3) button")
    page.keyboard.press("Enter")
    assert column(page, 3) == ["0", "6", "7", "8", "9", "11", "12", "13"]
    page.keyboard.press("Space")
    assert column(page, 3) == ["13", "12", "11", "9", "8", "7", "6", "0"]
    assert page.locator("#bot-1 .intents [aria-sort=descending]").inner_text() == "Tested"

    tab_to(page, ".pair summary")
    page.keyboard.press("Enter")
    assert page.locator(".pair li").first.is_visible()


def test_a_long_list_unfolds_by_keyboard_and_is_searched_whole(show, two_gates):
    page = show(two_gates)
    shown = page.locator("#bot-2 .intents tbody tr:visible")
    last = page.locator("#bot-2 .intents tbody th").last.text_content()
    assert shown.count() == 12

    box = page.locator("#bot-2 [aria-label='Search intents']")
    box.fill(last)
    assert shown.locator("th").all_inner_texts() == [last]
    box.fill("")
    tab_to(page, "#bot-2 .more")
    assert page.locator(":focus").inner_text() == "Show all 20"
    page.keyboard.press("Enter")
    assert shown.count() == 20


def test_search_opens_and_marks_only_utterances_and_names(show, awkward):
    page = show(awkward)
    box = page.locator("#bot-1 [aria-label='Search pairs and utterances']")
    matches = {
        "cafe a lodz": ["CAFÉ à Łódź"],
        "re\u0301server": ["Réserver"],
        "طَلبي": ["طلبي"] * 2,
        "पैसे": ["पैसे"],
        "<img src": ["<img src"] * 2,
        # The page's own words, a place and a figure.
        **{query: [] for query in ("taken for", "confidence", "bot.csv", "1 of")},
    }
    for query, marked in matches.items():
        box.fill(query)
        assert page.locator("mark:visible").all_inner_texts() == marked, query
        assert page.locator("#bot-1 .pair:visible").count() == bool(marked)

    box.fill("")
    assert page.locator("mark, .pair[open], img").count() == 0
    utterances = " ".join(page.locator("#bot-1 .pair li").all_text_contents())
    assert ACCENTED in utterances
    assert MARKUP in utterances


def test_a_search_survives_back(show, awkward, two_gates):
    page = show(awkward)
    box = page.locator("#bot-1 [aria-label='Search pairs and utterances']")
    box.fill("cafe")
    page.click("nav a[href='#audit-1']")
    show(two_gates)

    # Once to the page, and once more to where it was before the link.
    for _ in range(2):
        page.go_back()
        assert box.input_value() == "cafe"
        assert page.locator("mark:visible").all_inner_texts() == ["CAFÉ"]
        assert page.locator("#bot-1 .pair:visible").count() == 1


def test_arabic_alone_runs_from_the_right(show, awkward):
    page = show(awkward)
    directions = [
        page.locator(".pair li > bdi", has_text=text).first.evaluate(
            "text => getComputedStyle(text).direction"
        )
        for text in SCRIPTS.values()
    ]

    assert directions == ["ltr", "ltr", "ltr", "rtl"]


@pytest.mark.parametrize(
    ("width", "whole"),
    [(PHONE, "p, .reasons li, .entries li, .cards td, .scores dd"), (WIDE, "p, main li, td")],
    ids=["phone", "wide"],
)
def test_nothing_is_cut_off_and_no_line_number_wraps(show, written, width, whole):
    places = []
    for each in written:
        page = show(each, width)
        page.evaluate(OPEN_EVERYTHING)
        places += page.locator(".place span").evaluate_all(
            "ends => ends.map((end) => [end.getClientRects().length, /:\\d+$/.test(end.innerText)])"
        )

        assert page.evaluate(CUT_OFF, whole) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert set(map(tuple, places)) == {(1, True)}


def test_a_phones_first_screen_shows_the_failure_and_its_reasons_follow_whole(show, two_gates):
    page = show(two_gates, PHONE)
    first = page.locator(".verdict").first
    box = first.bounding_box()

    assert first.inner_text().startswith("Gate “shop” failed")
    assert box["y"] + box["height"] < 667
    assert page.locator(".reasons li").count() > 15
    assert page.evaluate(CUT_OFF, ".reasons li") == []


def test_a_tables_row_names_and_notes_stay_in_view_while_it_scrolls(show, papers):
    page = show(papers, PHONE)
    page.click("#table-kumar2022-1 summary")
    frame = page.locator("#table-kumar2022-1 .frame[tabindex='0']:has(.notes)").first
    frame.focus()
    frame.evaluate("frame => frame.scrollLeft = frame.scrollWidth")
    link = frame.locator("td a").last
    link.click()

    assert frame.evaluate("frame => frame.scrollLeft") > 0
    # What the other tests never find, this must: cells that are off to the side.
    assert page.evaluate(CUT_OFF, "#table-kumar2022-1 td.number") != []
    for element in (frame.locator("tbody th").first, page.locator(":target")):
        box = element.bounding_box()
        assert 0 < box["x"] < box["x"] + box["width"] < PHONE
    assert link.evaluate(
        "link => link.closest('tbody').contains(document.querySelector(':target'))"
    )


def test_a_printout_holds_everything_even_during_a_search(show, written):
    for each in written:
        page = show(each, PAPER, media="print", color_scheme="dark")
        page.evaluate("""() => {
          for (const box of document.querySelectorAll("input")) {
            box.value = "nothing has this";
            box.dispatchEvent(new Event("input"));
          }
          dispatchEvent(new Event("beforeprint"));
        }""")

        assert page.evaluate(CUT_OFF, "p, main li, td, th") == []
        assert page.evaluate("getComputedStyle(document.documentElement).colorScheme") == "light"


def test_printing_opens_every_row_and_then_closes_them_again(show, awkward):
    page = show(awkward)
    closed = "document.querySelectorAll('details:not([open])').length"
    before = page.evaluate(closed)
    page.evaluate(f"addEventListener('beforeprint', () => window.closedOnPaper = {closed})")
    page.pdf(page_ranges="1")

    assert (page.evaluate("closedOnPaper"), page.evaluate(closed)) == (0, before)
    assert before > 0


@pytest.mark.parametrize(("theme", "is_dark"), [("light", False), ("dark", True)])
def test_text_and_charts_can_be_read_in_both_themes(show, written, theme, is_dark):
    for each in written:
        page = show(each, color_scheme=theme)
        grounds = page.evaluate("""() => [
          getComputedStyle(document.body).backgroundColor,
          getComputedStyle(document.querySelector("svg g path")).fill,
        ].map((colour) => Number(colour.match(/\\d+/)))""")

        assert [red < 60 for red in grounds] == [is_dark, is_dark]
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5


def test_a_laptop_shows_the_intents_table_with_its_names_unbroken(show, two_gates):
    page = show(two_gates, width=1200)

    lines = page.locator(".intents tbody th bdi:visible").evaluate_all(
        """names => names.map((name) => {
          name.textContent = "cancel_appointment";
          return Math.round(name.offsetHeight / parseFloat(getComputedStyle(name).lineHeight));
        })"""
    )

    assert set(lines) == {1}
    assert page.evaluate(CUT_OFF, ".intents thead th") == []


@pytest.fixture
def many_intents(tmp_path, no_drawing):
    names = ["unlock_problem", "REFUNDS_RETURNS_REPLACEMENTS", "SearchScreeningEventNearby"]
    names += [f"topic{number}" for number in range(150)]
    train, test = (
        [(f"{word} {name}", name) for name in names for word in words] for words in ("ab", "cd")
    )
    skip = ["audit", "curves", "papers", "robustness", "thresholds"]
    intentbench.write_report(train, toys.Words(), test=test, out=tmp_path / "page.html", skip=skip)
    return Page(tmp_path / "page.html")


def test_a_phone_breaks_a_name_only_between_its_words(show, many_intents):
    page = show(many_intents, PHONE)
    for query in ("r", ""):
        page.fill("[aria-label='Search intents']", query)
    page.evaluate(OPEN_EVERYTHING)

    lines = page.locator(".intents tbody th bdi").evaluate_all(
        """names => names.flatMap((name) => [...name.childNodes].flatMap((node) =>
          [...node.textContent.matchAll(/[A-Z]?[a-z]+|[A-Z]+/g)].map((word) => {
            const range = new Range();
            range.setStart(node, word.index);
            range.setEnd(node, word.index + word[0].length);
            return range.getClientRects().length;
          })))"""
    )

    assert len(lines) > 150
    assert set(lines) == {1}


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="poppler's pdftotext is not on PATH")
def test_a_long_tables_headings_are_on_every_sheet(show, many_intents):
    pdf = show(many_intents).pdf(format="A4")
    text = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True)
    sheets = [each for each in text.stdout.decode().split("\f") if "topic" in each]

    assert len(sheets) > 2
    assert all("Guesses" in each and "Examples" in each for each in sheets)
