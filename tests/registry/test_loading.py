import pytest

from intentbench.core.errors import InputError
from intentbench.registry.loading import bundled_registry, load_registry


def problems(project, toml):
    with pytest.raises(InputError) as raised:
        project(toml)
    return str(raised.value).splitlines()


def test_broken_entries_are_reported_together_with_file_and_field(project):
    lines = problems(
        project,
        """
        [datasets.bot]
        trian = "train.csv"
        [models.mine]
        base = "fsat"
        [floors.low]
        split = "example/5-shots"
        minimum = 0.5
        [floors.high]
        split = "example"
        minimum = 90
        [floors.on-a-broken-dataset]
        split = "bot"
        minimum = 0.5
        [flors.x]
        """,
    )

    assert len(lines) == 5
    assert all(line.startswith("intentbench.toml: ") for line in lines)
    report = "\n".join(lines)
    assert '[datasets.bot] has no field "trian". Did you mean "train"?' in report
    assert '[models.mine] field "base": There is no model "fsat". Did you mean "fast"?' in report
    assert '[floors.low] field "split": example has no part "5-shots". Did you mean' in report
    assert '[floors.high] field "minimum" (90): Input should be less than or equal to 1' in report
    assert '"flors" is not a kind of entry. Did you mean "floors"?' in report


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("[models.fast]\nbase = 'tfidf'", "is already in"),
        ("[models.a]\nbase = 'b'\n[models.b]\nbase = 'a'", "based on each other: a -> b"),
        ("[models.a]\ndescription = 'x'", 'needs "class"'),
        ("[datasets.a]\ntest = 'test.csv'", 'field "train": It is missing'),
        ("[datasets.a]\nrepository = 'hint3'\ntrain = 'x'", 'needs "licence" and "citation"'),
        ("[floors.a]\nsplit = 'example'\nmeasured = 0.9", '"measured" and "margin"'),
        ("[splits.'example/x']\nkind = 'train'\nfile = 'x'", 'Did you mean "files"?'),
        ("[splits.example]\nkind = 'train'\nfiles = 'x'", 'Name it "example/PART"'),
        ("[datasets]\ntrain = 'x'", "Put it under a heading"),
        ("[datasets.a\n", "line 1"),
        ("format_version = 2", "Upgrade intentbench"),
        ("a = " + "[" * 5000, "cannot be read"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_entry_says_what_to_do(project, toml, message):
    assert message in "\n".join(problems(project, toml))


def test_a_variant_inherits_what_it_leaves_unsaid(project):
    registry = project("[models.mine]\nbase = 'best'\nsettings.wording_weight = 0")

    variant, base = registry.model("mine"), registry.model("best")

    assert (variant.import_path, variant.extra) == (base.import_path, "torch")
    assert variant.settings == base.settings | {"wording_weight": 0}
    assert "mine" not in bundled_registry().models


def test_the_project_file_is_found_from_a_folder_below_it(project, tmp_path, monkeypatch):
    project("\ufeff[datasets.bot]\r\ntrain = 'data.csv'")
    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")

    assert load_registry().datasets["bot"].folder == tmp_path


@pytest.mark.parametrize(
    ("name", "full"),
    [
        ("curekart", "curekart/full/full"),
        ("banking77/17-shot", "banking77/17-shot/full"),
        ("clinc150/zhang-10-shot/difficult", "clinc150/zhang-10-shot/difficult"),
        ("nlue/kumar-1-shot", "nlue/kumar-1-shot/gfsid"),
    ],
)
def test_parts_of_a_split_name_have_defaults(name, full):
    assert str(bundled_registry().split_name(name)) == full


@pytest.mark.parametrize(
    "name", ["nlue", "nlue/5-shot", "snips/zhang-5-shot", "atis/full/fsid", "hwu64/0-shot"]
)
def test_a_split_that_does_not_exist_lists_those_that_do(name):
    with pytest.raises(InputError, match="It has: "):
        bundled_registry().split_name(name)


def test_a_field_of_another_kind_of_split_is_not_suggested_for_itself(project):
    lines = problems(project, "[splits.'example/shots']\nkind = 'few-shot'\ncaveat = 'Ours.'")

    assert any(line.endswith('has no field "caveat".') for line in lines)
