"""Cross-validation that depends on luck, or that goes wrong on small and repeated rows."""

import json
import os
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from intentbench.core.rows import Row, normalise
from intentbench.splits.folds import assign_folds
from tests.jobs.report.pages import Page
from tests.project import EXACT_ONLY
from tests.toys import INTENTS, bot

pytestmark = pytest.mark.filterwarnings("always::intentbench.core.errors.DataWarning")

sizes = st.dictionaries(
    st.sampled_from(["faq/parking", "faq/wifi", "faq", "Faq", "chat/wifi"]),
    st.integers(2, 25),
    min_size=2,
)


def corpus(sizes):
    return [
        Row(f"text {number} of {position}", intent)
        for position, (intent, size) in enumerate(sizes.items())
        for number in range(size)
    ]


@given(sizes=sizes, seed=st.integers(0, 9), data=st.data())
def test_row_order_never_changes_the_folds(sizes, seed, data):
    rows = corpus(sizes)
    shuffled = data.draw(st.permutations(rows))
    assert assign_folds(shuffled, 5, seed).fold_of == assign_folds(rows, 5, seed).fold_of


@given(before=sizes, after=sizes)
def test_no_edit_moves_a_pinned_row(before, after):
    pinned = assign_folds(corpus(before)).fold_of
    edited = assign_folds(corpus(after), pinned=pinned).fold_of
    shared = edited.keys() & pinned.keys()
    assert shared
    assert all(edited[text] == pinned[text] for text in shared)


def test_scores_and_baselines_are_the_same_in_every_process(project):
    rows = [Row(f"{row.text} {'the' * (n % 3)}", row.intent) for n, row in enumerate(bot(count=3))]
    rows += [Row(rows[0].text, "track"), Row("booka tracka", "price"), Row("hm", None)]
    script = (
        "import intentbench, json; intentbench.init('bot.csv', model='tfidf');"
        "print(json.dumps(intentbench.run('bot.csv', 'tfidf')[0].metrics))"
    )
    seen = []
    for hash_seed, order in (("1", rows), ("2", rows[::-1])):
        project.write(order)
        project.config.unlink()
        own = {"PYTHONHASHSEED": hash_seed, "INTENTBENCH_CACHE": f"cache{hash_seed}"}
        printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | own)
        seen.append((json.loads(printed), project.baseline.read_bytes()))
        project.baseline.unlink()
    assert seen[0] == seen[1]


def test_the_headline_pools_uneven_folds_everywhere(project, cli):
    candidates = (bot(["book", other], 3) for other in INTENTS[1:])
    rows, large = next(
        (rows, test)
        for rows in candidates
        for _, test in assign_folds(rows, 2).parts()
        if len(test) == 4
    )
    # Every row of the small fold is right, and one of the large: their mean would be 62.5%.
    project.answer(rows, large[1:])
    run = ("run", project.write(rows), "--model", "remote", "--folds", 2)
    assert cli(*run, "--json").json["results"][0]["metrics"]["accuracy"] == 0.5
    assert "Accuracy: 50.0% of" in " ".join(cli(*run).out.split())
    project.configure('[gates.bot]\ndata = "bot.csv"\nmodel = "remote"\nfolds = 2')
    # A bot at chance gets no first baseline, so it starts out right.
    project.answer(rows)
    project.pytest("--ib-update")
    project.answer(rows, large[1:])
    result = project.pytest("--ib-update", "--ib-summary", "gate.md")
    result.stdout.fnmatch_lines(["gate bot * 50.00 *", "*accuracy 50.0%*"])
    assert "accuracy 50.0%" in (project.folder / "gate.md").read_text()
    cli("report", "--out", "page.html", "--skip=audit", "--skip=curves", "--skip=papers")
    page = Page("page.html").text
    assert ("50.0" in page, "62.5" in page) == (True, False)


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("folds", [2, 5, 20])
def test_a_lone_utterance_is_trained_on_and_not_evaluated(project, cli, copies, folds):
    lone = [Row("shut it" + "!" * copy, "close_account") for copy in range(copies)]
    rows = [*bot(["track", "refund"], 6), *lone]
    run = ("run", project.write(rows), "--model", "words", "--folds", folds, "--seeds", 2)
    outcome = cli(*run, "--json")
    [result] = outcome.json["results"]
    [warning] = outcome.err.splitlines()
    assert "close_account" in warning
    assert (result["n_train"], result["n_test"]) == (12 + copies, 12)
    assert [each["text"] for each in result["not_evaluated"]] == [row.text for row in lone]
    assert 'close_account: "shut it" bot.csv:14' in cli(*run).out
    with pytest.warns(match="close_account"):
        assert all(set(lone) <= set(train) for train, _ in assign_folds(rows, folds).parts())


@given(sizes=sizes, count=st.integers(2, 10))
def test_folds_are_stratified_on_the_full_name(sizes, count):
    for train, test in assign_folds(corpus(sizes), count).parts():
        assert {row.intent for row in train} == set(sizes)
        for intent, tested in Counter(row.intent for row in test).items():
            assert tested <= -(-sizes[intent] // count)


@pytest.mark.parametrize(
    "spellings",
    [
        ("Freeze my card!", "freeze my card", "freeze  my card"),
        ("Straße sperren", "STRASSE SPERREN.", "strasse\u00a0sperren"),
        ("café ouvert ?", "cafe\u0301 ouvert", "ＣＡＦÉ ouvert"),
        ("冻结我的卡。", "冻结我的卡", "冻结我的卡！"),
    ],
)
def test_respellings_conflict_leak_and_share_a_fold(project, cli, spellings):
    first, second, third = spellings
    rows = [Row(first, "freeze"), Row(second, "lost_card"), *bot(["freeze", "lost_card"], 6)]
    test = project.write([Row(third, "freeze")], "test.csv")
    outcome = cli("audit", project.write(rows), "--test", test, "--json", *EXACT_ONLY)
    assert outcome.status == 1
    assert [(each["kind"], each["places"]) for each in outcome.json["findings"]] == [
        ("conflict", ["bot.csv:3", "bot.csv:2"]),
        ("leak", ["test.csv:2", "bot.csv:2", "bot.csv:3"]),
    ]
    for seed in range(10):
        for train, held_out in assign_folds(rows, 5, seed).parts():
            assert not {normalise(r.text) for r in train} & {normalise(r.text) for r in held_out}
