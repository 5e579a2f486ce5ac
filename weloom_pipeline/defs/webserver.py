"""Dagster's UI and daemon in one process, on loopback.

`dagster dev` would answer any web page that reaches its port, and a page could then start a run that calls the
model. Hosting the app here lets the caller put a guard in front of it. The imports are Dagster's internals, which
is why pyproject.toml pins its minor version.
"""

import logging
import os
import socket
from collections.abc import Callable

import uvicorn
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import ModuleTarget
from dagster._daemon.controller import DagsterDaemonController, create_daemons_from_instance
from dagster_webserver.app import create_app_from_workspace_process_context
from starlette.types import ASGIApp

from weloom_pipeline.defs.instance import open_instance
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.settings import Settings
from weloom_pipeline.settings.loading import HOME_VARIABLE

HOST = "127.0.0.1"


def serve_ui(settings: Settings, guard: Callable[[ASGIApp], ASGIApp], announce: Callable[[str], None]) -> None:
    try:
        listener = socket.create_server((HOST, settings.ui_port))
    except OSError:
        raise WeLoomError(f"Port {settings.ui_port} is in use. Choose another with `weloom ui --port`.") from None
    # The code server and each run are processes of their own, and find the archive through these.
    os.environ.update({HOME_VARIABLE: str(settings.root), "DAGSTER_HOME": str(settings.dagster_dir), "PYTHONUTF8": "1"})
    logging.getLogger("dagster").setLevel(logging.ERROR)
    target = ModuleTarget(
        module_name="weloom_pipeline.definitions", attribute=None, working_directory=None, location_name="weloom"
    )
    with (
        listener,
        open_instance(settings) as instance,
        WorkspaceProcessContext(instance, target, code_server_log_level="ERROR") as workspace,
        DagsterDaemonController(workspace, create_daemons_from_instance(instance)),
    ):
        app = guard(create_app_from_workspace_process_context(workspace))
        announce(f"http://{HOST}:{settings.ui_port}")
        uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
