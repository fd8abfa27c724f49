"""Slow and plain searches to compare the engine with: an exact one, and the papers' three."""

import math

import numpy as np

import quickwood as qw


def exact_value(game, state):
    """Each seat's reward still to come, by max-n and expectimax."""
    if game.is_terminal(state):
        return np.zeros(game.num_players)
    player = game.current_player(state)
    if player == qw.CHANCE:
        return sum(p * exact_q(game, state, outcome) for outcome, p in game.chance_outcomes(state))
    options = [exact_q(game, state, action) for action in game.legal_actions(state)]
    return max(options, key=lambda value: value[player])


def exact_q(game, state, action):
    after = game.next_state(state, action)
    discount = 1 if game.current_player(state) == qw.CHANCE else game.discount
    reward = np.subtract(game.returns(after), game.returns(state))
    return reward + discount * exact_value(game, after)


def softmax(logits):
    weights = np.exp(logits - np.max(logits))
    return weights / weights.sum()


class Node:
    def __init__(self, game, state, outputs):
        self.state, self.children = state, {}
        self.returns = np.array(game.returns(state), float)
        self.visits, self.total = 0, np.zeros(game.num_players)
        self.raw = np.zeros(game.num_players)
        self.over = game.is_terminal(state)
        if self.over:
            return
        self.player, self.actions = game.current_player(state), list(game.legal_actions(state))
        logits, values = outputs(game.observation(state))
        self.logits = logits[self.actions].astype(float)
        if len(values) < game.num_players:
            others = 1 if game.payoffs == "shared" else -1 / (game.num_players - 1)
            values = [values[0], *[others * values[0]] * (game.num_players - 1)]
        self.raw = np.roll(values, self.player)

    @property
    def value(self):
        return self.total / self.visits


class Search:
    """A search without chance or a solver. A subclass says which move a simulation takes."""

    def __init__(self, game, state, outputs, algorithm, simulations):
        self.game, self.outputs = game, outputs
        self.constants, self.budget = algorithm, simulations
        self.bounds = list(game.returns_range or [])
        self.root = Node(game, state, outputs)
        self.back_up([self.root], [])
        for self.simulation in range(simulations):
            self.simulate()

    def simulate(self):
        path, moves = [self.root], []
        while path[-1].visits and not path[-1].over:
            node = path[-1]
            action = node.actions[self.select(node)]
            if action not in node.children:
                after = self.game.next_state(node.state, action)
                node.children[action] = Node(self.game, after, self.outputs)
            path.append(node.children[action])
            moves.append(action)
        self.back_up(path, moves)

    def back_up(self, path, moves):
        value = path[-1].raw
        for depth in reversed(range(len(path))):
            node = path[depth]
            node.visits += 1
            node.total = node.total + value
            if depth == 0:
                self.see(node.value[node.player])
            else:
                self.see(self.q(path[depth - 1], moves[depth - 1]))
                value = node.returns - path[depth - 1].returns + self.game.discount * value

    def see(self, q):
        """MuZero's bounds on the values seen. What one rival can get, the other can lose."""
        if self.game.returns_range is None:
            rivals = self.game.num_players == 2 and self.game.payoffs == "zero-sum"
            seen = [*self.bounds, q, *([-q] if rivals else [])]
            self.bounds = [min(seen), max(seen)]

    def normalised(self, q):
        low, high = self.bounds
        return (q - low) / (high - low) if high > low else 0 * q

    def q(self, node, action):
        child = node.children[action]
        return (child.returns - node.returns + self.game.discount * child.value)[node.player]

    def visits(self, node):
        return np.array(
            [node.children[a].visits if a in node.children else 0 for a in node.actions]
        )

    def qs(self, node, unvisited):
        return np.array(
            [self.q(node, a) if a in node.children else unvisited for a in node.actions]
        )


class UCT(Search):
    """Kocsis and Szepesvari 2006. Untried moves go in the order that `leaves` shows."""

    def __init__(self, *arguments, leaves):
        self.leaves = iter(leaves)
        super().__init__(*arguments)

    def select(self, node):
        untried = [action for action in node.actions if action not in node.children]
        if untried:
            leaf = next(self.leaves)
            (action,) = [a for a in untried if self.game.next_state(node.state, a) == leaf]
            return node.actions.index(action)
        bonus = self.constants.c * np.sqrt(math.log(node.visits) / self.visits(node))
        return np.argmax(self.normalised(self.qs(node, 0)) + bonus)


class PUCT(Search):
    """Schrittwieser et al. 2020, with the first-play urgency of Wu 2019."""

    def select(self, node):
        constants, visits = self.constants, self.visits(node)
        prior = softmax(node.logits / constants.prior_temperature)
        q = self.normalised(self.qs(node, node.value[node.player]))
        q[visits == 0] -= constants.fpu_reduction * math.sqrt(prior[visits > 0].sum())
        growth = math.log((node.visits + constants.pb_c_base + 1) / constants.pb_c_base)
        weight = constants.pb_c_init + growth
        return np.argmax(q + weight * prior * math.sqrt(node.visits) / (1 + visits))


class Gumbel(Search):
    """Danihelka et al. 2022, without noise."""

    def sigma(self, node):
        constants, visits, prior = self.constants, self.visits(node), softmax(node.logits)
        completion = node.raw[node.player]
        if constants.use_mixed_value and visits.any():
            mean = np.average(self.qs(node, 0), weights=prior * (visits > 0))
            completion = (completion + visits.sum() * mean) / (1 + visits.sum())
        q = self.qs(node, completion)
        if constants.rescale_values:
            q = (q - q.min()) / max(q.max() - q.min(), 1e-8)
        else:
            q = self.normalised(q)
        return (constants.maxvisit_init + visits.max()) * constants.value_scale * q

    def policy(self, node):
        return softmax(node.logits + self.sigma(node))

    def select(self, node):
        visits = self.visits(node)
        if node is not self.root:
            return np.argmax(self.policy(node) - visits / (1 + visits.sum()))
        return self.best_with(self.schedule()[self.simulation])

    def best_with(self, visits):
        scores = self.root.logits + self.sigma(self.root)
        return np.argmax(np.where(self.visits(self.root) == visits, scores, -np.inf))

    def schedule(self):
        """Sequential halving, as the visits that each simulation's move has had before it."""
        left = min(self.constants.max_num_considered_actions, len(self.root.actions))
        if left == 1:
            return range(self.budget)
        phases, visits, schedule = math.ceil(math.log2(left)), 0, []
        while len(schedule) < self.budget:
            for _ in range(max(1, self.budget // (phases * left))):
                schedule += [visits] * left
                visits += 1
            left = max(2, left // 2)
        return schedule
