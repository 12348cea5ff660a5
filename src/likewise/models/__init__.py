"""scikit-learn estimators that take mixed frames as well as arrays."""

__all__: list[str] = []
