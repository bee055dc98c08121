"""`audit`."""

import tracemalloc

import numpy as np
import pytest

import intentbench
from intentbench.core.errors import UnavailableError
from intentbench.core.rows import Row
from intentbench.jobs.audit import opinions
from tests.project import EXACT_ONLY
from tests.toys import bot, of, relabelled, utterances, without

ROWS = bot()


def found(outcome):
    return [(each["kind"], each["places"]) for each in outcome.json["findings"]]


@pytest.fixture
def toy_encoder(monkeypatch):
    """Sums a random vector for each word."""

    def vector(word):
        return np.random.default_rng(list(word.encode())).normal(size=32).astype(np.float32)

    class Encoder:
        def embed(self, texts):
            sums = np.array([sum(map(vector, text.split())) for text in texts])
            return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    monkeypatch.setattr(opinions, "load_encoder", lambda **_: Encoder())


def test_clean_data_has_no_findings(project, cli, toy_encoder):
    outcome = cli("audit", project.write(ROWS), "--fail-on", "warning")
    assert (outcome.status, outcome.out.splitlines()[-1]) == (0, "No faults found.")


def test_each_fault_is_one_finding_with_its_row_first(project, cli, toy_encoder):
    rows = [
        Row(ROWS[0].text, "track"),
        *relabelled(ROWS, ROWS[30:31], "price"),
        Row(ROWS[50].text.upper(), ROWS[50].intent),
        *utterances("wifi", 2),
    ]
    test = project.write([ROWS[70], Row("any parking", "parking")], "test.csv")
    assert found(cli("audit", project.write(rows), "--test", test, "--json")) == [
        ("conflict", ["bot.csv:2", "bot.csv:3"]),
        ("leak", ["test.csv:2", "bot.csv:73"]),
        ("unseen-intent", ["test.csv:3"]),
        ("suspect-label", ["bot.csv:33"]),
        ("tiny-intent", ["bot.csv:124", "bot.csv:125"]),
        ("duplicate", ["bot.csv:123", "bot.csv:53"]),
    ]


def test_intents_that_cannot_be_told_apart_overlap(project, toy_encoder):
    rows = relabelled(ROWS, of(ROWS, "refund")[::2], "money_back")
    [overlap] = [each for each in intentbench.audit(project.write(rows)) if each.kind == "overlap"]
    assert overlap.message.startswith("money_back and refund overlap")


@pytest.mark.parametrize(
    ("extra", "fail_on", "status"),
    [
        (ROWS[0], "error", 0),
        (ROWS[0], "warning", 1),
        (Row(ROWS[0].text, None), "error", 1),
        (Row(ROWS[0].text, None), "warning", 1),
        (Row(ROWS[0].text, None), "never", 0),
    ],
)
def test_the_exit_status_follows_severity(project, cli, extra, fail_on, status):
    outcome = cli("audit", project.write([*ROWS, extra]), "--fail-on", fail_on, *EXACT_ONLY)
    assert outcome.status == status
    assert "bot.csv:122: " in outcome.out


def test_a_misspelt_kind_is_refused(project, cli):
    outcome = cli("audit", project.write(ROWS), "--ignore", "duplicates")
    assert outcome.status == 2
    assert 'Did you mean "duplicate"?' in outcome.err


def test_without_weights_it_says_how_to_go_on(project, cli, monkeypatch):
    def offline(**_):
        raise UnavailableError("No network.")

    monkeypatch.setattr(opinions, "load_encoder", offline)
    outcome = cli("audit", project.write(ROWS))
    assert outcome.status == 3
    assert " ".join(EXACT_ONLY) in outcome.err
    assert cli("audit", "bot.csv", *EXACT_ONLY).status == 0


@pytest.mark.parametrize(
    "rows",
    [
        utterances("book"),
        [Row("a", "x"), Row("b", "y")],
        [Row("same", "x"), Row("same", "y")],
        [Row("?!", "x"), Row("🙂", "x"), Row("…", "y"), Row("nothing", None)],
    ],
)
def test_degenerate_data_draws_no_suspicion(project, toy_encoder, rows):
    with np.errstate(all="raise", under="ignore"):
        findings = intentbench.audit(project.write(rows))
    assert "suspect-label" not in {each.kind for each in findings}


def test_neither_row_order_nor_blocks_change_an_opinion(toy_encoder, monkeypatch):
    whole = opinions.second_opinions(ROWS)
    monkeypatch.setattr(opinions, "BLOCK", 32)
    in_blocks = opinions.second_opinions(ROWS[::-1])
    assert [each.row for each in in_blocks] == [each.row for each in whole]
    assert [e.doubt for e in in_blocks] == pytest.approx([e.doubt for e in whole], abs=1e-2)


def test_memory_is_far_below_a_score_per_row_and_intent(toy_encoder, monkeypatch):
    monkeypatch.setattr(opinions, "BLOCK", 128)
    monkeypatch.setattr(opinions, "LANDMARKS", 64)
    rows = [Row(f"{number % 100} {number // 100}", str(number % 2000)) for number in range(4000)]
    tracemalloc.start()
    try:
        opinions.second_opinions(rows)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 4 * 4000 * 2000 / 2


def test_test_rows_and_out_of_scope_rows_are_checked_too(project, cli, toy_encoder):
    unseen = without(bot(count=24), ROWS)
    train = [*ROWS, Row("tell me a joke", None), Row("bookh bookg bookf the", None)]
    test = [Row("sing a song", None), Row(unseen[0].text, "track"), *unseen[1:]]
    test.append(Row("priceh priceg pricef the", None))
    outcome = cli(
        "audit", project.write(train), "--test", project.write(test, "test.csv"), "--json"
    )

    places = ["bot.csv:123", "test.csv:27", "test.csv:3"]
    assert sorted(found(outcome)) == [("suspect-label", [place]) for place in places]
    assert "is labelled (out of scope), but looks like book" in outcome.out


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("find_dok", 'Did you mean "find_dock"? If not, give'),
        ("Fnid_dock", 'Did you mean "find_dock"? If not, give'),
        ("out_of_scop", 'Did you mean "out_of_scope"? If not, give'),
        ("find_bike", "Give"),
    ],
)
def test_a_tiny_intent_may_be_a_misspelling(project, name, step):
    rows = [*bot(["find_dock", "hours"]), Row("where is it", name)]
    [finding] = intentbench.audit(project.write(rows), ignore=EXACT_ONLY[1::2])

    assert finding.message == f"{name} has only 1 example. {step} it at least 5."
