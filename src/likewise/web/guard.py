"""Lets in only the user's own browser: by the token in the address, the Host and the Origin."""

import secrets
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = ("127.0.0.1", "localhost")
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


def new_token() -> str:
    return secrets.token_hex(16)


@dataclass
class Guard:
    """Everything lies under /TOKEN/.

    Other users of a machine can read a browser's command line, so it is started with a `ticket`, which works once.
    """

    app: ASGIApp
    token: str
    ticket: str = field(default_factory=new_token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        await self._answerer(scope)(scope, receive, send_with_headers)

    def _answerer(self, scope: Scope) -> ASGIApp:
        headers, first = Headers(scope=scope), scope["path"].lstrip("/").partition("/")[0].encode(errors="replace")
        host = headers.get("host", "")
        if host.rsplit(":", 1)[0] in _LOOPBACK and headers.get("origin", f"http://{host}") == f"http://{host}":
            if secrets.compare_digest(first, self.token.encode()):
                return self.app
            if secrets.compare_digest(first, self.ticket.encode()):
                self.ticket = new_token()
                return RedirectResponse(f"/{self.token}/")
        return PlainTextResponse("Open the whole address that likewise serve printed.", 403)
