"""Give one attribute one key, however it was spelt, and compare wordings."""

import re

from weloom_pipeline.text.terms import fold

# Each key's other spellings. They are also indexed with its memories, so that "住哪" finds "I moved to Leeds".
ATTRIBUTES = {
    "name": "full_name 名字 姓名 叫什么",
    "nickname": "call_me preferred_name 称呼 昵称 小名",
    "residence": "address home city location live lives_in living 住址 地址 住在 居住地 住哪 城市 坐标",
    "hometown": "birthplace origin 老家 家乡 籍贯 哪里人",
    "employer": "company workplace works_at employed 公司 单位 上班 哪工作",
    "occupation": "job profession role title job_title 职业 工作 职位",
    "school": "university college 学校 大学 上学",
    "major": "专业",
    "grade": "年级",
    "age": "old 年龄 年纪 几岁 多大",
    "birthday": "birth_date date_of_birth born 生日 出生",
    "marital_status": "relationship_status relationship married single dating 婚姻 结婚 单身 感情 对象 恋爱",
    "diet": "vegetarian 饮食 吃素",
    "height": "tall 身高",
    "weight": "weigh 体重 多重",
    "blood_type": "血型",
    "car": "vehicle drive 车 汽车 开车",
    "phone": "phone_model 手机",
    "computer": "laptop 电脑 笔记本",
    "gpu": "graphics_card 显卡",
    "operating_system": "os 操作系统",
    "email": "email_address e_mail 邮箱",
    "manager": "boss 老板 领导 上司",
    "response_language": "language reply_language answer_language 语言 回复语言",
    "response_style": "reply_style answer_style 回答风格 回复风格",
}
# Keys that a person has many of, written `family:thing`, and the words that ask for them.
FAMILIES = {
    "likes": "喜欢 爱好 偏好 口味 like favorite hobby prefer",
    "allergy": "过敏 忌口 不能吃 allergy allergic",
    "health": "健康 身体 病 health condition",
    "pet": "宠物 pet",
    "task": "待办 计划 安排 任务 接下来 todo plan task",
}
# Words that ask for a key without being a spelling of it.
_ALSO_ASKED_BY = {
    "employer": "work job 工作",
    "school": "study 毕业",
    "occupation": "work living 干什么 做什么",
    "marital_status": "partner",
}
_CANONICAL = {alias: key for key, aliases in ATTRIBUTES.items() for alias in aliases.split()}
_NOISE = re.compile(r"^(?:(?:user|my|current|preferred|preference|fact|profile)s?_|(?:用户|我)的?_?)+(?=.)")
_TOKEN = re.compile(r"[a-z0-9]+[+#]*|[^\W_]")
_FILLERS = frozenset("我 们 的 了 要 得 去 会 啊 呀 吧 啦 哦 呢 i we ll m am a an the to my our will".split())  # noqa: SIM905


def normal_key(key: str) -> str:
    """`user.preference.language` and `Response Language` both become `response_language`."""
    name, colon, thing = fold(key).partition(":")
    name = re.sub(r"[\W_]+", "_", name).strip("_").replace("favourite", "favorite").replace("colour", "color")
    name = name if name in _CANONICAL else _NOISE.sub("", name)
    return (_CANONICAL.get(name, name) + colon + thing.strip())[:200]


def key_words(key: str) -> str:
    name = key.partition(":")[0]
    words = f"{name} {ATTRIBUTES.get(name, '')} {_ALSO_ASKED_BY.get(name, '')}"
    return FAMILIES.get(name) or ("" if ":" in key else words.replace("_", " "))


def tokens(text: str) -> list[str]:
    """Words and ideographs, without those that two wordings of one thing differ by."""
    return [token for token in _TOKEN.findall(fold(text)) if token not in _FILLERS]


def essence(text: str) -> str:
    return re.sub(r"(?<=[^\x00-\x7f]) | (?=[^\x00-\x7f])", "", " ".join(tokens(text))) or text.strip()


def is_within(shorter: str, longer: str) -> bool:
    """Whether one wording only adds to the other."""
    rest = iter(tokens(longer))
    return all(token in rest for token in tokens(shorter))
