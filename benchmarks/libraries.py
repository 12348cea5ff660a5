"""The kernels that likewise keeps, each beside a library's: `python benchmarks/libraries.py`.

Times are CPU seconds, the best of three.
"""

import time
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from common import arguments
from scipy import sparse
from sklearn import decomposition
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_union

from likewise.features.encoders import Points
from likewise.features.ngrams import ngram_counts
from likewise.features.pca import PCA
from likewise.methods.learners.ridge import fit_ridge
from likewise.methods.learners.trees import ExtraTrees
from likewise.methods.validation import Folds
from likewise.table.schema import Schema
from likewise.table.target import Target

RNG = np.random.default_rng(0)


def words(rows: int) -> sparse.csr_array:
    return sparse.random_array((rows, 5000), density=0.004, format="csr", dtype=np.float32, rng=RNG)


def ridge():
    """Ridge with leave-one-out scores, on 3,000 texts."""
    points, target = Points(np.zeros((3000, 0), "f"), words(3000)), Target.numbered(np.arange(3000) % 10, 10)
    theirs = RidgeCV([2.0], store_cv_results=True, scoring="neg_mean_squared_error")
    return partial(fit_ridge, points, Folds.of(target, 0), 0.3), partial(theirs.fit, points.sparse, target.one_hot())


def pca():
    """64 principal axes of 10,000 rows, each a text and a vector of 384."""
    points = Points(RNG.standard_normal((10_000, 384), np.float32), words(10_000))
    joined = sparse.hstack([sparse.csr_array(points.dense), points.sparse], format="csr")
    return partial(PCA.fit, points, 0), partial(decomposition.PCA(64).fit, joined)


def extra_trees():
    """24 extra trees for each of ten folds of 50 labels, with their out-of-fold scores."""
    rows, target = RNG.standard_normal((50, 30), np.float32), Target.numbered(np.arange(50) % 3, 3)
    folds = Folds.of(target, 0)

    def theirs(rest, held):
        forests = (ExtraTreesClassifier(12, max_features=width) for width in (5, 15))
        return sum(one.fit(rows[rest.known], rest.codes[rest.known]).predict_proba(rows[held]) for one in forests)

    return partial(ExtraTrees().fit_points, Points.of(rows), folds, 0), partial(folds.map, theirs)


def dates():
    """50,000 dates written in two ways."""
    days = pd.Series(pd.date_range("1900-01-01", periods=25_000))
    cells = pd.DataFrame({"day": [*days.dt.strftime("%d/%m/%Y"), *days.dt.strftime("%d %b %Y")]})
    return partial(Schema.fit, cells, typed=False), partial(pd.to_datetime, cells["day"], format="mixed", dayfirst=True)


def ngrams():
    """The words, pairs of words and character n-grams of 20,000 texts."""
    vocabulary = ["".join(RNG.choice(list("aeioulnrstdm"), size)) for size in RNG.integers(2, 11, 20_000)]
    texts = [" ".join(vocabulary[at % 20_000] for at in RNG.zipf(1.2, 40)) for _ in range(20_000)]
    theirs = make_union(
        HashingVectorizer(ngram_range=(1, 2)), HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5))
    )
    return partial(ngram_counts, pa.array(texts)), partial(theirs.fit_transform, texts)


def seconds(work) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    arguments(__doc__, data=False).parse_args()
    for case in (ridge, pca, extra_trees, dates, ngrams):
        ours, theirs = map(seconds, case())
        print(f"{case.__doc__} likewise {ours:.2f}, the library {theirs:.2f}", flush=True)


if __name__ == "__main__":
    main()
