"""Each peer, set up to run a workload as fast as it can."""

import os

# XLA then compiles each of mctx's loops as one kernel in place of dispatching every small
# operation: about four times as fast on a single tree. It has to be set before pgx is imported.
os.environ["XLA_FLAGS"] = (
    f"--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold={2**30}"
)
