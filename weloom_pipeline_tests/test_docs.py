import re

from weloom_pipeline.settings import load_settings
from weloom_pipeline_tests.reference import ROOT, generated, reference

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_the_generated_files_are_current():
    for path, text in generated().items():
        assert path.read_text(encoding="utf-8") == text, "Run: uv run python -m weloom_pipeline_tests.reference"


def test_the_example_with_every_line_switched_on_gives_the_defaults(tmp_path):
    defaults = load_settings(tmp_path)
    example = (ROOT / ".env.example").read_text(encoding="utf-8")
    (tmp_path / ".env").write_text(re.sub(r"(?m)^#(?=[A-Z])", "", example), encoding="utf-8")
    assert load_settings(tmp_path) == defaults


def test_docs_link_to_files_and_name_commands_and_settings_that_exist():
    known = reference()
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
            assert (page.parent / target).exists(), (page.name, target)
        for command in re.findall(r"`weloom ([a-z][a-z-]+)", text):
            assert f"### `weloom {command}" in known, (page.name, command)
        for setting in re.findall(r"`((?:WELOOM|AI|EMBEDDING)_[A-Z_]*[A-Z])[`=]", text):
            assert f"`{setting}`" in known, (page.name, setting)
