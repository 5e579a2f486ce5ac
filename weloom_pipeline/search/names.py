"""Recognise the people and groups that a question names, by their names, aliases and usual short forms."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from weloom_pipeline.search.lexicon import RELATIONS, SOLE_RELATIONS, STOP_CHARACTERS, STOP_WORDS, TITLES
from weloom_pipeline.store.record import Connection, rows
from weloom_pipeline.text.terms import MARK, fold, tokens
from weloom_pipeline.vocabulary import OWNER

_LONGEST_NAME = 12
"""In tokens."""
_PART = re.compile(r"[^\W\d_a-z]+|[a-z]+")
_CHINESE_NAME = re.compile(r"[\u3400-\u9fff]{2,4}")
_SURNAMES = frozenset(
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗高郑梁谢宋唐许韩冯邓曹彭曾肖萧田董袁潘于蒋蔡余杜叶程苏魏吕丁任沈姚卢姜崔钟"
    "谭陆汪范金石廖贾夏韦付傅方白邹孟熊秦邱江尹薛闫阎段雷侯龙史陶黎贺顾毛郝龚邵万钱严覃武戴莫孔向汤常温康施文牛樊葛邢"
    "安齐易乔伍庞颜倪庄聂章鲁岳翟殷詹申欧耿关兰焦俞左柳甘祝包宁尚符舒阮柯纪梅童凌毕单季裴霍涂成苗谷盛曲翁冉骆蓝路游辛"
    "靳管柴蒙鲍华喻祁蒲房滕屈饶解牟艾尤穆农司卓古吉缪简车项连芦麦褚娄窦戚岑景党宫费卜冷晏席卫米柏宗瞿桂全佟应臧闵苟邬"
)
_KIN = {call: RELATIONS[relation] for relation in SOLE_RELATIONS for call in RELATIONS[relation]}


@dataclass(frozen=True)
class Mention:
    span: tuple[int, int]
    people: tuple[int, ...]
    """Everyone the words could mean."""
    groups: tuple[int, ...]
    is_exact: bool
    """False for a short form that nobody is saved under, as 小林 is for 林晓雨."""


class Directory:
    """Who is in which chat, and what each person and group is called."""

    def __init__(self, db: Connection) -> None:
        self.accounts: dict[int, set[int]] = defaultdict(set)
        self.chats: dict[int, set[int]] = defaultdict(set)
        self.private_chats: dict[int, set[int]] = defaultdict(set)
        self.names: dict[int, list[str]] = defaultdict(list)
        for person, account in rows(db, "select person_id, account_id from accounts"):
            self.accounts[person].add(account)
        memberships = """select person_id, chat_id, session_type = 'private'
            from members join accounts using (account_id) join sessions using (chat_id)"""
        for person, chat, is_private in rows(db, memberships):
            self.chats[person].add(chat)
            if is_private:
                self.private_chats[person].add(chat)
        called = rows(
            db,
            """select person_id, null, n.name from account_names n join accounts using (account_id)
            union select person_id, null, name from accounts
            union select null, chat_id, display_name from sessions where session_type = 'group' order by 3""",
        )
        self._exact: dict[str, set[int]] = defaultdict(set)
        self._short: dict[str, set[int]] = defaultdict(set)
        self._groups: dict[str, set[int]] = defaultdict(set)
        folded = fold("\0".join(name.replace("\0", " ") for *_, name in called)).split("\0")
        for (person, chat, _), name in zip(called, folded, strict=False):
            name = " ".join(name.split())
            if person is None:
                for form in (name, "".join(_PART.findall(name)[:1]) if not name.isascii() else name):
                    self._groups[form].add(chat)
                continue
            self.names[person].append(name)
            self._exact[name].add(person)
            for form in _short_forms(name, is_owner=person == OWNER):
                self._short[form].add(person)

    def mentions(self, text: str, folded: str, chats: frozenset[int] | None) -> list[Mention]:
        """The longest names in a question, among the people and groups of these chats."""
        spans, found, reached = tokens(folded), [], 0
        for first, (start, _, _) in enumerate(spans):
            if start < reached:
                continue
            for _, end, _ in reversed(spans[first : first + _LONGEST_NAME]):
                name = folded[start:end]
                is_known = name in self._exact or name in self._short or name in self._groups
                if not is_known or not _could_be_name(text, folded, start, end):
                    continue
                exact, short = (self._within(table.get(name, set()), chats) for table in (self._exact, self._short))
                groups = sorted(chat for chat in self._groups.get(name, ()) if chats is None or chat in chats)
                if exact or short or groups:
                    people = exact or (() if groups else short)
                    found.append(Mention((start, end), people, tuple(groups), bool(exact or groups)))
                    reached = end
                    break
        return found

    def containing(self, fragment: str, chats: frozenset[int] | None) -> tuple[int, ...]:
        """The people with this in a name."""
        return self._within({who for name, people in self._exact.items() if fragment in name for who in people}, chats)

    def _within(self, people: set[int], chats: frozenset[int] | None) -> tuple[int, ...]:
        return tuple(sorted(who for who in people if chats is None or not chats.isdisjoint(self.chats.get(who, ()))))


def _could_be_name(text: str, folded: str, start: int, end: int) -> bool:
    """People are called Will, 他 and "?", but those words are seldom about them."""
    name = folded[start:end]
    if name in STOP_WORDS:
        return len(name) > 2 and text[start].isupper() and (start > 0 or end == len(text))
    if len(name) == 1 and name not in _KIN:
        stands_apart = not folded[start - 1 : start].strip() and not folded[end : end + 1].strip()
        return stands_apart and name not in STOP_CHARACTERS and tokens(name)[0][2] != MARK
    return True


def _short_forms(name: str, *, is_owner: bool) -> Iterator[str]:
    """From a name as people save it, such as "林晓雨 (设计)" or "Ann Lee"."""
    parts = _PART.findall(name)
    if name.isascii():
        parts = parts[:1] + parts[1:][-1:] if len(parts) <= 3 and not name.startswith("wxid_") else []
    for part in parts:
        yield from _KIN.get(part, ())
        if part.isascii():
            if len(part) > 2:
                yield part
        elif _CHINESE_NAME.fullmatch(part):
            surname = part[1] if part[0] in "小老阿" and len(part) == 2 else part[0]
            if surname in _SURNAMES or part == parts[0]:
                yield part
            if surname in _SURNAMES and len(part) < 4:
                if len(part) == 3 and not part.endswith(TITLES):
                    yield from (part[1:], f"小{part[2]}", f"阿{part[2]}")
                if not is_owner:
                    yield from (f"小{surname}", f"老{surname}", *(surname + title for title in TITLES))
