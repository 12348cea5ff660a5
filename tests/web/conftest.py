"""The real server, in a process of its own or on a thread, and a real browser."""

import shutil
import subprocess
import sys
import threading

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from likewise.jobs.serve import Session
from likewise.table.opening import open_sheet
from likewise.web.app import make_app
from likewise.web.server import Guard, listen

expect.set_options(timeout=30_000)


@pytest.fixture
def start(request, tmp_path, monkeypatch):
    """Sessions on one answers file, by default for the module's TABLE. The model is fitted only when they start."""
    monkeypatch.setattr(Session, "request_refit", lambda _: None)

    def session(table=request.module.TABLE, target="kind", **options):
        return Session(open_sheet(table), tmp_path / "answers.sqlite", target, **options)

    return session


@pytest.fixture
def serve():
    """Starts `likewise serve`, and gives its process and its address."""
    processes = []

    def start(path, target="kind"):
        command = [sys.executable, "-m", "likewise", "serve", str(path), "--target", target, "--no-browser"]
        processes.append(process := subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return process, process.stdout.readline().strip()

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def address_of():
    """Serves a table on a thread, which saves the imports of a new process."""
    running = []

    def start(path, target="kind", refits=True, **options):
        session, listener = (
            Session(open_sheet(path, wanted=target), path.with_suffix(".sqlite"), target, **options),
            listen(0),
        )
        if not refits:
            session.request_refit = lambda: None
        config = uvicorn.Config(Guard(make_app(session, "token"), "token"), log_config=None, lifespan="off", ws="none")
        server = uvicorn.Server(config)
        running.append((server, thread := threading.Thread(target=server.run, args=[[listener]])))
        thread.start()
        return f"http://127.0.0.1:{listener.getsockname()[1]}/token/"

    yield start
    for server, thread in running:
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def browser():
    installed = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=installed)


@pytest.fixture
def opened(browser):
    """Opens an address in a tab of its own. An error in a script fails the test."""
    pages, errors = [], []

    def open_page(address, width=1100, scheme="light"):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 700}, color_scheme=scheme))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        expect(page.locator("main section").first).to_be_visible()
        return page

    yield open_page
    for page in pages:
        page.close()
    assert errors == []
