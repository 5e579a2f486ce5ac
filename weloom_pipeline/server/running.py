"""Listen on a socket and serve the app."""

import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.server.app import create_app
from weloom_pipeline.server.guards import is_loopback
from weloom_pipeline.settings import Settings


def listen(settings: Settings) -> socket.socket:
    host, port = settings.server.host, settings.server.port
    if not is_loopback(host) and not settings.server.token:
        raise WeLoomError(f"Listening on {host} would open your archive to others. Set WELOOM_SERVER_TOKEN first.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise WeLoomError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def make_server(settings: Settings) -> uvicorn.Server:
    # No access log: a URL may hold a private question.
    config = uvicorn.Config(create_app(settings), log_level="warning", access_log=False, timeout_graceful_shutdown=5)
    return uvicorn.Server(config)


def serve(settings: Settings, ready: Callable[[str], None]) -> None:
    """Serve until interrupted. `ready` is given the page's address once connections are accepted."""
    with listen(settings) as listener, suppress(KeyboardInterrupt):
        server = make_server(settings)
        host, port = listener.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        ready(f"http://{f'[{host}]' if ':' in host else host}:{port}/")
        server.run([listener])
