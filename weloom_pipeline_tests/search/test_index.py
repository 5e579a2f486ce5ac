import random

import numpy as np
import polars as pl
import pytest

from weloom_pipeline.search.results import Filters
from weloom_pipeline.search.searcher import Searcher
from weloom_pipeline.store.people import find_person
from weloom_pipeline.store.segments import ARRAYS, add_segment, index_phrases, load_index, postings
from weloom_pipeline.text.terms import fold, ideograph_term
from weloom_pipeline.transforms.terms import posting_blocks
from weloom_pipeline_tests.support.home import START, Home

WORDS = [
    "猫粮",
    "滑雪",
    "周末",
    "开会",
    "的",
    "火锅",
    "加班",
    "the ",
    "cat ",
    "of ",
    "category ",
    "42 ",
    "？",
    "%",
    "，",
]


def chatter(seed, count):
    chance, time, lines = random.Random(seed), START + seed, []
    for _ in range(count):
        time += chance.choice([10, 10, 60, 600, 40_000])
        text = "".join(chance.choices(WORDS, k=chance.randint(1, 7)))
        lines.append((chance.choice(["me", f"友{seed}"]), text, {"createTime": time}))
    return lines


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("whole"))
    for seed in range(3):
        home.add_chat(f"友{seed}", chatter(seed, 1200))
    home.build()
    return home


def test_postings_survive_gaps_wider_than_sixteen_bits(home):
    places = {"甲": [0, 65534, 65535, 131070, 139999], "乙": [65535], "丙": [65536, 131072], "丁": [131070]}
    texts = [""] * 140_000
    for character, positions in places.items():
        for position in positions:
            texts[position] += f"{character} {character} "
    arrays = {name: np.zeros(len(texts), kind).tobytes() for name, kind in ARRAYS.items()}
    with home.db() as db:
        for _ in range(2):
            add_segment(db, arrays, posting_blocks(pl.Series(texts))[0], index_phrases([]))
        found = postings(db, load_index(db), [ideograph_term(character) for character in [*places, "戊"]])
    expected = [positions + [at + len(texts) for at in positions] for positions in places.values()]
    assert [positions.tolist() for positions in found] == [*expected, []]


def test_rankings_do_not_depend_on_the_order_or_batching_of_imports(whole, home):
    for seed, count in ((2, 500), (1, 1200), (2, 1200), (0, 1100), (0, 1200)):
        home.add_chat(f"友{seed}", chatter(seed, count))
        home.build()

    def answers(archive):
        with archive.db() as db:
            searcher = Searcher(db, archive.settings)
            found = [searcher.search(query) for query in ("滑雪", "友1 周末 火锅 加班", "what of the cats", "ategor")]
        return [[(one.create_time, one.score) for one in (*results.messages, *results.turns)] for results in found]

    assert answers(home) == answers(whole)
    assert all(answers(home))


def test_any_substring_brings_up_the_messages_that_hold_it(whole):
    chance = random.Random(5)
    texts = [fold(text) for (text,) in whole.sql("select normalized_content from cleaned_messages where is_kept")]
    with whole.db() as db:
        searcher = Searcher(db, whole.settings)
        for text in chance.sample(texts, 120):
            start = chance.randrange(len(text))
            if query := text[start : start + chance.randint(1, 14)].strip():
                hits = searcher.messages(query, 5)
                assert any(query in fold(hit.text) for hit in hits), query


def test_a_filter_is_applied_before_the_cut(whole):
    with whole.db() as db:
        searcher, friend = Searcher(db, whole.settings), find_person(db, "友1").person_id
        until = START + 10 * 86400
        for query in ("滑雪", "火锅 猫粮 开会 怎么样"):
            hits = searcher.messages(query, 10, Filters(speaker=friend, until=until))
            assert len(hits) == 10
            assert all(hit.person_id == friend and hit.create_time <= until for hit in hits)
        assert len(searcher.messages("滑雪", 300)) == 300
