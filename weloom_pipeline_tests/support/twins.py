"""A small invented archive for the twin's tests, and a way to talk to it."""

import shutil
from datetime import date

import pytest

from weloom_pipeline.twin.dialogue import Dialogue
from weloom_pipeline.twin.persona import cast
from weloom_pipeline_tests.support.home import START, Home

DAY = 86400
BEFORE_THE_MOVE = str(date(2023, 12, 31))


def on(day):
    return {"createTime": START + day * DAY}


def write_chats(home):
    """妈妈 writes whole sentences; the owner is brief with her and formal with 老周, who alone knows of the new job."""
    daily = [
        line
        for day in range(30)
        for line in (
            ("妈妈", f"囡囡，第{day}天了，今天吃饭了没有？", on(day)),
            ("me", "妈 吃了"),
            ("me", f"{day}个饺子"),
            ("妈妈", f"那就好，早点休息，别熬到{day}点。"),
        )
    ]
    home.add_chat("妈妈", [
        *daily,
        ("me", "备用钥匙放哪了", on(31)), ("妈妈", "备用钥匙在门口的蓝色花盆底下。"), ("妈妈", "wifi密码是 Qx7731kp"),
        ("me", "上次去青岛玩得怎么样", on(32)), ("妈妈", "青岛下了三天雨，伞都吹坏了。"),
        ("me", "最近有什么新鲜事", on(100)), ("妈妈", "我们搬到紫竹院了，备用钥匙交给了门卫。"),
    ])  # fmt: skip
    work = [
        line
        for day in range(30)
        for line in (
            ("老周", f"第{day}版方案看了吗", on(day)),
            ("me", f"周总，第{day}版方案我已经看完了，下午给您书面反馈。"),
        )
    ]
    home.add_chat("老周", [*work, ("me", "我打算跳槽去鲸落科技，备用钥匙还在公司抽屉。", on(33)), ("老周", "替你保密")])
    group = [("妈妈", "中秋节在西湖边聚餐。", on(34)), ("舅舅", "我带螃蟹"), ("me", "好")]
    home.add_chat("家人群", group, wxid="family@chatroom")


@pytest.fixture(scope="session")
def family_archive(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("family"))
    write_chats(home)
    home.build()
    return home.root


@pytest.fixture
def family(home, family_archive):
    shutil.copytree(family_archive, home.root, dirs_exist_ok=True)
    return home


def talk(home, text, person=None, listener=None, until=None, *, resume=None):
    """The exchange that one message leads to."""
    with home.db() as db:
        *_, exchange = Dialogue(
            db, home.settings, text, resume or cast(db, home.settings, person, listener, until)
        ).events()
    return exchange


def id_of(home, words):
    return home.sql("select message_id from messages where instr(content, ?)", words)[0][0]
