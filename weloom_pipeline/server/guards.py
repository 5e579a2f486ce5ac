"""Keep other web pages and other machines away from the archive, and bound what a request may send."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from weloom_pipeline.server.dependencies import Json
from weloom_pipeline.settings.memory import ServerSettings

BODY_LIMIT = 4 * 2**20
_LIMIT_KEY = "weloom.body_limit"
# The program's own files hold nothing private, and a browser cannot send a token for them.
_OPEN_PATHS = ("/", "/health", "/docs", "/openapi.json")
_OPEN_FOLDERS = ("/page/", "/docs/")
_RESPONSE_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; font-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


def allow_body(request: Request, limit: int) -> None:
    """Raise the limit for one request. Call it before reading `request.stream()`."""
    request.scope[_LIMIT_KEY] = limit


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


class Guards:
    """ASGI middleware around the whole app."""

    def __init__(self, app: ASGIApp, server: ServerSettings, added_policy: str | None = None) -> None:
        """`added_policy` narrows the content security policy of an app that sets its own."""
        self.app, self.server, self.added_policy = app, server, added_policy
        self.names = {name.strip().lower() for name in (server.host, *server.allowed_hosts.split(","))} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket" and self._refusal(scope["path"], Headers(scope=scope)):
            await send({"type": "websocket.close"})
            return
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        received = 0

        async def bounded_receive() -> Message:
            nonlocal received
            limit, declared = scope.get(_LIMIT_KEY, BODY_LIMIT), int(headers.get("content-length", 0))
            if declared <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
            raise HTTPException(413, f"The request is larger than {limit // 2**20} MB. Send it in parts.")

        async def guarded_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                outgoing = MutableHeaders(scope=message)
                if self.added_policy:
                    outgoing.append("content-security-policy", self.added_policy)
                for name, content in _RESPONSE_HEADERS.items():
                    outgoing.setdefault(name, content)
            await send(message)

        await (self._refusal(scope["path"], headers) or self.app)(scope, bounded_receive, guarded_send)

    def _refusal(self, path: str, headers: Headers) -> Json | None:
        host = headers.get("host", "").lower()
        if not self._is_own(host):
            return Json({"detail": "This Host is foreign. Add it to WELOOM_SERVER_ALLOWED_HOSTS if it is yours."}, 403)
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return Json({"detail": "Requests from other web pages are refused."}, 403)
        if self.server.token and path not in _OPEN_PATHS and not path.startswith(_OPEN_FOLDERS):
            scheme, _, token = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(
                token.encode("latin-1"), self.server.token.encode()
            ):
                detail = "Send WELOOM_SERVER_TOKEN as `Authorization: Bearer TOKEN`."
                return Json({"detail": detail}, 401, {"www-authenticate": "Bearer"})
        return None

    def _is_own(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        # DNS rebinding needs a name, so a server that listens beyond loopback may be reached by any of its addresses.
        return is_loopback(name) or name in self.names or (not is_loopback(self.server.host) and bool(_address(name)))
