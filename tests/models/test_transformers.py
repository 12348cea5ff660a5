import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from tables import animals, tickets

import likewise
from likewise.models import AbDGCleaner, AbDGImputer, LikewiseImputer

IMPUTERS = [LikewiseImputer, AbDGImputer]
TRANSFORMERS = [*IMPUTERS, AbDGCleaner]


def with_gaps(table, seed=0):
    return table.mask(np.random.default_rng(seed).random(table.shape) < 0.15)


def rows_of(count, seed):
    table = animals(count, seed).drop(columns="kind")
    return table.assign(height=(2 * table["mass"] + np.random.default_rng(seed).normal(size=count) / 2).round(1))


TRUTH, LATER = rows_of(300, 0), rows_of(120, 1)
GAPPED = with_gaps(TRUTH)


def values(frame):
    """Of a pandas or polars frame, by column, with None for an empty cell."""
    return [(name, [None if pd.isna(cell) else cell for cell in frame[name].to_list()]) for name in frame.columns]


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("model", TRANSFORMERS)
def test_values_stay_under_their_names_whatever_the_order_of_the_columns(model, container, output):
    later = with_gaps(LATER, 1)
    expected = model().fit(GAPPED).transform(later)
    assert (expected == later).sum().sum() > 0.95 * later.count().sum()
    fitted = model().set_output(transform=output).fit(container(GAPPED))
    given = container(later[later.columns[::-1]].assign(extra=1).rename(columns={"home": "Home"}))
    found = fitted.transform(given)
    assert type(found) is {"default": type(given), "pandas": pd.DataFrame, "polars": pl.DataFrame}[output]
    assert values(found) == values(expected)
    assert list(found.columns) == list(fitted.get_feature_names_out()) == list(TRUTH.columns)
    assert np.asarray(found["mass"]).dtype == float


@pytest.mark.parametrize("model", TRANSFORMERS)
def test_a_next_step_may_read_by_position(model):
    known, later = animals(300), animals(120, 1)
    steps = make_pipeline(model(), FunctionTransformer(np.asarray), KNeighborsClassifier())
    assert steps.fit(known[["mass", "legs"]], known["kind"]).score(later[["legs", "mass"]], later["kind"]) > 0.9


@pytest.mark.parametrize("model", TRANSFORMERS)
def test_a_missing_column_is_named(model):
    with pytest.raises(likewise.InputError, match="no column 'legs'"):
        model().fit(GAPPED).transform(LATER.drop(columns="legs"))


@pytest.mark.parametrize("model", TRANSFORMERS)
def test_polars_keeps_its_types_in_any_order(model):
    table = pl.from_pandas(GAPPED).cast({"height": pl.Int16, "colour": pl.Categorical, "mass": pl.Float32})
    assert model().fit(table).transform(table[table.columns[::-1]]).schema == table.schema


def test_the_imputer_is_as_good_as_the_job_and_on_later_rows_too():
    def error(filled, truth):
        return np.abs(filled[["mass", "height"]] - truth[["mass", "height"]]).mean().sum()

    fitted, later = LikewiseImputer().fit(GAPPED), with_gaps(LATER, 1)
    assert error(fitted.transform(GAPPED), TRUTH) < 1.02 * error(likewise.impute(GAPPED).table, TRUTH)
    assert error(fitted.transform(later), LATER) < 0.35 * error(later.fillna(later[["mass", "height"]].median()), LATER)
    misses = (fitted.transform(later)["mass"] - LATER["mass"])[later["mass"].isna()]
    assert fitted.errors_["mass"] == pytest.approx(misses.abs().mean(), rel=0.5)


def postcodes(count, seed):
    """A category with many levels that decides another, beside numbers with all their digits."""
    rng = np.random.default_rng(seed)
    code = rng.integers(80, size=count)
    table = rows_of(count, seed).assign(zip=[f"z{one}" for one in code], town=[f"t{one // 2}" for one in code])
    return table.assign(ratio=table["mass"] / table["legs"] + rng.normal(size=count) / 50)


