"""Benchmarks against other search libraries: `pytest bench [--pons DIR] [-k ours | -k peer]`."""

import os
import sys
import warnings

# A threaded BLAS would give the one-thread workloads a second core. It reads these when it loads.
os.environ.update(OPENBLAS_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")
if "numpy" in sys.modules:
    warnings.warn("NumPy was loaded before bench, so its BLAS may use many threads", stacklevel=2)
