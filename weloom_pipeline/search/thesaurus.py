"""Query expansion: everyday words, and others that a message about the same thing might use."""

from functools import cache

from weloom_pipeline.text.terms import word_terms

# The words before a colon stand for each other, and also for the narrower ones after it.
_GROUPS = """
mom mother mama; dad father papa; parent: mom mother dad father; kid child: son daughter baby toddler youngest
family relative: mom mother dad father parent kid child son daughter brother sister wife husband grandma aunt cousin
sibling: brother sister; grandma grandmother granny; grandpa grandfather; friend buddy pal bestie
partner spouse: wife husband girlfriend boyfriend gf bf fiance; marry wedding marriage: wife husband engaged
relationship: dating single married breakup girlfriend boyfriend partner; colleague coworker: boss team
pet animal: dog cat puppy pup kitten kitty bird fish turtle snake hamster rabbit horse; dog puppy pup doggo pooch
cat kitten kitty; job work career profession occupation: company office hired boss internship promotion
school college university uni education study: degree class course major exam graduate semester
hobby pastime interest: enjoy love passion fun; favorite prefer: love best fan; like enjoy love: fan
dislike hate; sport: basketball football soccer tennis baseball golf volleyball hockey swim ski surf
exercise workout fitness: gym run yoga lift pilates jog training swim boxing; run jog: marathon race
outdoor nature: hike camp trail park mountain beach lake forest picnic; hike trek: trail mountain
travel trip vacation holiday visit journey: flight tour abroad; live reside: move apartment house home hometown
home house apartment flat; place location: park beach city town cafe restaurant museum
country abroad: usa canada mexico brazil england uk france germany italy spain china japan korea india australia
city: london paris rome tokyo york chicago boston seattle miami angeles francisco toronto berlin beijing shanghai
food meal dish eat: dinner lunch breakfast cook recipe pizza pasta chicken salad soup sushi rice
cook bake recipe; dessert sweet: cake cookie pie chocolate cream pastry; drink beverage: coffee tea wine beer juice
restaurant diner cafe; movie film: cinema watch; show series tv: episode season netflix watch
book novel read: author story; music song: band album concert singer listen; instrument: guitar piano violin drum
art artwork: paint draw sketch sculpture pottery gallery; photo picture pic photograph image; game gaming: play console
car vehicle: drive truck; bike bicycle cycling; buy purchase: order shop; gift present: give
money cost price: pay expensive cheap dollar; health ill sick illness: doctor hospital pain flu fever
injury hurt injure accident: broke sprain pain; die death: passed funeral loss
feel emotion feeling: happy sad excited proud nervous grateful scared; stress anxiety anxious worry: overwhelmed
relax unwind destress: calm peace chill; problem issue trouble difficulty challenge struggle setback: tough hard
plan goal aim: hope want dream gonna; start begin: new; finish complete; join attend participate: go sign
recommend suggest advice tip: try should; help support assist; volunteer charity: donate fundraiser shelter
inspire motivate encourage; win award prize: trophy medal; competition contest tournament; celebrate party
age old: birthday born; clothes outfit wear: shirt dress shoes jacket; business company startup: store shop
weather: rain snow sunny cold hot; phone iphone mobile; computer laptop pc; language: english spanish french chinese
妈妈 母亲 老妈 我妈; 爸爸 父亲 老爸 我爸; 父母 爸妈 家长; 孩子 小孩 宝宝: 儿子 女儿; 老婆 妻子 媳妇; 老公 丈夫
家人 家庭 家里: 爸 妈 孩子; 对象 恋爱: 男友 女友 分手; 结婚 婚礼 领证; 宠物: 猫 狗; 工作 上班 职业 职场: 公司 项目 老板
辞职 离职 跳槽; 裁员 被裁 失业; 升职 晋升 提拔; 工资 薪水 收入 月薪; 学校 大学 院校 毕业; 考试 成绩 分数
爱好 兴趣 喜欢 喜好 偏好; 讨厌 反感; 运动 锻炼 健身: 跑步 游泳 瑜伽 打球; 旅游 旅行 出游: 机票 酒店 景点
地址 位置 位于 地点; 住 搬家 住址; 房子 买房 新房 租房; 吃饭 聚餐 饭局: 餐厅 火锅; 餐厅 饭店 饭馆 馆子; 饮料: 奶茶 咖啡
电影 影片 片子; 上映 首映; 歌曲 音乐 首歌; 读书 看书 小说; 照片 相片 拍照; 买 购买 入手 下单; 礼物 礼品: 送
价格 价钱 费用 多少钱: 元 块; 电话 号码 手机号; 生日 出生; 年龄 年纪: 岁; 时间 日期 时长: 小时 分钟
生病 身体 健康: 医院 医生 感冒 发烧 住院 手术; 受伤 扭伤 骨折 摔; 去世 过世 离世; 开心 高兴 快乐; 难过 伤心 沮丧 低落
烦恼 烦心 苦恼 发愁 头疼 焦虑; 困难 困境 难题 麻烦 挑战 问题: 压力; 变故 意外 出事; 计划 打算 准备; 建议 推荐
帮忙 帮助; 获奖 得奖 奖项 成就 荣誉: 奖; 比赛 竞赛 大赛; 见面 碰面 聚会; 会议 开会; 变化 改变 转变; 开始 起初
快递 包裹; 汽车 车子 开车; 天气: 下雨 降温; 衣服 服装: 外套 裙子; 借钱 还钱 欠; 航班 飞机 机票; 高铁 火车 车票
"""


def _key(word: str) -> int | str:
    return word_terms(word)[0] if word.isascii() else word


@cache
def _table(is_english: bool) -> dict[int | str, list[str]]:
    table: dict[int | str, list[str]] = {}
    for group in _GROUPS.replace("\n", ";").split(";"):
        if group.isascii() == is_english:
            alike, _, narrower = group.partition(":")
            for word in alike.split():
                table.setdefault(_key(word), []).extend(f"{alike} {narrower}".split())
    return table


def related(word: str) -> list[str]:
    """For a folded English word, or a Chinese one."""
    return [other for other in _table(word.isascii()).get(_key(word), []) if other != word]
