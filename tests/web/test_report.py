"""The report of `evaluate`, as a browser shows it."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from tables import links_within_classes, named

import likewise

# Each piece of text with its size on the screen, its colour and its box. A box of HTML is that of its first line.
TEXTS = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), texts = [];
  while (walker.nextNode()) {
    const node = walker.currentNode, parent = node.parentElement, range = new Range();
    range.selectNodeContents(node);
    const box = range.getClientRects()[0], style = getComputedStyle(parent), plot = parent.closest("svg");
    if (!node.data.trim() || !box) continue;
    const size = parseFloat(style.fontSize) * (plot ? plot.getScreenCTM().a : 1);
    texts.push({text: node.data, size, plotted: !!plot, colour: plot ? style.fill : style.color, ...box.toJSON()});
  }
  return texts;
}"""


@pytest.fixture(scope="module")
def report():
    """Thirty classes with long names, from 12 rows down to 4; links; and budgets that lie close together."""
    codes = np.repeat(np.arange(30), [12] * 8 + [4] * 22)
    x, y = np.random.default_rng(0).normal([codes % 6, codes // 6], 0.2)
    kinds = [f"<i>card_payment_not_recognised_after_a_transfer_{code:02}" for code in codes]
    table = named(pd.DataFrame({"x": x, "y": y, "kind": kinds}))
    options = {"method": "poisson", "strategy": "random", "budgets": [5, 100, 105, 110, 120], "repeats": 1}
    return likewise.evaluate(table, "kind", id="name", links=links_within_classes(table), **options).report


def opened(browser, report, width=420, scheme="light"):
    page = browser.new_page(viewport={"width": width, "height": 900}, color_scheme=scheme)
    page.set_content(report)
    page.click("summary")
    return page


def overlap(one, other):
    across = min(one["right"], other["right"]) - max(one["left"], other["left"])
    return across > 1 and min(one["bottom"], other["bottom"]) - max(one["top"], other["top"]) > 1


def brightness(colour):
    return np.mean([int(part) for part in colour.removeprefix("rgb(").removesuffix(")").split(",")])


@pytest.mark.parametrize(("width", "scheme"), [(420, "light"), (640, "dark"), (1200, "dark")])
def test_all_text_is_large_enough_apart_on_the_screen_and_unlike_the_background(browser, report, width, scheme):
    page = opened(browser, report, width, scheme)
    texts = page.evaluate(TEXTS)
    assert sum(text["plotted"] for text in texts) > 80
    assert min(text["size"] for text in texts) >= 12
    assert [(one["text"], other["text"]) for one, other in combinations(texts, 2) if overlap(one, other)] == []
    assert [text["text"] for text in texts if text["left"] < 0 or text["right"] > width] == []
    background = brightness(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert (background < 50) == (scheme == "dark")
    assert min(abs(brightness(text["colour"]) - background) for text in texts) > 100


def test_every_class_is_listed_and_those_counted_together_are_said(browser, report):
    page = opened(browser, report)
    assert page.locator(".classes td:nth-child(2)").all_inner_texts() == ["12"] * 8 + ["4"] * 22
    assert page.locator("i").count() == 0
    text = page.inner_text("body")
    assert "The other 22 are counted together" in text
    assert "21 other classes" in text
    counts = [int(cell or 0) for cell in page.locator(".confusions td + td").all_inner_texts()]
    held_out = np.reshape(counts, (9, 9)).sum(axis=1)
    assert held_out[:8].tolist() == [4] * 8
    assert f"the same {held_out.sum()} held-out rows" in text
