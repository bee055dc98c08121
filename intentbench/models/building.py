"""Builds a model from its entry."""

import copy
import inspect
import json
import pkgutil
import sys
import tomllib
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import JsonValue, PydanticUserError, TypeAdapter, ValidationError

from intentbench.core.errors import InputError, MissingExtraError, suggest, warn
from intentbench.models.adapters import Estimator, Function
from intentbench.registry.loading import PROJECT_FILE, find_project_file
from intentbench.registry.models import InMemoryModel, ModelEntry

_NAMES_OF_A_TEXT = ("text", "message", "utterance", "query", "sentence")
_EXPECTED = (
    "A model is a scikit-learn estimator, an object with `fit` and `predict`, or a function "
    "from a text to an intent."
)


def build_model(name: str, entry: ModelEntry) -> Any:
    """An untrained model, from a class, a function that makes one, or an object to copy."""
    named, entry = named_by(name, entry), entry.with_prompt_read()
    if not inspect.isclass(named) and (hasattr(named, "fit") or not callable(named)):
        return _adapted(_untrained_copy(name, entry, _checked(name, named)))
    if not inspect.isclass(named) and _takes_a_text(named, entry):
        settings = _checked_settings(name, entry, partial(named, "a text"))
        return Function(partial(named, **settings))
    settings = _checked_settings(name, entry, named)
    made = named(**settings)
    if _is_function(made):
        return Function(made)
    is_shared = not (entry.is_bundled or inspect.isclass(named)) and made is named(**settings)
    return _adapted(_copied(name, _checked(name, made)) if is_shared else _checked(name, made))


def named_by(name: str, entry: ModelEntry) -> Any:
    """The class, function or object that the entry names."""
    if isinstance(entry, InMemoryModel):
        return entry.instance
    folder = entry.folder.resolve()
    if not entry.is_bundled:
        # A user's classes lie beside intentbench.toml, or in the working folder.
        project = find_project_file(Path()) or Path(PROJECT_FILE)
        homes = dict.fromkeys(map(str, [folder, Path.cwd(), project.resolve().parent]))
        sys.path.extend(home for home in homes if home not in sys.path)
    try:
        return pkgutil.resolve_name(entry.import_path)
    except (ImportError, AttributeError) as error:
        if entry.extra and isinstance(error, ModuleNotFoundError):
            raise MissingExtraError(f'Model "{name}"', entry.extra) from error
        place, field = (f"{entry.file}: model", 'its "class"') if entry.file else ("Model", "it")
        raise InputError(
            f'{place} "{name}" cannot import {entry.import_path} from {folder} ({error}). '
            f"Correct {field}, or install what is missing."
        ) from error


def _is_function(model: object) -> bool:
    return callable(model) and not hasattr(model, "fit")


def _takes_a_text(function: Any, entry: ModelEntry) -> bool:
    """Whether a function classifies a text. One that builds a model takes only its settings."""
    first = next(iter(inspect.signature(function).parameters.values()), None)
    return bool(
        first
        and first.kind not in {first.KEYWORD_ONLY, first.VAR_KEYWORD}
        and (first.default is first.empty or first.name in _NAMES_OF_A_TEXT)
        and first.name not in entry.settings
        and not (first.kind is first.VAR_POSITIONAL and entry.settings)
    )


def _checked(name: str, model: Any) -> Any:
    if lacking := [each for each in ("fit", "predict") if not callable(getattr(model, each, None))]:
        raise InputError(
            f'Model "{name}" is a {type(model).__name__}, which needs a `{lacking[0]}` method. '
            f"{_EXPECTED}"
        )
    return model


def _adapted(model: Any) -> Any:
    """Wrap a scikit-learn estimator. A model whose `fit` takes a seed already fits the protocol."""
    is_estimator = hasattr(model, "get_params") or hasattr(model, "predict_proba")
    is_ours = "seed" in inspect.signature(model.fit).parameters
    return Estimator(model) if is_estimator and not is_ours else model


def _untrained_copy(name: str, entry: ModelEntry, model: Any) -> Any:
    known = model.get_params() if hasattr(model, "get_params") else {}
    for setting in entry.settings.keys() - known.keys():
        raise _no_such_setting(name, setting, known)
    settings = {setting: settled(value, None) for setting, value in entry.settings.items()}
    own = _copied(name, model)
    return own.set_params(**copy.deepcopy(settings)) if settings else own


def _copied(name: str, model: Any) -> Any:
    """A copy for one training, so that folds share no state and the user's object is untouched."""
    if hasattr(model, "get_params"):
        from sklearn.base import clone

        return clone(model)
    try:
        return copy.deepcopy(model)
    except (TypeError, copy.Error) as error:
        warn(
            f'Model "{name}" cannot be copied ({error}), so this one object is trained for every '
            "fold and seed. If its `fit` does not forget earlier rows, give its class instead."
        )
        return model


def _no_such_setting(name: str, setting: str, known: Any) -> InputError:
    hint = suggest(setting, known) or f" It has: {', '.join(known) or 'none'}."
    return InputError(f'Model "{name}" has no setting "{setting}".{hint}')


def _checked_settings(name: str, entry: ModelEntry, model_class: Any) -> dict[str, Any]:
    signature = inspect.signature(model_class)
    parameters = signature.parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    # Written back to the entry, since results and trained models are keyed by its settings.
    for setting, value in entry.settings.items():
        entry.settings[setting] = settled(value, parameters.get(setting))
    # A model may change what it is given, which the next fold must not see.
    settings: dict[str, Any] = copy.deepcopy(entry.settings)
    for setting in entry.settings:
        if setting not in parameters:
            if takes_any:
                continue
            raise _no_such_setting(name, setting, parameters)
        try:
            # A setting whose type is absent, or beyond pydantic, is passed as it is.
            with suppress(PydanticUserError):
                adapter = TypeAdapter[Any](parameters[setting].annotation)
                settings[setting] = adapter.validate_python(settings[setting])
        except ValidationError as error:
            fault = error.errors()[0]
            problem = fault["msg"] + (
                ". Put it in quotes" if fault["type"] == "string_type" else ""
            )
            raise InputError(f'Model "{name}", setting "{setting}": {problem}.') from error
    try:
        signature.bind(**settings)
    except TypeError as error:
        raise InputError(f'Model "{name}" is {error}. Add it to its settings.') from error
    return settings


class Unquoted(str):
    """A value as it was typed, which is text or a TOML value, whichever its setting takes."""

    @property
    def as_toml(self) -> JsonValue:
        value: JsonValue = tomllib.loads(f"value = {self}")["value"]
        return value


def settled(value: JsonValue, parameter: inspect.Parameter | None) -> JsonValue:
    """`value` as the parameter needs it: parsed, or as typed if the parameter takes only text.

    A float that is already parsed stays one, since 1.1 and 1.10 can no longer be told apart.
    """
    kind = parameter.annotation if parameter else Any
    if isinstance(value, Unquoted):
        spelling, value = str(value), value.as_toml
    elif isinstance(value, int):
        spelling = json.dumps(value)
    else:
        return value
    return spelling if not _takes(kind, value) and _takes(kind, spelling) else value


def _takes(kind: Any, value: JsonValue) -> bool:
    try:
        with suppress(PydanticUserError):
            TypeAdapter[Any](kind).validate_python(value)
    except ValidationError:
        return False
    return True
