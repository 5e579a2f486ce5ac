"""The demo's own folder, with settings that nothing outside it can steer."""

from pathlib import Path

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.sample.script import ZONE
from weloom_pipeline.settings import Settings, load_settings
from weloom_pipeline.settings.group import Group
from weloom_pipeline.settings.loading import named_fields, nested_groups

FOLDER_NAME = "weloom-demo"
_MARKER = "ABOUT-THIS-SAMPLE.txt"
_ABOUT = """\
`weloom demo` made this folder. Every person, number and event in it is invented. Delete it whenever you like.
这个文件夹由 `weloom demo` 生成，其中的人物、号码和事情都是虚构的，可以随时删除。
"""


def is_demo(root: Path) -> bool:
    return (root / _MARKER).is_file()


def prepare_demo(here: Path, port: int | None = None) -> Settings:
    """Make the folder if need be. Every setting is its default, whatever the environment or any `.env` says."""
    root = here if is_demo(here) else here / FOLDER_NAME
    if not is_demo(root):
        if root.exists() and (not root.is_dir() or any(root.iterdir())):
            raise WeLoomError(f"{root} holds things that the demo did not put there. Run it from another folder.")
        root.mkdir(exist_ok=True)
        (root / _MARKER).write_text(_ABOUT, encoding="utf-8")
        (root / ".env").write_text(f"WELOOM_TIMEZONE={ZONE.key}\n", encoding="utf-8")
    groups: list[type[Group]] = [Settings, *nested_groups().values()]
    blank = {name: "" for group in groups for name, _ in named_fields(group)}
    return load_settings(root, blank | {"WELOOM_TIMEZONE": ZONE.key, "WELOOM_SERVER_PORT": port or ""})
