"""The base of every section of the config, and the value types that they share."""

import re
from datetime import timedelta
from typing import Annotated, Any, NoReturn

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    SecretStr,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from bridge.common.errors import SourceError, suggestion
from bridge.common.secrets import remember

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_PLAIN_MESSAGES = {
    "missing": "is required",
    "model_type": "must be a mapping of keys to values",
    "dict_type": "must be a mapping of keys to values",
    "tuple_type": "must be a list",
    "string_type": "must be a single text value",
    "bool_parsing": "must be true or false",
    "too_short": "must not be empty",
}


class Unresolved:
    """The value of a setting whose reference could not be read. Its first use raises SourceError with the cause.

    Only the commands that can do without a login load a config this way. Any other fails as it loads the config.
    """

    def __init__(self, cause: str) -> None:
        self._cause = cause

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # Copying and validation probe for such names.
            raise AttributeError(name)
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise SourceError(self._cause)

    __iter__ = __str__ = _refuse

    def __eq__(self, other: object) -> bool:
        """Nothing tells two of them apart."""
        return isinstance(other, Unresolved)

    def __hash__(self) -> int:
        return hash(Unresolved)


def is_resolved(*values: object) -> bool:
    return not any(isinstance(value, Unresolved) for value in values)


class Settings(BaseModel):
    """A docstring under a field is its entry in the config reference and the JSON Schema."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, hide_input_in_errors=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        """Suggest the key that was meant, and treat `key:` with nothing after it as left out."""
        if not isinstance(values, dict) or cls.model_config.get("extra") != "forbid":
            return values
        allowed = [field.alias or name for name, field in cls.model_fields.items()]
        for key in values:
            if key not in allowed and key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}.{suggestion(str(key), allowed)}")
        return {key: value for key, value in values.items() if value is not None}

    @field_validator("*", mode="wrap")
    @classmethod
    def _unless_unresolved(cls, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        """This skips the checks in a field's annotation. A subclass's own validators have to ask `is_resolved`."""
        return validate(value) if is_resolved(value) else value


def explain(error: ValidationError, origin: str) -> str:
    """One line for each mistake, with the file and the key. It never quotes a value, which may be a secret."""
    lines = []
    for mistake in error.errors(include_input=False):
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in mistake["loc"]).lstrip(".")
        message = _PLAIN_MESSAGES.get(mistake["type"], mistake["msg"].removeprefix("Value error, "))
        lines.append(": ".join(filter(None, (origin, key, message))))
    return "\n".join(lines)


def parse_duration(value: Any) -> timedelta:
    if isinstance(value, timedelta):
        return value
    text = str(value).lower().replace(" ", "")
    if text != "0" and not re.fullmatch(r"(\d{1,6}(\.\d+)?[smhd]){1,4}", text):
        raise ValueError("write a number and a unit, such as 0s, 30m, 6h or 2d")
    return timedelta(
        seconds=sum(float(count) * _SECONDS[unit] for count, unit in re.findall(r"([\d.]+)([smhd])", text))
    )


def written_as(pattern: str, description: str) -> AfterValidator:
    """Checks text against a pattern, and says in words what is allowed."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"write {description}")
        return text

    return AfterValidator(check)


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _remembered(secret: SecretStr) -> SecretStr:
    remember(secret.get_secret_value())
    return secret


Duration = Annotated[timedelta, BeforeValidator(parse_duration, json_schema_input_type=str)]
Secret = Annotated[SecretStr, AfterValidator(_remembered)]
Texts = Annotated[tuple[str, ...], BeforeValidator(as_list, json_schema_input_type=str | list[str])]
Namespace = Annotated[str, written_as(r"[^@\s]+", "a word without @ or spaces, such as primary")]
