"""The real server in a process of its own, and a real browser."""

import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import sync_playwright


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


@pytest.fixture(scope="module")
def browser():
    installed = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=installed)
