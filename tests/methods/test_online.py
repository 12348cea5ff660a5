import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NearestNeighbors

from likewise.methods.online.classifier import updated_loss, weighted_average
from likewise.methods.online.knn_lda import nested_lda, nested_nearest
from likewise.methods.online.window import Window, unpack
from likewise.table.target import Target


def test_hedge_on_paper():
    experts = np.array([[[1.0, 0.0]], [[0.5, 0.5]]])
    loss = updated_loss(np.array([4.0, 2.0]), experts, Target.numbered(np.array([-1, 1]), 2), discount=0.5)
    np.testing.assert_allclose(loss, [4 / 4 + 2, 2 / 4 + 0.5])
    # The second expert's loss is 2 lower, so it weighs four times as much.
    np.testing.assert_allclose(weighted_average(experts, loss, np.log(2)), [[0.6, 0.4]])


def test_each_window_has_the_discriminant_and_the_neighbours_of_its_own_rows():
    rng, windows = np.random.default_rng(0), [300, 600]
    codes = rng.integers(3, size=600)
    points, queries = rng.normal(size=(600, 3)) + codes[:, None], rng.normal(1, 1, (20, 3))
    window = Window.fit(points)
    nearest = nested_nearest(window.keys(queries, window.variance[None]), windows, 1)
    for size, proba, keys in zip(windows, nested_lda(points, codes, 3, windows, queries), nearest, strict=True):
        expected = LinearDiscriminantAnalysis().fit(points[:size], codes[:size]).predict_proba(queries)
        np.testing.assert_allclose(proba, expected, atol=0.01)
        closest = NearestNeighbors(n_neighbors=1).fit(points[:size]).kneighbors(queries)[1]
        np.testing.assert_array_equal(unpack(keys[0]).rows, closest)
