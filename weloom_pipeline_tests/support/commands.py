"""Type a command without the second or more that a new process takes to load."""

import json
from contextlib import chdir

from typer.testing import CliRunner

from weloom_pipeline.cli.app import app


def typed(home, *args, status=0):
    """A `WeLoomError` is raised, not printed."""
    with chdir(home.root):
        result = CliRunner().invoke(app, list(args), env=home.env, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def typed_json(home, *args):
    return json.loads(typed(home, *args, "--json").stdout)
