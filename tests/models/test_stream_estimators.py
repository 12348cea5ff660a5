import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score
from tables import animals, tickets

from likewise import InputError
from likewise.models import KAOGINC, StreamClassifier

both = pytest.mark.parametrize("model", [StreamClassifier, KAOGINC])


def swapping(rows, every):
    """One number decides between two classes, which change places after `every` so many rows."""
    x = np.random.default_rng(0).random((rows, 1))
    return x, (x[:, 0] > 0.5) ^ (np.arange(rows) // every % 2 == 1)


@both
@pytest.mark.parametrize("name", ["row", "anything", None])
def test_a_row_number_is_no_evidence(model, name):
    noise = np.c_[np.arange(300), np.random.default_rng(0).normal(size=(300, 2))]
    rows = pd.DataFrame(noise, columns=[name, "a", "b"]).astype({name: int}) if name else noise
    assert cross_val_score(model(), rows, np.repeat(["ant", "bee", "cat"], 100)).mean() < 0.45


@both
def test_kinds_overrule_the_detection(model):
    rows, labels = pd.DataFrame({"row": np.arange(300)}), np.repeat(["ant", "bee", "cat"], 100)
    found = [model(kinds=kinds).fit(rows, labels).schema_["row"].kind for kinds in (None, {"Row": "number"})]
    assert found == ["id", "number"]
    with pytest.raises(InputError, match="no column 'age'"):
        model(kinds={"age": "number"}).fit(rows, labels)


@both
def test_an_everyday_table_and_a_pickled_model_that_goes_on_alike(model):
    rows = tickets(700)
    labels = rows.pop("team")
    fitted = model().fit(rows[:300], labels[:300])
    fitted.predict(rows[300:350])
    copy = pickle.loads(pickle.dumps(fitted))
    first, second = (one.partial_fit(rows[300:500], labels[300:500]) for one in (fitted, copy))
    np.testing.assert_array_equal(first.predict_proba(rows[500:]), second.predict_proba(rows[500:]))
    assert not fitted.schema_["ticket_id"].is_evidence
    assert fitted.score(rows[500:], labels[500:]) > 0.7


@pytest.mark.parametrize(
    ("model", "name", "values"),
    [
        (StreamClassifier(), "learning_rate", [0, 0.15]),
        (StreamClassifier(), "forgetting_factor", [1, 0.1]),
        (StreamClassifier(learning_rate=0), "memory", [4096, 30]),
        (KAOGINC(), "memory", [4096, 50]),
    ],
)
def test_a_grid_search_finds_that_a_drifting_stream_wants_forgetting(model, name, values):
    search = GridSearchCV(model, {name: values}, cv=TimeSeriesSplit(2, test_size=50), scoring="neg_brier_score")
    assert search.fit(*swapping(2200, 2000)).best_params_ == {name: values[1]}


def test_a_component_that_wins_no_vote_is_dropped_at_its_age():
    x = np.random.default_rng(0).random((400, 1)) + np.repeat([10, 0], [50, 350])[:, None]
    labels = np.repeat(["early", "late"], [50, 350])
    assert [KAOGINC(max_age=age).fit(x, labels).predict([[10.5]])[0] for age in (1000, 100)] == ["early", "late"]


@pytest.mark.parametrize(
    "model", [StreamClassifier(n_neighbors=1), StreamClassifier(n_neighbors=60, chunk_size=7), KAOGINC(max_k=1)]
)
def test_other_neighbourhoods_still_learn(model):
    rows = animals(400)
    labels = rows.pop("kind")
    found, usual = (one.fit(rows[:300], labels[:300]) for one in (model, type(model)()))
    assert found.score(rows[300:], labels[300:]) > 0.85
    assert not np.allclose(found.predict_proba(rows[300:]), usual.predict_proba(rows[300:]))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (StreamClassifier(memory=5000), "memory must be a whole number from 12 to 4,096, not 5000"),
        (StreamClassifier(n_neighbors=2.5), "n_neighbors must be a whole number of at least 1"),
        (StreamClassifier(learning_rate=np.nan), "learning_rate must be a number"),
        (StreamClassifier(forgetting_factor="high"), "forgetting_factor must be a number from 0 to 1"),
        (KAOGINC(max_age=0), "max_age"),
        (KAOGINC(chunk_size=0), "chunk_size"),
        (KAOGINC(kinds={"x0": "colour"}), "'colour' is no kind"),
    ],
)
def test_a_wrong_parameter_is_named(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*swapping(20, 20))
