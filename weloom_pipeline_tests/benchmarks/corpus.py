"""Write a large, repeatable set of invented WeFlow exports. The text is noise with a language's statistics."""

import json
import random
from itertools import accumulate

FILLERS = ["好的", "嗯嗯", "哈哈哈", "在吗", "ok", "收到", "？", "[捂脸]", "晚安"]
MEDIA = [("图片消息", 3, "[图片]"), ("动画表情", 47, "[表情包]"), ("语音消息", 34, "[语音消息]")]
COMMON = "的一是了我不人在他有这个上们来到时大地为子中你说生国年着就那和要她出也得里后自以会家可下而过天去能对小多"


def _zipf(items):
    return items, list(accumulate(1 / rank for rank in range(2, len(items) + 2)))


def sentences(rng, count=100_000):
    characters, weights = _zipf([*COMMON, *map(chr, rng.sample(range(0x4E00, 0x9FA0), 3500))])
    spelled = ("".join(rng.choices(characters, cum_weights=weights, k=rng.choice([1, 2, 2, 3]))) for _ in range(30_000))
    words, weights = _zipf(list(spelled))

    def clause():
        return "".join(rng.choices(words, cum_weights=weights, k=rng.randint(1, 8)))

    return ["，".join(clause() for _ in range(rng.randint(1, 3))) for _ in range(count)]


def records(chat, lines, members, size, first=0):
    rng = random.Random(chat)
    time, sender, pause = 1_600_000_000 + rng.randrange(10**6), 0, 2e9 / max(size, 400)
    for number in range(first, first + size):
        time += rng.randrange(1, 60) + (int(rng.expovariate(1 / pause)) if rng.random() < 0.05 else 0)
        sender = rng.choice(members) if rng.random() < 0.8 else sender
        roll = rng.random()
        text = rng.choice(FILLERS if roll < 0.32 else lines)
        label, code, content = rng.choice(MEDIA) if roll < 0.14 else ("文本消息", 1, text)
        yield {
            "localId": number + 1,
            "createTime": time + (first and 10**8 + first % 10**8 * 3600),
            "formattedTime": "2020-09-13 20:26:40",
            "type": label,
            "localType": code,
            "content": content,
            "isSend": int(sender == 0),
            "senderUsername": f"wxid_{sender}",
            "senderDisplayName": f"友{sender}",
            "source": "",
            "senderAvatarKey": f"wxid_{sender}",
            "platformMessageId": str(7 * 10**18 + chat * 10**9 + number),
        }


def write_export(path, chat, is_group, messages):
    session = {
        "wxid": f"{chat}@chatroom" if is_group else f"wxid_{chat}",
        "displayName": f"群{chat}" if is_group else f"友{chat}",
        "type": "群聊" if is_group else "私聊",
    }
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{{"session": {json.dumps(session)}, "messages": [\n')
        for number, record in enumerate(messages):
            file.write(",\n" * bool(number) + json.dumps(record, ensure_ascii=False, indent=4))
        file.write("\n]}")


def write_corpus(folder, messages, chats, group_size=12, seed=1):
    """Chat sizes fall off as real ones do. Every seventh is a group; the largest is, if groups are large."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = sentences(random.Random(seed))
    harmonic = sum(1 / rank for rank in range(1, chats + 1))
    for chat in range(1, chats + 1):
        is_group = chat % 7 == (1 if group_size > 100 else 4)
        members = [0, *range(chat, chat + group_size)] if is_group else [0, chat]
        size = max(20, round(messages / harmonic / chat))
        write_export(folder / f"chat_{chat:04}.json", chat, is_group, records(chat, lines, members, size))
