"""Turn `.env`, the environment and command-line overrides into `Settings`."""

import io
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from dotenv.parser import parse_stream
from msgspec.structs import FieldInfo, fields

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.settings.core import Settings
from weloom_pipeline.settings.group import Group

HOME_VARIABLE = "WELOOM_HOME"
_NAME = re.compile(r"[A-Za-z0-9_.-]+")
_QUOTED_VALUE = re.compile(r"""^(?P<name>[^#=\n]+=[^\S\n]*)["'“‘](?P<value>.*?)["'”’](?=[^\S\n]*(?:#.*)?$)""", re.M)


def load_settings(root: Path | None = None, overrides: Mapping[str, object] | None = None) -> Settings:
    """Overrides, given by setting name, beat the environment, which beats `.env`. None overrides nothing."""
    root = (root or Path(os.environ.get(HOME_VARIABLE) or ".")).expanduser().resolve()
    given = {name: str(value) for name, value in (overrides or {}).items() if value is not None}
    values = _read_env_file(root / ".env") | dict(os.environ) | given
    nested = {name: group(**_convert(group, values, root)) for name, group in nested_groups().items()}
    settings = Settings(root=root, **nested, **_convert(Settings, values, root))  # type: ignore[arg-type]
    if settings.timezone:
        try:
            ZoneInfo(settings.timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise WeLoomError("WELOOM_TIMEZONE is not a time zone. Use a name such as Asia/Shanghai.") from None
    return settings


def nested_groups() -> dict[str, type[Group]]:
    kinds = {field.name: field.type for field in fields(Settings) if isinstance(field.type, type)}
    return {name: kind for name, kind in kinds.items() if issubclass(kind, Group)}


def named_fields(group: type[Group]) -> Iterator[tuple[str, FieldInfo]]:
    """The settings of one group, under the names that users write."""
    return ((group.prefix + field.name.upper(), field) for field in fields(group) if not field.required)


def _read_env_file(path: Path) -> dict[str, str]:
    if not path.is_file():
        if path.with_name(".env.txt").is_file():
            raise WeLoomError(f"The editor saved your settings as {path}.txt. Rename that file to .env.")
        return {}
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise WeLoomError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise WeLoomError(f"{path} cannot be read: {error.strerror}.") from None
    values = {}
    for binding in parse_stream(io.StringIO(_QUOTED_VALUE.sub(_quote_literally, text))):
        if binding.error or (binding.key and (binding.value is None or not _NAME.fullmatch(binding.key))):
            written = binding.original.string
            line = binding.original.line + written[: len(written) - len(written.lstrip())].count("\n")
            raise WeLoomError(f"{path}, line {line}: write a setting as NAME=value, and start a comment with #.")
        if binding.key:
            values[binding.key.upper()] = binding.value or ""
    _refuse_misspellings(path, values)
    return values


def _refuse_misspellings(path: Path, values: Mapping[str, str]) -> None:
    """Other programs' names may share the file, so only a near miss of a setting that has no value is a fault."""
    groups: list[type[Group]] = [Settings, *nested_groups().values()]
    known = [name for group in groups for name, _ in named_fields(group)]
    for name in sorted(values.keys() - known):
        from difflib import get_close_matches

        if values[name] and (meant := get_close_matches(name, known, 1, 0.93)) and not values.get(meant[0]):
            raise WeLoomError(f"{path}: there is no setting {name}. Did you mean {meant[0]}?")


def _quote_literally(found: re.Match[str]) -> str:
    """A Windows path in quotes holds no escapes, and the curly quotes that editors type are quotes too."""
    literal = found["value"].replace("\\", "\\\\").replace('"', '\\"')
    return f'{found["name"]}"{literal}"'


def _convert(group: type[Group], values: Mapping[str, str], root: Path) -> dict[str, Any]:
    converted: dict[str, Any] = {}
    for name, field in named_fields(group):
        text = values.get(name, "").strip()
        if isinstance(field.default, Path):
            converted[field.name] = root / Path(text or field.default).expanduser()
        elif text:
            try:
                converted[field.name] = msgspec.convert(
                    text.lower() if _is_choice(field.type) else text, field.type, strict=False
                )
            except msgspec.ValidationError as error:
                raise WeLoomError(f"{name}={text} is not valid: {error}. See .env.example.") from None
    return converted


def _is_choice(annotation: object) -> bool:
    return get_origin(annotation) is Literal or any(map(_is_choice, get_args(annotation)))
