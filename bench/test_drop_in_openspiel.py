"""The stand-in for OpenSpiel's Python bot beside it. Both get the same arguments."""

from functools import lru_cache
from statistics import fmean, stdev

import numpy as np
import pyspiel
import pytest
import torch
from open_spiel.python.algorithms import mcts as original

from bench.scoreboard import Figure, Row, ceiling
from bench.timing import Work, median_figure, time_round
from quickwood.compat import openspiel as ours
from quickwood.games.openspiel import OpenSpielGame
from quickwood.nn import ResNet

SIMULATIONS, UCT_C = 1000, 2
BUILT_IN = ["tic_tac_toe", "connect_four", "othello"]
OTHERS = ["hex(board_size=7)", "breakthrough", "mancala", "pig(winscore=30)", "go(board_size=7)"]
SIDES = {"ours": ours, "peer": original}


def opening(game, moves, seed):
    state, random = game.new_initial_state(), np.random.default_rng(seed)
    while moves > 0 or state.is_chance_node():
        state.apply_action(random.choice(state.legal_actions()))
        moves -= 1
    return state


def rollout_bot(module, game, simulations=SIMULATIONS):
    random = np.random.RandomState(0)
    evaluator = module.RandomRolloutEvaluator(1, random)
    return module.MCTSBot(game, UCT_C, simulations, evaluator, random_state=random)


def searching(bot, game, moves=1):
    """Each call searches two further roots, and all bots get the same ones."""
    states = iter([opening(game, moves, seed) for seed in range(20)])

    def search_one(state):
        root = bot.mcts_search(state)
        root.best_child()
        return root.explore_count

    return lambda: Work(search_one(next(states)) + search_one(next(states)))


def time_side(measure, row, side, search):
    peer = "its Python bot" if side == "peer" else None
    measure(row, search, peer=peer, rounds=3)


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("name", BUILT_IN + OTHERS)
def test_bot_with_rollouts(measure, name, side):
    game = pyspiel.load_game(name)
    row = Row(f"MCTSBot, {name}", "sims/s", 100 if name in BUILT_IN else 2)
    time_side(measure, row, side, searching(rollout_bot(SIDES[side], game), game))


@pytest.mark.parametrize("name", OTHERS)
def test_bot_beside_the_cpp_bot(scoreboard, name):
    game = pyspiel.load_game(name)
    evaluator = pyspiel.RandomRolloutEvaluator(1, 0)
    theirs = pyspiel.MCTSBot(game, evaluator, UCT_C, SIMULATIONS, 1000, True, 0, False)
    searches = [searching(bot, game) for bot in (rollout_bot(ours, game), theirs)]
    gaps = []
    for _ in range(7):
        own, cpp = (1e6 / time_round(search).speed().value for search in searches)
        gaps.append(Figure(own - cpp, note=f"{own:.1f} and {cpp:.1f}"))
    scoreboard.record(ceiling(f"MCTSBot, {name}", "us/sim over C++", 10), median_figure(gaps))


class NetworkEvaluator(original.Evaluator):
    """One position at a time, with a cache for the two questions, as OpenSpiel's AlphaZero has."""

    def __init__(self, game, network):
        self._observe, self._network = OpenSpielGame(game).observation, network
        self._outputs = lru_cache(2**16)(self._infer)
        self._shape = self._observe(game.new_initial_state()).shape

    def _infer(self, observation):
        with torch.inference_mode():
            cells = np.frombuffer(observation, np.float32).reshape(1, *self._shape)
            logits, value = self._network(torch.tensor(cells))
        return logits[0].numpy(), value.item()

    def _ask(self, state):
        return self._outputs(self._observe(state).astype(np.float32).tobytes())

    def evaluate(self, state):
        value = self._ask(state)[1] * (1 - 2 * state.current_player())
        return [value, -value]

    def prior(self, state):
        legal = state.legal_actions()
        weights = np.exp(self._ask(state)[0][legal])
        return list(zip(legal, weights / weights.sum(), strict=True))


def network_bot(module, game, channels, blocks, simulations=800):
    torch.manual_seed(0)
    observations = [OpenSpielGame(game).observation(opening(game, 6, seed)) for seed in range(64)]
    network = ResNet(
        observations[0].shape, game.num_distinct_actions(), channels=channels, blocks=blocks
    )
    torch.optim.swa_utils.update_bn([torch.tensor(np.stack(observations)).float()], network)
    evaluator = network.eval() if module is ours else NetworkEvaluator(game, network.eval())
    rule, random = module.SearchNode.puct_value, np.random.RandomState(0)
    return module.MCTSBot(game, UCT_C, simulations, evaluator, True, random, rule)


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize(("channels", "blocks"), [(32, 2), (64, 5)])
def test_bot_with_a_network(measure, channels, blocks, side):
    game = pyspiel.load_game("connect_four")
    search = searching(network_bot(SIDES[side], game, channels, blocks), game, moves=6)
    time_side(measure, Row(f"MCTSBot, ResNet {channels} x {blocks}", "sims/s", 10), side, search)


@pytest.mark.parametrize(
    ("name", "network"),
    [("connect_four", False), ("hex(board_size=5)", False), ("connect_four", True)],
)
def test_bot_strength(scoreboard, name, network):
    game, pairs = pyspiel.load_game(name), []
    bots = [
        network_bot(module, game, 8, 1, 100) if network else rollout_bot(module, game, 100)
        for module in SIDES.values()
    ]
    for seed in range(100):
        first, second = (
            pyspiel.evaluate_bots(opening(game, 3, seed), seats, seed)
            for seats in (bots, bots[::-1])
        )
        pairs.append(50 + 25 * (first[0] + second[1]))
    figure = Figure(fmean(pairs), note=f"+- {1.96 * stdev(pairs) / 10:.0f} (95%) in 200 games")
    workload = f"MCTSBot against the original, {name}, {'a network' if network else 'rollouts'}"
    scoreboard.record(Row(workload, "% points", 45, relative=False), figure)
