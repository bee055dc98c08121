"""What a page says first, and whether its figures and captions agree with each other."""

import re
from dataclasses import replace

import pytest

import intentbench
from intentbench.core.rows import Row
from intentbench.jobs.report.page import prose
from intentbench.jobs.report.sections import leaderboard_section
from tests import toys
from tests.jobs.report.pages import IN_MEMORY, LONE, LONG_PATH, MARKUP, OUT_OF_SCOPE, Page

ROWS = toys.bot()
# Each has one word that tells its intent, so a typo there costs the answer.
FRAGILE = [
    Row(f"<b> {intent}{letter} {ending}", intent)
    for intent in toys.INTENTS
    for letter in "ab"
    for ending in "cdefghijkl"
]
VOTER = '[models.voter]\nclass = "tests.toy_models:WordVoter"'

pytestmark = [
    pytest.mark.usefixtures("no_drawing"),
    # The models here are functions with set answers.
    pytest.mark.filterwarnings("ignore:.*is not trained here"),
]


def report(*arguments, skip=("curves", "robustness"), **named):
    intentbench.write_report(*arguments, out="page.html", skip=["audit", "papers", *skip], **named)
    return Page("page.html")


def missing(count, *, sure=0.9):
    """A model that is wrong on the first `count` rows, and less sure there."""
    wrong = {row.text for row in ROWS[:count]}
    truth = {row.text: row.intent for row in ROWS}
    return lambda text: ("track", sure - 0.2) if text in wrong else (truth[text], sure)


def test_the_better_model_is_chosen_though_the_intervals_overlap(project):
    models = {"weak": missing(20, sure=0.5), "strong": missing(10)}
    page = report(project.write(ROWS), models)
    weak, strong = intentbench.run("bot.csv", models)

    assert weak.intervals["accuracy"][1] > strong.intervals["accuracy"][0]
    assert page.opening.startswith("intentbench report Choose strong on bot.csv")
    # Ten rows that only one gets right: 2 / 2**10.
    assert "beyond noise (paired test, p = 0.002)" in page.opening
    effect = "On cross-validated rows, 0.0% of {} answers are wrong and {}% of 120 in-scope rows go"
    assert f"strong: 0.71. {effect.format(110, 8.3)}" in page.opening
    assert f"weak: 0.31. {effect.format(100, 16.7)}" in page.opening
    assert "Recommended threshold for weak: 0.31" in page.section("bot-1")
    assert "Recommended threshold for strong: 0.71" in page.section("bot-1-2")


def test_a_lead_that_could_be_noise_chooses_nobody(project):
    models = {"poor": missing(40), "second": missing(3), "first": missing(1)}
    page = report(project.write(ROWS), models)

    assert "Choose first or second on" in page.opening
    assert "ahead of second, which could be noise (p = 0.500)" in page.opening
    assert "ahead of poor, which is beyond noise (p < 0.001)" in page.opening


@pytest.mark.parametrize(("seconds", "is_told"), [(0.05, True), (0.015, False), (None, False)])
def test_speed_breaks_a_tie_only_where_it_differs(project, seconds, is_told):
    runs = intentbench.run(project.write(ROWS), {"slow": missing(1), "quick": missing(2)})
    times = zip(runs, (seconds, 0.01), strict=True)
    runs = [replace(run, latency_median_seconds=time) for run, time in times]
    skipped = dict.fromkeys(("slow", "quick"), "Skipped.")
    conclusion = Page(
        "", leaderboard_section("models", runs, skipped, skipped, IN_MEMORY).conclusion
    ).text

    assert ("quick answers in 10.0 ms, slow in 50.0 ms." in conclusion) is is_told
    assert ("Speed" in conclusion) is is_told


def test_run_and_the_page_rank_the_intents_alike_by_rows_lost(project, cli):
    test = [*toys.utterances("book", 20), *toys.utterances("cancel", 1), *toys.utterances("hours")]
    test = [replace(row, text=f"{row.text} now") for row in test]
    # Hours loses 3 of 20 rows, and cancel its only one. Price has none, and is only guessed.
    project.answer([*ROWS, *test], [*test[:12], test[20], *test[-3:]], guess="price")
    arguments = project.write(ROWS), "--test", project.write(test, "test.csv"), "--model", "remote"

    in_json = [
        each["intent"] for each in cli("run", *arguments, "--json").json["results"][0]["intents"]
    ]
    in_text = re.findall(r"(?m)^([a-z]+) +\d+ +\d+ +\d+$", cli("run", *arguments).out)
    table = report("bot.csv", "remote", test="test.csv").part('class="intents">', "</table>")

    assert in_text == ["book", "hours", "cancel"]
    assert in_json == [*in_text, "price"]
    assert re.findall("|".join(toys.INTENTS), table) == [*in_json, "refund", "track"]


