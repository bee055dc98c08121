"""Whatever could change a result changes its key, and nothing else does.

Every field behind a task must be in `MATTERS` or in `IRRELEVANT`, so a new one fails here until it
is placed. An irrelevant one must also change nothing that the model is given.
"""

import importlib
import sys
from dataclasses import dataclass, fields, replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from intentbench.core.rows import Description, Row
from intentbench.engine import keys
from intentbench.engine.tasks import Task
from intentbench.models.handle import ModelHandle
from intentbench.registry.loading import bundled_registry
from intentbench.registry.models import ModelEntry
from intentbench.splits.split import Split

SPY = """
import numpy
import spy_helper

class Spy:
    keeps_order = {keeps_order}
    reads_logs = True
    def __init__(self, **settings): self.given = [settings]
    def fingerprint(self): return self.hardware
    def fit(self, texts, intents, *, seed, context):
        self.given += [texts, intents, seed, vars(context) | dict(split=None)]
    def predict(self, texts, candidates=None):
        self.given += [texts, candidates]
        return [None] * len(texts)

class Twin(Spy): pass
"""
ENTRY = {"class": "spy:Spy", "cache": True, "settings": {"rate": [1], "file": "named/deep"}}


@dataclass(frozen=True)
class World:
    """A task, and all around it that its answers may depend on."""

    task: Task
    keeps_order: bool
    named_file: str = "a"
    own_code: str = "a"
    imported_code: str = "a"
    library: str = "a"
    fingerprint: str = "a"
    protocol: int = 1

    def observe(self):
        """The key of the task's result, and all that the model is given."""
        Path("named/deep/a/b").mkdir(parents=True, exist_ok=True)
        Path("named/deep/a/b/file").write_text(self.named_file)
        Path("spy.py").write_text(f"# {self.own_code}" + SPY.format(keeps_order=self.keeps_order))
        Path("spy_helper.py").write_text(f"# {self.imported_code}")
        sys.modules.pop("spy", None)
        importlib.invalidate_caches()
        handle, split = self.task.handle(), self.task.split
        handle.model.hardware = self.fingerprint
        with patch.multiple(keys, PROTOCOL_VERSION=self.protocol, version=lambda _: self.library):
            key = self.task.keys(handle).result(split)
        handle.fit(split, self.task.seed)
        handle.predict([row.text for row in split.test], split.candidates)
        return key, handle.model.given


TEXTS = st.text("abc ", min_size=1, max_size=4)
INTENTS = st.sampled_from(["bank", "zoo", None])


def rows_of(**sizes):
    return st.lists(st.builds(Row, TEXTS, INTENTS), unique_by=lambda row: row.text, **sizes)


@st.composite
def worlds(draw):
    split = Split(
        "data",
        train=[Row("loan", "bank"), Row("lion", "zoo"), *draw(rows_of(max_size=3))],
        test=draw(rows_of(min_size=2, max_size=4)),
        descriptions=[Description("bank", "Money."), Description("zoo", "Animals.")],
        supports=[Row("loan", "bank"), Row("lion", "zoo")],
        novel=draw(st.sampled_from([(), ("zoo",)])),
        candidates=draw(st.sampled_from([None, ("bank", "zoo")])),
    )
    entry = ModelEntry.model_validate(ENTRY | {"trains_per_test": draw(st.booleans())})
    return World(Task("spy", entry, split, draw(st.integers(0, 3))), draw(st.booleans()))


def world(**changes):
    return lambda each: replace(each, **changes)


def task(**changes):
    return lambda each: replace(each, task=replace(each.task, **changes))


def entry(**changes):
    return lambda each: task(entry=each.task.entry.model_copy(update=changes))(each)


def split(name, change):
    def changed(each):
        own = each.task.split
        return task(split=replace(own, **{name: change(getattr(own, name))}))(each)

    return changed


def last_row(part, **changes):
    return split(part, lambda rows: [*rows[:-1], replace(rows[-1], **changes)])


def reversal(part):
    return split(part, lambda rows: rows[::-1])


def one_more(part):
    return split(part, lambda rows: [*rows, rows[0]])


def in_every_part(**changes):
    return [last_row(part, **changes) for part in ("train", "supports", "test")]


