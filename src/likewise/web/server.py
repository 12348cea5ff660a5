"""Runs the page on loopback."""

import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from likewise.errors import InputError
from likewise.files.atomic import os_reason
from likewise.jobs.serve.session import Session
from likewise.web.app import make_app

# A request passes between threads a dozen times, and waits this long for the refitting one each time.
SWITCH_SECONDS = 0.0005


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
    guard, root = make_app(session), f"http://127.0.0.1:{listener.getsockname()[1]}"
    sys.setswitchinterval(SWITCH_SECONDS)
    announce(f"{root}/{guard.token}/")
    if browser:
        threading.Thread(target=webbrowser.open, args=[f"{root}/{guard.ticket}"], daemon=True).start()
    config = uvicorn.Config(guard, log_level="warning", lifespan="off", ws="none", proxy_headers=False)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
