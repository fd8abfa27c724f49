"""The larger built-in games, against published values and plain references."""

import pickle
from collections import Counter
from functools import cache
from random import Random

import numpy as np
import pytest

import quickwood as qw
from programs import run_program
from quickwood.playouts import random_action, random_game
from sample_games import play


def paths(game, depth):
    """The number of move sequences of each length from 1 up."""
    layer, counts = Counter([game.initial_state()]), []
    while True:
        counts.append(sum(n * len(game.legal_actions(state)) for state, n in layer.items()))
        if len(counts) == depth:
            return counts
        earlier, layer = layer, Counter()
        for state, n in earlier.items():
            for action in game.legal_actions(state):
                layer[game.next_state(state, action)] += n


def after(game, names):
    state = game.initial_state()
    for name in names.split():
        actions = {game.action_name(state, action): action for action in game.legal_actions(state)}
        state = game.next_state(state, actions[name])
    return state


def legal_names(game, state):
    return [game.action_name(state, action) for action in game.legal_actions(state)]


@pytest.mark.parametrize(
    ("spec", "counts"),
    [
        # OEIS A124004
        ("othello", [4, 12, 56, 244, 1396, 8200, 55092, 390216, 3005288]),
        # the tests of board-game-rs
        ("go(size=2)", [5, 21, 68, 156, 316, 604, 1088, 2184, 4184, 8024]),
        ("go(size=3)", [10, 91, 738, 5281, 33384, 179712]),
    ],
)
def test_the_numbers_of_lines_are_the_published_ones(spec, counts):
    assert paths(qw.load_game(spec), len(counts)) == counts


def test_small_othello_follows_the_rules_on_a_plain_board():
    def flips(cell, own, other):
        taken = set()
        for step in (1, 1j, -1, -1j, 1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j):
            length = next(n for n in range(1, 7) if cell + n * step not in other)
            if cell + length * step in own:
                taken |= {cell + n * step for n in range(1, length)}
        return taken

    game, random, passes = qw.load_game("othello(size=6)"), Random(0), 0
    cells = [complex(row, column) for row in range(6) for column in range(6)]
    for _ in range(20):
        state, own, other, seat = game.initial_state(), {2 + 3j, 3 + 2j}, {2 + 2j, 3 + 3j}, 0
        while True:
            empty = [cell for cell in cells if cell not in own | other]
            legal = [cell for cell in empty if flips(cell, own, other)]
            if not legal and not any(flips(cell, other, own) for cell in empty):
                break
            assert game.legal_actions(state) == ([cells.index(cell) for cell in legal] or [36])
            planes = [[cell in plane for cell in cells] for plane in (own, other, legal)]
            assert game.observation(state).reshape(3, 36).tolist() == planes
            action = random_action(game, state, random)
            taken = flips(cells[action], own, other) | {cells[action]} if legal else set()
            passes += not legal
            state, own, other = game.next_state(state, action), other - taken, own | taken
            seat = 1 - seat
        assert game.is_terminal(state)
        assert game.returns(state)[seat] == np.sign(len(own) - len(other))
    assert passes > 0


class PlainGo:
    """A position is a dict from points to seats."""

    def __init__(self, size):
        self.points = [complex(row, column) for row in range(size) for column in range(size)]

    def region(self, board, point):
        """The connected points of one colour, and their neighbours."""
        inside, border, todo, colour = set(), set(), [point], board.get(point)
        while todo:
            if board.get(point := todo.pop()) == colour:
                inside.add(point)
                around = (point + step for step in (1, -1, 1j, -1j))
                todo += [p for p in around if p in self.points and p not in inside]
            else:
                border.add(point)
        return inside, border

    def liberties(self, board, point):
        return len(self.region(board, point)[1] - board.keys())

    def place(self, board, point, seat):
        """None for suicide."""
        board = board | {point: seat}
        board = {p: s for p, s in board.items() if s == seat or self.liberties(board, p)}
        return board if self.liberties(board, point) else None

    def black_lead(self, board):
        def owners(point):
            return {board[p] for p in ([point] if point in board else self.region(board, point)[1])}

        return sum((0 in owners(point)) - (1 in owners(point)) for point in self.points)


@pytest.mark.parametrize(("size", "komi", "games"), [(2, 0, 100), (3, 1, 40), (4, -2.5, 40)])
def test_go_follows_the_rules_on_a_plain_board(size, komi, games):
    game, plain = qw.load_game(f"go(size={size}, komi={komi})"), PlainGo(size)
    random, repeats = Random(0), 0
    for _ in range(games):
        state, history, seat, passes = game.initial_state(), [{}], 0, 0
        while passes < 2:
            board = history[-1]
            results = {p: plain.place(board, p, seat) for p in plain.points if p not in board}
            legal = [p for p, result in results.items() if result and result not in history]
            repeats += sum(result in history for result in results.values())
            assert game.legal_actions(state) == [*map(plain.points.index, legal), size * size]
            seen = [
                (
                    *(board.get(p) == seat, board.get(p) == 1 - seat, p in legal),
                    *(p in board and plain.liberties(board, p) == 1, passes, seat == 0),
                )
                for p in plain.points
            ]
            np.testing.assert_array_equal(game.observation(state).reshape(6, -1).T, seen)
            action = random_action(game, state, random)
            passes = passes + 1 if action == size * size else 0
            history.append(board if passes else results[plain.points[action]])
            state, seat = game.next_state(state, action), 1 - seat
        assert game.is_terminal(state)
        assert game.returns(state)[0] == np.sign(plain.black_lead(history[-1]) - komi)
    assert repeats > 0


