"""Ridge regression on a row's content, which is its embedding beside its n-grams: linear, and with a kernel."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from likewise.arrays import Array
from likewise.features.encoders import Points
from likewise.features.ngrams import NgramEncoder
from likewise.files.codec import stored
from likewise.graphs.views import Views
from likewise.methods.base import Fit, FittedLearner, Learner
from likewise.methods.learners.ridge import KernelModel, LinearModel, fit_kernel_ridge, fit_ridge
from likewise.methods.validation import Folds
from likewise.table.target import Target

# From so many labels on, the kernel's scores are close to probabilities, but for noise of about this size.
MANY_LABELS, LOG_FLOOR = 1000, 0.02
# Where the contents are all but the same, as those of a template are, a kernel would only magnify rounding.
MIN_VARIANCE = 1e-3


class ContentModel(FittedLearner):
    """Reads only the rows' content, and so can score any phrase."""

    @abstractmethod
    def predict(self, content: Points) -> Array: ...

    def scores(self, views: Views) -> Array:
        return self.predict(views.content)


@stored("model", tag="content linear")
@dataclass(frozen=True, eq=False)
class ContentLinearModel(ContentModel):
    model: LinearModel

    def predict(self, content: Points) -> Array:
        return self.model.predict(content)


@stored("ngrams", "model", "priors", tag="content kernel")
@dataclass(frozen=True, eq=False)
class ContentKernelModel(ContentModel):
    """With the classes' `priors` it has a second term: the log of the probability that the score stands for."""

    ngrams: NgramEncoder
    model: KernelModel
    priors: Array | None

    def predict(self, content: Points) -> Array:
        return self.terms(self.model.predict(self.ngrams.densified(content)))

    def terms(self, scores: Array) -> Array:
        if self.priors is None:
            return scores
        return np.dstack([scores, np.log(((scores + self.priors).clip(0) + LOG_FLOOR) / (self.priors + LOG_FLOOR))])


@dataclass(frozen=True)
class ContentRidge(Learner):
    alpha: float = 0.3

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit | None:
        if not (views.content_encoder and views.content.width):
            return None
        model, left_out = fit_ridge(views.content.take(target.known), folds, self.alpha)
        return Fit(ContentLinearModel(model), left_out, of_content=True)


@dataclass(frozen=True)
class ContentKernelRidge(Learner):
    """With half the usual bandwidth, since in so many dimensions all rows are about equally far apart."""

    alpha: float = 0.4

    def fit(self, views: Views, target: Target, folds: Folds) -> Fit | None:
        if not (views.content_encoder and views.content.width):
            return None
        points = views.content_encoder.ngrams.densified(views.content)
        if points.var(axis=0).sum() < MIN_VARIANCE:
            return None
        scale = np.ones(points.shape[1], np.float32)
        kernel, left_out = fit_kernel_ridge(points, scale, folds, self.alpha, views.seed, 0.5)
        priors = target.priors if len(target.known) >= MANY_LABELS else None
        model = ContentKernelModel(views.content_encoder.ngrams, kernel, priors)
        return Fit(model, model.terms(left_out), of_content=True)
