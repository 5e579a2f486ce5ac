"""The ways of stating a fact or a preference, as patterns for a predicate. The first that fits wins."""

from dataclasses import dataclass

from weloom_pipeline.memory.keys import ATTRIBUTES
from weloom_pipeline.memory.model import Effect, MemoryKind
from weloom_pipeline.memory.rules.cues import RELATIVE
from weloom_pipeline.memory.rules.things import DEVICE, ILLS, JOBS, PETS, WELL_KNOWN_EMPLOYER

_N = r"[\d.一二两三四五六七八九十半]+"
_NUMBER_WORD = (
    r"two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen" r"|\w+(?:en|ir|or|if|ix|gh|ne)ty(?:-\w+)?"
)
_BE = "(?:am|is|are|ha(?:ve|s) been)"
_IS = "(?:是|为|叫做?|[改换变]成了?|改为|改到了?|换了|升级[到成]了?|在|:)"
_KNOWN = "|".join(word for words in ATTRIBUTES.values() for word in words.split() if not word.isascii())


@dataclass(frozen=True)
class Rule:
    """A pattern for a predicate. The group `k` or `j` names the attribute, and any other is the value.

    Under a key that ends in `:`, the group is the thing instead, and `value` says what holds of it.
    """

    key: str
    pattern: str
    value: str = ""
    kind: MemoryKind = "fact"
    importance: float = 0.7
    effect: Effect = "state"
    needs_subject: bool = False
    keeps_times: bool = False
    needs_place: bool = False
    needs_capital: bool = False
    beside: str = ""
    """What the message must also say: 现在在美团 names an employer only beside 换工作."""


