"""The packed network against transformers' own, on the padded batch."""

import pytest

pytest.importorskip("torch")
pytest.importorskip("transformers")

import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from intentbench.encoders.weights import read_tokenizer
from intentbench.models.neural import layers
from intentbench.models.neural.layers import dropout
from intentbench.models.neural.training import Checkpoint, Optimisation, Run
from intentbench.models.neural.transformer import model as classifier_module
from intentbench.models.neural.transformer.model import Classifier
from intentbench.models.neural.transformer.network import Pretrained, our_name

CPU = torch.device("cpu")
TEXTS = ["zoo lions tigers zebras rain", "bank", "music jazz piano", "snow sun", "loan " * 9]
PAIRS = list(zip(TEXTS, ["zoo", "bank loan", "music", "weather", "zoo"], strict=True))
CLASSES = torch.tensor([0, 1, 1, 0, 1])


def ours(folder, **head):
    pretrained = Pretrained(folder)
    network = pretrained.network(**{"classes": None} | head)
    return Classifier(network, read_tokenizer(pretrained.model), 128, CPU, torch.float32)


def padded(folder, inputs, segments):
    tokenizer = read_tokenizer(folder)
    tokenizer.enable_padding(pad_id=1)
    encodings = tokenizer.encode_batch(inputs)
    fields = {"input_ids": "ids", "attention_mask": "attention_mask"}
    fields |= {"token_type_ids": "type_ids"} if segments else {}
    return {key: torch.tensor([getattr(e, own) for e in encodings]) for key, own in fields.items()}


def theirs(folder):
    return transformers.AutoModelForSequenceClassification.from_pretrained(folder)


def row_losses(logits, rows):
    return torch.nn.functional.cross_entropy(logits, CLASSES[rows], reduction="none")


def by_our_names(model):
    named = model.named_parameters()
    return {our_name(name).removeprefix("pooler."): weight for name, weight in named}


@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta"])
@pytest.mark.parametrize("inputs", [TEXTS, PAIRS], ids=["texts", "pairs"])
@pytest.mark.parametrize("tokens_per_pass", [2048, 12])
def test_loss_and_gradients_equal_the_padded_batchs(
    tiny, kind, inputs, tokens_per_pass, monkeypatch
):
    reference = theirs(tiny(kind))
    expected = reference(**padded(tiny(kind), inputs, kind == "bert"), labels=CLASSES).loss
    expected.backward()
    classifier, found = ours(tiny(kind)), []
    monkeypatch.setattr(layers, "CPU_TOKENS_PER_PASS", tokens_per_pass)
    monkeypatch.setattr(classifier_module, "train", lambda *given: found.append(given[2]))

    classifier.fine_tune(inputs, row_losses, [], None, None)
    parts = list(found[0]([0, 1, 2, 3, 4]))
    sum(parts).backward()

    assert (len(parts) > 1) == (tokens_per_pass == 12)
    torch.testing.assert_close(sum(parts), expected)
    torch.testing.assert_close(
        {name: weight.grad for name, weight in classifier.network.named_parameters()},
        {name: weight.grad for name, weight in by_our_names(reference).items()},
    )


def test_a_whole_training_ends_with_the_weights_of_the_plain_one(tiny):
    batches = [[0, 1, 2], [3, 4], [4, 0, 2], [1, 3]]
    reference = theirs(tiny("bert"))
    groups = [
        {"params": [w for w in reference.parameters() if w.ndim == rank], "weight_decay": decay}
        for rank, decay in ((2, 0.5), (1, 0.0))
    ]
    optimiser = torch.optim.AdamW(groups, lr=0.01, eps=1e-4)
    schedule = transformers.get_linear_schedule_with_warmup(optimiser, 1, len(batches))
    for batch in batches:
        inputs = padded(tiny("bert"), [TEXTS[row] for row in batch], segments=True)
        reference(**inputs, labels=CLASSES[batch]).loss.backward()
        torch.nn.utils.clip_grad_norm_(reference.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    classifier = ours(tiny("bert"))
    plan = Optimisation(0.01, weight_decay=0.5, epsilon=1e-4, warmup_steps=1, decays=True)

    classifier.fine_tune(TEXTS, row_losses, batches, plan, Run("", 0, Checkpoint("key")))

    # That includes the embeddings of words that were never read, which only decay.
    torch.testing.assert_close(dict(classifier.network.named_parameters()), by_our_names(reference))


def test_a_sentence_vector_is_the_dense_layer_over_the_mean_state(tiny):
    folder = tiny("sentence")
    inputs = padded(folder, TEXTS, segments=False)
    mask = inputs["attention_mask"][..., None]
    states = transformers.AutoModel.from_pretrained(folder)(**inputs).last_hidden_state
    classifier = ours(folder, classes=2, sentence_vector=True)

    torch.testing.assert_close(classifier.embed(TEXTS), (states * mask).sum(1) / mask.sum(1))
    dense = load_file(f"{folder}/2_Dense/model.safetensors")
    assert classifier.network.dense.weight.equal(dense["linear.weight"])


def test_frozen_bfloat16_weights_give_nearly_the_float32_states(tiny):
    pretrained = Pretrained(tiny("bert"))
    frozen = Classifier(
        pretrained.network(None), read_tokenizer(pretrained.model), 128, CPU, torch.bfloat16
    )
    frozen.freeze()

    expected = ours(tiny("bert")).embed(PAIRS)
    torch.testing.assert_close(frozen.embed(PAIRS), expected, atol=0.05, rtol=0)


def test_attention_with_dropout_averages_to_attention_without():
    torch.manual_seed(0)
    query, key, value = torch.randn(3, 5, 8).repeat(1, 4000, 1)
    layout = layers.Packing([2, 3] * 4000, CPU)

    dropped = layout.attend(query, key, value, heads=2, drop=0.1).view(4000, 5, 8)

    assert dropped.std(0).min() > 0
    plain = layout.attend(query, key, value, heads=2)[:5]
    torch.testing.assert_close(dropped.mean(0), plain, atol=0.04, rtol=0)


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_dropout_zeroes_its_share_at_every_position_and_rescales_the_rest(share):
    torch.manual_seed(0)
    dropped = dropout(torch.ones(50_001, 4), share)

    assert dropped.unique().tolist() == pytest.approx([0, 1 / (1 - share)])
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([share] * 4, abs=0.01)


def test_short_sequences_share_a_pass_and_one_over_the_budget_has_its_own():
    groups = layers.passes([5, 7, layers.CPU_TOKENS_PER_PASS + 1], CPU)

    assert sorted(map(sorted, groups)) == [[0, 1], [2]]


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=30))
def test_passes_cover_each_sequence_once_and_keep_to_the_budget(lengths):
    groups = list(layers.passes(lengths, CPU))

    assert sorted(position for group in groups for position in group) == list(range(len(lengths)))
    for group in groups:
        assert len(group) == 1 or sum(lengths[at] for at in group) <= layers.CPU_TOKENS_PER_PASS
