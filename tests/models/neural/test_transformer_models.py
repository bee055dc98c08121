"""What is particular to each model on a transformer."""

import math
from collections import Counter
from itertools import permutations

import pytest

pytest.importorskip("torch")

import torch

from intentbench.core.errors import DataWarning, InputError
from intentbench.core.rows import Row
from intentbench.models.neural.transformer import dnnc
from intentbench.models.neural.transformer.fine_tuned import epochs_for
from intentbench.models.neural.transformer.model import Classifier
from intentbench.models.neural.transformer.nli_fsl import Shortlist, log_odds
from intentbench.splits.seen_novel import SeenNovel
from intentbench.splits.split import Split
from tests.models.contract import ROWS

BOT = Split("bot", ROWS)
NOVEL = ["play_music", "Rate book", "x", "y"]


def seen_novel(shots):
    """Four seen intents of six rows, and four novel ones."""
    supports = [row for index, row in enumerate(ROWS) if index % 6 < shots]
    supports += [Row(f"{intent} {number}", intent) for intent in NOVEL for number in range(shots)]
    return SeenNovel(ROWS, supports, [], tuple(NOVEL)).split("bot", novel_only=False)


@pytest.fixture
def lesson(monkeypatch):
    """What a model asks to be fine-tuned on. No training takes place."""
    asked = {}

    def note(self, inputs, row_losses, batches, plan, run, **options):
        asked.update(inputs=inputs, row_losses=row_losses, batches=batches, plan=plan, **options)

    monkeypatch.setattr(Classifier, "fine_tune", note)
    return asked


@pytest.fixture
def scored(monkeypatch):
    """The inputs that have been scored."""
    inputs, logits = [], Classifier.logits
    monkeypatch.setattr(Classifier, "logits", lambda *a: (inputs.extend(a[1]), logits(*a))[1])
    return inputs


@pytest.fixture
def odds(monkeypatch):
    """Sets the log-odds of each hypothesis, in the last of three outputs."""
    table = {}

    def logits(self, pairs):
        return torch.tensor([[0.0, -math.inf, table[hypothesis]] for _, hypothesis in pairs])

    monkeypatch.setattr(Classifier, "logits", logits)
    return table


def targets_of(lesson, outputs=2):
    """Each pair's target, from the slope of its loss where entailment has even odds."""
    rows = list(range(len(lesson["inputs"])))
    logits = torch.zeros(len(rows), outputs)
    logits[:, -1] = math.log(outputs - 1)
    lesson["row_losses"](logits.requires_grad_(), rows).sum().backward()
    return (0.5 - logits.grad[:, -1]).tolist()


def test_the_epochs_are_the_papers_for_each_of_its_sizes():
    assert [epochs_for(size) for size in (5, 29.8, 30, 100, 156)] == [50, 18, 18, 5, 5]


def test_each_epoch_has_every_row_once_in_a_new_order(fitted, lesson):
    fitted("bert-base", BOT, batch_size=10)

    assert [len(batch) for batch in lesson["batches"]] == [10, 10, 4] * 18
    first, second = (sum(lesson["batches"][at : at + 3], []) for at in (0, 3))  # noqa: RUF017
    assert first != second
    assert sorted(first) == sorted(second) == list(range(24))
    assert lesson["plan"].warmup_steps == 6


def test_a_warm_up_in_steps_is_kept_even_if_training_ends_first(fitted, lesson):
    fitted("nli-fsl-paper", BOT)

    assert lesson["plan"].warmup_steps == 1000 > len(lesson["batches"])


@pytest.mark.usefixtures("lesson")
def test_scoring_in_chunks_changes_no_score(fitted, monkeypatch):
    network = fitted("bert-base", BOT).model._classifier
    texts = [" ".join([row.text] * (1 + index % 4)) for index, row in enumerate(ROWS)]
    whole = network.embed(texts)

    monkeypatch.setattr("intentbench.models.neural.transformer.model.INPUTS_PER_CHUNK", 5)

    torch.testing.assert_close(network.embed(texts), whole)


@pytest.mark.usefixtures("lesson")
def test_a_text_is_read_up_to_max_tokens_and_no_further(fitted):
    network = fitted("bert-base", BOT, max_tokens=60).model._classifier

    # Two of the tokens mark the start and the end.
    shorter, longest, too_long = network.embed(["zoo " * words for words in (57, 58, 59)])

    assert not torch.allclose(shorter, longest, atol=1e-5)
    torch.testing.assert_close(longest, too_long)


