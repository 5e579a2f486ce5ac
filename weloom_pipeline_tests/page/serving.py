"""The real server on a loopback port, and a client for it."""

import socket
import threading
import time
from contextlib import contextmanager

import httpx

from weloom_pipeline.server.running import make_server

HOSTILE = "<img src=x onerror=window.hacked=1>"


@contextmanager
def serving(settings):
    """Yields a client whose `base_url` is the page's address."""
    server = make_server(settings)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        try:
            with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def finished_job(client):
    while (job := client.get("/archive/job").json())["state"] == "running":
        time.sleep(0.05)
    return job


def person_id(client, name):
    return client.get("/archive/people", params={"name": name}).json()["people"][0]["person_id"]
