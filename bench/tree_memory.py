"""`python -m bench.tree_memory POSITIONS` prints a tree's positions and resident bytes, on Linux.

It runs in a process of its own, where no memory freed earlier can hide the growth.
"""

import mmap
import sys
from pathlib import Path

import quickwood as qw
from bench.evaluators import linear

STATM = Path("/proc/self/statm")


def _resident_bytes() -> int:
    return int(STATM.read_text().split()[1]) * mmap.PAGESIZE


def grow_tree(positions: int) -> tuple[int, int]:
    """The size of a tree of at least `positions`, and the growth in resident memory."""
    game = qw.load_game("connect-four")
    root = game.initial_state()
    # A first search pages in the code and BLAS's buffers, which are no part of a tree.
    qw.search(game, [root], linear, simulations=100, cache=0)

    before = _resident_bytes()
    player = qw.Player(game, linear, cache=0, seed=0)
    nodes = 0
    # A simulation that ends at a finished game adds no position, so one call may fall short.
    while nodes < positions:
        analysis = player.think(root, simulations=max(positions - nodes, positions // 100))
        if analysis.nodes <= nodes:
            raise RuntimeError(f"the tree stopped growing at {nodes} ({analysis.stopped_by})")
        nodes = analysis.nodes
    return nodes, _resident_bytes() - before


if __name__ == "__main__":
    print(*grow_tree(int(sys.argv[1])))
