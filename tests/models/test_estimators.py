import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from tables import accuracy, animals, keeping

from likewise import models
from likewise.models.transductive import TransductiveEstimator

EVERY = [getattr(models, name) for name in models.__all__]
TRUTH, LATER = animals(), animals(150, seed=1)


def rows_of(table):
    return table.drop(columns="kind")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("model", EVERY)
def test_scikit_learns_own_checks(model):
    excused = {"check_classifiers_classes": "-1 means unlabelled"} if issubclass(model, TransductiveEstimator) else {}
    results = check_estimator(model(), expected_failed_checks=excused, on_fail=None)
    assert len(results) > 30
    assert {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"} == {}


@pytest.mark.parametrize("model", [model for model in EVERY if is_classifier(model())])
def test_mixed_frames_with_gaps_new_categories_and_unlabelled_rows(model):
    rows = rows_of(TRUTH).mask(np.random.default_rng(0).random((300, 4)) < 0.05)
    fitted = model().fit(rows, keeping(TRUTH, 200)["kind"])
    later = rows_of(LATER).assign(home=LATER["home"].where(LATER.index > 10, "moon"))
    assert accuracy(fitted.predict(later), LATER["kind"]) > 0.85


@pytest.mark.parametrize("model", [models.KAOGClassifier, models.AbDGClassifier])
def test_probabilities_are_calibrated(model):
    known, later = animals(400, spread=4), animals(2000, seed=1, spread=4)
    fitted = model().fit(rows_of(known), known["kind"])
    claimed = fitted.predict_proba(rows_of(later)).max(axis=1).mean()
    assert claimed == pytest.approx(fitted.score(rows_of(later), later["kind"]), abs=0.04)


def test_a_pipeline_in_a_grid_search():
    rows = rows_of(TRUTH).mask(np.random.default_rng(0).random((300, 4)) < 0.1)
    steps = make_pipeline(models.AbDGImputer(), models.AbDGCleaner(), models.KAOGClassifier())
    search = GridSearchCV(steps, {"kaogclassifier__metric": ["heom", "hvdm"]}, cv=3, error_score="raise")
    assert search.fit(rows, TRUTH["kind"]).best_score_ > 0.9


@pytest.mark.parametrize("form", ["default", "published"])
@pytest.mark.parametrize("model", [models.AbDGImputer, models.AbDGCleaner])
def test_transformers_keep_the_frame(model, form):
    rows = rows_of(TRUTH).mask(np.random.default_rng(0).random((300, 4)) < 0.1).set_axis(np.arange(300)[::-1])
    fitted = model(form=form).fit(rows, TRUTH["kind"])
    found = fitted.transform(rows)
    assert found.index.equals(rows.index)
    assert found.dtypes.equals(rows.dtypes)
    assert found.isna().sum().sum() == (0 if model is models.AbDGImputer else rows.isna().sum().sum())


def test_links_as_pairs_of_positions():
    pairs = [[0, 1], [1, 2], [3, 4], [4, 5]]
    fitted = models.HypergraphPropagation(graph="links").fit(
        np.zeros((6, 1)), ["a", -1, -1, "b", -1, None], links=pairs
    )
    assert fitted.transduction_.tolist() == list("aaabbb")


@pytest.mark.parametrize("model", [models.StreamClassifier, models.KAOGINC])
def test_a_stream_model_asks_for_distinct_rows(model):
    fitted = model()
    for start in range(0, 300, 50):
        chunk = TRUTH[start : start + 50]
        asked = fitted.ask(rows_of(chunk), 15)
        assert len(set(asked.tolist())) == 15
        fitted.partial_fit(rows_of(chunk), chunk["kind"].where(pd.RangeIndex(50).isin(asked)))
    assert fitted.score(rows_of(LATER), LATER["kind"]) > 0.85
