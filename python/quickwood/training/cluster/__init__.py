"""Self-play on Ray. See docs/cluster.md."""

try:
    import ray  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'self-play on Ray needs the extra: pip install "quickwood[ray]"', name="ray"
    ) from error
