"""A throw-away WeLoom folder, and invented exports to put in it."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from weloom_pipeline.progress import silent
from weloom_pipeline.settings import load_settings
from weloom_pipeline.stages import deriving, merging, steps
from weloom_pipeline.stages.style import write_profile
from weloom_pipeline.store.files import run_lock
from weloom_pipeline.store.record import opened, rows

OWNER_NAME = "沈知遥"
START = 1_700_000_000


def weflow_export(name, lines, wxid=None, start=START, step=30, ids=True):
    """`lines` holds (speaker, text) or (speaker, text, fields); "me" is the owner. A wxid in @chatroom is a group."""
    wxid = wxid or f"wxid_{name}"
    is_group = wxid.endswith("@chatroom")
    messages, time = [], start - step
    for speaker, text, *extra in lines:
        fields = extra[0] if extra else {}
        time = fields.get("createTime", time + step)
        record = {
            "localId": len(messages) + 1,
            "createTime": time,
            "type": "文本消息",
            "localType": 1,
            "content": text,
            "isSend": int(speaker == "me"),
            "senderUsername": f"wxid_{speaker}" if is_group or speaker == "me" else wxid,
            "senderDisplayName": OWNER_NAME if speaker == "me" else speaker,
        }
        if ids:
            record["platformMessageId"] = str(time * 10**6 + len(messages))
        messages.append(record | fields)
    session = {"wxid": wxid, "displayName": name, "nickname": name, "type": "群聊" if is_group else "私聊"}
    return {"session": session, "messages": messages}


@dataclass
class Home:
    root: Path
    env: dict = field(default_factory=lambda: {"WELOOM_TIMEZONE": "Asia/Shanghai"})

    @property
    def settings(self):
        return load_settings(self.root, self.env)

    def write(self, name, content):
        """Put a file in data/: bytes, text, or anything JSON can hold."""
        path = self.root / "data" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content, ensure_ascii=False, indent=1)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def add_chat(self, name, lines, file=None, **options):
        return self.write(file or f"{name}.json", weflow_export(name, lines, **options))

    def build(self, rebuild_all=False):
        """The steps that the assets run, without the seconds that Dagster takes to start. Returns their figures."""
        settings = self.settings
        middle = {
            "raw_messages": lambda work: merging.merge_messages(work, rebuild_all=rebuild_all),
            "cleaned_messages": deriving.clean_messages,
            "turns": deriving.build_turns,
            "term_indexes": deriving.index_terms,
        }
        with run_lock(settings.storage_dir):
            figures = {"raw_sessions": steps.start_build(settings, [], silent)}
            figures |= {name: steps.run_step(settings, name, step, silent) for name, step in middle.items()}
            figures["serving_store"] = steps.finish_build(settings, silent)
            with self.db() as db:
                write_profile(db, settings)
        return figures

    def db(self):
        return opened(self.settings.db_path, create=True)

    def sql(self, statement, *values):
        with self.db() as db:
            return rows(db, statement, *values)

    def start(self, *args, **options):
        """The real command, in a process of its own."""
        command = [sys.executable, "-m", "weloom_pipeline", *map(str, args)]
        return subprocess.Popen(command, cwd=self.root, env=os.environ | self.env, encoding="utf-8", **options)

    def run(self, *args, check=True, stdin=""):
        process = self.start(*args, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        stdout, stderr = process.communicate(stdin, timeout=300)
        assert "Traceback" not in stderr, stderr
        assert not (check and process.returncode), stderr
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)

    def json(self, *args):
        return json.loads(self.run(*args, "--json").stdout)
