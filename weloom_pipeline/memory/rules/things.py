"""What kind of thing a word names. A wrong guess would replace a true fact, so a doubtful one gets no key."""

import re

JOBS = (
    "师|员|生|医|家|长|工|经理|总监|主管|主任|会计|出纳|护士|司机|警察|记者|编辑|翻译|销售|运营|顾问|教授"
    "|教练|助理|前端|后端|开发|产品|设计|测试|自由职业者?|老板"
    r"|er|or|ist|ian|ant|ent|nurse|chef|architect|analyst|pilot|intern|dev|lead|coach|vet|mechanic"
    r"|physio|midwife|cook|ceo|cto|pm|paramedic|surgeon|barista|postdoc"
)
ILLS = (
    "病|炎|症|癌|高血[压脂糖]|低血[压糖]|哮喘|痛风|贫血|近视|色[盲弱]|失眠|偏头痛|不耐受?|结石|结节|突出"
    "|甲[亢减]|抑郁|恐高|晕[车船血]|脂肪肝"
    r"|diabet\w+|asthma\w*|migraines?|hypertension|blood pressure|cholesterol|insomnia|adhd|anxiety"
    r"|depression|arthritis|intoleran\w+"
    r"|celiac|coeliac|epilepsy|eczema|disease|disorder|syndrome|cancer|colou?r-?blind|dyslexi\w"
    r"|dementia|autis\w+|deaf|bad (?:knee|back)"
)
PETS = (
    r"猫|狗|犬|金毛|柯基|泰迪|鸟|鹦鹉|仓鼠|兔|龟|鱼|cats?|dogs?|pupp(?:y|ies)|kittens?|rabbits?|parrots?"
    r"|hamsters?|retriever|beagle"
)
_DEVICES = {
    "gpu": r"[rg]tx|radeon|(?<!\d)[2-5]0[5-9]0(?!\d)|显卡",
    "computer": r"mac ?(?:book|mini|studio)|imac|thinkpad|matebook|surface|xps|dell|拯救者|戴尔|笔记本|电脑|laptop",
    "car": r"特斯拉|比亚迪|蔚来|小鹏|理想(?=[a-z])|问界|极氪|丰田|本田|宝马|奔驰|奥迪|su7|车$"
    r"|tesla|toyota|honda|bmw|audi(?!o)|volvo|ford|subaru|civic|corolla|prius",
    "phone": r"iphone|pixel|galaxy|samsung|oneplus|android|oppo|vivo|iqoo|华为|小米(?![粥饭辣])|红米|荣耀"
    r"|一加|三星|魅族"
    r"|安卓|手机",
    "operating_system": r"windows|win ?1[01]|mac ?os|ubuntu|linux|debian|fedora",
}
DEVICE = "|".join(_DEVICES.values())
WELL_KNOWN_EMPLOYER = (
    "腾讯|阿里|字节|百度|华为|美团|京东|网易|拼多多|快手|小红书|滴滴|蚂蚁|携程|小米|比亚迪|大疆"
    "|微软|谷歌|亚马逊|国企|外企"
)
_ACCESSORY = re.compile(r"手[表环]|耳机|平板|电视|手机[壳膜号]|充电|路由|自行车|电[动瓶]车|case|charger|watch|buds|tv")
_NO_TOWN = re.compile(
    r"^.{1,3}[楼层]$|朋友|酒店|宾馆|宿舍|办公室|附近|出差|旅[游行]|阳台|[客餐]厅|卧室|书房"
    r"|^(?:an?|the(?! (?:us|uk|usa|states|netherlands|bay))|my) |^(?:linux|windows|mac\w*"
    r"|python|rust|vim|\w*ops|management|marketing|sales|another|monday|tuesday|wednesday|thursday|friday)\b"
)
_NO_EMPLOYER = re.compile(
    r"(?<!基金|.协|委员)会$|(?:群|社团|[唱行乐]团|[球战]队|小组)$|^(?:[做搞卖]|一?[家个].{0,6}的$)|俱乐部"
    r"|购物车|会员|咖啡[馆厅]|^(?:[床路]上|晚上"
    r"|白天|周末|认真|努力|第|休[假息]|外面|远程)"
    r"|^(?:home|night|weekends?|myself|free|fun|hours|\d)\b"
)
_NO_JOB = re.compile(
    r"[会党团成]员|[新男女考先]生|家长|[玩买卖输赢]家|学长|新手"
    r"|(?:beginn|runn|lov|us|memb|fath|moth|broth|sist|daught|believ|learn|own|smok|drink|eat|sleep|gam|read|think|los"
    r"|ris|custom|subscrib|foreign|strang|worri|hik|swimm|stickl)er$|(?:perfection|optim|pessim|athe|femin|tour"
    r"|minimal)ist$"
    r"|(?:par|resid|pati)ent$|(?:christ|canad|austral|ind|ital|russ|as|lesb)ian$|procrastinator$"
)
_NICKNAMED = re.compile(r"[小老阿](?![家公婆米龙区时])\w|\w(?:总|哥|姐|老师|经理)")


def device_key(value: str) -> str | None:
    if _ACCESSORY.search(value):
        return None
    return next((key for key, names in _DEVICES.items() if re.search(names, value)), None)


def fits(key: str, value: str) -> bool:
    """Whether a value may stand under a key that has one at a time."""
    unfit = {"residence": _NO_TOWN, "employer": _NO_EMPLOYER, "occupation": _NO_JOB}.get(key)
    return not (unfit and unfit.search(value))


def is_capitalised(value: str, text: str) -> bool:
    """ "I joined Figma" names an employer, and "I joined late" does not."""
    found = re.search(re.escape(value.removeprefix("the ")), text, re.IGNORECASE)
    return bool(found and found[0][0].isupper())


def word_classes(text: str) -> list[tuple[str, str]]:
    import rjieba

    return list(rjieba.tag(text))


def is_place(value: str) -> bool:
    """The tagger takes two large cities for common words."""
    return any(tag == "ns" for _, tag in word_classes(value)) or bool(
        re.search("[市县区镇村州]$|老家|合肥|大连", value)
    )


def opens_with_someone(text: str) -> bool:
    """小王换工作了: Chinese that may begin with a name or a title."""
    return bool(_NICKNAMED.match(text)) or any(tag.startswith("nr") for _, tag in word_classes(text)[:1])
