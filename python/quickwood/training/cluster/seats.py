"""Divides a cluster's nodes among workers."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

WORKER_MEMORY = 512 << 20
_CORES_FOR_A_CARD = 4


@dataclass(frozen=True)
class Seat:
    """What one worker holds."""

    cores: int
    card: bool


@dataclass(frozen=True)
class Staffing:
    """What the user asked for. None leaves the choice to us."""

    workers: int | None = None
    cores: int | None = None
    cards: bool = True

    def room(self, nodes: list[dict[str, Any]]) -> list[Seat]:
        """The seats on nodes with these resources, those with a card first.

        A node with cards has a seat for each, and any other one for each group of cores.
        """
        seats = []
        for node in nodes:
            cores, cards = int(node.get("CPU", 0)), int(node.get("GPU", 0)) * self.cards
            each = self.cores or (max(1, min(_CORES_FOR_A_CARD, cores // cards)) if cards else 1)
            count = min(cards or cores, cores // each, int(node.get("memory", 0)) // WORKER_MEMORY)
            seats += [Seat(each, bool(cards))] * count
        return sorted(seats, key=lambda seat: not seat.card)

    def wanted(self, room: list[Seat]) -> Counter[Seat]:
        """Workers beyond the room wait for more, which tells an autoscaler to add nodes."""
        count = self.workers or len(room)
        return Counter((room + room[-1:] * count)[:count])
