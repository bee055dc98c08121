"""Released import paths lead to today's objects."""

import pickle
import subprocess
import sys
from importlib import import_module

import pytest

import intentbench
from intentbench.aliases import ALIASES


@pytest.mark.parametrize(("alias", "homes"), ALIASES.items(), ids=ALIASES)
def test_an_alias_holds_the_very_objects_of_its_homes(alias, homes):
    released = import_module(f"intentbench.{alias}")

    assert not hasattr(released, "__file__"), "a real module would hide the alias"
    for home in map(import_module, (f"intentbench.{each}" for each in homes)):
        own = {n: v for n, v in vars(home).items() if getattr(v, "__module__", "") == home.__name__}
        public = {name: value for name, value in own.items() if name[0] != "_"}
        assert public.items() <= vars(released).items()


def test_what_a_release_pickled_opens():
    assert pickle.loads(b"cintentbench.data.rows\nRow\n.") is intentbench.Row


def test_a_released_module_is_an_attribute_and_an_unknown_one_is_an_error():
    code = "import intentbench as ib; print(ib.errors.InputError, ib.verdicts.gate.alarms.Alarm)"

    assert "InputError" in subprocess.check_output([sys.executable, "-c", code], text=True)
    with pytest.raises(ModuleNotFoundError):
        import_module("intentbench.api.nothing")
