"""Settings for every test: one thread a worker, a cache of its own, and property tests that are seeded and quick."""

import os
from tempfile import TemporaryDirectory

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, max_examples=40, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

CACHE = TemporaryDirectory()
os.environ["LIKEWISE_CACHE"] = CACHE.name
