"""A text game, and an LSTM that learns to play it from its words alone.

    python examples/text_game.py runs/house --minutes 5

A quest tells a need, where to find the thing that meets it, and where to use that thing. One wrong
use loses the game. Rooms are described and never named, and the player has no map:

    kitchen --- hall --- study
       |          |        |
    garden --- cellar    bedroom
"""

import argparse
from functools import lru_cache
from random import Random
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

import quickwood as qw

DOORS = {
    "kitchen": {"east": "hall", "south": "garden"},
    "hall": {"west": "kitchen", "east": "study", "south": "cellar"},
    "study": {"west": "hall", "south": "bedroom"},
    "garden": {"north": "kitchen", "east": "cellar"},
    "cellar": {"north": "hall", "west": "garden"},
    "bedroom": {"north": "study"},
}
VIEWS = {
    "kitchen": ("a pot boils on the stove", "the sink is full of plates", "the warm oven hums"),
    "hall": ("coats hang by the door", "a tall clock ticks", "the stairs are dark and cold"),
    "study": ("the desk is full of papers", "shelves line the wall", "a map lies on the desk"),
    "garden": ("roses climb the wall", "the grass is tall and damp", "a bee hums by the gate"),
    "cellar": ("barrels line the wall", "the floor is damp and cold", "a rat hides in the dark"),
    "bedroom": ("the bed is soft and warm", "a pillow lies on the floor", "the wardrobe is full"),
}
# Each thing's verb, and the words for the need that it meets.
THINGS = {
    "apple": ("eat", ("hungry", "starving")),
    "tea": ("drink", ("thirsty", "parched")),
    "book": ("read", ("bored", "curious")),
    "scarf": ("wear", ("cold", "shivering")),
    "candle": ("light", ("afraid", "nervous")),
    "flute": ("play", ("sad", "gloomy")),
}
# The same words in another order are another quest, so a bag of words cannot play.
NEEDS = ("you are {need} not {other}", "you are not {other} but {need}", "you feel {need}")
ERRANDS = (
    "look in the {source} then go to the {goal}",
    "go to the {goal} after you search the {source}",
    "bring something from the {source} to the {goal}",
    "bring something to the {goal} from the {source}",
)

COMMANDS = [("go", way) for way in ("north", "east", "south", "west")]
COMMANDS += [("take", thing) for thing in THINGS]
COMMANDS += [(verb, thing) for verb, _ in THINGS.values() for thing in THINGS]
ACTIONS = {command: action for action, command in enumerate(COMMANDS)}

_PHRASES = [*NEEDS, *ERRANDS, *DOORS, *THINGS, "you see hold nothing ."]
_PHRASES += [view for views in VIEWS.values() for view in views]
_PHRASES += [need for _, needs in THINGS.values() for need in needs]
WORDS = ["", *sorted({word for word in " ".join(_PHRASES).split() if "{" not in word})]
TOKENS = {word: token for token, word in enumerate(WORDS)}
LENGTH = 16  # of a text, in tokens


class Quest(NamedTuple):
    text: str
    thing: str
    goal: str
    contents: dict[str, list[str]]  # by room
    views: dict[str, str]


class State(NamedTuple):
    quest: Quest | None = None  # None until chance has drawn it
    room: str = ""
    held: str = "nothing"
    won: bool | None = None  # None while the game goes on


class House:
    """The player holds one thing at a time. A thing that is put down goes back to its place."""

    num_actions = len(COMMANDS)
    num_players = 1
    returns_range = (0, 1)
    discount = 0.9  # a short way is worth more
    max_moves = 20  # the hardest quest takes 10
    # Small batches give more steps, and a long random opening would lose most games.
    training_settings: ClassVar = {"batch_size": 256, "opening_moves": 4}

    def initial_state(self) -> State:
        return State()

    def current_player(self, state: State) -> int:
        return qw.CHANCE if state.quest is None else 0

    def chance_outcomes(self, state: State) -> None:
        """There are too many quests to list, so `next_state` gets a seed."""

    def legal_actions(self, state: State) -> list[int]:
        commands = [("go", way) for way in DOORS[state.room]]
        commands += [("take", thing) for thing in _in_sight(state)]
        if state.held in THINGS:
            commands += [(verb, state.held) for verb, _ in THINGS.values()]
        return [ACTIONS[command] for command in commands]

    def next_state(self, state: State, action: int) -> State:
        quest, room, held, _ = state
        if quest is None:
            random = Random(action)
            return State(_draw_quest(random), random.choice(list(DOORS)))
        verb, target = COMMANDS[action]
        if verb == "go":
            return State(quest, DOORS[room][target], held)
        if verb == "take":
            return State(quest, room, target)
        wanted = THINGS[quest.thing][0], quest.thing, quest.goal
        return State(quest, room, held, won=(verb, target, room) == wanted)

    def is_terminal(self, state: State) -> bool:
        return state.won is not None

    def returns(self, state: State) -> tuple[int]:
        return (1,) if state.won else (0,)

    def observation(self, state: State) -> dict[str, NDArray[np.int32]]:
        quest, scene = _texts(state)
        return {"quest": _encode(quest), "scene": _encode(scene)}

    def render(self, state: State) -> str:
        return "\n".join(_texts(state)) if state.quest else "the quest is yet to be drawn"

    def action_name(self, state: State, action: int) -> str:
        return " ".join(COMMANDS[action]) if state.quest else f"quest {action}"


