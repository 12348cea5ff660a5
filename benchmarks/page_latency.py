"""From a key in Chromium to the next row on the page: `python benchmarks/page_latency.py [--rows N]`.

Each answer is the row's true class, and comes a quarter of a second after the row, so the model is always refitting.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import arguments, generated, with_labels
from playwright.sync_api import sync_playwright

ANSWERS = 150
PRESS_AND_WAIT = """async (label) => {
  const row = () => document.querySelector("#question").dataset.row;
  const button = [...document.querySelectorAll(".choices button")].find((one) => one.lastChild.textContent === label);
  const [before, started] = [row(), performance.now()];
  const drawn = new Promise((done) => new MutationObserver((_, observer) => {
    if (row() !== before) done(observer.disconnect());
  }).observe(document.querySelector("main"), { childList: true }));
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: button.firstChild.textContent, bubbles: true }));
  await drawn;
  return performance.now() - started;
}"""


def main() -> None:
    parser = arguments(__doc__, data=False)
    parser.add_argument("--rows", type=int, default=100_000)
    table, truth = generated(parser.parse_args().rows)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder) / "rows.csv"
        with_labels(table, truth, np.unique(truth, return_index=True)[1]).to_csv(path, index=False)
        command = [sys.executable, "-m", "likewise", "serve", path, "--target", "target", "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                page, waits = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
                page.goto(server.stdout.readline().strip())
                for _ in range(ANSWERS):
                    time.sleep(0.25)
                    row = int(page.locator("#question").get_attribute("data-row"))
                    waits.append(page.evaluate(PRESS_AND_WAIT, truth[row]))
            finally:
                server.kill()
    print("median {:.0f} ms, 95th percentile {:.0f} ms, longest {:.0f} ms".format(*np.quantile(waits, [0.5, 0.95, 1])))


if __name__ == "__main__":
    main()
