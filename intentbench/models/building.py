"""Builds a model from its entry."""

import inspect
import pkgutil
import sys
from contextlib import suppress
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from intentbench.core.errors import InputError, MissingExtraError, suggest
from intentbench.models.protocol import IntentModel
from intentbench.models.settings import settled
from intentbench.registry.models import ModelEntry


def build_model(name: str, entry: ModelEntry) -> IntentModel:
    """An untrained model. `entry` is one that `Registry.model` gave."""
    model_class = import_class(name, entry)
    model: IntentModel = model_class(**_checked_settings(name, entry, model_class))
    for method in ("fit", "predict"):
        if not callable(getattr(model, method, None)):
            raise InputError(f'Model "{name}": {entry.import_path} needs a `{method}` method.')
    return model


def import_class(name: str, entry: ModelEntry) -> Any:
    folder = str(entry.folder.resolve())
    # A project's own classes lie beside its intentbench.toml.
    if not entry.is_bundled and folder not in sys.path:
        sys.path.append(folder)
    try:
        return pkgutil.resolve_name(entry.import_path)
    except (ImportError, AttributeError) as error:
        if entry.extra and isinstance(error, ModuleNotFoundError):
            raise MissingExtraError(f'Model "{name}"', entry.extra) from error
        raise InputError(
            f'{entry.file}: model "{name}" cannot import {entry.import_path} ({error}). '
            'Correct its "class", or install what is missing.'
        ) from error


def _checked_settings(name: str, entry: ModelEntry, model_class: Any) -> dict[str, Any]:
    signature = inspect.signature(model_class)
    parameters = signature.parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    # Settled in the entry itself, since results and trained models are filed under its settings.
    for setting, value in entry.settings.items():
        entry.settings[setting] = settled(value, parameters.get(setting))
    settings: dict[str, Any] = dict(entry.settings)
    for setting, value in entry.settings.items():
        if setting not in parameters:
            if takes_any:
                continue
            hint = suggest(setting, parameters) or f" It has: {', '.join(parameters) or 'none'}."
            raise InputError(f'Model "{name}" has no setting "{setting}".{hint}')
        try:
            # A setting whose type is absent, or beyond pydantic, is passed as it is.
            with suppress(PydanticUserError):
                adapter = TypeAdapter[Any](parameters[setting].annotation)
                settings[setting] = adapter.validate_python(value)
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
