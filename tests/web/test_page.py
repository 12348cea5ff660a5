import pandas as pd
import pytest
from playwright.sync_api import expect
from tables import accuracy, animals, saved

pytestmark = pytest.mark.xdist_group("browser")
expect.set_options(timeout=30_000)

TRUTH = animals(200, spread=0.6)


def opened(browser, address):
    page = browser.new_page()
    page.goto(address)
    return page


def asked_row(page):
    return int(page.locator("#question").get_attribute("data-row"))


def answer(page, label):
    """By keyboard alone: the class's key if it has one, else as a new class."""
    row, names = asked_row(page), page.locator("#classes .badge").all_text_contents()
    if label in names:
        page.keyboard.press(str(names.index(label) + 1))
    else:
        page.keyboard.press("n")
        page.keyboard.insert_text(label)
        page.keyboard.press("Enter")
    expect(page.locator("#question")).not_to_have_attribute("data-row", str(row))
    return row


def test_from_no_labels_through_answers_undo_and_review_to_the_export(browser, serve, tmp_path):
    path = saved(TRUTH.drop(columns="kind"), tmp_path / "zoo.csv")
    before, (_, address) = path.read_bytes(), serve(path)
    page, requested = opened(browser, address), []
    page.on("request", lambda request: requested.append(request.url))
    rows = [answer(page, TRUTH["kind"][asked_row(page)]) for _ in range(30)]

    undone = answer(page, "oops")
    page.keyboard.press("u")
    expect(page.locator("#question")).to_have_attribute("data-row", str(undone))

    typical = TRUTH.query("kind == 'cat' and colour == 'grey' and home == 'house'").index.difference(rows)[0]
    page.request.post(f"{address}api/answer", data={"row": int(typical), "version": 0, "label": "ant"})
    page.keyboard.press("Shift+R")
    page.locator("#review tr", has_text=f"row {typical + 2}").first.get_by_role("button", name="Change to").click()
    expect(page.locator("#message")).to_contain_text("is cat")

    page.keyboard.press("Shift+P")
    expect(page.locator("#map circle")).to_have_count(200)
    page.keyboard.press("Shift+E")
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    exported = pd.read_csv(download.value.path())
    pd.testing.assert_frame_equal(exported[TRUTH.columns[:4]], TRUTH.iloc[:, :4])
    assert exported["kind"].dropna().to_dict() == TRUTH["kind"][sorted([*rows, typical])].to_dict()
    assert accuracy(exported["kind_filled"], TRUTH["kind"]) > 0.95
    assert path.read_bytes() == before
    assert all(url.startswith((address, "blob:")) for url in requested)


def test_a_second_tab_is_told_that_the_row_was_answered(browser, address_of, tmp_path):
    address = address_of(saved(TRUTH.drop(columns="kind"), tmp_path / "zoo.csv"))
    first, second = opened(browser, address), opened(browser, address)
    assert asked_row(second) == answer(first, "ant")
    second.keyboard.press("n")
    second.keyboard.insert_text("bee")
    second.keyboard.press("Enter")
    expect(second.locator("#message")).to_contain_text("another tab")
    assert [row["label"] for row in first.request.get(f"{address}api/answers").json()["rows"]] == ["ant"]


def test_markup_in_a_cell_a_column_name_or_a_class_stays_text(browser, address_of, tmp_path):
    markup = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
    table = TRUTH[:40].assign(**{markup: markup, "kind": TRUTH["kind"][:20].replace("ant", markup)})
    page = opened(browser, address_of(saved(table, tmp_path / "zoo.csv")))
    for place in ("dt", "dd span", "#classes .badge"):
        expect(page.locator(place, has_text="<script>")).to_have_count(1)
    answer(page, markup)
    for key, shown in (("A", "main table"), ("P", "#map"), ("R", "#review")):
        page.keyboard.press(f"Shift+{key}")
        expect(page.locator(shown).first).to_be_visible()
        assert page.locator("main img, main script").count() == 0
    assert page.evaluate("window.ran") is None
