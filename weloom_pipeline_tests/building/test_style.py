import json
from datetime import datetime
from zoneinfo import ZoneInfo

EVENING = int(datetime(2024, 5, 2, 21, 0, tzinfo=ZoneInfo("Asia/Shanghai")).timestamp())


def test_the_profile_measures_the_owner_alone_and_by_contact(home):
    casual = [("小林", "今天天气真的很不错，你出门了吗？"), ("me", "好耶"), ("me", "冲[捂脸]")] * 12
    formal = [("经理", "方案呢？"), ("me", "收到，我今天下班之前发给您。")] * 4
    home.add_chat("小林", [*casual, ("小林", "你住哪？"), ("me", "我住在苏州")], start=EVENING)
    home.add_chat("经理", formal, start=EVENING)
    home.build()
    profile = json.loads(home.settings.profile_path.read_text(encoding="utf-8"))

    assert (profile["name"], profile["bubbles"]) == ("沈知遥", 29)
    assert profile["habits"]["emoji"] == {"[捂脸]": 12}
    assert profile["phrases"][0] in ("好耶", "冲") and "你出门了吗" not in profile["phrases"]
    assert profile["active_hours"][21] == 1
    by_name = {contact["name"]: contact["habits"] for contact in profile["by_contact"]}
    assert (by_name["经理"]["bubbles_per_reply"], by_name["经理"]["ends_bare"]) == (1, 0)
    assert (by_name["小林"]["bubbles_per_reply"], by_name["小林"]["ends_bare"]) == (1.92, 1)
    (fact,) = profile["candidate_facts"]
    assert home.sql("select content from messages where message_id = ?", fact["message_id"]) == [("我住在苏州",)]


def test_an_empty_archive_has_an_empty_profile(home):
    home.build()
    assert json.loads(home.settings.profile_path.read_text(encoding="utf-8"))["habits"] is None
