"""The words, in Chinese and English, that tell who is meant, how sure they are and what it is about."""

import re

from weloom_pipeline.memory.model import USER, Domain

RELATIVES = {
    "mother_in_law": "婆婆|岳母|丈母娘|mother-in-law",
    "father_in_law": "公公|岳父|老丈人|father-in-law",
    "grandmother": "奶奶|grandmother|grandma|granny|nana",
    "grandfather": "爷爷|grandfather|grandpa|grandd?ad",
    "maternal_grandmother": "外婆|姥姥",
    "maternal_grandfather": "外公|姥爷",
    "parents": "爸妈|父母|parents",
    "mother": "妈妈|老妈|母亲|妈|mother|mom|mum",
    "father": "爸爸|老爸|父亲|爸|father|dad",
    "daughter": "女儿|闺女|daughter",
    "elder_daughter": "大(?:女儿|闺女)|(?:older|elder|eldest) daughter",
    "younger_daughter": "[小二](?:女儿|闺女)|younge(?:r|st) daughter",
    "son": "儿子|son",
    "elder_son": "大儿子|(?:older|elder|eldest) son",
    "younger_son": "[小二]儿子|younge(?:r|st) son",
    "child": "孩子|小孩|宝宝|娃|kids?|child(?:ren)?|baby|toddler|newborn|twins",
    "wife": "老婆|妻子|媳妇儿?|太太|wife",
    "husband": "老公|丈夫|先生|husband",
    "partner": "[女男]朋友|[女男]友|对象|爱人|那口子|老伴儿?|girlfriend|boyfriend|partner|fiancee?",
    "elder_sister": "姐姐|姐|(?:older|elder|big) sister",
    "younger_sister": "妹妹|妹|(?:younger|little) sister",
    "elder_brother": "哥哥|哥|(?:older|elder|big) brother",
    "younger_brother": "弟弟|弟|(?:younger|little) brother",
    "sister": "sister",
    "brother": "brother",
    "relative": "[表堂][哥姐弟妹]|舅舅|舅妈|叔叔|姑姑|[小大]姨|侄[子女]|外甥女?|孙[子女]|aunt|uncle|cousin|niece|nephew"
    "|grand(?:son|daughter)",
    "cat": "猫咪?|cat",
    "dog": "狗狗?|dog|puppy",
}
RELATIVE = "|".join(RELATIVES.values())
_ALSO_CALLED = {
    "mother": "妈妈 母亲",
    "father": "爸爸 父亲",
    "daughter": "女儿 孩子 child kid",
    "son": "儿子 孩子 child kid",
    "child": "孩子 kid",
    "wife": "老婆 妻子 爱人 spouse",
    "husband": "老公 丈夫 爱人 spouse",
    "partner": "对象 爱人 老婆 老公",
    "cat": "宠物 pet",
    "dog": "宠物 pet",
}
ACQUAINTANCE = (
    "同事|朋友|好友|闺蜜|发小|哥们儿?|同学|室友|舍友|邻居|房东|老板|领导|上司|导师|客户|前任|前[男女]友"
    "|co-?worker|colleague|friend|buddy|mate|(?:room|flat|house|class|team)mate|neighbou?r|landlord|boss|manager"
    "|client|ex"
)
EMOTIONS = {
    "sadness": "难过|伤心|哭|失落|心碎|难受|遗憾|去世|走了|不开心|沮丧|sad|cried|heartbroken|passed away|upset"
    "|miss(?:ed)? h",
    "anger": "生气|郁闷|委屈|气死|愤怒|吵架|吵了|恼火|烦死|angry|furious|annoyed|fight|argument",
    "anxiety": "焦虑|紧张|担心|害怕|压力|慌|anxious|nervous|worried|scared|stress",
    "tiredness": "累|疲惫|exhausted|tired|burn(?:ed|t) out",
    "gratitude": "感动|感激|grateful|touched|thankful",
    "joy": "开心|高兴|兴奋|激动|幸福|太棒|happy|excited|thrilled|delighted|proud|glad",
}
HEALTH = (
    "[体产]检|复查|复诊|看病|看牙|牙医|医院|医生|吃药|服药|疫苗|手术|减肥|戒[烟酒糖]|健身|锻炼|跑步|血压|血糖"
    "|doctor|dentist|check-?up|surgery|medic|vaccin|therap|workout|hospital"
)
_FAMILY = re.compile(rf"(?<![a-z])(?:{RELATIVE.rpartition('|猫')[0]}|family)(?![a-z])|家长会|家人|家里|幼儿园")
_WORK = re.compile(
    "工作|上班|公司|项目|客户|老板|领导|同事|会议|开会|[周例晨早]会|评审|需求|上线|发版|代码|提交|测试"
    "|文档|[周日月]报|报告|汇报|方案|合同|报销|出差"
    "|面试|入职|离职|辞职|跳槽|加班|部门|团队|预算|报表|报价|升职|工程师|经理|接口|数据库|服务器"
    r"|\b(?:work|job|office|project|client|customer|boss|manager|colleague|meeting|deadline|deploy|release"
    r"|code|commit"
    r"|report|slides|invoice|interview|team|sprint|standup|budget|engineer|promot|proposal|contract"
    r"|pull request)"
)

