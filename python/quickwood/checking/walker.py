"""Chooses the positions to examine. The same seed gives the same ones, in the same order."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from random import Random

from quickwood._core import MAX_CHANCE_RUN
from quickwood.checking.census import Census
from quickwood.checking.reader import Position, Reader
from quickwood.checking.watch import Moves
from quickwood.states import content_key

_WIDEST = 64  # moves that are considered in one position
_LONGEST = 5000  # steps of one game, where `max_moves` is larger
_RETRIES = 4  # other moves that a stubborn game tries before it ends


class Walker:
    """Takes turns at three ways to play, since each finds faults that the others miss.

    Random games are typical. Biased ones have favourite moves, take unlikely outcomes and put off
    their end. The sweep goes through all positions, nearest first.
    """

    def __init__(self, reader: Reader, census: Census, seed: int) -> None:
        self._reader, self._census, self._random = reader, census, Random(seed)
        self._queue: deque[tuple[Moves, int]] = deque([((), 0)])
        self._seen: set[int] = set()
        self._biased_games = 0
        self._spent = {self._play_at_random: 0.0, self.sweep: 0.0, self._play_with_bias: 0.0}

    @property
    def swept(self) -> bool:
        return not self._queue

    @property
    def depth(self) -> int:
        """The moves to the position that the sweep takes next."""
        return len(self._queue[0][0])

    def go(self) -> None:
        """Plays one game, or sweeps the moves of one position. The sweep gets half the work."""
        ways = [way for way in self._spent if way != self.sweep or self._queue]
        way, before = min(ways, key=self._spent.__getitem__), self._census.positions
        try:
            way()
        finally:
            self._spent[way] += (1 + self._census.positions - before) / (1 + (way == self.sweep))

    def sweep(self) -> None:
        moves, turns = self._queue.popleft()
        position = self._reader.resume(moves)
        turns += bool(position.legal)
        for move in self._candidates(position):
            key = content_key(self._reader.advance(position, move))
            if key is None or self._is_new(key):
                child = self._step(position, move)
                known = key is None and child.key is not None and not self._is_new(child.key)
                if child.over or known:
                    continue
                if turns < self._reader.terms.max_moves and len(moves) < _LONGEST:
                    self._queue.append((child.moves, turns))

    def _is_new(self, key: Hashable) -> bool:
        """Only hashes are kept, as states may be large. A collision costs one position."""
        count = len(self._seen)
        self._seen.add(hash(key))
        return len(self._seen) > count

    def _play_at_random(self) -> None:
        def choose(position: Position) -> int:
            if position.seeded:
                return self._random.getrandbits(32)
            if position.legal:
                return self._random.choice(position.legal)
            odds = [pair[1] for pair in position.answers["chance_outcomes"]]
            return self._random.choices(position.options, odds)[0]

        self._play(choose, typical=True, retries=0)

    def _play_with_bias(self) -> None:
        """The first two games take the lowest move and the highest, every time."""
        number, random = self._biased_games, self._random
        self._biased_games += 1
        power = random.choice([1, 4, 16])
        liking: defaultdict[Hashable, float] = defaultdict(lambda: random.random() ** power + 1e-9)
        by_seat = random.random() < 0.5

        def choose(position: Position) -> int:
            moves = self._candidates(position)
            if number < 2:
                return moves[-number]
            side = position.player if by_seat else bool(position.legal)
            return random.choices(moves, [liking[side, move] for move in moves])[0]

        self._play(choose, typical=False, retries=_RETRIES * (number >= 2 and number % 2 == 0))

    def _play(self, choose: Callable[[Position], int], *, typical: bool, retries: int) -> None:
        position = self._reader.start()
        self._census.see(position)
        game = self._census.begin(position, typical)
        turns = chance_run = 0
        while not position.over and turns < self._reader.terms.max_moves:
            if chance_run >= MAX_CHANCE_RUN or len(position.moves) >= _LONGEST:
                break
            turns, chance_run = (turns + 1, 0) if position.legal else (turns, chance_run + 1)
            child = self._step(position, choose(position))
            for _ in range(retries):
                if child.over:
                    child = self._step(position, self._random.choice(self._candidates(position)))
            game.add(position := child)
        self._reader.finish(position)
        self._census.end(game, turns, endless_chance=chance_run >= MAX_CHANCE_RUN)

    def _step(self, position: Position, move: int) -> Position:
        child = self._reader.step(position, move)
        self._census.see(child)
        return child

    def _candidates(self, position: Position) -> tuple[int, ...]:
        """All moves, or else the lowest, a sample and the highest."""
        if position.seeded:
            return 0, self._random.getrandbits(32), self._random.getrandbits(32), 2**32 - 1
        if len(moves := position.options) <= _WIDEST:
            return moves
        return moves[0], *self._random.sample(moves, _WIDEST - 2), moves[-1]