def test_the_hint3_recipe_weighs_each_class_alike(fitted, lesson):
    fitted("bert-hint3", Split("bot", ROWS[:8]))

    assert lesson["weights"].tolist() == pytest.approx([1 / 2] * 2 + [1 / 6] * 6)
    assert (lesson["stopping"].every, lesson["stopping"].patience) == (1, 5)


@pytest.mark.parametrize(
    ("name", "settings", "seen_pairs", "novel_pairs"),
    [
        ("nli-fsl", {}, 24 * 3, 8 * 3),
        ("nli-fsl", {"ratio": 1}, 24 * 2, 8 * 2),
        ("nli-fsl", {"train_on": "novel"}, 0, 8 * 3),
        ("nli-fsl-as-coded", {}, 24 * 3, 8 * 4),
        ("nli-fsl-zero-shot", {}, 24 * 3, 0),
    ],
)
def test_nli_fsl_pairs_stay_in_their_blocks(
    name, settings, seen_pairs, novel_pairs, fitted, lesson
):
    fitted(name, seen_novel(2), **settings)

    seen = {row.text for row in ROWS} | {row.intent for row in ROWS}
    blocks = Counter((text in seen, label in seen) for text, label in lesson["inputs"])
    assert blocks == Counter({(True, True): seen_pairs, (False, False): novel_pairs})


def test_nli_fsl_loss_is_the_cross_entropy_of_its_two_logits(fitted, lesson):
    fitted("nli-fsl", BOT)
    entailed = [text.startswith(label) for text, label in lesson["inputs"]]
    rows = [entailed.index(True), entailed.index(False)]

    losses = lesson["row_losses"](torch.tensor([[1.0, 3.0]] * 2).log(), rows)

    assert losses.tolist() == pytest.approx([-math.log(3 / 4), -math.log(1 / 4)])


@pytest.mark.parametrize(("least_steps", "steps"), [(0, 6), (6, 6), (7, 8)])
def test_small_data_gets_more_epochs(least_steps, steps, fitted, lesson):
    fitted("nli-fsl", BOT, least_steps=least_steps)

    assert len(lesson["batches"]) == steps


@pytest.mark.usefixtures("lesson")
@pytest.mark.parametrize(
    ("settings", "hypotheses"),
    [
        ({}, ["rate book", "play music"]),
        ({"raw_names": True}, ["Rate book", "play_music"]),
        (
            {"template": "about {}", "descriptions": {"PlayMusic": "some jazz"}},
            ["about rate book", "some jazz"],
        ),
    ],
)
def test_what_stands_for_an_intent(settings, hypotheses, fitted, scored):
    fitted("nli-fsl", seen_novel(1), **settings).predict(["jazz"], NOVEL[:2])

    assert scored == [("jazz", hypothesis) for hypothesis in hypotheses]


@pytest.mark.parametrize(
    ("settings", "hypothesis"),
    [
        ({}, "play music"),
        ({"raw_names": True}, "PlayMusic"),
        ({"raw_names": True, "lower_case": True}, "playmusic"),
        ({"template": "about {}"}, "about play music"),
        ({"descriptions": {"play_music": "Some jazz"}}, "Some jazz"),
    ],
)
def test_nli_fsl_is_asked_the_very_pairs_that_it_trained_on(
    settings, hypothesis, fitted, lesson, scored
):
    rows = [Row("JAZZ", "PlayMusic"), Row("Loan", "get_loan")]

    fitted("nli-fsl", Split("bot", rows), **settings).predict(["JAZZ", "Loan"])

    assert sorted(lesson["inputs"]) == sorted(scored)
    assert ("jazz" if "lower_case" in settings else "JAZZ", hypothesis) in scored


@pytest.mark.parametrize(("kind", "outputs"), [("bert", 2), ("nli", 3)])
def test_nli_fsl_is_taught_that_a_text_entails_its_own_intent_alone(kind, outputs, fitted, lesson):
    fitted("nli-fsl", BOT, kind)

    own = [text.startswith(label) for text, label in lesson["inputs"]]
    assert targets_of(lesson, outputs) == pytest.approx(list(map(float, own)), abs=1e-6)


