"""Validated settings, and the registry that finds a rule, learner or environment by its name."""

import re
from collections.abc import Collection
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, ClassVar, Self

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.fields import FieldInfo

from rltestbed.core.errors import StudyError, suggest


class Plain(str):
    """Unquoted YAML text. It stays text until the setting that receives it says what it means."""


def is_null(value: object) -> bool:
    return value is None or (isinstance(value, Plain) and value in ("", "~", "null", "Null", "NULL"))


def from_yaml(value: Any) -> Any:
    """For a setting with no declared type: unquoted text, read as YAML would read it."""
    if isinstance(value, dict):
        return {str(key): from_yaml(item) for key, item in value.items()}
    if isinstance(value, list):
        return [from_yaml(item) for item in value]
    if not isinstance(value, Plain):
        return value
    read = yaml.safe_load(value)
    try:
        return float(read) if isinstance(read, str) else read  # YAML 1.1 takes 1e-3 for text
    except ValueError:
        return read


def _whole_number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"must be a whole number, not {value}")
    try:
        number = Decimal(value) if isinstance(value, str) else None
    except InvalidOperation:
        raise ValueError(f"must be a whole number, not '{value[:60]}'") from None
    if number is None or not number.is_finite() or number.adjusted() > 30:
        return value
    return int(number) if number == int(number) else value


def _name(value: Any) -> Any:
    return str(value) if isinstance(value, str | int | float) and not isinstance(value, bool) else value


def one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float | dict) else value


Whole = Annotated[int, BeforeValidator(_whole_number)]
Count = Annotated[Whole, Field(ge=1)]
Natural = Annotated[Whole, Field(ge=0)]
Name = Annotated[str, BeforeValidator(_name)]
Probability = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]


def canonical(word: object) -> str:
    """`Q-learning`, `Q learning` and `q_learning` are one word."""
    return re.sub(r"[\s-]+", "_", str(word).strip().lower())


USUAL_NAMES = dict.fromkeys(("alpha", "lr", "learning_rate"), "step_size")
USUAL_NAMES |= {
    "gamma": "discount",
    "runs": "runs_per_seed",
    "tau": "temperature",
    "env": "environment",
    "type": "kind",
}


def unknown_key(key: object, value: object, valid: Collection[str]) -> StudyError:
    if ":" in str(key):
        return StudyError("unknown key. Put a space after the colon.", key)
    if USUAL_NAMES.get(str(key)) in valid:
        return StudyError(f"unknown key. Did you mean '{USUAL_NAMES[str(key)]}'?", key)
    if isinstance(value, Plain) and not value:  # as in {epsilon: 0,1} or {label: one, two}
        hint = "Inside braces a comma ends a value: write 0.1, and quote text."
        return StudyError(f"unknown key, with no value. {hint} {suggest(key, valid)}", key)
    return StudyError(f"unknown key. {suggest(key, valid)}", key)


class Settings(BaseModel):
    """Settings that refuse unknown keys. A key left empty takes its default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True, validate_default=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        fields = cls.config_keys()
        for key in data:
            if key not in fields:
                raise unknown_key(key, data[key], fields)
        return {key: value for key, value in data.items() if not is_null(value) or fields[key].is_required()}

    @classmethod
    def config_keys(cls) -> dict[str, FieldInfo]:
        """The fields, under the keys that a config uses. These differ where Python has taken a word, as `lambda`."""
        return {field.alias or name: field for name, field in cls.model_fields.items()}

    def by_key(self) -> dict[str, Any]:
        return {field.alias or name: getattr(self, name) for name, field in type(self).model_fields.items()}

    @classmethod
    def parse(cls, data: object) -> Self:
        """Validate, and put the first fault in plain words."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            fault = error.errors()[0]
        keys, cause = [key for key in fault["loc"] if key != "[key]"], fault.get("ctx", {}).get("error")
        if isinstance(cause, StudyError):
            raise StudyError(cause.message, *keys, *cause.keys)
        if fault["type"] == "missing":
            raise StudyError(f"'{keys[-1]}' is required", *keys[:-1])
        raise StudyError(str(cause or _in_plain_words(fault["type"], fault["msg"], fault["input"])), *keys)


def _in_plain_words(kind: str, message: str, given: object) -> str:
    wanted = WANTED.get(kind.split("_")[0] if kind.endswith(("_type", "_parsing", "_from_float")) else "")
    message = f"must be {wanted}" if wanted else message.replace("Input should", "must")
    shown = "a mapping" if isinstance(given, dict) else "a list" if isinstance(given, list) else repr(str(given)[:60])
    return message if kind == "too_short" else f"{message}, not {shown}"


WANTED = {"int": "a whole number", "float": "a number", "bool": "true or false", "string": "text", "list": "a list"}
WANTED |= dict.fromkeys(("dict", "model"), "a mapping of keys to values")


class Component(Settings):
    """Settings with behaviour. A subclass that sets `name` can be used by that name in a config."""

    name: ClassVar[str] = ""

    @classmethod
    def named(cls, name: object, known: list[type["Component"]]) -> type[Self]:
        family = {member.name: member for member in known if issubclass(member, cls)}
        if canonical(name) not in family:
            raise StudyError(f"'{name}' is not known. {suggest(name, family)}")
        return family[canonical(name)]
