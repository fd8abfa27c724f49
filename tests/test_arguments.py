import numpy as np
import pytest

import quickwood as qw
from quickwood.arguments import size


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (0, 0),
        (2e9, 2_000_000_000),
        (np.int64(5), 5),
        ("100", 100),
        ("64MiB", 67_108_864),
        ("1.5 GB", 1_500_000_000),
        (" 2kib ", 2048),
        ("1G", 1_073_741_824),
    ],
)
def test_sizes_are_bytes_or_text(value, expected):
    assert size("memory", value) == expected


@pytest.mark.parametrize("value", ["", "MiB", "-1MB", "5 bits", "1,5GB", -1, np.nan, 2**70])
def test_a_bad_size_is_refused(value):
    with pytest.raises(ValueError, match="memory"):
        size("memory", value)


def test_numpy_numbers_serve_as_options():
    game = qw.load_game("connect-four")
    options = {"simulations": np.int32(9), "seconds": np.float32(60), "seed": np.uint64(2**63)}
    assert qw.search(game, [game.initial_state()], solve=np.True_, **options)[0].simulations == 9
