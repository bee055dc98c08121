"""What `train` and `predict` print."""

import json
import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from intentbench.core.rows import Row, RowCounts
from intentbench.jobs.serving.answers import Classified
from intentbench.metrics.intents import OUT_OF_SCOPE_NAME
from intentbench.models.trained import NEAREST_EXAMPLES, TrainedModel
from intentbench.render.tables import TableFormat, Value, render, terminal_safe


def trained_text(model: TrainedModel, data: str, out: Path) -> str:
    threshold = (
        f"An answer with a confidence under {model.threshold:g} will be out of scope."
        if model.threshold
        else "It has no threshold, so it gives its best guess however unsure it is. "
        "--threshold sets one."
    )
    return (
        f'Trained the model "{model.name}" on {RowCounts.of(model.examples or [])} from {data}.\n'
        f"{threshold}\n"
        f"The model and its training texts are saved in the folder {out}. Try it:\n"
        f'  intentbench predict {shlex.quote(str(out))} "a message"'
    )


def answers_text(answers: Sequence[Classified]) -> str:
    """A table, with runners-up under each answer, and then the nearest examples of each text."""
    rows: list[list[str]] = []
    for each in answers:
        rows.append([each.text, _name(each.intent), f"{each.confidence:.3f}"])
        others = (ranked for ranked in each.ranking or () if ranked.intent != each.intent)
        rows += [["", _name(intent), f"{confidence:.3f}"] for intent, confidence in others]
    table = render(["text", "intent", "confidence"], rows)
    return "\n\n".join([table, *(_nearest_text(a) for a in answers if a.nearest is not None)])


def csv_lines(answers: Iterable[Classified]) -> Iterator[str]:
    """A header, and then a row for each answer as it comes."""
    for number, each in enumerate(answers):
        cells = dict(_cells(each))
        table = render(list(cells), [list(cells.values())], TableFormat.CSV)
        yield table.partition("\n")[2] if number else table


def json_lines(answers: Iterable[Classified]) -> Iterator[str]:
    """One JSON document, with a line for each answer as it comes. An error leaves it unclosed."""
    for number, each in enumerate(answers):
        # The comma leads, since it is not yet known whether another answer will follow.
        opening = "," if number else '{"predictions": [\n '
        yield f"{opening} {json.dumps(answer_json(each))}"
    yield "]}"


def answer_json(answer: Classified) -> dict[str, object]:
    found: dict[str, object] = {
        "text": answer.text,
        "intent": answer.intent,
        "confidence": answer.confidence,
    }
    if answer.place is not None:
        found["place"] = answer.place
    if answer.ranking is not None:
        found["ranking"] = [each._asdict() for each in answer.ranking]
    if answer.nearest is not None:
        found["read_as"] = answer.read_as
        found["nearest"] = [
            {"text": row.text, "intent": row.intent, "place": _place(row), "similarity": similarity}
            for row, similarity in answer.nearest
        ]
    return found


def _cells(answer: Classified) -> Iterator[tuple[str, Value]]:
    yield from [("text", answer.text), ("intent", _name(answer.intent))]
    yield "confidence", round(answer.confidence, 6)
    for rank, (intent, confidence) in enumerate(answer.ranking or (), 1):
        yield f"intent_{rank}", _name(intent)
        yield f"confidence_{rank}", round(confidence, 6)
    if answer.nearest is not None:
        found = [(row.text, _name(row.intent), _place(row)) for row, _ in answer.nearest]
        blanks = [(None, None, None)] * (NEAREST_EXAMPLES - len(found))
        for rank, cells in enumerate(chain(found, blanks), 1):
            names = (f"example_{rank}{part}" for part in ("", "_intent", "_place"))
            yield from zip(names, cells, strict=True)
        yield "read_as", answer.read_as


def _nearest_text(answer: Classified) -> str:
    repaired = f' (read as "{answer.read_as}")' * (answer.read_as != answer.text)
    text = terminal_safe(f'"{answer.text}"{repaired}')
    if not answer.nearest:
        return f"No training example is like {text}."
    # Not a table, which would wrap a long `file:line`.
    lines = (
        f'  {_place(row) or "-"}  "{row.text}"  {_name(row.intent)}, similarity {similarity:.2f}'
        for row, similarity in answer.nearest
    )
    return "\n".join([f"The training examples nearest to {text}:", *map(terminal_safe, lines)])


def _name(intent: str | None) -> str:
    return OUT_OF_SCOPE_NAME if intent is None else intent


def _place(row: Row) -> str | None:
    return row.place if row.file else None
