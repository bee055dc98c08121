"""What we use of torch beyond its public API, and the errors of an encoder that runs on it."""

from contextlib import suppress

import pytest

from intentbench.core.errors import InputError

torch = pytest.importorskip("torch", reason="it needs the torch extra")

from intentbench.encoders.devices import choose_dtype, repeatably  # noqa: E402
from intentbench.encoders.torch_network import TorchNetwork  # noqa: E402
from intentbench.models.neural import layers  # noqa: E402


@pytest.mark.parametrize(("has_it", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_precision_follows_the_cpus_public_capabilities(monkeypatch, has_it, dtype):
    monkeypatch.delattr(torch.cpu, "_is_avx512_bf16_supported", raising=False)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_it}, False)

    assert choose_dtype(torch.device("cpu")) == dtype


@pytest.mark.parametrize(("device", "keeps_order"), [("cuda", True), ("cpu", False)])
@pytest.mark.parametrize("callers", [True, False])
def test_a_gpu_adds_in_a_fixed_order_and_the_callers_choice_comes_back(
    device, keeps_order, callers, request
):
    request.addfinalizer(lambda: torch.use_deterministic_algorithms(False))
    torch.use_deterministic_algorithms(callers)

    with suppress(KeyboardInterrupt), repeatably(torch.device(device)):
        inside = torch.are_deterministic_algorithms_enabled()
        raise KeyboardInterrupt

    assert inside == (keeps_order or callers)
    assert torch.are_deterministic_algorithms_enabled() == callers
    assert torch.utils.deterministic.fill_uninitialized_memory


@pytest.mark.parametrize(
    "operator",
    [None, lambda *_: torch.zeros(2, 4, dtype=torch.bfloat16)],
    ids=["removed", "changed"],
)
def test_a_frozen_layer_is_right_without_the_private_operators(monkeypatch, request, operator):
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", operator, raising=False)
    layers._onednn_works.cache_clear()
    request.addfinalizer(layers._onednn_works.cache_clear)
    layer = layers.Linear(4, 4, dtype=torch.bfloat16)
    for weight in layer.parameters():
        torch.nn.init.ones_(weight)

    layer.freeze()

    assert layer(torch.ones(2, 4, dtype=torch.bfloat16)).unique().tolist() == [5]


@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
def test_the_damaged_file_is_named(tmp_path, name):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / name).write_text("{ half")

    with pytest.raises(InputError, match=f"{name}: is damaged"):
        TorchNetwork(str(tmp_path)).load()
