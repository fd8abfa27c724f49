import runpy
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import pytest

import quickwood as qw
from quickwood.playouts import random_game

EXAMPLE = runpy.run_path(str(Path(__file__).parent.parent / "examples/text_game.py"))
GAME = EXAMPLE["House"]()
STARTS = [GAME.next_state(GAME.initial_state(), seed) for seed in range(300)]
THIRST = EXAMPLE["Quest"](
    text="you feel parched . look in the cellar then go to the garden",
    thing="tea",
    goal="garden",
    contents={"cellar": ["flute", "tea"]},
    views={room: views[0] for room, views in EXAMPLE["VIEWS"].items()},
)


def commands_in(state):
    return {GAME.action_name(state, action): action for action in GAME.legal_actions(state)}


def after(commands):
    state = EXAMPLE["State"](THIRST, "hall")
    for command in commands.split(", "):
        state = GAME.next_state(state, commands_in(state)[command])
    return state


@pytest.mark.parametrize(
    ("commands", "reward"),
    [
        ("go south, take tea, go west, drink tea", 1),
        ("go south, take flute, take tea, go north, go west, go south, drink tea", 1),
        ("go south, take tea, drink tea", 0),
        ("go south, take tea, go west, wear tea", 0),
        ("go south, take flute, go west, play flute", 0),
    ],
)
def test_only_the_right_use_of_the_right_thing_in_the_right_room_wins(commands, reward):
    state = after(commands)
    assert (GAME.is_terminal(state), GAME.returns(state)) == (True, (reward,))


def test_the_tokens_spell_the_text():
    state = after("go south, take tea")
    scene = "barrels line the wall . you see flute . you hold tea"
    assert GAME.render(state) == f"{THIRST.text}\n{scene}"
    for tokens, text in zip(GAME.observation(state).values(), (THIRST.text, scene), strict=True):
        assert (tokens.dtype, tokens.shape) == (np.int32, (16,))
        assert [EXAMPLE["WORDS"][token] for token in tokens if token] == text.split()


def test_every_quest_can_be_finished_in_ten_moves():
    for start in STARTS:
        states = {(start.room, start.held): start}
        for _ in range(9):
            steps = [
                GAME.next_state(state, action)
                for state in states.values()
                for action in GAME.legal_actions(state)
            ]
            states |= {(step.room, step.held): step for step in steps if step.won is None}
        assert (start.quest.goal, start.quest.thing) in states
        assert all(len(GAME.observation(state)["scene"]) == 16 for state in states.values())


def test_a_quest_follows_from_its_seed_and_quests_vary():
    assert GAME.next_state(GAME.initial_state(), 7) == STARTS[7]
    assert len({start.quest.text for start in STARTS}) > 280


def test_random_play_seldom_wins():
    ends = Counter(list(random_game(GAME, Random(seed), 20))[-1].won for seed in range(1000))
    assert 0 < ends[True] < 20


def test_the_network_trains_and_the_run_opens_with_it(tmp_path):
    settings = {"games": 30, "batch_size": 32, "simulations": 8, "ladder": False}
    settings |= {"opening_moves": 0, "tensorboard": False}
    trained = qw.train(GAME, tmp_path, network=EXAMPLE["Reader"], config=settings, quiet=True)
    opened = qw.load_player(tmp_path, game=GAME, network=EXAMPLE["Reader"])
    priors = [player.think(STARTS[0], simulations=0).prior for player in (trained, opened)]
    assert priors[0] == pytest.approx(priors[1], abs=0.02)
    assert 0 <= EXAMPLE["finished_share"](opened, quests=20) < 0.5
