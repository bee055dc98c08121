"""In a Rasa project, the domain says which intents are meant to exist."""

import pytest

import intentbench
from intentbench.core.rows import Row, by_intent
from tests.project import kinds
from tests.repository import Repository
from tests.toys import INTENTS, bot, of, relabelled, utterances, without

ROWS = bot()
REFUNDS = of(ROWS, "refund")
NO_REFUND = [intent for intent in INTENTS if intent != "refund"]


def write(folder, rows, intents, *, markdown=False, domain="domain.yml"):
    for old in folder.glob("data/*"):
        old.unlink()
    if markdown:
        blocks = [
            [f"## intent:{n}", *(f"- {r.text}" for r in g)] for n, g in by_intent(rows).items()
        ]
    else:
        blocks = [["nlu:"]] + [
            [f"- intent: {name}", "  examples: |", *(f"    - {row.text}" for row in group)]
            for name, group in by_intent(rows).items()
        ]
    listed = "".join(f"  - {intent}\n" for intent in intents)
    for name, text in [
        ("data/nlu.md" if markdown else "data/nlu.yml", "\n".join(map("\n".join, blocks))),
        (domain, f"intents:\n{listed}  - clicked:\n      use_entities: []\n"),
    ]:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture(params=["git", "baseline"])
def change(request, project):
    """Gates the change from some rows and domain to others."""

    def change(rows, intents, old=(ROWS, INTENTS), data="data", **how):
        write(project.folder, *old, **how)
        intentbench.init(data, model="tfidf")
        if request.param == "git":
            Repository.create(project.folder).commit()
        write(project.folder, rows, intents, domain=how.get("domain", "domain.yml"))
        return intentbench.gate()

    return change


EDITS = {
    "a new intent": (ROWS + utterances("wifi"), [*INTENTS, "wifi"], []),
    "one that the domain lacks": (ROWS + utterances("wifi"), INTENTS, ["domain"]),
    "one that YAML takes for true": (ROWS + utterances("yes"), [*INTENTS, "yes"], []),
    "a built-in one": (ROWS + utterances("restart"), INTENTS, []),
    "a retrieval intent": (ROWS + utterances("faq/wifi"), [*INTENTS, "faq"], []),
    "one with no examples": (ROWS, [*INTENTS, "wifi"], []),
    "removed from both": (without(ROWS, REFUNDS), NO_REFUND, []),
    "removed from the data": (without(ROWS, REFUNDS), INTENTS, ["domain"]),
    "removed from the domain": (ROWS, NO_REFUND, ["domain"]),
    "merged in both": (relabelled(ROWS, REFUNDS, "track"), NO_REFUND, []),
    "merged in the data": (relabelled(ROWS, REFUNDS, "track"), INTENTS, ["domain"]),
    "renamed in both": (relabelled(ROWS, REFUNDS, "back_pay"), [*NO_REFUND, "back_pay"], []),
    "renamed in the data": (relabelled(ROWS, REFUNDS, "refnud"), INTENTS, ["domain"] * 2),
}


@pytest.mark.parametrize("edit", EDITS)
def test_the_data_and_the_domain_must_agree(change, edit):
    rows, intents, alarms = EDITS[edit]

    assert kinds(change(rows, intents)) == alarms


@pytest.mark.parametrize(
    ("data", "domain"), [(".", "domain.yaml"), ("data/nlu.yml", "domain/part.yml")]
)
def test_the_domain_is_found_in_its_usual_places(change, data, domain):
    assert kinds(change(ROWS + utterances("wifi"), INTENTS, data=data, domain=domain)) == ["domain"]


def test_an_old_disagreement_is_not_this_changes(change):
    assert change([*ROWS, Row("booka bookb", "book")], NO_REFUND, old=(ROWS, NO_REFUND)).passed


def test_the_domain_cannot_vouch_for_one_answer_of_a_retrieval_intent(change):
    faq, intents = utterances("faq/wifi") + utterances("faq/pets"), [*INTENTS, "faq"]

    assert kinds(change(ROWS + faq[:20], intents, old=(ROWS + faq, intents))) == ["removed"]


def test_moving_from_markdown_to_yaml_is_no_change(change):
    verdict = change(ROWS, INTENTS, markdown=True)

    assert (verdict.passed, verdict.notes) == (True, ["Changes to the training data: none."])


def test_a_domain_that_is_broken_or_gone_is_not_passed_over(change, project, cli):
    change(ROWS, INTENTS)
    (project.folder / "domain.yml").write_text("intents: [\n")
    outcome = cli("gate")
    assert (outcome.status, "domain.yml: cannot be read as YAML" in outcome.err) == (2, True)

    (project.folder / "domain.yml").unlink()
    assert kinds(intentbench.gate()) == ["loosened"]


def test_a_copy_of_the_domain_among_the_data_does_not_hide_the_real_one(change, project):
    change(ROWS, INTENTS)
    real = project.folder / "domain.yml"
    (project.folder / "data/domain.yml").write_text(real.read_text())
    real.write_text(real.read_text().replace("  - refund\n", ""))

    assert kinds(intentbench.gate()) == ["domain"]