QUESTION = re.compile(
    r"\?|[吗么]\W*$|(?<![着在没])呢\W*$|(?<![无不]论)(?<!不管)(?:(?<!没)什么|(?<![不没])怎么|为啥|咋|哪(?!怕)"
    r"|谁|多少|多久"
    r"|几[点号个岁时天]|(?<!没)啥|如何|是否)(?!.{0,4}[都也])"
    r"|(\w)[不没]\1|对不\W*$|[对是]吧\W*$"
    r"|^(?:what|where|who|why|how|which)\b|^(?:when )?(?:do|does|did|is|are|am|was|can|could|should|would"
    r"|will|have|shall) "
    r"(?:i|you|we|my|it|there|the|he|she|they|this|that)\b"
)
# These reach only forward: 我对花生过敏，如果有花生就换掉 still states the allergy.
SUPPOSING = re.compile(r"如果|(?<![主只重需])要是|假如|万一|倘若|比如|例如|\b(?:if|unless|for example)\b")
UNREAL = re.compile(
    r"(?:题目|例子?|句子?|example|input|sentence|proofread|rewrite|grammar)[^,]{0,8}:|假设|假装|假定|就好了"
    r"|恨不得|巴不得|希望我|真希望|梦[见到]|做梦|听说|据说"
    r"|传说|(?<!先)举个例|例句|扮演|设定"
    r"|狗头|\bdoge\b|等(?:我|哪天|以后|将来|有).{1,10}[就再]|[中有发]了?.{1,5}[我,]我?就[去买辞]|[上下]辈子|做白日梦"
    r"|\b(?:some ?day|one day|were i|jk)\b|/s$"
    r"|对(?:上班|工作|加班|学习|早起|周一|数学|开会|穷|.{0,2}[傻蠢].)过敏|住在.{0,2}[心梦]里"
    r"|allergic to (?:mondays?|work|mornings?|people|stupid|meetings|bullshit)|live in (?:fear|hope|denial)"
    r"|开玩笑|骗你|才怪|小说里|故事里|电影里|剧里|台词|歌词|(?<![是做当学名个语])翻译(?!的?时)|造句|以为|猜"
    r"|差点|本来|原本"
    r"|(?:[他她你]们?|别人|有人|的人|大家|网上|书上|新闻)[也都还]?说|说过[,:]"
    r"|\b(?:yeah right|suppose|imagine|pretend|hypothetically|wish|dreamt|dreamed|kidding|joking"
    r"|role-?play"
    r"|translate|apparently|rumou?r|would have|almost|in (?:the|my|this) (?:story|novel|movie|game))\b"
    r"|\b(?:he|she|they|you|people|someone) (?:said|says?|thinks?|told)\b|\bi heard\b|^[\"“「].*[\"”」]\W*$"
)
HEDGE = re.compile(
    r"可能|也许|大概|或许|好像|说不定|估计|考虑|\b(?:maybe|might|perhaps|probably|i think|i guess"
    r"|thinking (?:of|about))\b"
)
PAST_TENSE = (
    r"(?:(?!\w*eed\b|bed\b|red\b)\w{2,}ed|went|met|had|got|paid|left|found|quit|ran|saw|took|bought|made|gave|won|lost"
    r"|broke|sold|flew|spent|came|began|threw|fell|sent|did|drove|wrote|caught|brought|became)\b"
)
FOR_NOW = re.compile(
    r"[今明昨][天晚早]|这[两几]天|[这本]周|暂时|临时|\b(?:today|tonight|tomorrow|yesterday|this week|for now)\b"
)
# Talk about the exchange at hand, which is over when it is.
ABOUT_THE_TALK = re.compile(
    r"[你您]|上面|下面|以下|按钮|命令|第.[个步段行种句题]|报错|运行|输出|答案|回答|复制|粘贴|打错|截图|链接|提示词|这样"
    r"|\b(?:your?|that|these|above|below|following|click|install|again|error|logs?|script|output|paste[d]?"
    r"|prompt|questions?|answers?|link"
    r"|typo|the file|message|screenshot|command|same|this(?! (?:morning|afternoon|evening|week|month|year"
    r"|\w+day|weekend)))\b"
)
FORMER = re.compile(
    r"以前|曾经|原来|原先|之前|从前|过去|小时候|那时|当时|当年|[住待呆]过"
    r"|\b(?:used to|formerly|back then|as a (?:kid|child))\b"
)
PROMISE = re.compile(r"约定|答应|承诺|保证|说好|欠|promis|agreed|\bowe", re.IGNORECASE)
_AGREEMENT = re.compile(
    r"^\W*(?:(?:哈+|嗯+|啊|哦|巧了)\W*)?(?:我也(?:是|一样|这样|喜欢|爱|去|要|不)|俺也一样|是的|是啊|对的"
    r"|对啊|对\W|对$|没错|就这么定|就按.{0,6}[办做来]|说定了|一言为定"
    r"|(?:me too|same here|same|so (?:do|am) i|me neither|neither do i|yes|yeah|yep|that's right|correct"
    r"|exactly|deal)\b)"
)


