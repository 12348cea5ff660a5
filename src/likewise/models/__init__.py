"""scikit-learn estimators that take mixed frames as well as arrays."""

from likewise.models.transductive import HypergraphPropagation, PoissonLearning, RelaxationLabeling

__all__ = [
    "HypergraphPropagation",
    "PoissonLearning",
    "RelaxationLabeling",
]
