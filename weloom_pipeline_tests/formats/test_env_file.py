"""`.env` as people really save it."""

import pytest

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.settings import load_settings


@pytest.mark.parametrize(
    "text",
    [
        "WELOOM_OWNER_NAME=知遥",
        "\ufeffWELOOM_OWNER_NAME=知遥\r\n",
        "  weloom_owner_name = 知遥\u3000\n",
        "export WELOOM_OWNER_NAME='知遥'  # me\r",
        "WELOOM_OWNER_NAME=“知遥”\n",
        "WELOOM_OWNER_NAME=知遥、\nWELOOM_OWNER_NAME2=spare\nOPENAI_API_KEY=another-programs",
    ],
)
def test_spellings_of_a_setting(tmp_path, text):
    (tmp_path / ".env").write_bytes(text.encode())
    assert load_settings(tmp_path).owner_names == ["知遥"]


@pytest.mark.parametrize("quote", ["", '"', "'"])
def test_a_windows_path_holds_no_escapes(tmp_path, quote):
    (tmp_path / ".env").write_text(f"WELOOM_DATA_DIR={quote}new\\table's\\{quote}\nAI_MODEL='m'\n")
    settings = load_settings(tmp_path)
    assert (settings.data_dir, settings.ai.model) == (tmp_path / "new\\table's\\", "m")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".env", "AI_MODEL=m\n\n\nWELOOM_OWNER_NAME：知遥\n".encode(), "line 4"),
        (".env", "AI_MODEL=m\n\ufeffWELOOM_OWNER_NAME=知遥\n".encode(), "line 2"),
        (".env", "AI_MODEL=m".encode("utf-16"), "not UTF-8"),
        (".env", b"WELOOM_WHATSAPP_DATE_ORDER=day", "WELOOM_WHATSAPP_DATE_ORDER=day is not valid"),
        (".env", b"WELOOM_MEMORY_USE_MODLE=false", "Did you mean WELOOM_MEMORY_USE_MODEL"),
        (".env.txt", b"AI_MODEL=m", "Rename"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(WeLoomError, match=cause):
        load_settings(tmp_path)
