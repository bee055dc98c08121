"""`fast` chooses its encoder by the language of the training data."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import intentbench
from intentbench.core.errors import DataWarning, UnavailableError
from intentbench.core.rows import Row
from intentbench.encoders.encoder import unit
from intentbench.encoders.weights import weights_file
from intentbench.engine.experiment import Experiment
from intentbench.jobs.gate.bot import GatedBot
from intentbench.models.handle import suited
from intentbench.models.kernel.head import WORDING_WEIGHTS, best_wording_weight
from intentbench.models.kernel.reading import warn_unless_english
from intentbench.models.kernel.ridge import Features
from intentbench.models.language import is_english
from intentbench.registry.gates import Gate
from intentbench.registry.loading import bundled_registry
from intentbench.splits.split import Split

FAST, MULTILINGUAL = map(bundled_registry().model, ("fast", "fast-multilingual"))
ENGLISH = [f"{verb} my {thing}" for verb in ("find", "send", "stop") for thing in ("card", "bill")]
GERMAN = ["ich habe mein Passwort vergessen", "wo kann ich das Fahrrad abstellen", "wieviel kostet"]
# Only one message is foreign, so the folds that hold it out are English.
MIXED = [Row(text, text.split()[0]) for text in ENGLISH] + [Row("请帮我找到我的卡", "find")]


@pytest.mark.parametrize(
    "texts",
    [
        ["где моя карта"],
        ["我的卡123在哪里", "ok"],
        GERMAN,
        [*GERMAN, *ENGLISH],
        ["quiero cancelar mi pedido", "dónde está mi paquete", "necesito hablar con una persona"],
    ],
)
def test_another_language_is_recognised_and_warned_of(texts):
    assert not is_english(texts)
    with pytest.warns(DataWarning, match="fast-multilingual"):
        warn_unless_english(texts)


@pytest.mark.parametrize("texts", [[], ["👍", "42"], ["hii", "thx", "venmo"], [*ENGLISH, "да"]])
def test_a_few_odd_words_are_no_other_language(texts):
    assert is_english(texts)


@pytest.mark.parametrize("dataset", ["example", "curekart", "powerplay11"])
def test_nor_are_typos_and_jargon(mirror, dataset):
    assert is_english(row.text for row in intentbench.load_split(dataset).test)


def _suited(name, entry, texts):
    return suited(name, entry, Split("bot", [Row(text, "any") for text in texts]))


def test_fast_becomes_fast_multilingual_in_another_language():
    assert _suited("fast", FAST, GERMAN).settings == MULTILINGUAL.settings
    assert _suited("fast", FAST, ENGLISH).settings == FAST.settings
    assert not bundled_registry().model("fast-v1").other_languages


def test_a_users_own_settings_are_kept():
    weighted = _suited("fast", FAST.with_settings({"wording_weight": 3}), GERMAN)
    own_encoder = FAST.with_settings({"encoders": ["mine"]})

    assert weighted.settings == MULTILINGUAL.settings | {"wording_weight": 3}
    assert _suited("fast", own_encoder, GERMAN).settings == own_encoder.settings


def test_every_fold_has_the_encoder_that_all_the_rows_choose():
    tasks = Experiment(Split("bot", MIXED), "fast", FAST, seeds=2).tasks

    assert any(is_english(row.text for row in task.split.train) for task in tasks)
    assert [task.entry.settings for task in tasks] == [MULTILINGUAL.settings] * len(tasks)


@pytest.mark.parametrize(
    ("before", "after", "entry"), [(MIXED[:-1], MIXED, FAST), (MIXED, MIXED[:-1], MULTILINGUAL)]
)
def test_a_gates_two_bots_and_all_their_folds_share_an_encoder(before, after, entry):
    gate = Gate(data="bot.csv")
    old = GatedBot("bot", gate, FAST, Split("bot", before))
    new = GatedBot("bot", gate, FAST, Split("bot", after), earlier=old)

    experiments = [each for bot in (old, new) for each in bot.experiments(["hi"]).values()]

    settings = [task.entry.settings for each in experiments for task in each.tasks]
    assert settings[4:]
    assert settings == [entry.settings] * len(settings)


@pytest.mark.parametrize(("telling", "expected"), [("meaning", min), ("wording", max)])
def test_the_head_leans_on_whichever_view_tells_the_intents_apart(telling, expected):
    random, labels = np.random.default_rng(0), np.repeat(np.arange(8), 10)
    views = {name: random.normal(size=(80, 400)) for name in ("meaning", "wording")}
    views[telling] += 0.2 * random.normal(size=(8, 400))[labels]
    meaning, wording = (unit(each.astype(np.float32)) for each in views.values())

    chosen = best_wording_weight(Features(meaning, sparse.csr_array(wording)), labels)

    assert chosen == expected(WORDING_WEIGHTS)


def test_a_chinese_bot_is_trained_saved_and_understood_without_torch(tmp_path):
    try:
        weights_file(MULTILINGUAL.settings["encoders"][0], "model.safetensors")
    except UnavailableError as error:
        pytest.skip(str(error))
    script = """
import sys, intentbench
bot = {"a": ["取消订单", "这个订单不要了"], "b": ["我要退款", "把钱退给我"], "c": ["快递到哪了"]}
intentbench.train(bot, sys.argv[1])
print([each.intent for each in intentbench.predict(sys.argv[1], ["give my money back", "取消"])])
assert "torch" not in sys.modules
"""
    command = [sys.executable, "-c", script, tmp_path / "model"]

    done = subprocess.run(command, capture_output=True, text=True, check=True)

    assert done.stdout == "['b', 'a']\n"
    assert done.stderr.count("not in English") == 1
