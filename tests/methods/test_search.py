"""Neighbour search against a full table of distances."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from likewise.graphs import search
from likewise.graphs.search import Index


@given(st.integers(1, 400), st.integers(1, 30), st.integers(0, 99))
def test_the_exact_search_gives_the_nearest_and_ties_in_their_order(count, k, seed):
    points, queries = np.split(np.random.default_rng(seed).integers(4, size=(count + 9, 3)), [count])
    distances, found = cdist(queries, points, "sqeuclidean"), Index(points, 9).search(queries, k)
    assert (found.rows == np.argsort(distances, kind="stable")[:, :k]).all()
    assert (found.distances == np.sort(distances)[:, :k]).all()


@pytest.mark.parametrize(("levels", "k"), [(3, 5), (50, 1), (50, 20), (50, 700)])
def test_the_inverted_file_finds_nearly_all_whatever_else_is_asked(levels, k, monkeypatch):
    monkeypatch.setattr(search, "EXACT_PAIRS", 0)
    points, queries = np.split(np.random.default_rng(0).integers(levels, size=(5200, 4)), [5000])
    index, distances = Index(points, 200), cdist(queries, points, "sqeuclidean")
    found = index.search(queries, k)
    assert (np.take_along_axis(distances, found.rows, 1) == found.distances).all()
    assert (np.diff(np.sort(found.rows)) > 0).all()
    assert (found.distances <= np.sort(distances)[:, k - 1 : k]).mean() > 0.95
    assert (index.search(queries[:7], k).rows == found.rows[:7]).all()
