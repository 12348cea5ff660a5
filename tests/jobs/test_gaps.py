"""`impute` on everyday tables: gaps that do not apply, words, sentinels, sums and zeros."""

import numpy as np
import pandas as pd
import pytest
from tables import orders

import likewise
from likewise.methods.repair.gaps import inapplicable_gaps
from likewise.models import LikewiseImputer
from likewise.table.columns import Numbers


def people(rows=200):
    rng = np.random.default_rng(0)
    age, pets = rng.integers(2, 80, rows), rng.integers(3, size=rows)
    table = pd.DataFrame({"age": age, "pets": pets, "pet": rng.choice(["cat", "dog"], rows)})
    table = table.assign(pet=table["pet"].where(pets > 0), wage=np.where(age >= 16, 900.0 + 20 * age, np.nan))
    table.loc[np.flatnonzero((pets > 0) & (age > 30))[:3], ["pet", "wage"]] = np.nan
    return table


def test_gaps_that_do_not_apply_stay_empty_and_are_named():
    table = people()
    found = likewise.impute(table)
    assert found.table["pet"].isna().equals(table["pets"] == 0)
    assert found.table["wage"].isna().equals(table["age"] < 16)
    assert "pets = 0" in found.summary.text()
    assert found.summary.json()["not_applicable"] == {
        "pet": (table["pets"] == 0).sum(),
        "wage": (table["age"] < 16).sum(),
    }


def test_the_target_can_show_that_a_cell_does_not_apply():
    table = people()[["age", "pets", "pet"]]
    assert likewise.impute(table, "pets").table["pet"].isna().equals(table["pets"] == 0)


def test_a_gap_gives_away_no_label():
    table = people()[["age", "pets", "pet"]]
    unlabelled = table.index % 2 == 0
    filled = likewise.impute(table.assign(pets=table["pets"].mask(unlabelled)), "pets").table
    assert filled["pet"][unlabelled].isna().equals(table["pet"][unlabelled].isna())


def test_of_two_columns_that_exclude_each_other_neither_is_filled():
    amounts = np.random.default_rng(0).lognormal(3, 1, 100).round(2)
    table = pd.DataFrame({"debit": pd.Series(amounts[:70]), "credit": pd.Series(amounts)[70:]})
    assert "credit is filled" in (found := likewise.impute(table)).summary.text()
    assert found.changes.empty


def test_minus_one_is_a_value_in_a_column_of_signs():
    side = np.tile([-1.0, 1.0], 50)
    table = pd.DataFrame({"side": np.r_[[np.nan] * 10, side[10:]], "order": np.where(side < 0, "sell", "buy")})
    assert likewise.impute(table).table["side"].tolist() == side.tolist()


def test_a_product_is_not_used_where_a_discount_breaks_it():
    table = orders()[["count", "price", "amount"]].astype(float)
    table["discount"] = np.where(table.index < 8, 0.2, 0)
    table["amount"] = (table["amount"] * (1 - table["discount"])).round(2).mask(table.index.isin([0, 50]))
    assert likewise.impute(table).changes["reason"].str.startswith("so that").tolist() == [False, True]


def test_only_and_the_estimators_fill_every_gap():
    assert likewise.impute(people(), only="pet").table["pet"].notna().all()
    assert LikewiseImputer().fit_transform(people()).notna().all().all()


@pytest.mark.parametrize("share", [0.1, 0.3, 0.5])
def test_random_holes_always_apply(share):
    rng = np.random.default_rng(0)
    values = np.where(rng.random((12, 2000)) < share, np.nan, rng.integers(150, size=(12, 2000)))
    columns = [Numbers(str(at), one) for at, one in enumerate(values)]
    assert inapplicable_gaps({one.name: one.empty for one in columns}, columns) == {}


def test_words_are_evidence_for_numbers_and_categories():
    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=150)
    names = [
        f"{['mini', 'family', 'catering'][at]} pack of {rng.choice(['rice', 'tea'])} b{row}"
        for row, at in enumerate(kind)
    ]
    truth = pd.DataFrame({"item": names, "grams": np.array([50, 900, 5000])[kind] + rng.integers(20, size=150)})
    truth["shelf"] = ["dry" if "rice" in name else "drinks" for name in names]
    filled = likewise.impute(truth.assign(grams=truth["grams"][20:], shelf=truth["shelf"][:130])).table
    assert (filled["grams"] - truth["grams"]).abs().max() < 100
    assert filled["shelf"].equals(truth["shelf"])


def test_a_repeated_id_is_evidence():
    owners = np.random.default_rng(0).choice(list("ABCDEFGH"), 60)
    truth = pd.DataFrame({"shop_id": np.arange(180) // 3, "owner": np.repeat(owners, 3)})
    assert likewise.impute(truth.assign(owner=truth["owner"].mask(truth.index % 9 == 0))).table.equals(truth)


def test_a_sentinel_is_neither_used_nor_changed():
    depth = np.random.default_rng(0).normal(30, 3, 100).round(1)
    depth[:55], depth[90:] = -999, np.nan
    found = likewise.impute(pd.DataFrame({"depth": depth}))
    assert found.table["depth"][90:].between(25, 35).all()
    assert found.table["depth"][:55].eq(-999).all()
    assert "-999 in depth" in found.summary.text()


def test_sums_and_products_stay_exact():
    truth = orders()[["count", "price", "amount", "net", "tax", "gross"]].astype(float)
    holes = pd.DataFrame(np.random.default_rng(0).random(truth.shape) < 0.15, columns=truth.columns)
    found = likewise.impute(truth.mask(holes))
    filled = found.table
    assert np.allclose(filled["net"] + filled["tax"], filled["gross"], rtol=0, atol=1e-6)
    alone = holes[["count", "price", "amount"]].sum(axis=1) == 1
    assert np.allclose(filled[alone].iloc[:, :3], truth[alone].iloc[:, :3])
    assert (filled >= 0).all().all()
    exact = found.changes[
        found.changes["reason"].str.startswith("so that") & (found.changes["low"] == found.changes["high"])
    ]
    assert len(exact) > 50
    assert np.allclose(
        exact["new"].astype(float), [truth.loc[row, name] for row, name in exact[["row", "column"]].values]
    )


def test_a_mostly_zero_column_gets_zeros_where_they_are_likeliest():
    rng = np.random.default_rng(0)
    plot = rng.normal(500, 100, 400).round()
    truth = pd.DataFrame({"plot": plot, "pool": np.where(plot > 590, (plot / 10).round(), 0), "other": rng.random(400)})
    filled = likewise.impute(truth.assign(pool=truth["pool"][100:])).table[:100]
    assert filled["pool"][filled["plot"] < 560].eq(0).all()
    assert filled["pool"][filled["plot"] > 630].gt(40).all()


def test_min_confidence_leaves_the_guesses_empty():
    table = orders()[["town", "state", "paid"]]
    table.loc[:9, "state"], table.loc[20:29, "paid"] = None, None
    found = likewise.impute(table, min_confidence=0.8)
    assert found.table.isna().sum().tolist() == [0, 0, 10]
    assert set(found.changes["column"]) == {"state"}
    assert "10 cells stayed empty" in found.summary.text()
