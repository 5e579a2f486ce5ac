import pytest

from weloom_pipeline.defs.assembly import assemble
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.search.embedder import embed
from weloom_pipeline.search.forgetting import forget
from weloom_pipeline.search.results import Scope
from weloom_pipeline.search.searcher import Searcher
from weloom_pipeline.search.vectors import update_vectors, vectors_are_pending
from weloom_pipeline.stages.pending import needs_build
from weloom_pipeline.store.forgotten import Forgotten
from weloom_pipeline_tests.support.home import START
from weloom_pipeline_tests.support.model import error

MONTH = 30 * 86400
LINES = [
    ("阿青", "silent night"),
    ("me", "密码是 Kp7731xq!"),
    ("阿青", "zzz buzz", {"createTime": START + MONTH}),
    ("me", "好的", {"createTime": START + 2 * MONTH}),
]


@pytest.fixture
def embedded(home, model):
    home.env |= {"EMBEDDING_MODEL": "tiny", "EMBEDDING_BASE_URL": model.base_url}
    home.add_chat("阿青", LINES)
    home.build()
    assert update(home) == {"scenes embedded": 3, "vectors": 3}
    return home


def update(home):
    with home.db() as db:
        return update_vectors(db, home.settings)


def search(home, question, **scope):
    with home.db() as db:
        return Searcher(db, home.settings, Scope(**scope)).search(question)


def test_vectors_find_what_no_term_does(embedded, model):
    # The test model places anagrams together.
    best = search(embedded, "uzzb").messages[0]
    assert best.text == "zzz buzz" and best.routes["vectors"] > 0
    assert "zzz buzz" not in [hit.text for hit in search(embedded, "uzzb", until=START + 100).messages]
    assert search(embedded, "uzzb", until=START).messages == []
    search(embedded, "我的密码是 Kp7731xq!")
    assert "Kp7731xq" not in str(model.requests)


def test_only_changed_scenes_are_paid_for(embedded):
    embedded.build(rebuild_all=True)
    assert update(embedded)["scenes embedded"] == 0
    embedded.add_chat("阿青", [*LINES, ("阿青", "明天见")])
    embedded.build()
    with embedded.db() as db:
        assert needs_build(db, embedded.settings, [])
        assert update(embedded) == {"scenes embedded": 1, "vectors": 3}
        assert not needs_build(db, embedded.settings, [])


@pytest.mark.parametrize(("change", "size"), [({"EMBEDDING_MODEL": "other"}, 128), ({"EMBEDDING_DIMENSIONS": 8}, 32)])
def test_another_model_never_meets_the_old_vectors(embedded, change, size):
    embedded.env |= change
    results = search(embedded, "silent")
    assert "weloom build" in results.trace["warning"] and "vectors" not in results.messages[0].routes
    assert update(embedded)["scenes embedded"] == 3
    assert embedded.sql("select distinct length(vector) from scene_vectors") == [(size,)]


def test_a_failing_endpoint_costs_neither_vectors_nor_results(embedded, model):
    model.script(error(401))
    results = search(embedded, "silent")
    assert results.messages[0].text == "silent night" and "401" in results.trace["warning"]
    embedded.env["EMBEDDING_MODEL"] = "mistyped"
    model.script(error(404))
    with pytest.raises(WeLoomError):
        update(embedded)
    assert embedded.sql("select count(*) from scene_vectors") == [(3,)]


def test_forgetting_a_message_drops_its_scene(embedded):
    ((first,), (second,), *_) = embedded.sql("select message_id from messages order by create_time")
    with embedded.db() as db:
        forget(db, embedded.settings, Forgotten(frozenset([second]), frozenset([1]), frozenset(), frozenset()))
    left = embedded.sql("select message_id from scene_vectors")
    assert len(left) == 2 and (first,) not in left


def test_the_build_has_the_step_only_with_a_model(home):
    def has_step():
        job = assemble(lambda: home.settings).resolve_job_def("build")
        return "vector_index" in job.graph.node_dict

    with home.db() as db:
        assert not has_step() and not vectors_are_pending(db, home.settings)
    with pytest.raises(WeLoomError, match="EMBEDDING_MODEL"):
        embed(home.settings, ["text"])
    home.env["EMBEDDING_MODEL"] = "tiny"
    assert has_step()
