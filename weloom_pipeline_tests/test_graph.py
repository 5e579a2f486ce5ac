def test_build_runs_the_graph_and_search_finds_a_message(home):
    home.add_chat("小林", [("小林", "周六去看流星雨吗"), ("me", "去"), ("me", "我带毯子")])
    assert home.json("build")["new"] == 3
    assert home.json("query", "流星雨")["messages"][0]["text"] == "周六去看流星雨吗"
    assert home.sql("select prompt_text, response_text from conversation_turns") == [
        ("周六去看流星雨吗", "去\n我带毯子")
    ]
