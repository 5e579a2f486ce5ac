"""Prompt templates, which a user can replace, and the fence that keeps chat text from being read as instruction."""

import hashlib
import re
from functools import cache
from pathlib import Path

from jinja2 import FileSystemLoader, StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.settings import Settings

BUILT_IN = Path(__file__).parent.parent / "prompts"


def fence(text: str, label: str = "chat") -> str:
    """Text between tags that it cannot close, and without the markers that local models read as a change of role."""
    inert = re.sub(rf"<(?=\s*/?\s*{re.escape(label)}\b|[|｜])", "‹", text, flags=re.IGNORECASE)
    return f"<{label}>\n{inert}\n</{label}>"


def render(settings: Settings, name: str, /, **values: object) -> str:
    try:
        return _environment(settings.prompts_dir).get_template(f"{name}.md").render(values).strip()
    except (TemplateError, UnicodeDecodeError) as error:
        raise _unusable(settings, name, error) from None


def template_hash(settings: Settings, name: str) -> str:
    """Changes when the template in use does."""
    try:
        source, _, _ = _loader(settings.prompts_dir).get_source(_environment(settings.prompts_dir), f"{name}.md")
    except UnicodeDecodeError as error:
        raise _unusable(settings, name, error) from None
    return hashlib.sha256(source.encode()).hexdigest()[:16]


def _unusable(settings: Settings, name: str, error: Exception) -> WeLoomError:
    cause = "it is not UTF-8 text" if isinstance(error, UnicodeDecodeError) else str(error)
    path = settings.prompts_dir / f"{name}.md"
    return WeLoomError(f"The prompt {path} cannot be used: {cause}. Mend it, or remove it to use the built-in one.")


def _loader(overrides: Path) -> FileSystemLoader:
    return FileSystemLoader([overrides, BUILT_IN], encoding="utf-8-sig")


@cache
def _environment(overrides: Path) -> SandboxedEnvironment:
    # People swap prompt files, so a template gets no way to run code.
    environment = SandboxedEnvironment(
        loader=_loader(overrides), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["fence"] = fence
    return environment
