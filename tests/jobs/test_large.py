"""What a large or a wide table does otherwise than a small one, and that the number of threads changes nothing."""

import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from running import run
from scipy.special import logit
from tables import animals, complaints, keeping, links_within_classes, named, saved, tickets
from threadpoolctl import threadpool_info, threadpool_limits

import likewise
from likewise import progress
from likewise.methods.ensemble.weighing import negligible
from likewise.methods.repair.cells import Cells
from likewise.methods.repair.chain import Chain, Settings
from likewise.methods.repair.row_covariance import MEAN_VARIANCE, RowCovariance
from likewise.models import LikewiseImputer
from likewise.parallel import in_parallel, serial_blas
from likewise.pretrained.encoder import Encoder
from likewise.table.columns import Numbers


@pytest.fixture
def surrogate(monkeypatch):
    monkeypatch.setattr("likewise.methods.surrogate.MIN_ROWS", 100)
    monkeypatch.setattr("likewise.methods.surrogate.SAMPLED_ROWS", 400)


def test_a_surrogate_names_values_whose_removal_lowers_the_class(surrogate):
    model, rows = likewise.train(keeping(animals(400, spread=2), 150), "kind"), animals(3000, 1, spread=2)
    found = model.predict(rows := rows.drop(columns="kind"))
    column = found.table["kind_reason"].str.extract(r"shares (\w+)")[0]
    emptied = rows.mask(pd.DataFrame({name: column == name for name in rows}))
    before, after = (
        one.proba.to_numpy()[np.arange(len(rows)), found.prediction.codes] for one in (found, model.predict(emptied))
    )
    assert column.notna().mean() > 0.9
    assert (logit(after) < logit(before))[column.notna()].mean() > 0.95


def test_a_value_that_the_surrogate_never_met_is_still_named(surrogate):
    rare = np.arange(3000) % 500 == 7
    table = pd.DataFrame({"shop": np.where(rare, "vet", np.array(["bar", "gym"])[np.arange(3000) % 2])})
    model = likewise.train(pd.DataFrame({"shop": ["vet", "bar", "gym"] * 9, "kind": list("pfs" * 9)}), "kind")
    assert set(model.predict(table).table["kind_reason"][rare]) == {"shares shop = vet with 9 labelled rows (9 p)"}


def test_a_surrogate_names_the_links_that_decide(surrogate):
    truth = named(animals(600, spread=30))[["name", "mass", "kind"]]
    found = likewise.label(keeping(truth, 200), "kind", id="name", links=links_within_classes(truth))
    assert found.table["kind_reason"][200:].str.contains("linked to").mean() > 0.9


def test_only_a_small_weight_of_little_effect_is_negligible():
    terms = np.random.default_rng(0).normal(size=(200, 3, 4)) * [1, 0.1, 3, 0.001]
    assert negligible(terms, np.array([2, 0.1, 0.2, 1])).tolist() == [False, True, False, False]


def test_the_weights_of_many_classes_are_fitted_on_fewer_rows(monkeypatch):
    monkeypatch.setattr("likewise.methods.validation.HELD_OUT_SCORES", 300)
    monkeypatch.setattr("likewise.methods.validation.MIN_HELD_OUT", 10)
    found = likewise.label(keeping(truth := animals(600), 500), "kind")
    assert len(found.stack.out_of_fold.rows) == 100
    assert (found.labels == truth["kind"]).mean() > 0.95


JOBS = {
    "label": lambda table: likewise.label(keeping(table, 1600, "team"), "team", probabilities=True),
    "audit": lambda table: likewise.audit(table[:700], "team"),
    "impute": lambda table: likewise.impute(
        table[:600].mask(np.random.default_rng(0).random(table[:600].shape) < 0.03)
    ),
}


@pytest.mark.parametrize("job", JOBS)
def test_the_number_of_threads_changes_nothing(job, surrogate):
    rng, results = np.random.default_rng(0), []
    table = tickets(1800).join(pd.DataFrame(rng.normal(size=(1800, 6))).add_prefix("x"))
    for threads in (1, 3):
        with threadpool_limits(threads):
            results.append(JOBS[job](table))
            results[-1].table  # noqa: B018
    pd.testing.assert_frame_equal(results[0].table, results[1].table, check_exact=True)
    if job == "label":
        assert np.array_equal(results[0].proba, results[1].proba)


def test_blas_gets_its_threads_back_whichever_thread_leaves_last():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    entered, may_leave = threading.Event(), threading.Event()

    def stay():
        with serial_blas():
            entered.set()
            may_leave.wait()

    with threadpool_limits(3):
        with serial_blas() as cores:
            (other := threading.Thread(target=stay)).start()
            entered.wait()
            meanwhile = threads()
            workers = set(in_parallel(lambda _: threading.current_thread(), range(9)))
        may_leave.set()
        other.join()
        assert (cores, meanwhile, threads(), threading.current_thread() in workers) == (3, {1}, {3}, False)


def wide(rows=40, columns=520):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, 4)) @ rng.normal(size=(4, columns)) + rng.normal(size=(rows, columns)) / 2
    return pd.DataFrame(values.round(3)).add_prefix("g"), rng.random(values.shape) < 0.05


