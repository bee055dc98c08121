import pytest

pytest.importorskip("torch")

import numpy as np
import torch
from torch.nn import functional

from intentbench.encoders.torch_network import TorchNetwork
from intentbench.splits.split import Split
from tests.models.contract import ROWS


@pytest.fixture
def cudnn_allowed(monkeypatch):
    """Whether cuDNN could have been chosen, at each call of torch's attention."""
    allowed, attend = [], functional.scaled_dot_product_attention

    def watched(*arguments, **options):
        allowed.append(torch.backends.cuda.cudnn_sdp_enabled())
        return attend(*arguments, **options)

    monkeypatch.setattr(functional, "scaled_dot_product_attention", watched)
    return allowed


def test_the_engine_keeps_attention_off_cudnn(fitted, cudnn_allowed):
    fitted("bert-base", Split("bot", ROWS), epochs=1).predict(["zoo lions", "jazz"])

    assert set(cudnn_allowed) == {False}
    assert torch.backends.cuda.cudnn_sdp_enabled()


def test_a_frozen_encoder_does_too(tiny, cudnn_allowed):
    TorchNetwork(tiny("bert")).token_states(np.array([[2, 7, 9, 3]]))

    assert set(cudnn_allowed) == {False}
