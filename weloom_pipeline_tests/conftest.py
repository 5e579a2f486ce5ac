import os

import pytest

from weloom_pipeline_tests.support.browser import browser, tab  # noqa: F401
from weloom_pipeline_tests.support.home import Home
from weloom_pipeline_tests.support.model import model  # noqa: F401


def pytest_configure():
    """No test may see the developer's keys or archive, or reach a real provider."""
    for name in [name for name in os.environ if name.startswith(("WELOOM_", "AI_", "EMBEDDING_", "DAGSTER_"))]:
        del os.environ[name]
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)
