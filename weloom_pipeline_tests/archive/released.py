"""Write the small store that stands for a released schema version. Run it once, when that version is released:

uv run python -m weloom_pipeline_tests.archive.released
"""

import tempfile
from pathlib import Path

import zstandard

from weloom_pipeline.archive import people
from weloom_pipeline.archive.backup import back_up
from weloom_pipeline.archive.forget_plan import Target
from weloom_pipeline.archive.forgetting import forget
from weloom_pipeline.archive.open_form import export_archive
from weloom_pipeline.store.record import SCHEMA_VERSION
from weloom_pipeline_tests.archive.looking import message_id
from weloom_pipeline_tests.support.home import Home

FOLDER = Path(__file__).parent / "stores"
FORGOTTEN = "这句话已经忘掉"
# Invented chats. Changing them would change what the stores already released are held to.
CHATS = {
    "林晚": [
        ("林晚", "周末去爬山吗"),
        ("me", "我住在苏州，坐高铁过去"),
        ("林晚", FORGOTTEN),
        ("me", "密码是 Kp7731xq"),
    ],
    "周屿": [("周屿", "Hotpot on Friday?"), ("me", "好")],
}


def add_chats(home):
    for name, lines in CHATS.items():
        home.add_chat(name, lines)


def main():
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        add_chats(home)
        home.build()
        forget(home.settings, Target("message", [message_id(home, FORGOTTEN)]))
        people.add_alias(home.settings, home.sql("select person_id from people where name = '林晚'")[0][0], "晚晚")
        home.run("analyze")
        home.run("memory", "extract")
        home.run("chat", "--once", "周末去爬山吗")
        # The folder's name is this machine's own.
        home.sql("update import_files set path = 'data/' || rowid || '.json'; vacuum")
        record = home.settings.db_path.read_bytes()
        back_up(home.settings, backup := home.root / "backup")
        home.sql("delete from copies")
        export_archive(home.settings, export := home.root / "jsonl")
        stores = {"sqlite": record, "backup": backup.read_bytes(), "jsonl": export.read_bytes()}
        assert not any(Path(folder).name.encode() in content for content in stores.values())
    FOLDER.mkdir(exist_ok=True)
    for kind, content in stores.items():
        (FOLDER / f"schema-{SCHEMA_VERSION}.{kind}.zst").write_bytes(zstandard.compress(content, 19))


if __name__ == "__main__":
    main()