def test_the_rows_covariance_gives_what_a_regression_without_the_cell_does(monkeypatch):
    monkeypatch.setattr("likewise.methods.repair.row_covariance.MIN_EXPLAINED", 1)
    table, holes = wide()
    holes[:4, 3] = True
    cells = Cells.fit([Numbers(name, column.to_numpy()) for name, column in table.mask(holes).items()])
    chain, column = Chain(cells, 0, Settings()), 3
    model, points = RowCovariance.fit(chain, [column]), np.concatenate(chain.sample.coordinates, dtype=float)
    penalty = np.diag(np.linalg.inv(model.precision) - points.T @ points / len(points)).mean() - MEAN_VARIANCE
    others = np.delete(points, column, axis=0)
    kernel, values = others.T @ others / len(points) + MEAN_VARIANCE, cells.values[:, column]
    mean, expected = np.nanmean(values), []
    for row in range(len(table)):
        rest = np.setdiff1d(np.flatnonzero(~holes[:, column]), row)
        coef = np.linalg.solve(kernel[np.ix_(rest, rest)] + penalty * np.eye(len(rest)), values[rest] - mean)
        expected.append(mean + kernel[row, rest] @ coef)
    expected = np.clip(expected, np.nanmin(values), np.nanmax(values))
    assert model.predictions(column).values == pytest.approx(expected, abs=1e-4)


def test_a_wide_table_is_filled_from_all_its_columns_but_a_copy_from_its_original():
    table, holes = wide()
    table["g0"] = table["g1"] = np.random.default_rng(1).normal(size=len(table)).round(3)
    holes[:, :2] = False
    holes[5, 0] = True
    changes = likewise.impute(table.mask(holes)).changes
    truth = table.to_numpy()[changes["row"], changes["column"].str[1:].astype(int)]
    assert np.abs(changes["new"] - truth).mean() < 0.6
    assert 0.85 < ((changes["low"] <= truth) & (truth <= changes["high"])).mean() < 0.97
    assert changes["reason"].str.contains("rest of the row").mean() > 0.7
    assert changes.loc[changes["column"] == "g0", "new"].item() == pytest.approx(table["g1"][5], abs=0.1)


@pytest.mark.parametrize("odd", ["", "soon", "12/31/2021"])
def test_a_stream_read_ahead_is_predicted_as_if_read_chunk_by_chunk(odd, tmp_path, monkeypatch):
    monkeypatch.setattr("likewise.table.stream_schema.BUFFER_ROWS", 100)
    monkeypatch.setattr("likewise.table.record_stream.BATCH_ROWS", 150)
    table = animals(450)
    days = pd.Timestamp("2021-01-13") + pd.to_timedelta(pd.factorize(table["kind"])[0] * 20 + table.index % 9, "D")
    table["day"] = days.strftime("%d/%m/%Y")
    table.loc[320, "day"] = odd
    table.to_parquet(path := tmp_path / "rows.parquet")
    ahead = run("stream", path, "--target", "kind", "-o", "-")
    monkeypatch.setattr("likewise.table.schema.Schema.read_ahead", lambda *_: {})
    assert ahead.out.count("\n") == 451
    assert ahead.out == run("stream", path, "--target", "kind", "-o", "-").out


def test_a_long_encoding_is_announced_unless_the_command_is_quiet(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("likewise.pretrained.encoder.TIMED_TEXTS", 2)
    monkeypatch.setattr("likewise.pretrained.encoder.ANNOUNCED_SECONDS", 0)
    table = keeping(complaints(), 18, "team")
    run("label", saved(table, tmp_path / "t.csv"), "--target", "team", "-o", tmp_path / "out.csv", "--quiet")
    assert not caplog.messages
    likewise.label(table, "team")
    [message] = caplog.messages
    assert "different texts will take about" in message


def test_a_second_try_times_other_texts(monkeypatch):
    timed = []
    monkeypatch.setattr(Encoder, "located", lambda self, name: self)
    monkeypatch.setattr(Encoder, "encode", lambda self, items: timed.append(set(items)))
    for _ in range(2):
        Encoder("any", "", "", 1).announce([str(at) for at in range(100_000)])
    assert len(timed[0] & timed[1]) < len(timed[0]) / 4


def test_an_interrupted_prediction_leaves_blas_its_threads(monkeypatch):
    def interrupt(activity, done):
        if done > 0.5:
            raise KeyboardInterrupt

    monkeypatch.setattr("likewise.graphs.views.BLOCK_VALUES", 1)
    model = likewise.train(keeping(animals(), 30), "kind")
    with threadpool_limits(2), progress.listening(interrupt):
        with pytest.raises(KeyboardInterrupt) as kept:
            model.predict(animals(4000))
        assert kept.traceback
        assert {pool["num_threads"] for pool in threadpool_info()} == {2}


def test_a_fitted_imputer_does_not_grow_with_the_rows():
    values = np.random.default_rng(0).normal(size=(40_000, 2))
    assert len(pickle.dumps(LikewiseImputer(max_samples=500).fit(values))) < values.nbytes / 3
