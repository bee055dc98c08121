"""Programs that were written against a release keep working. `surface.py` makes the list."""

import json
import pkgutil
from importlib import import_module
from pathlib import Path

import pytest

import intentbench
from tests.stored import surface

RELEASED = json.loads((Path(__file__).parent / "v1/surface.json").read_bytes())


def released(part):
    prefix = f"{part} "
    found = {key.removeprefix(prefix): v for key, v in RELEASED.items() if key.startswith(prefix)}
    assert found
    return found


def breaks_calls(old, new):
    """Whether some call that suited the parameters `old` does not suit `new`."""
    now = {name: (kind, optional) for name, kind, optional in new}
    positional = [[n for n, kind, _ in each if "POSITIONAL" in kind] for each in (old, new)]
    was_required = {name for name, _, optional in old if not optional}
    return (
        positional[0] != positional[1][: len(positional[0])]
        or any(name not in now for name, *_ in old)
        or any(not optional and name not in was_required for name, (_, optional) in now.items())
    )


@pytest.mark.parametrize(
    "new",
    [
        lambda data: None,
        lambda seed=0, data="": None,
        lambda data, seed: None,
        lambda data, *, seed=0: None,
        lambda data, seed=0, *, more: None,
    ],
)
def test_the_check_of_parameters_can_fail(new):
    old = surface.parameters(lambda data, seed=0: None)

    assert breaks_calls(old, surface.parameters(new))
    assert not breaks_calls(old, surface.parameters(lambda data="", seed=0, *, more=1: None))


def test_exported_names_are_also_at_their_released_paths():
    for name, module in released("exports").items():
        assert name in intentbench.__all__
        assert getattr(import_module(module), name) is getattr(intentbench, name)


def test_functions_take_the_released_arguments():
    now = {name: surface.parameters(getattr(intentbench, name)) for name in released("functions")}

    assert [n for n, old in released("functions").items() if breaks_calls(old, now[n])] == []


@pytest.mark.parametrize(("path", "members"), released("types").items(), ids=released("types"))
def test_a_returned_type_keeps_its_path_and_members(path, members):
    now = surface.members(pkgutil.resolve_name(path))

    assert members.keys() <= now.keys()
    assert [name for name, old in members.items() if old and breaks_calls(old, now[name])] == []


@pytest.mark.parametrize(("path", "settings"), released("models").items(), ids=released("models"))
def test_a_model_keeps_its_path_and_settings(path, settings):
    try:
        model = pkgutil.resolve_name(path)
    except ModuleNotFoundError as error:
        if error.name.startswith("intentbench"):
            raise
        pytest.skip(f"it needs {error.name}")

    assert set(settings) <= {name for name, *_ in surface.parameters(model)}


def test_entries_fields_and_flags_are_all_there():
    registry = intentbench.load_registry()
    now = {
        "entries": vars(registry),
        "toml": surface.toml_fields(),
        "flags": surface.flags(),
        "pytest_flags": {"all": surface.pytest_flags()},
    }

    gone = [
        f"{part} {group} {name}"
        for part, present in now.items()
        for group, names in released(part).items()
        for name in names
        if name not in present[group]
    ]

    assert gone == []


def test_json_keys_are_all_there(cli, tmp_path, monkeypatch):
    surface.lay_out_project(tmp_path)
    monkeypatch.chdir(tmp_path)

    now = {each: surface.key_paths(cli(*each.split(), "--json").json) for each in surface.COMMANDS}

    gone = [(each, key) for each, keys in released("json").items() for key in {*keys} - now[each]]
    assert gone == []