def test_go_rollouts_obey_superko():
    """Late in a game on 2 x 2, repetition forbids most moves, and all lines can be summed."""
    game, random = qw.load_game("go(size=2, komi=0.5)"), Random(0)

    def mean_result(state):
        total, todo = 0, [(state, 1)]
        while todo:
            state, weight = todo.pop()
            total += weight * game.returns(state)[0]
            legal = game.legal_actions(state) if weight > 1e-5 else []
            todo += [(game.next_state(state, action), weight / len(legal)) for action in legal]
        return total

    games = sorted((list(random_game(game, random, 100)) for _ in range(500)), key=len)
    for state in (states[len(states) // 2] for states in games[-4:]):
        legal = game.legal_actions(state)
        analyses = qw.search(game, [state] * 4000, simulations=len(legal), solve=False, seed=0)
        sign = 1 - 2 * game.current_player(state)
        expected = [sign * mean_result(game.next_state(state, action)) for action in legal]
        assert np.mean([each.q for each in analyses], axis=0) == pytest.approx(expected, abs=0.06)


def test_go_states_differ_by_their_history():
    game = qw.load_game("go(size=9)")
    assert after(game, "a1 j9 c3") == after(game, "a1 j9 c3") != after(game, "c3 j9 a1")
    assert after(game, "a1") != game.initial_state() != qw.load_game("go").initial_state()
    assert game.render(after(game, "a1 j9")).splitlines()[::8] == [
        " 9 . . . . . . . . O",
        " 1 X . . . . . . . .",
    ]


def test_a_long_go_game_is_freed_and_pickled_on_a_small_stack():
    source = """
        import pickle, random, threading
        import quickwood as qw

        def run():
            game, rng = qw.load_game("go(size=9)"), random.Random(0)
            state = game.initial_state()
            for _ in range(5000):
                state = game.next_state(state, rng.choice(game.legal_actions(state)[:-1] or [81]))
            print(pickle.loads(pickle.dumps(state)) == state)

        threading.stack_size(128 * 1024)
        threading.Thread(target=run).start()
    """
    assert run_program(source) == "True"


@pytest.mark.parametrize("seeds", [2, 3])
def test_the_first_player_wins_small_kalah_by_six(seeds):
    game = qw.load_game(f"kalah(pits=4, seeds={seeds})")
    bounds = {}

    @cache
    def read(state):
        """The pits, and the mover's lead in the stores."""
        counts = game.observation(state).sum(axis=1).tolist()
        return (*counts[:4], *counts[5:9]), counts[4] - counts[9]

    def gains(state, least):
        """Whether the mover can add so much to their lead."""
        pits, lead = read(state)
        low, high = bounds.setdefault(pits, (-sum(pits), sum(pits)))
        if not low < least <= high:
            return least <= low
        options = []
        for action in game.legal_actions(state):
            child = game.next_state(state, action)
            again = pits[action] % 9 == 4 - action
            options.append((again, (1 if again else -1) * read(child)[1] - lead, action, child))
        result = any(
            gains(child, least - gain) if again else not gains(child, gain - least + 1)
            for again, gain, _, child in sorted(options, reverse=True)
        )
        bounds[pits] = (least, high) if result else (low, least - 1)
        return result

    assert gains(game.initial_state(), 6)
    assert not gains(game.initial_state(), 7)


def test_kalah_sows_past_a_full_lap():
    game = qw.load_game("kalah(pits=2, seeds=7)")
    # Seven seeds go to B, the store, a, b, A, B and the store again.
    state = after(game, "A")
    assert game.observation(state).sum(axis=1).tolist() == [1, 9, 2, 8, 8, 0]
    assert legal_names(game, state) == ["A", "B"]


def test_a_morris_mill_removes_a_man_that_is_in_no_mill():
    game = qw.load_game("nine-mens-morris")
    state = after(game, "a7 a1 d7 d1 b6 g1 xb6 c5 e3 g7")
    assert (game.current_player(state), legal_names(game, state)) == (0, ["xe3"])
    counts = game.observation(state)[48:-1].reshape(4, 9).sum(axis=1)
    assert (counts.tolist(), game.observation(state)[-1]) == ([4, 5, 8, 9], 1)


def test_morris_positions_repeat_without_ending_the_game():
    game = qw.load_game("nine-mens-morris(max_moves=40)")
    opening = "a7 d7 g7 b6 d6 f6 c5 d5 e5 a4 b4 c4 e4 e3 g4 f4 a1 d1"
    cycle = " g4-g1 d1-d2 g1-g4 d2-d1"
    state = after(game, opening)
    assert after(game, opening + 50 * cycle) == state == pickle.loads(pickle.dumps(state))
    assert (game.is_terminal(state), game.max_moves) == (False, 40)


def test_2048_merges_each_tile_once_and_scores_the_new_tiles():
    game = qw.load_game("2048")
    assert game.chance_outcomes(game.initial_state())[:2] == [(0, 0.9 / 16), (1, 0.1 / 16)]
    state = play(game, [0, 2, 1, 0])  # two 2s, right, and a 2 in the corner
    assert game.render(state).split()[:4] == ["2", ".", ".", "4"]
    assert game.returns(state) == (4,)
    assert legal_names(game, state) == ["right", "down", "left"]
    assert game.observation(state).argmax(axis=0)[0].tolist() == [1, 0, 0, 2]
    assert game.action_name(game.next_state(state, 2), 3) == "4 at b1"