def is_agreement(text: str) -> bool:
    return bool(_AGREEMENT.match(text.lower()))


def relative_named(word: str) -> str | None:
    """Two people never share a name, or what is said of one would replace what is known of the other."""
    word = word.lower()
    name = next((name for name, words in RELATIVES.items() if word == name or re.fullmatch(words, word)), None)
    return word if name == "relative" else name


def words_for(subject: str) -> str:
    """What a question may call a relative, beside the word that was used."""
    name = subject.rpartition("/")[2]
    if name not in RELATIVES:
        return ""
    kin = name.rpartition("_")[2] if name.startswith(("elder", "younger", "maternal")) else name
    return f"{kin.replace('_', ' ')} {_ALSO_CALLED.get(kin, '')}"


def subject_asked(query: str) -> str | None:
    if found := re.search(rf"(?<![a-z])(?:{RELATIVE})(?![a-z])", query):
        return relative_named(found[0])
    return USER if re.search(r"我|\b(?:i|my|me)\b", query) else None


def emotion_in(text: str) -> str | None:
    return next((name for name, words in EMOTIONS.items() if re.search(rf"(?<![a-z不])(?:{words})", text)), None)


def domain_of(text: str) -> Domain:
    return "family" if _FAMILY.search(text) else "work" if _WORK.search(text) else "personal"