MATTERS = {
    "Row.text": in_every_part(text="new"),
    "Row.intent": [last_row(part, intent="new") for part in ("train", "supports")],
    "Split.train": [one_more("train")],
    "Split.supports": [one_more("supports")],
    "Split.test": [one_more("test"), reversal("test")],
    "Split.novel": [split("novel", lambda own: (*own, "bank"))],
    "Split.candidates": [split("candidates", lambda _: ("zoo",))],
    "Split.descriptions": [reversal("descriptions")],
    "Description.intent": [last_row("descriptions", intent="new")],
    "Description.text": [last_row("descriptions", text="new")],
    "Description.tool": [last_row("descriptions", tool='{"name": "zoo"}')],
    "Split.unlabelled": [split("unlabelled", lambda _: ["new"])],
    "Split.private": [split("private", lambda _: frozenset({"loan"}))],
    "Task.split": [one_more("train")],
    "Task.entry": [entry(settings={})],
    "Task.seed": [task(seed=9)],
    "Task.may_reuse": [task(may_reuse=False)],
    "ModelEntry.import_path": [entry(import_path="spy:Twin")],
    "ModelEntry.settings": [entry(settings=ENTRY["settings"] | {"rate": [2]})],
    "ModelEntry.other_languages": [entry(other_languages={"rate": [3]})],
    "ModelEntry.cache": [entry(cache=False)],
    "ModelEntry.trains_per_test": [
        lambda each: entry(trains_per_test=not each.task.entry.trains_per_test)(each)
    ],
    "World.task": [task(seed=9)],
    "World.keeps_order": [lambda each: replace(each, keeps_order=not each.keeps_order)],
    "World.named_file": [world(named_file="b")],
    "World.own_code": [world(own_code="b")],
    "World.imported_code": [world(imported_code="b")],
    "World.library": [world(library="b")],
    "World.fingerprint": [world(fingerprint="b")],
    "World.protocol": [world(protocol=2)],
}
IRRELEVANT = {
    "Row.file": in_every_part(file="moved.csv"),
    "Row.line": in_every_part(line=9),
    "Row.original": in_every_part(original="as written"),
    "Description.file": [last_row("descriptions", file="moved.json")],
    "Description.line": [last_row("descriptions", line=9)],
    # The name is told to the model, but differs between test sets that share one training.
    "Split.name": [split("name", lambda _: "renamed")],
    "Split.validation": [split("validation", lambda _: [Row("new", "zoo")])],
    "Split.threshold": [split("threshold", lambda _: 0.5)],
    "Task.model": [task(model="renamed")],
    "Task.siblings": [task(siblings=list)],
    "Task.fold": [task(fold=2)],
    "Task.timed": [task(timed=False)],
    "Task.ticket": [task(ticket="another")],
    "ModelEntry.description": [entry(description="new")],
    "ModelEntry.base": [entry(base="tfidf")],
    "ModelEntry.extra": [entry(extra="torch")],
    "ModelEntry.stand_in": [entry(stand_in="new")],
    "ModelEntry.minutes": [entry(minutes={"example/full": 1})],
    "ModelEntry.rows_per_minute": [entry(rows_per_minute=1)],
    "ModelEntry.gpu": [entry(gpu=True)],
}

