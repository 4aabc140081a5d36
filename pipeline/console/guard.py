"""Keeps out other web pages and, beyond loopback, anyone without the token."""

import ipaddress
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_REQUEST_BYTES = 1 << 16

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'; form-action 'none'; base-uri 'none'; object-src 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_COOKIE_S = 365 * 86400


class Guard:
    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app = app
        self._token = token
        self._cookie = f"tunnelrig-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._intercept(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        headers, host = request.headers, request.headers.get("host", "")
        # Another site can point its own name at this address, and the browser then takes us for that site.
        if not (self._token or _is_loopback(host.partition(":")[0])):
            return PlainTextResponse("Open the console by the link that tunnelrig printed.", 403)
        foreign = headers.get("origin", f"http://{host}") != f"http://{host}"
        foreign |= headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and request.url.path != "/"
        # A form can't send JSON, and a script on another page must ask first, which is never granted.
        if foreign or (request.method == "POST" and headers.get("content-type") != "application/json"):
            return PlainTextResponse("Only the console's own page may do that.", 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            return PlainTextResponse(f"A request is at most {MAX_REQUEST_BYTES >> 10} KiB.", 413)
        if not self._token:
            return None
        if self._is_token(request.query_params.get("token", "")):
            response = RedirectResponse("/", 303)  # out of the address bar
            response.set_cookie(self._cookie, self._token, _COOKIE_S, httponly=True, samesite="lax")
            return response
        if self._is_token(request.cookies.get(self._cookie, "")):
            return None
        return PlainTextResponse("Scan the QR code, or open the whole link, that tunnelrig printed.", 401)

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), self._token.encode())


def _is_loopback(name: str) -> bool:
    try:
        return ipaddress.IPv4Address(name).is_loopback
    except ValueError:
        return name == "localhost"
