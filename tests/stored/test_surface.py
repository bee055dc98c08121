"""What a released manual shows keeps working. `surface.py` makes the list.

Each release had to pass this test, so the list of the last one covers those before it.
"""

import json
import pkgutil
from pathlib import Path

import pytest

import intentbench
from tests.stored import surface

RELEASED = json.loads((Path(__file__).parent / "surface.json").read_bytes())
# The manual calls these arguments ignored, so they are not promised.
IGNORED = {"recommend_threshold": ("settings", "options", "registry")}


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


@pytest.mark.parametrize(
    ("name", "arguments"), released("functions").items(), ids=released("functions")
)
def test_a_function_takes_the_released_arguments(name, arguments):
    promised = [each for each in arguments if each[0] not in IGNORED.get(name, ())]

    assert not breaks_calls(promised, surface.parameters(getattr(intentbench, name)))


@pytest.mark.parametrize(("name", "members"), released("members").items(), ids=released("members"))
def test_a_class_or_a_functions_result_keeps_its_members(name, members):
    now = surface.members_given_by(name)

    assert members.keys() - now.keys() == set()
    assert [name for name, old in members.items() if old and breaks_calls(old, now[name])] == []


def imported(path):
    try:
        return pkgutil.resolve_name(path)
    except ModuleNotFoundError as error:
        if error.name.startswith("intentbench"):
            raise
        pytest.skip(f"it needs {error.name}")


@pytest.mark.parametrize("path", released("paths")["all"])
def test_a_path_that_the_manual_shows_can_be_imported(path):
    assert callable(imported(path))


@pytest.mark.parametrize(("path", "settings"), released("models").items(), ids=released("models"))
def test_a_model_keeps_its_path_and_settings(path, settings):
    assert set(settings) <= {name for name, *_ in surface.parameters(imported(path))}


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
