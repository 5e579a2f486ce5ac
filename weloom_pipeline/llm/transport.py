"""HTTP for every client in the process. It runs on one event loop, where a call can be dropped at any moment."""

import asyncio
import queue
import threading
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import cache
from typing import Any

import httpx
import msgspec

from weloom_pipeline import __version__
from weloom_pipeline.llm.outcomes import Passing, Stop
from weloom_pipeline.llm.pacing import TICK
from weloom_pipeline.llm.providers import Endpoint
from weloom_pipeline.llm.signals import failure_of
from weloom_pipeline.settings.model import is_nearby

_CONNECT_SECONDS = 15
_LARGEST_ANSWER = 256 * 2**20
_starting = threading.Lock()


def post(
    endpoint: Endpoint, body: dict[str, Any], seconds: float, check: Callable[[], None], on_sent: Callable[[], None]
) -> Generator[bytes, None, None]:
    """The lines of a successful response as they arrive. `check` raises to abandon the call."""
    arrivals: queue.SimpleQueue[bytes | Exception | None] = queue.SimpleQueue()
    with _starting:
        loop = _loop()
    exchange = asyncio.run_coroutine_threadsafe(_exchange(endpoint, body, seconds, arrivals.put, on_sent), loop)
    try:
        while True:
            check()
            with suppress(queue.Empty):
                arrival = arrivals.get(timeout=TICK)
                if arrival is None:
                    return
                if isinstance(arrival, Exception):
                    raise arrival
                yield arrival
    finally:
        exchange.cancel()


async def _exchange(
    endpoint: Endpoint,
    body: dict[str, Any],
    seconds: float,
    deliver: Callable[[bytes | Exception | None], None],
    on_sent: Callable[[], None],
) -> None:
    async def trace(step: str, details: dict[str, Any]) -> None:
        # Through a proxy, the request that opens the tunnel comes first.
        if step.endswith("receive_response_headers.started") and details["request"].method == b"POST":
            on_sent()

    headers = {"Content-Type": "application/json", "User-Agent": f"weloom/{__version__}"}
    if endpoint.key:
        headers["Authorization"] = f"Bearer {endpoint.key}"
    try:
        http = _http(is_nearby(endpoint.url), endpoint.url.startswith("https"))
        # Keep-alive lines reset a read timeout, so the limit is on the whole call.
        async with (
            asyncio.timeout(seconds),
            http.stream(
                "POST", endpoint.url, content=msgspec.json.encode(body), headers=headers, extensions={"trace": trace}
            ) as response,
        ):
            if not response.is_success:
                raise failure_of(endpoint, body, response.status_code, await response.aread(), response.headers)
            # Not `aiter_lines`, which also breaks at the Unicode separators that JSON strings may hold.
            partial = bytearray()
            async for chunk in response.aiter_bytes():
                if response.num_bytes_downloaded > _LARGEST_ANSWER:
                    raise Passing(f"{endpoint.host} sent an answer without end.")
                partial += chunk
                if b"\n" in chunk:
                    *lines, partial = partial.split(b"\n")
                    for line in lines:
                        deliver(bytes(line))
            deliver(bytes(partial))
        deliver(None)
    except TimeoutError:
        deliver(Passing(f"{endpoint.host} gave no whole answer in {seconds:g} s. Raise AI_TIMEOUT_SECONDS."))
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        cause = "its certificate is not trusted" if "CERTIFICATE" in str(error) else "no connection"
        deliver(Passing(f"Cannot reach {endpoint.host}: {cause}. Check {endpoint.url_setting} and the network."))
    except httpx.HTTPError:
        deliver(Passing(f"{endpoint.host} dropped the connection. Try again."))
    except httpx.InvalidURL:
        deliver(Stop(f"{endpoint.url_setting} is not a URL. See .env.example."))
    except Exception as error:
        deliver(error)


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="model-http", daemon=True).start()
    return loop


@cache
def _http(is_direct: bool, is_secure: bool) -> httpx.AsyncClient:
    try:
        return httpx.AsyncClient(
            trust_env=not is_direct,
            # Plain HTTP has no certificate to verify, and loading the authorities would delay the first reply.
            verify=is_secure,
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=32),
        )
    except (ImportError, ValueError):
        raise Stop("The proxy in ALL_PROXY or HTTPS_PROXY cannot be used. Set it to an http:// proxy.") from None