quickly = settings(max_examples=4, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    for name in [name for name in sys.modules if name.startswith("spy")]:
        del sys.modules[name]


def test_every_field_is_known_to_matter_or_not():
    names = {
        f"{kind.__name__}.{each.name}"
        for kind in (Row, Description, Split, Task, World)
        for each in fields(kind)
    }
    names |= {f"ModelEntry.{name}" for name in ModelEntry.model_fields}

    assert sorted([*MATTERS, *IRRELEVANT]) == sorted(names)


@pytest.mark.parametrize("field", MATTERS)
@quickly
@given(before=worlds())
def test_changing_any_input_changes_the_key(field, before):
    key, _ = before.observe()

    for change in MATTERS[field]:
        assert change(before).observe()[0] != key


@pytest.mark.parametrize("field", IRRELEVANT)
@quickly
@given(before=worlds())
def test_what_the_model_cannot_see_leaves_the_key_alone(field, before):
    observed = before.observe()

    for change in IRRELEVANT[field]:
        assert change(before).observe() == observed


@pytest.mark.parametrize(
    "change", [reversal("train"), reversal("supports"), last_row("test", intent="new")]
)
@settings(quickly, max_examples=20)
@given(before=worlds(), has_training_rows=st.booleans())
def test_order_and_test_labels_matter_just_where_the_model_sees_them(
    change, before, has_training_rows
):
    before = before if has_training_rows else split("train", lambda _: [])(before)

    (old_key, old_view), (new_key, new_view) = before.observe(), change(before).observe()

    assert new_view == old_view or new_key != old_key
    # Out-of-scope rows reach even a model that keeps the order sorted.
    assert new_view != old_view or new_key == old_key or before.keeps_order


@quickly
@given(before=worlds())
def test_candidates_share_a_training_unless_the_model_trains_for_each(before):
    before.observe()
    handle = before.task.handle()
    handle.model.hardware = ""
    first, second = (
        keys.keys_of(handle, replace(before.task.split, candidates=each), 0)
        for each in (None, ("zoo",))
    )
    handle.model.hardware = "other"
    on_other_hardware = keys.keys_of(handle, before.task.split, 0)

    assert first.model == second.model != on_other_hardware.model
    assert (first.training != second.training) == before.task.entry.trains_per_test


def test_the_digests_that_recorded_runs_hold_stay_as_they_were_released():
    train, test = [Row("b", "zoo"), Row("a", "bank"), Row("c", None)], [Row("d", "zoo")]
    rows = Split("data", train, test, novel=("zoo",), supports=train[:1], candidates=("zoo",))
    own = ModelEntry.model_validate(ENTRY).with_settings({"object": range(2)})
    code = keys.Code({"spy.py": b"pass"})

    assert keys.rows_digest(rows)[:12] == "b2d7bcda4c86"
    assert keys.settings_digest(own)[:12] == "93a35092998d"
    assert code.digest[:12] == "25b43b1251b8"


def code_of(import_path, files):
    for name, source in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(source)
    importlib.invalidate_caches()
    return keys.code_of(ModelHandle("spy", ModelEntry.model_validate({"class": import_path})))


MODEL = "class Model:\n    def fit(self, *rows): pass\n    def predict(self, texts): pass\n"


@pytest.mark.parametrize(
    ("module", "file"), [("spy.sub.model", "spy/sub/model.py"), ("spy.sub", "spy/sub/__init__.py")]
)
def test_a_models_code_is_all_that_it_imports_nearby_in_any_way(module, file):
    imports = (
        "import spy_first, os.path\nfrom . import near\nfrom ..far import NAME\n"
        "def later():\n    import spy_late.part\n    from spy_package.inner import thing\n"
    )
    read = {
        file: imports + MODEL,
        "spy_first.py": "import spy_second",
        "spy_second.py": "import spy_first",
        "spy/sub/near.py": "",
        "spy/far.py": "NAME = 1",
        "spy_late/part.py": "",
        "spy_package/inner/__init__.py": "import torch",
    }

    code = code_of(f"{module}:Model", read | {"spy/unused.py": ""})

    assert code.sources == {name: source.encode() for name, source in read.items()}
    assert code.files == {Path(name).resolve() for name in read}
    assert code.packages == {
        "os",
        "torch",
        *(name.split("/")[0].removesuffix(".py") for name in read),
    }
    assert code.is_installed is False


@pytest.mark.parametrize("folder", ["site-packages", "dist-packages"])
def test_an_installed_models_code_is_its_own_package_alone(monkeypatch, folder):
    files = {"spy/a/model.py": "import spy.part, spy_other\n" + MODEL, "spy/part.py": ""}
    Path(folder).mkdir()
    monkeypatch.syspath_prepend(Path(folder).resolve())

    laid_out = {f"{folder}/{name}": text for name, text in (files | {"spy_other.py": ""}).items()}
    code = code_of("spy.a.model:Model", laid_out)

    assert (code.sources.keys(), code.is_installed) == (files.keys(), True)


@pytest.mark.parametrize("file", [None, "spy.so"])
def test_a_model_with_no_source_has_no_code(monkeypatch, file):
    module = type(sys)("spy")
    exec(MODEL, vars(module))
    vars(module).update({"__file__": file} if file else {})
    monkeypatch.setitem(sys.modules, "spy", module)

    assert code_of("spy:Model", {}) == keys.Code()


def test_code_is_that_which_was_imported_even_if_its_file_changes_later():
    first = code_of("spy:Model", {"spy.py": MODEL})

    assert code_of("spy:Model", {"spy.py": f"# edited\n{MODEL}"}) == first


def test_a_model_is_keyed_by_the_installed_libraries_that_it_imports(monkeypatch):
    def without_torch(name):
        if name == "torch":
            raise PackageNotFoundError(name)
        return version(name)

    monkeypatch.setattr(keys, "version", without_torch)
    code_of("spy:Model", {"spy.py": f"{MODEL}def later():\n    import json, sklearn, torch"})
    handle = ModelHandle("spy", ModelEntry.model_validate({"class": "spy:Model"}))

    assert keys.package_versions(handle) == {"scikit-learn": version("scikit-learn")}


@pytest.mark.parametrize(
    ("model", "libraries"),
    [
        ("tfidf", {"numpy", "scikit-learn", "scipy"}),
        ("bert-base", {"numpy", "tokenizers", "torch"}),
    ],
)
def test_an_upgrade_of_a_library_that_a_model_never_uses_retrains_nothing(model, libraries):
    """Code is read by the file, so a helper in the wrong file would bring its imports along."""
    if "torch" in libraries:
        pytest.importorskip("torch")
    handle = ModelHandle(model, bundled_registry().model(model))

    assert keys.package_versions(handle).keys() == libraries
