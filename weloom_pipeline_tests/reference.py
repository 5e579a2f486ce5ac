"""Generate `.env.example` and docs/reference.md from the code. A test checks that they are current."""

from pathlib import Path

from typer.main import get_command

from weloom_pipeline.cli.app import app
from weloom_pipeline.settings.reference import described_groups, env_example

ROOT = Path(__file__).parents[1]


def cell(text):
    return " ".join((text or "").split()).replace("|", "\\|")


def command_lines(command, path):
    arguments = [param for param in command.params if param.param_type_name == "argument"]
    options = [param for param in command.params if param.param_type_name == "option" and not param.hidden]
    usage = [name if param.required else f"[{name}]" for param in arguments for name in [param.name.upper()]]
    yield from [f"### `{' '.join([*path, *usage])}`", "", cell(command.help), ""]
    listed = [f"- `{param.name.upper()}`: {cell(param.help)}" for param in arguments if param.help]
    for param in options:
        default = "" if param.default in (None, False, "") or param.is_flag else f" Default: `{param.default}`."
        names = ", ".join([*param.opts, *param.secondary_opts])
        listed.append(f"- `{names}`: {cell(param.help)}{default}".rstrip(": "))
    yield from [*listed, ""] if listed else []
    for name, child in getattr(command, "commands", {}).items():
        yield from command_lines(child, [*path, name])


def reference():
    lines = ["# Commands and settings", "", "This page is generated from the code.", "", "## Commands", ""]
    lines += ["`weloom` works on the current folder, or on the one named by the variable `WELOOM_HOME`.", ""]
    lines += command_lines(get_command(app), ["weloom"])
    lines += ["## Settings", "", "An option beats the environment, which beats `.env`."]
    for title, listed in described_groups():
        lines += ["", title, "", "| Setting | Default | Meaning |", "|---|---|---|"]
        lines += [f"| `{name}` | {default and f'`{default}`'} | {cell(meaning)} |" for name, default, meaning in listed]
    return "\n".join(lines) + "\n"


def generated():
    return {ROOT / ".env.example": env_example(), ROOT / "docs/reference.md": reference()}


if __name__ == "__main__":
    for target, text in generated().items():
        target.write_text(text, encoding="utf-8", newline="\n")