@pytest.mark.parametrize("model", IMPUTERS)
def test_a_rows_values_do_not_depend_on_the_rows_that_come_with_it(model):
    fitted, later = model().fit(with_gaps(postcodes(600, 0))), with_gaps(postcodes(40, 1), 1)
    later.loc[0, "mass"] = 1e6
    alone = pd.concat([pickle.loads(pickle.dumps(fitted)).transform(later[row : row + 1]) for row in range(len(later))])
    pd.testing.assert_frame_equal(alone, fitted.transform(later), rtol=1e-6)


def test_a_postcode_gives_its_town_in_later_rows():
    later = postcodes(100, 1)
    filled = LikewiseImputer().fit(postcodes(600, 0)).transform(later.assign(town=None))
    assert (filled["town"] == later["town"]).mean() > 0.97


@pytest.mark.parametrize("model", IMPUTERS)
def test_every_number_category_and_date_of_an_everyday_table_is_filled(model):
    def table(seed):
        return tickets(200, seed).assign(row=np.arange(200.0), fee=5.0, land="NL").set_axis(np.arange(200)[::-1])

    later = with_gaps(table(1)).assign(unused=np.nan)
    filled = model().fit(table(0).assign(unused=np.nan)).transform(later)
    passed = ["message", "tags", "embedding"]
    assert filled.drop(columns=passed).notna().all().all()
    assert (set(filled["fee"]), set(filled["land"]), set(filled["unused"])) == ({5}, {"NL"}, {0})
    assert filled.dtypes.equals(later.dtypes)
    pd.testing.assert_frame_equal(filled[passed], later[passed])
    pd.testing.assert_frame_equal(filled.drop(columns=passed).mask(later.isna()), later.drop(columns=passed))


def test_a_new_category_stays():
    assert set(LikewiseImputer().fit(GAPPED).transform(LATER.assign(home="moon"))["home"]) == {"moon"}


@pytest.mark.parametrize(
    ("model", "name", "other", "bad"),
    [
        (LikewiseImputer(), "n_neighbors", 1, 0),
        (LikewiseImputer(), "max_features", 1, 2.5),
        (LikewiseImputer(), "max_samples", 1, None),
        (LikewiseImputer(), "n_rounds", 2, 1),
        (AbDGImputer(), "n_bins", 2, 1),
        (AbDGImputer(), "sharpness", 0.5, np.nan),
        (AbDGImputer(), "max_features", 1, "all"),
        (AbDGImputer(), "form", "published", "printed"),
        (AbDGCleaner(), "threshold", 0.5, 0),
        (AbDGCleaner(form="published"), "parts", 2, 1),
        (AbDGCleaner(form="published"), "runs", 1, 0),
    ],
)
def test_a_parameter_has_an_effect_and_is_checked(model, name, other, bad):
    assert not clone(model).set_params(**{name: other}).fit_transform(GAPPED).equals(model.fit_transform(GAPPED))
    with pytest.raises(likewise.InputError, match=name):
        clone(model).set_params(**{name: bad}).fit(GAPPED)


@pytest.mark.parametrize("model", IMPUTERS)
def test_a_row_number_is_no_evidence_unless_it_is_declared_a_number(model):
    """In a table that is sorted by a column, the row number gives that column away."""
    table = pd.DataFrame({"row": np.arange(300), "legs": TRUTH["legs"], "grade": np.repeat(list("abc"), 100)})
    gaps = np.arange(300) % 4 == 0

    def right(imputer):
        return (imputer.fit_transform(table.assign(grade=table["grade"].mask(gaps))) == table)["grade"][gaps].mean()

    assert right(model()) < 0.5 < 0.8 < right(model(kinds={"row": "number"}))


@pytest.mark.parametrize("model", TRANSFORMERS)
def test_an_ignored_column_passes_through(model):
    found = model(kinds={"mass": "ignored", "home": "id"}).fit_transform(GAPPED)
    pd.testing.assert_frame_equal(found[["mass", "home"]], GAPPED[["mass", "home"]])