def test_precision_is_shown_with_the_out_of_scope_rows_that_it_leaves_out(project, cli):
    outside = [Row(f"bookh joke {number}", None) for number in range(23)]
    test = [replace(row, text=f"{row.text} now") for row in ROWS[:16]]
    arguments = project.write(ROWS), "--test", project.write([*test, *outside], "test.csv")
    arguments += "--model", "words"

    [book] = cli("run", *arguments, "--json").json["results"][0]["intents"]
    text = " ".join(cli("run", *arguments, "--all").out.split())
    page = report("bot.csv", "words", test="test.csv").section("bot-1")

    assert (book["precision"], book["guesses"], book["out_of_scope"]) == (1, 16, 23)
    assert "book 16 0 100.0 100.0 81-100 100.0 16 23" in text
    assert "book 0 16 100.0 80.6–100.0 100.0 16 23" in page
    for each in (text, page):
        assert "Precision does not count the out-of-scope rows" in each


def test_the_opening_says_which_rows_a_thresholds_cost_is_on(project):
    test = [replace(row, text=f"{row.text} now") for row in ROWS[:50]]
    answers = {row.text: (row.intent, 0.9) for row in [*ROWS, *test]}
    project.script(answers | {row.text: ("track", 0.4) for row in [*ROWS[:12], *test[::2]]})
    opening = report(project.write(ROWS), "remote", test=project.write(test, "test.csv")).opening

    assert "on 50 in-scope rows of the test set" in opening
    assert re.search(r"On cross-validated rows, [^O]* 10.0% of 120 in-scope rows go", opening)
    assert re.search(r"On test rows, [^O]* 50.0% of 50 in-scope rows go", opening)


def test_a_leak_is_told_beside_the_answer(project):
    with pytest.warns(UserWarning, match="also trained on"):
        page = report(project.write(ROWS), "words", test=project.write(ROWS[:4], "test.csv"))

    assert "words is 100.0% accurate" in page.opening
    assert "4 of 4 test rows are also trained on" in page.opening


def test_a_test_set_with_no_row_in_scope_chooses_no_model(project):
    project.configure(VOTER)
    test = project.write(OUT_OF_SCOPE, "test.csv")
    page = report(project.write(ROWS), ["words", "voter"], test=test, skip=["curves", "thresholds"])

    assert "Choose" not in page.opening
    assert "No accuracy was measured" in page.opening


def noisy_bot():
    """Its accuracy depends on the folds."""
    return [
        Row(f"w{(7 * number) % 23} w{(5 * number) % 17} n{number}", f"intent{number % 23 % 4}")
        for number in range(90)
    ]


def accuracies(page, model):
    """The model's accuracy as each part of the page gives it."""
    found = [
        re.search(r"Accuracy ([\d.]+)%", page.section("bot-1")),
        re.search(rf"{model} ([\d.]+) [\d.]+–", page.section("models-1")),
        re.search(rf"{model} [\d.]+ → ([\d.]+)", page.section("models-1")),
    ]
    return {each[1] for each in found}


def test_with_seeds_a_model_has_one_accuracy(project):
    project.configure(VOTER)
    page = report(project.write(noisy_bot()), ["words", "voter"], seeds=3)
    [mean], [first] = (intentbench.run("bot.csv", "words", seeds=count) for count in (3, 1))

    assert mean.metrics["accuracy"] != pytest.approx(first.metrics["accuracy"], abs=0.001)
    assert accuracies(page, "words") == {f"{100 * mean.metrics['accuracy']:.1f}"}
    assert "This is the first seed of 3." in page.section("bot-1")


def test_every_model_is_tested_in_the_gates_folds(project):
    project.configure(f'{VOTER}\n[models.twin]\nbase = "words"')
    rows = noisy_bot()
    project.init(rows[:60])
    verdict = project.gate(rows)
    [fresh] = intentbench.run("bot.csv", "words")
    page = report((), ["words", "twin"], skip=["robustness"])
    gates = f"{100 * verdict.metrics['accuracy']:.1f}"

    assert fresh.metrics["accuracy"] != pytest.approx(verdict.metrics["accuracy"], abs=0.001)
    assert accuracies(page, "words") == {gates}
    assert f"twin {gates} " in page.section("models-1")
    learning = page.part('id="models-1-learning-curves"', "</figure>")
    assert re.findall(r"→ ([\d.]+)", learning)[-1] == gates


def test_other_settings_do_not_borrow_the_gates_name(project):
    project.configure(VOTER)
    project.init(ROWS, "voter")
    page = report(settings={"confidence": 0.4})

    assert "Model voter on" in page.text
    assert "Model voter (other settings) on" in page.text