def test_the_seed_draws_nli_fsls_negatives_and_batches(fitted, lesson):
    def drawn(seed):
        fitted("nli-fsl", BOT, seed=seed)
        return set(lesson["inputs"]), lesson["batches"]

    first, again, other = map(drawn, (0, 0, 1))

    assert first == again
    assert (first[0] != other[0], first[1] != other[1]) == (True, True)


@pytest.mark.parametrize(("name", "segments"), [("nli-fsl", True), ("nli-fsl-as-coded", False)])
def test_only_the_authors_code_trains_without_segments(name, segments, fitted, lesson):
    fitted(name, BOT)

    assert lesson["segments"] is segments


def test_weights_that_never_learnt_nli_cannot_answer_untrained(fitted):
    with pytest.raises(InputError, match="not trained for NLI"):
        fitted("nli-fsl-untrained", BOT, "bert")


@pytest.mark.usefixtures("lesson")
@pytest.mark.parametrize(
    ("candidates", "intent", "chance"),
    [(None, "music", 0.9), (["zoo", "bank"], "zoo", 0.8), (["weather", "bank"], "bank", 0.2)],
)
def test_the_likeliest_candidate_wins_and_its_rivals_do_not_lower_its_confidence(
    candidates, intent, chance, fitted, odds
):
    odds.update(bank=-math.log(4), music=math.log(9), weather=-5.0, zoo=math.log(4))

    [answer] = fitted("nli-fsl", BOT, "nli").predict(["jazz"], candidates)

    assert answer == (intent, pytest.approx(chance))


@pytest.mark.usefixtures("lesson")
def test_a_description_of_no_intent_is_reported(fitted):
    with pytest.warns(DataWarning, match='musik. Did you mean "music"'):
        fitted("nli-fsl", BOT, descriptions={"musik": "jazz"})


def test_an_untrained_nli_model_answers_with_its_own_probability_of_entailment(fitted, updates):
    model = fitted("nli-fsl-untrained", BOT, "nli", template="{}")
    intents = ["bank", "music", "weather", "zoo"]
    chances = model.model._classifier.logits([("jazz", each) for each in intents]).softmax(1)[:, 2]

    [(intent, confidence)] = model.predict(["jazz"])

    assert (intent, confidence) == (intents[chances.argmax()], pytest.approx(chances.max().item()))
    assert not updates


@pytest.mark.usefixtures("lesson", "retriever")
def test_the_shortlist_scores_only_the_nearest_candidates(fitted, scored):
    model = fitted("nli-fsl-shortlist", BOT, shortlist=2)

    model.predict(["jazz piano rain"])
    model.predict(["jazz piano guitar rain snow loan"], ["bank", "weather", "zoo"])

    assert [label for _, label in scored] == ["music", "weather", "weather", "bank"]


@pytest.mark.usefixtures("lesson", "retriever")
def test_an_intent_off_the_shortlist_never_wins(fitted, odds):
    odds.update(bank=9.0, music=-3.0, weather=-2.0, zoo=9.0)
    model = fitted("nli-fsl-shortlist", BOT, "nli", shortlist=2)

    answers = model.predict(["jazz piano rain", "jazz piano lions"])

    assert [answer.intent for answer in answers] == ["weather", "zoo"]


@pytest.mark.usefixtures("lesson", "retriever")
def test_the_shortlist_knows_an_intent_by_its_examples_too(fitted, scored):
    rows = [Row(row.text, row.intent[::-1]) for row in ROWS]

    fitted("nli-fsl-shortlist", Split("bot", rows), shortlist=1).predict(["jazz", "rain", "lions"])

    assert [label[::-1] for _, label in scored] == ["music", "weather", "zoo"]


@pytest.mark.usefixtures("retriever")
def test_many_examples_give_a_hypothesis_no_lead_on_the_shortlist():
    shortlist = Shortlist.of("any", [["jazz rain"] * 9, ["loan", "lions"], ["jazz"], ["lions"]])

    nearest = shortlist.nearest(["jazz", "loan lions", "lions"], [0, 1, 2, 3], 2)

    assert nearest.tolist() == [[2, 0], [1, 3], [3, 1]]


def test_log_odds_merge_the_other_outcomes():
    odds = log_odds(torch.tensor([[0.1, 0.6, 0.3]]).log(), entailed=1)

    assert odds.item() == pytest.approx(math.log(0.6 / 0.4))


