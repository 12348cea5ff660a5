"""scikit-learn estimators that take mixed frames as well as arrays."""

from likewise.models.streams import KAOGINC, StreamClassifier
from likewise.models.transductive import HypergraphPropagation, PoissonLearning, RelaxationLabeling

__all__ = [
    "KAOGINC",
    "HypergraphPropagation",
    "PoissonLearning",
    "RelaxationLabeling",
    "StreamClassifier",
]