def _draw_quest(random: Random) -> Quest:
    """The things lie in pairs, so that the right room alone does not tell what to take."""
    things, rooms = random.sample(list(THINGS), 6), random.sample(list(DOORS), 3)
    contents = {room: things[2 * pair : 2 * pair + 2] for pair, room in enumerate(rooms)}
    thing, other = random.sample(things[:2], 2)
    goal = random.choice(list(DOORS))
    text = f"{random.choice(NEEDS)} . {random.choice(ERRANDS)}".format(
        need=random.choice(THINGS[thing][1]),
        other=random.choice(THINGS[other][1]),
        source=rooms[0],
        goal=goal,
    )
    views = {room: random.choice(choices) for room, choices in VIEWS.items()}
    return Quest(text, thing, goal, contents, views)


def _in_sight(state: State) -> list[str]:
    assert state.quest is not None
    return [thing for thing in state.quest.contents.get(state.room, ()) if thing != state.held]


def _texts(state: State) -> tuple[str, str]:
    assert state.quest is not None
    view, sight = state.quest.views[state.room], " ".join(_in_sight(state)) or "nothing"
    return state.quest.text, f"{view} . you see {sight} . you hold {state.held}"


@lru_cache(maxsize=1 << 16)
def _encode(text: str) -> NDArray[np.int32]:
    """int32 reaches a network as it is, for an embedding. Token 0 pads the front."""
    tokens = [TOKENS[word] for word in text.split()]
    return np.array([0] * (LENGTH - len(tokens)) + tokens, np.int32)


class Reader(nn.Module):
    """Reads each text with an LSTM, and chooses a command from the two readings."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(WORDS), width // 2)
        self.lstms = nn.ModuleDict(
            {name: nn.LSTM(width // 2, width, batch_first=True) for name in ("quest", "scene")}
        )
        self.trunk = nn.Sequential(
            nn.BatchNorm1d(2 * width),
            nn.Linear(2 * width, 4 * width),
            nn.ReLU(),
            nn.Linear(4 * width, 4 * width),
            nn.ReLU(),
        )
        self.policy = nn.Linear(4 * width, len(COMMANDS))
        self.value = nn.Linear(4 * width, 1)

    def forward(self, texts: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        readings = [
            lstm(self.embedding(texts[name]))[0].mean(1) for name, lstm in self.lstms.items()
        ]
        features = self.trunk(torch.cat(readings, 1))
        return self.policy(features), self.value(features).sigmoid()


def finished_share(player: qw.Player, quests: int = 1000) -> float:
    """The share of fresh quests that the player's network finishes with no search."""
    game = House()
    states = [game.next_state(game.initial_state(), seed) for seed in range(quests)]
    wins = 0
    for _ in range(game.max_moves):
        analyses = qw.search(game, states, player.evaluator, simulations=0)
        states = list(map(game.next_state, states, (each.action for each in analyses)))
        wins += sum(state.won is True for state in states)
        states = [state for state in states if not game.is_terminal(state)]
    return wins / quests


def main() -> None:
    parser = argparse.ArgumentParser(description="Train an LSTM to play a text game.")
    parser.add_argument("run", help="the run's folder")
    parser.add_argument("--minutes", type=float, default=5)
    arguments = parser.parse_args()
    game = House()
    player = qw.train(game, arguments.run, network=Reader, minutes=arguments.minutes)

    state = game.next_state(game.initial_state(), 0)
    for _ in range(game.max_moves):
        action = player.act(state, simulations=0)
        print(f"{game.render(state)}\n> {game.action_name(state, action)}\n")
        if game.is_terminal(state := game.next_state(state, action)):
            break
    print(f"the network alone finishes {finished_share(player):.1%} of the quests")


if __name__ == "__main__":
    main()
