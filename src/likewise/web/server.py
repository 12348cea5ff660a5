"""Serves the page on loopback, and only to the user's own browser."""

import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from likewise.errors import InputError
from likewise.files.text import os_reason
from likewise.jobs.serve import Session
from likewise.web.app import make_app

# A request passes between threads a dozen times, and waits this long for the refitting one each time.
SWITCH_SECONDS = 0.0005
_LOOPBACK = ("127.0.0.1", "localhost")
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


def _new_token() -> str:
    return secrets.token_hex(16)


@dataclass
class Guard:
    """ASGI middleware that checks the token in the address, the Host and the Origin.

    Other users of a machine can read a browser's command line, so it is started with a `ticket`, which works once.
    """

    app: ASGIApp
    token: str
    ticket: str = field(default_factory=_new_token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        await self._route(scope)(scope, receive, send_with_headers)

    def _route(self, scope: Scope) -> ASGIApp:
        headers, first = Headers(scope=scope), scope["path"].lstrip("/").partition("/")[0].encode(errors="replace")
        host = headers.get("host", "")
        if host.rsplit(":", 1)[0] in _LOOPBACK and headers.get("origin", f"http://{host}") == f"http://{host}":
            if secrets.compare_digest(first, self.token.encode()):
                return self.app
            if secrets.compare_digest(first, self.ticket.encode()):
                self.ticket = _new_token()
                return RedirectResponse(f"/{self.token}/")
        return PlainTextResponse("Open the whole address that likewise serve printed.", 403)


def listen(port: int) -> socket.socket:
    """Port 0 is any free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"Cannot use port {port}: {os_reason(error)}. Choose another, or leave out --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for an acknowledgement
    return listener


def run_server(session: Session, listener: socket.socket, announce: Callable[[str], None], browser: bool) -> None:
    """Until Ctrl-C. `announce` is given the address."""
    token, root = _new_token(), f"http://127.0.0.1:{listener.getsockname()[1]}"
    guard = Guard(make_app(session, token), token)
    sys.setswitchinterval(SWITCH_SECONDS)
    announce(f"{root}/{token}/")
    if browser:
        threading.Thread(target=webbrowser.open, args=[f"{root}/{guard.ticket}"], daemon=True).start()
    config = uvicorn.Config(guard, log_level="warning", lifespan="off", ws="none", proxy_headers=False)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
