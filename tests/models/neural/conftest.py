from functools import cache

import numpy as np
import pytest

from intentbench.models.handle import ModelHandle
from intentbench.registry.loading import bundled_registry


@pytest.fixture(scope="module")
def one_thread():
    """Tiny tensors gain nothing from more, and lose much on a busy machine."""
    torch = pytest.importorskip("torch")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Gives the folder of a tiny model of the named kind."""
    pytest.importorskip("transformers")
    from tests.models.neural.tiny import write_model

    @cache
    def folder_of(kind):
        write_model(kind, folder := tmp_path_factory.mktemp(kind))
        return str(folder)

    return folder_of


@pytest.fixture
def tiny_entry(tiny, one_thread):
    """Gives a bundled entry with tiny weights of the named kind, and any other settings."""

    def entry_of(name, kind="bert", **settings):
        entry = bundled_registry().model(name)
        own = {key: tiny(kind) for key in ("weights", "vectors") if key in entry.settings}
        return entry.with_settings({"device": "cpu", "precision": "float32", **own, **settings})

    return entry_of


@pytest.fixture
def fitted(tiny_entry):
    """Gives the handle of such a model, trained on a split."""

    def fit(name, split, kind="bert", seed=0, **settings):
        handle = ModelHandle(name, tiny_entry(name, kind, **settings))
        handle.fit(split, seed)
        return handle

    return fit


@pytest.fixture
def retriever(monkeypatch):
    """Replaces the shortlist's encoder with one that counts each topic's words."""
    pytest.importorskip("torch")
    from intentbench.models.neural.transformer import nli_fsl
    from tests.models.contract import TOPICS

    class TopicCounts:
        def embed(self, texts):
            topics = [{topic, *words} for topic, words in TOPICS.items()]
            counts = [[len(own & {*text.split()}) for own in topics] for text in texts]
            # Unequal offsets, so that no two topics tie.
            counts = np.add(counts, [0.04, 0.03, 0.02, 0.01])
            return np.float32(counts / np.linalg.norm(counts, axis=1, keepdims=True))

    monkeypatch.setattr(nli_fsl, "load_encoder", lambda _: TopicCounts())


@pytest.fixture
def updates(monkeypatch):
    """The steps at which the optimiser has updated any network, as they come."""
    from intentbench.models.neural.training import Optimiser

    steps, update = [], Optimiser.update
    monkeypatch.setattr(Optimiser, "update", lambda *a: (steps.append(a[1]), update(*a)))
    return steps


@pytest.fixture
def interrupt(monkeypatch):
    """Runs some work, with a checkpoint at every step, until it is stopped at the given step."""
    from intentbench.models.neural import training
    from intentbench.models.neural.training import Optimiser

    def run(work, at):
        update = Optimiser.update

        def stopping(self, step):
            if step == at:
                raise KeyboardInterrupt
            update(self, step)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
            patch.setattr(training, "seconds_between_checkpoints", lambda _: 0)
            patch.setattr(Optimiser, "update", stopping)
            work()

    return run