def test_protobert_answers_with_the_nearest_mean_of_k_supports(fitted, lesson):
    split = seen_novel(2)
    model = fitted("protobert", split)
    embed = model.model._classifier.embed
    supports = [*split.supports, *(row for row in split.train if row.intent in NOVEL)]
    means = {
        intent: embed([row.text for row in supports if row.intent == intent]).mean(0).tolist()
        for intent in split.candidates
    }
    texts = [row.text for row in ROWS]

    nearest = [min(means, key=lambda i: math.dist(means[i], own)) for own in embed(texts).tolist()]

    assert [each.intent for each in model.predict(texts)] == nearest
    assert sorted(lesson["inputs"]) == sorted(texts)


def test_dnnc_pairs_every_two_examples_in_both_orders():
    groups = {intent: [f"{intent}{shot}" for shot in range(5)] for intent in "abcdefg"}

    pairs, same = dnnc.example_pairs(groups)

    assert Counter(same) == {True: 7 * 5 * 4, False: 7 * 6 * 5**2}
    assert len(set(pairs)) == len(pairs)
    assert same == [first[0] == second[0] for first, second in pairs]


def test_dnnc_loss_is_the_divergence_from_targets_smoothed_by_the_share_of_positives():
    targets = dnnc.smoothed_targets([True, False, False, False], 0.1)

    [loss] = dnnc.divergences(torch.tensor([4.0]).log(), targets[:1])

    assert targets.tolist() == pytest.approx([0.925, 0.025, 0.025, 0.025])
    expected = (0.925 * math.log(0.925 / 0.8) + 0.075 * math.log(0.075 / 0.2)) / 2
    assert loss.item() == pytest.approx(expected, rel=1e-4)


def test_one_shot_dnnc_trains_on_five_seen_rows_and_searches_the_supports(fitted, lesson, scored):
    fitted("dnnc", seen_novel(1), "nli").predict(["JAZZ"], ["Rate book", "zoo"])

    examples = 4 * 5 + 4
    assert len(lesson["inputs"]) == examples * (examples - 1)
    assert scored == [("jazz", "rate book 0"), ("jazz", "zoo lions")]


def test_dnnc_is_taught_smoothed_targets_on_lower_case_pairs(fitted, lesson):
    rows = [Row(row.text.upper(), row.intent) for row in ROWS[4:8]]

    fitted("dnnc", Split("bot", rows), "nli", smoothing=0.3, epochs=2, batch_size=5)

    assert set(lesson["inputs"]) == set(permutations([row.text for row in ROWS[4:8]], 2))
    # A third of the pairs are positive. The loss is a mean over two outcomes, so its slope is half.
    same = [first.split()[0] == second.split()[0] for first, second in lesson["inputs"]]
    wanted = [2 * target - 0.5 for target in targets_of(lesson, 3)]
    assert wanted == pytest.approx([0.8 if each else 0.1 for each in same], abs=1e-6)
    assert [len(batch) for batch in lesson["batches"]] == [5, 5, 2] * 2


@pytest.mark.usefixtures("lesson")
def test_dnnc_answers_with_its_one_best_example(fitted, odds):
    rows = ROWS[4:8]
    odds.update(zip([row.text for row in rows], [-9.0, 3.0, 2.0, 2.0], strict=True))

    [answer] = fitted("dnnc", Split("bot", rows), "nli").predict(["jazz"])

    assert answer == ("zoo", pytest.approx(1 / (1 + math.exp(-3))))


def test_the_seed_draws_dnncs_examples_and_it_searches_those_that_it_trained_on(
    fitted, lesson, scored
):
    drawn = []
    for seed in (0, 1):
        scored.clear()
        fitted("dnnc", BOT, "nli", seed=seed, shots=2).predict(["jazz"])
        drawn.append({example for _, example in scored})
        assert {first for first, _ in lesson["inputs"]} == drawn[-1]

    assert (len(drawn[0]), drawn[0] != drawn[1]) == (8, True)


@pytest.mark.parametrize(("shots", "expected"), [(1, "ca"), (3, "cab"), (9, "cabd")])
def test_dnnc_keeps_every_support_and_tops_up_with_other_rows(shots, expected):
    assert dnnc.topped_up(list("ca"), list("abcd"), shots) == list(expected)


def test_dnnc_does_not_train_without_a_positive_pair(fitted, lesson):
    fitted("dnnc", Split("bot", ROWS[::6]), "nli")

    assert not lesson