def test_a_threshold_is_named_only_over_figures_that_use_it(project):
    project.configure(VOTER)
    page = report(project.write([*ROWS, *OUT_OF_SCOPE]), ["words", "voter"], threshold=0.95)
    model, comparison = page.section("bot-1"), page.section("models-1")

    assert re.search(r"Accuracy 100.0% \S+ Right best guesses, with no threshold", model)
    assert re.search(r"In-scope accuracy 0.0% \S+ Right answers at threshold 0.95", model)
    assert "Accuracy (no threshold)" in comparison
    assert re.findall(r"\S+ \(?at threshold", comparison) == ["recall (at threshold"]


def test_an_untested_intent_and_answered_out_of_scope_rows_are_listed(awkward):
    model = awkward.section("bot-1")
    answered, refused = OUT_OF_SCOPE

    assert f"{LONE.intent} 0 0 – – 0 0 not tested 1" in model
    assert "gave an intent to 1 of 2 out-of-scope rows" in model
    assert f"{answered.text} book 1.000 bot.csv:" in model
    assert refused.text not in model


def test_the_failed_gate_of_two_comes_first(two_gates):
    opening = two_gates.opening

    assert opening.startswith(f"intentbench report Gate “shop” failed on {LONG_PATH} topic")
    assert f"Look first at {LONG_PATH}:" in opening
    assert "Gate “calm” passed" in opening
    assert two_gates.part("<title>", "</title>").startswith("Gate “shop” failed")


def test_moved_traffic_lists_the_messages_by_their_old_and_new_intent(two_gates):
    moves = two_gates.section("gate-2").partition("Moved traffic")[2]

    assert "sure of 41, repeats included, and 17 of those now get another answer" in moves
    assert "topica moved to topici 3 of 3 topicah topicag now 2 times, first at log.txt:1" in moves
    assert f"topicbh topicbg {MARKUP}" in moves
    assert "Moved traffic" not in two_gates.section("gate-1")
    assert (two_gates.count("script"), two_gates.count("img")) == (1, 0)


def test_a_removed_row_points_at_no_line(project):
    project.init(ROWS)
    gone = toys.of(ROWS, "refund")[:17]
    project.write(toys.without(ROWS, gone))
    page = report()
    culprits = page.part('id="gate-1-culprits"', "</table>")

    assert "Look first at what was removed from refund" in page.opening
    assert f"{gone[0].text} removed from refund removed from the data" in culprits
    assert "bot.csv:" not in page.opening + culprits


def test_robustness_is_that_of_run_and_leaves_the_scores_alone(project):
    page = report(project.write(FRAGILE), "words", skip=["curves"])
    [run] = intentbench.run("bot.csv", "words", perturb="robustness")
    typos, section = run.robustness["typos"], page.section("robustness-1")
    before, after = typos.broken[0]

    assert f"replaced {typos.changed} {100 * typos.accuracy_lost:.1f} beyond noise" in section
    assert "number changed 0 not tested" in section
    assert f"words with typos {len(typos.broken)} rows {after.row.text} taken for" in section
    assert f"“{before.row.text}” gets {before.row.intent} · {before.row.place}" in section
    assert "words is 100.0% accurate" in page.opening
    assert page.count("b") == 0


def test_a_gate_on_perturbed_rows_is_compared_on_them_and_says_so(project):
    project.configure('[models.twin]\nbase = "words"')
    project.init(FRAGILE)
    project.configure('perturb = "typos"')
    accuracy = intentbench.gate(update=True).metrics["accuracy"]
    page = report((), ["words", "twin"], skip=())

    assert accuracy < 0.95
    assert accuracies(page, "words") == {f"{100 * accuracy:.1f}"}
    assert "words and twin are equally accurate" in page.opening
    assert "changed by the robustness test “typos”" in page.opening
    assert f"{100 * (1 - accuracy):.1f} beyond noise" in page.section("robustness-1")


def test_large_data_is_perturbed_only_on_request(project, monkeypatch):
    monkeypatch.setattr("intentbench.jobs.report.study.MOST_ROWS_PERTURBED", len(FRAGILE) - 1)
    unasked = report(project.write(FRAGILE), "words", skip=["curves"]).section("robustness-1")
    asked = report("bot.csv", "words", perturb="robustness").section("robustness-1")

    assert "words was not tested. With over 119 tested rows" in unasked
    assert "words with typos" in asked


@pytest.mark.parametrize(
    ("message", "markup"),
    [
        ("see a/nlu.yml:391.", "<span>a/nlu.yml:391</span></code>."),
        ("in <data>:37", "<span>&lt;data&gt;:37</span>"),
        ('"at x.yml:3 `pytest`"', '<bdi dir="auto">&#34;at x.yml:3 `pytest`&#34;</bdi>'),
        ("run `pytest <b>`", "<code>pytest &lt;b&gt;</code>"),
        ("`odd` <i>\u202e name", r"`odd` &lt;i&gt;\u202e name"),
    ],
)
def test_a_message_keeps_its_places_whole_and_its_quotations_as_text(message, markup):
    assert markup in prose(message)