RULES = [
    # 我不住苏州了 / I no longer live in Leeds
    Rule(
        "residence",
        r"(?:不再?住在?|搬离了?|do(?:es)? not live in |no longer lives? in "
        r"|moved (?:out of|away from) )(?P<v>.+?)了?$",
        effect="end",
    ),
    # 我上个月辞职了 / I was laid off in January
    Rule(
        "employer",
        r"(?:从(?P<v>.{1,15}?))?(?:辞职|离职|被裁员?|失业|退休)了|不在(?P<w>.{1,15}?)(?:上班|工作|干)了"
        r"|从(?P<y>.{1,15}?)(?:辞职|离职)$"
        r"|(?:have )?(?:quit my job|resigned|retired|(?:got|was) (?:laid off|fired))"
        r"|no longer works? (?:at|for) (?P<x>.+)",
        effect="end",
    ),
    # 换工作了，现在在美团 / New job! I'm at Figma now
    Rule(
        "employer",
        r"(?:在|去了?|到了?|进了?)(?P<v>(?!家|找|休息|外面)[^做当了]{2,12}?)(?:[做当].*|了)?$"
        r"|am (?:at|with) (?P<w>.+)",
        beside=r"(?<![没不想要])(?:换[了的]?工作|跳槽|离职|辞职|新工作)|new (?:job|role)|changed jobs"
        r"|你.{0,9}上班吗?\?",
    ),
    # 我不在腾讯了
    Rule("employer", rf"不在(?P<v>{WELL_KNOWN_EMPLOYER})了$", effect="end"),
    # 我现在在美团
    Rule("employer", rf"(?:在|去了?|进了)(?P<v>{WELL_KNOWN_EMPLOYER})了?$", beside="现在在|目前在|不在|了$"),
    # I left Meta last week
    Rule("employer", r"(?:have )?(?:left|quit) (?P<v>[\w&]+)$", effect="end", needs_capital=True),
    # Started at Stripe last Monday
    Rule(
        "employer",
        r"(?:have )?(?:joined|started at) (?P<v>.+?)(?: as .*)?$|have been (?:at|with) (?P<w>.+?) (?:for|since) ",
        needs_capital=True,
    ),
    # 不在北京了，回长沙了
    Rule(
        "residence",
        r"(?:在|回|来|到|去)了?(?![了趟])(?P<v>.{2,8}?)了?$",
        needs_place=True,
        beside=r"(?:^|[我,刚])搬|不住|不在.{2,5}了|定居|换了?城市|你.{0,5}住在.*\?",
    ),
    # I'm in Madrid now, moved last month
    Rule("residence", r"am in (?P<v>.+)", beside=r"\b(?:moved|relocated|live in \w+ any ?more)\b"),
    # 我现在base上海
    Rule(
        "residence", r"(?:坐标|base ?在?|人在)(?P<v>.{2,8})$", needs_place=True, beside="坐标|base|人在.{2,8},[搞做干]"
    ),
    # 我搬到朝阳区了
    Rule(
        "residence",
        r"(?:的?家)?(?:[居租]?住在|常[驻住]在?|住(?![院手嘴口了得不过酒宾的])|定居在?"
        r"|(?:从.{1,12}?)?搬家?[到去来回]了?|搬进了?|移居到?)(?P<v>.{2,30}?)(?:住|定居|生活)?了?$",
    ),
    # 搬家了，新家在苏州园区
    Rule("residence", r"新?家在(?P<v>.{2,20})|在(?P<w>.{2,12}?)(?:定居|生活|租房|住(?!院))"),
    # 在深圳待了快十年了
    Rule("residence", rf"在(?P<v>.{{2,6}})[待呆]了快?{_N}年多?了$", needs_place=True),
    # Just moved to Denver!
    Rule(
        "residence",
        rf"(?:lives? in|ha(?:ve|s) lived in(?=.* (?:since|for) )|{_BE} (?:living|based) in|(?:ha(?:ve"
        rf"|s) )?(?:moved|relocated) (?:back "
        rf"|from .{{1,30}}? )?to|settled in) (?P<v>.+?)(?: with .*| for .*| since.*)?$",
    ),
    # 我女朋友是四川人 / I grew up in Nairobi
    Rule(
        "hometown",
        rf"(?:来自|出生在|的?(?:老家|家乡)[是在]*|{_BE} (?:originally )?from |comes? from |grew up in "
        rf"|was born in (?=\D))(?P<v>.+)|是(?P<w>[^个的好坏男女大新]{{2,5}})人$|在(?P<x>.{{2,8}})长大",
    ),
    # 95后，苏州人
    Rule("hometown", r"(?P<v>[^是]{2,5})人$", needs_place=True, beside=r"^,(?:\d\d后|[男女]|\d\d岁?),"),
    # 我不是本地人，我是湖南的
    Rule("hometown", r"是(?P<v>.{2,5})(?<![大中小]学)的$", needs_subject=True, needs_place=True),
    # 我的猫叫汤圆 / My name's Ingrid
    Rule(
        "name",
        r"(?:的?名字[是叫]|叫|姓|name is |is (?:called|named) )(?P<v>[^了我你他她个的]{1,20})$",
        importance=0.9,
        needs_subject=True,
    ),
    # 还是叫我老王吧 / I go by Alex
    Rule(
        "nickname",
        r"(?:以后|请|你|可以|就|都|大家)*(?:叫我|喊我|称呼我为?)(?P<v>[^起去来]{1,8}?)(?:就[行好]了?|就可以了?"
        r"|吧|好了)?$|(?:please |can )?(?:call me|go by) (?!back|when|later|at|if|after|before|on"
        r"|$)(?P<w>(?:(?:dr|mr|ms|mrs)\.? )?\w+)$",
        kind="preference",
        importance=0.9,
    ),
    # 我女儿今年六岁了 / My daughter is four
    Rule(
        "age",
        rf"(?:满|有|快)?(?P<v>{_N})周?岁|(?P<x>[1-9]\d|[二三四五六七八九]十.?)了?$"
        rf"|(?:{_BE}|turned) (?P<w>\d{{1,2}}|{_NUMBER_WORD})(?: years? old| and |$)",
        needs_subject=True,
    ),
    # 我生日是农历八月初三 / My birthday's on March 3rd
    Rule(
        "birthday",
        r"(?:(?:的|'s )?(?:生日|birthday )(?:是|在|is )*(?:on )?|was born (?:on|in) )(?P<v>.*[\d月].*)"
        r"|是?(?P<w>(?:[农阴阳]历)?[\d一二三四五六七八九十正腊].*?)出?生的?$",
        keeps_times=True,
    ),
    # 我在武汉大学读博
    Rule(
        "school",
        r"(?:人?在|就读于|考上了|考进了|转学到了?)(?P<v>.{2,15}?)(?:上学|读书|读[研博硕本大高初]|念书"
        r"|上[大中小]学|(?<=大学)|(?<=学院)|(?<=[中小]学))"
        rf"|(?:stud(?:y|ies)|{_BE} (?:studying|a student))(?: \w+){{0,3}} at (?P<w>.+)",
    ),
    # 我女儿上三年级
    Rule(
        "grade",
        rf"在?(?:[上读念]|升到?)了?(?P<v>{_N}年级|[初高大研][一二三四]|幼儿园|[大中小]班|[小大]学|[初高]中)"
        rf"|{_BE} in (?P<w>\w+ grade|kindergarten)",
        needs_subject=True,
    ),
    # 今年大四，学的土木
    Rule("grade", r"(?P<v>[初高大研博][一二三四])(?:了|在读|学生|党)?$", beside="我|本人|今年|现在|目前|在读"),
    # 我是学会计的
    Rule("major", rf"(?:学的是|是学|主修|(?:majors?|majored|{_BE} majoring) in )(?P<v>.+)"),
    # 我在腾讯上班 / I work at Google
    Rule(
        "employer",
        r"在(?P<v>(?!家|路上).{2,20}?)(?:(?:工作|上班)(?!效率|的时候|时|很|太|真|比)|任职|实习|就职|[做当](?=.{0,8}(?:"
        + JOBS
        + r")$))|(?:入职了?|(?:从.{1,10}?)?跳槽?[到去]了?|加入了|就职于|调到了?"
        r"|(?:下家|新东家|新公司)是)(?P<w>.{2,20}?)了?$"
        rf"|(?:works?|{_BE} working|started (?:working|a new job)|got a (?:new )?job)(?: as .{{1,30}}?)? (?:at"
        r"|for) (?P<x>.+?)(?: as .*)?$",
    ),
    # 我现在在一家银行做风控
    Rule(
        "employer",
        r"在(?P<v>.{0,16}?(?:公司|银行|集团|律所|事务所|研究院|国企|外企|大厂))[做当干搞]",
        needs_subject=True,
    ),
    # I run a small bakery
    Rule("occupation", r"teach(?:es)? (?P<v>.+)|runs? an? (?P<w>.*(?:shop|bakery|cafe|business|company|studio))$"),
    # 我不当老师了
    Rule("occupation", r"不[当做干](?P<v>.{2,8})了$", effect="end", beside=rf"不[当做干].{{0,6}}(?:{JOBS})了"),
    # 俺在郑州送外卖
    Rule(
        "occupation",
        rf"(?:转行|改行)去?[做当干]?了?(?P<v>.{{2,10}}?)了?$|(?P<w>.{{0,8}}(?:{JOBS}))一枚$"
        r"|是?(?:搞|从事)(?P<x>.{2,10}?)(?:的|工作|行业)$|(?:在.{2,6})?(?P<y>[送跑]外卖|送快递|跑滴滴"
        r"|开了?一?[家个].{1,6}[店馆])$"
        rf"|[干做当]了{_N}年多?的?(?P<z>.{{0,8}}(?:{JOBS}))了?$",
    ),
    # 我是个日语翻译 / I'm a nurse
    Rule(
        "occupation",
        rf"(?:是|当|转行做了?|当上了|成为了?|升任|升职为)(?:一?[名个位])?(?P<v>.{{0,12}}(?:{JOBS}))了?$"
        rf"|是?(?:[做干当教]|开(?=出租|网约|滴滴|货车|.{{0,3}}[店馆厂]))(?P<w>.{{2,10}}?)(?:的|工作|行业)$"
        rf"|(?:{_BE}|works? as|became) an? (?!big|huge|sucker|bit"
        rf"|little)(?P<x>(?:[\w-]+ ){{0,3}}\w*(?<!vegetar)(?:{JOBS}))(?: (?:at|in|for|based) .*)?$",
        needs_subject=True,
    ),
    # 我和小雨分手了 / Me and Sam broke up
    Rule(
        "marital_status",
        rf"(?:[和跟].{{1,6}}?)?(?:已经|是|恢复)*(?P<v>结的?婚|离婚|订婚|单身|分手|未婚|已婚|脱单|领证|复合|谈恋爱"
        rf"|在一起(?=了|{_N}年)|有(?:一?个|了)?(?:[男女]朋友|对象)(?:叫.+)?|离(?=了$))(?:{_N}(?:年|个月)多?)?了?$"
        rf"|(?:{_BE}|got) (?P<w>married|divorced|engaged|single|widowed|dating .+|seeing someone|in a relationship)\b"
        r"|(?:and \w+ )?(?P<x>broke up|split up)\b|have an? (?:new )?(?P<y>(?:boy|girl)friend)",
    ),
    # 我现在不吃素了 / I eat meat again
    Rule(
        "diet",
        rf"不再?(?:吃素|是?素食)|(?:开始|恢复|重新)+吃[肉荤]|{_BE} (?:not|no longer) (?:an? )?veg(?:etari)?an"
        r"|(?:eats?|started eating|am eating) meat again",
        effect="end",
    ),
    # 我吃素 / I'm vegetarian
    Rule(
        "diet",
        rf"(?:是|改|开始)?(?P<v>吃素|素食)|(?:{_BE}|went|became|have been) (?:an? )?(?P<w>vegetarian|vegan"
        r"|pescatarian|gluten-free)",
        importance=0.8,
    ),
    # 我对花生不过敏了
    Rule(
        "allergy:",
        rf"不是?对(?P<u>.{{1,15}}?)过敏|(?:对|吃)?(?P<v>.{{1,15}}?)不再?过敏|{_BE} (?:not"
        rf"|no longer) allergic to (?P<w>.+)",
        "no",
        importance=0.9,
        needs_subject=True,
    ),
    # 我儿子对鸡蛋过敏 / My son's allergic to eggs
    Rule(
        "allergy:",
        rf"是?(?:对|吃|有)(?P<v>.{{1,15}}?)(?:严重|有点|会|都)*过敏|(?P<w>[^我你他她对不没]{{1,6}})过敏$"
        rf"|{_BE} allergic to (?P<x>.+)|ha(?:ve|s)(?: got)? an? (?P<y>.+) allergy",
        "yes",
        importance=0.9,
    ),
    # 我有轻度哮喘 / I have type 1 diabetes
    Rule(
        "health:",
        r"(?:患有|有|得了|患了|确诊了?|被?查出来?[了有]?|被?诊断[出为]|是|ha(?:ve|s) |suffers? from "
        rf"|(?:was|got) diagnosed with |{_BE} )(?!no |毛病|病$)(?P<v>.{{0,20}}?(?:{ILLS}))",
        "yes",
        importance=0.85,
    ),
    # 我怀孕四个月了 / I'm 7 months pregnant
    Rule(
        "health:",
        rf"(?P<v>[^不没]{{0,4}}(?:{ILLS})|(?:血[压糖脂]|尿酸|胆固醇).{{0,3}}[高低]"
        rf"|(?:膝盖|[腰胃肝肾]|心脏|颈椎|睡眠).{{0,3}}(?:不太?好|有伤)|怀孕)|{_BE} (?:\w+ \w+ )?(?P<w>pregnant)",
        "yes",
        importance=0.85,
        needs_subject=True,
    ),
    # 我在吃二甲双胍 / I take insulin
    Rule(
        "health:",
        rf"(?:在|长期)+(?:吃|服用)(?P<v>.{{0,8}}(?:药|素|片|胍))"
        rf"|(?:{_BE} on|takes?) (?P<w>.*(?:medication|pills|insulin|\d ?mg).*)",
        "yes",
        importance=0.85,
    ),
    # 家里养了两只橘猫 / we got a puppy yesterday
    Rule(
        "pet:",
        r"(?:家里?)?(?:[领收]?养[了着]?|有|(?<=家里)(?=.[只条])|ha(?:ve|s)(?: got)? |adopted "
        rf"|got )(?P<v>.{{0,25}}?(?:{PETS}))(?![a-z])",
        "yes",
    ),
    # 我一米七八 / I'm 6 foot 2
    Rule(
        "height",
        rf"的?身高是?(?P<v>{_N}.*)|(?P<w>[一1]米[五六七八九\d].?)$|{_BE} (?P<x>\d(?: ?f(?:oo|ee)?t|').*|1\d\d ?cm.*)",
    ),
    # 我体重75公斤
    Rule("weight", rf"的?体重\D{{0,4}}?(?P<v>{_N}.*)|weighs? (?P<w>\d.*)"),
    # 我现在70公斤了
    Rule("weight", r"(?:[瘦胖减]到)?(?P<v>\d{2,3}(?:\.\d)?(?:公斤|斤|kg))了?$", needs_subject=True),
    # 我是O型血
    Rule("blood_type", r"是(?P<v>[abo]+)型血"),
    # 我开的是卡罗拉 / I drive an old Subaru
    Rule("car", r"(?:开的是|[买换提]了一?辆|开一?辆|drives? an? )(?P<v>.+)|(?P<w>[提换]了?新?车)了?$"),
    # 刚换了个一加13 / I use an iPhone 12
    Rule(
        "device",
        rf"(?:用的是?|在?用|改用|换[成了]*|新?买了|入手了?|升级[到成]了?|(?:电脑|手机|显卡"
        rf"|系统)是\w{{0,3}}?)(?P<v>.{{0,4}}?(?:{DEVICE})(?:[ -~]*(?:内存|版|款)?"
        rf"|.{{0,2}}))了?$"
        rf"|(?:have )?(?:uses?|have|has|got|bought|(?:switched|upgraded|moved) (?:from .+ )?to|am (?:on|using))"
        rf" (?:an? |the )?(?:new )?(?P<w>(?:{DEVICE})(?: (?:\S*\d\S*|pro|max|air|plus|ultra|model \w))*)(?: with .*)?$",
    ),
    # 手机换成小米了
    Rule(
        "",
        rf"(?P<k>{_KNOWN})(?:已经|也|刚)*(?:[改换]成了?|换了|升级[到成]了?)(?P<v>[^了].*?)了?$"
        r"|(?P<j>[鞋尺]码|血型|星座|专业|(?:研究)?方向|(?:主力|常用)\w{2,3}|[房车]贷|房租|工号|学号)(?:[是:]"
        r"|(?=[\da-z每]))(?P<w>.+)",
    ),
    # 我老公不爱吃鱼 / Can't stand cilantro
    Rule(
        "likes:",
        r"(?:最|不太|不怎么|基本|几乎|完全|再也|从来|从|一点[也都]|并)*(?:不(?:太能|怎么)[吃喝]"
        r"|不[看听玩](?=..$)(?!.了)|戒(?=[烟酒糖].*了)|不再?(?:太"
        r"|怎么|是很)?(?:喜欢|爱)|讨厌|受不了"
        r"|反感|厌恶|吃不[了惯]|喝不[了惯]|不能[吃喝]|不[吃喝碰](?!了|饭)|戒了|戒掉了?"
        r"|害?怕(?=[黑高冷热辣酸苦吵水狗猫蛇虫]|打针|老鼠|蟑螂|坐飞机)|真?不敢(?=[看吃喝坐玩])"
        r"|(?<=最)烦)(?P<v>.+?)了?$|对(?P<u>.{1,10}?)(?:无感|没(?:有|啥|什么)?兴趣|不感兴趣|不感冒)"
        r"|(?P<topic>[^不没饭,]{1,5}?)(?:真的|打死|坚决|从来|一点[也都]|一口[也都]|已经|早就|也|都|是)*"
        r"(?:不[吃喝碰沾]$|(?<=的)我?不太?行$|[吃喝碰]不[了得惯]$|戒掉?了)"
        r"|(?:do(?:es)? not (?:really )?(?:like|enjoy|eat|drink|care for)|no longer (?:likes?|eats?|drinks?)"
        r"|never (?:eats?|drinks?)|hates?|dislikes?|detests?|cannot (?:stand|eat|drink|do(?=.* food))"
        rf"|{_BE} not (?:really )?(?:a (?:big |huge )?fan of|an?(?= \w+ person$)|into|keen on|big on)"
        rf"|{_BE} (?:afraid|scared) of|gave up"
        r"|am not (?:eating|drinking)|(?:have )?(?:quit|stopped|gone off|given up)) (?P<w>.+)",
        "dislike",
        "preference",
        0.6,
    ),
    # 我现在能吃辣了 / Jazz is my favourite
    Rule(
        "likes:",
        r"(?P<v>[吃喝].{1,8}?(?:从来|从|一般|都)?(?:不[加放要]|[只要多少][加放]).{1,6})"
        r"|(?P<topic>[^不没,]{1,4}?)(?:只|就爱|最爱)[喝吃].+|(?P<u>.{1,10}?)是我的(?:最爱|心头好|本命|菜)"
        r"|是?无(?P<s>.)不欢"
        r"|能[吃喝](?P<r>.{1,3})了$|(?P<q>奶茶|咖啡|牛排|火锅)[只都]?[要点].{2,}"
        r"|(?P<w>.{2,30}?) (?:is|are) my (?:all-time )?(?:fav(?:ou?rite|e)s?|thing|jam)\b"
        r"|takes? my (?P<x>coffee|tea) .+"
        rf"|{_BE} (?:more of )?an? (?P<y>(?!good|bad|nice|new|real)\w+) person$",
        "like",
        "preference",
        0.6,
    ),
    # 我最爱的水果是山竹 / My favourite film is Paprika
    Rule(
        "favorite_",
        r"的?最(?:喜欢|爱)[吃喝看听玩用]?的(?P<k>.{1,8}?)是(?P<v>.+)"
        r"|(?:'s )?favou?rite (?P<j>.{1,20}?) (?:is|are) (?P<w>.+)",
        kind="preference",
        importance=0.6,
    ),
    # 我儿子超爱恐龙 / Big Arsenal fan here
    Rule(
        "likes:",
        r"(?:最|只|开始|好)?(?:喜欢上?|热?爱上?(?![人情])|喜爱|偏[爱好]|钟爱|迷上|痴迷于?|倾向于?"
        r"|更?愿意(?=[待呆住坐用吃喝在])|宁[愿可]|习惯用|改[喝吃用]|只[喝吃用]|好这?一?口|都选|首选|看重"
        r"|的?口味(?:偏|比较)"
        r"|的?(?:爱好|兴趣)是)了?(?P<v>.+?)了?$|对(?P<w>.{1,12}?)(?:[很挺蛮超]|比较|特别)?(?:感兴趣|着迷)"
        r"|是(?P<x>.{1,10}?)的?(?:粉丝|球迷|爱好者)"
        r"|(?:likes?|loves?|have always (?:loved|liked)|enjoys?|prefers?|adores?|would rather"
        rf"|{_BE} (?:(?:a )?(?:big |huge )?fan of|a sucker for|into|fond of|obsessed with|passionate about"
        rf"|interested in)"
        r"|hobb(?:y is|ies are)) (?P<y>.+)",
        "like",
        "preference",
        0.6,
    ),
    # 我的邮箱是 a@example.com
    Rule(
        "",
        rf"(?:的|'s )?(?P<k>{_KNOWN}|[a-z]+ (?:number|size|type))(?:现在|已经)*(?:{_IS}| is )(?P<v>.+)"
        rf"|(?:用的|新买的|现在的)(?P<j>\w{{1,6}}?)是(?P<w>.+)",
        needs_subject=True,
    ),
    # 我的幸运数字是7
    Rule(
        "",
        r"的(?P<k>\w{1,8}?)(?:现在|已经)*(?:是|叫|[改换]成了?)(?P<v>.+)",
        importance=0.6,
        needs_subject=True,
        keeps_times=True,
    ),
    # 我属狗，天蝎座 / I wear size 10 shoes
    Rule(
        "fact:",
        rf"(?P<v>(?:有|生了){_N}个.{{0,3}}(?:{RELATIVE})|是.{{0,3}}(?:左撇子|独生|党员|基督徒|穆斯林|族)"
        rf"|属[鼠牛虎兔龙蛇马羊猴鸡狗猪]|是?.[羊牛子蟹女秤蝎手羯瓶鱼]座|毕业于.+|.{{2,12}}毕业的?$|会(?:说|讲"
        rf"|弹|拉|开车|游泳).*"
        r"|不会(?:开车|游泳|做饭|骑.*)|在学习?.{2,}|(?:公司|团队|部门|项目|组里?)的?.{0,6}?(?:用的是|用|做的是"
        r"|是做).{2,}|(?:公司|团队|部门|组里?|家里?)(?:一共|有).{2,}|在.{2,10}[做开](?!什么|饭|梦|会|车|作业).{2,10}"
        r"|.{0,4}[前后]是.{2,8}|换了?工作了?|(?:用的是|主要用|一直用|在用|换成了|换了|负责(?!不)|信).{2,})"
        rf"|(?P<w>ha(?:ve|s) (?:got )?(?:an?|one|two|three|four|\d) (?:\w+ )?(?:{RELATIVE})s?\b.*"
        rf"|{_BE} (?:left-handed|learning|studying|responsible for|in charge of|fluent in|training for).*"
        r"|(?:do not have an? (?:car|licen[cs]e|tv)|speaks?|plays?|owns?|uses?|manages?"
        r"|runs? an?|graduated|switched (?:to|from)"
        r"|wears?|works? (?:remotely|from home|nights|on(?! it| th[ai])|in)"
        r"|cannot (?:swim|drive)|do not (?:drive|smoke|drink))\b.*)",
        "yes",
        importance=0.6,
        needs_subject=True,
    ),
]
POSSESSED = Rule(
    "",
    r"(?:'s )?(?P<k>[a-z']+(?: [a-z]+){0,2}?) (?:is|are|changed to) (?:now )?(?!not|so |too |\w+ing\b"
    r"|\w+ed$)(?P<v>.+)",
    importance=0.6,
    keeps_times=True,
)
