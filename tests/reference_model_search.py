"""MuZero's and Gumbel MuZero's searches of one tree, slow and plain, with no noise.

`model(state, action)` gives (reward, discount, logits, value, next state). Every node has dense
arrays over all actions, and a search goes on below an episode's end.
"""

import math

import numpy as np

from reference_search import softmax


class Node:
    def __init__(self, reward, discount, logits, value, state):
        self.reward, self.discount, self.logits, self.state = reward, discount, logits, state
        self.raw, self.total, self.count = value, 0.0, 0
        self.children = {}

    @property
    def value(self):
        return self.total / self.count

    def statistics(self):
        visits, q = np.zeros((2, len(self.logits)))
        for action, child in self.children.items():
            visits[action], q[action] = child.count, child.reward + child.discount * child.value
        return visits, q


class Search:
    def __init__(self, model, logits, value, state, constants, simulations, max_depth=None):
        self.constants, self.simulations = constants, simulations
        self.root = Node(0, 1, logits, value, state)
        self.seen = []
        self.back_up([self.root])
        for _ in range(simulations):
            path = [self.root]
            while path[-1].count and len(path) - 1 != max_depth:
                node = path[-1]
                action = int(np.argmax(np.where(node.logits > -np.inf, self.scores(node), -np.inf)))
                if action not in node.children:
                    node.children[action] = Node(*model(node.state, action))
                path.append(node.children[action])
            self.back_up(path)

    def back_up(self, path):
        value = path[-1].raw
        for node in reversed(path):
            node.total += value
            node.count += 1
            value = node.reward + node.discount * value
            self.seen.append(node.reward + node.discount * node.value)


class PUCT(Search):
    def scores(self, node):
        constants, (visits, q) = self.constants, node.statistics()
        prior = softmax(node.logits / constants.prior_temperature)
        if constants.qtransform is None:
            scale = [node.value, *q[visits > 0]]
        elif constants.min_value is None:
            scale = self.seen
        else:
            scale = [constants.min_value, constants.max_value]
        unvisited, span = min(scale), max(max(scale) - min(scale), 1e-8)
        if constants.qtransform == "first_play":
            unvisited = node.value - span * constants.fpu_reduction * prior[visits > 0].sum() ** 0.5
        weight = constants.pb_c_init + math.log(1 + (node.count + 1) / constants.pb_c_base)
        normalised = (np.where(visits > 0, q, unvisited) - min(scale)) / span
        return normalised + weight * prior * math.sqrt(node.count) / (1 + visits)

    def policy(self):
        return self.root.statistics()[0] / self.simulations


class Gumbel(Search):
    def improved_logits(self, node):
        constants, (visits, q) = self.constants, node.statistics()
        completion = node.raw
        if constants.use_mixed_value and visits.any():
            weighted = np.average(q, weights=softmax(node.logits) * (visits > 0))
            completion = (node.raw + visits.sum() * weighted) / (1 + visits.sum())
        q = np.where(visits > 0, q, completion)
        if constants.rescale_values is not False:
            q = (q - q.min()) / max(np.ptp(q), 1e-8)
        return node.logits + (constants.maxvisit_init + visits.max()) * constants.value_scale * q

    def scores(self, node):
        visits = node.statistics()[0]
        if node is not self.root:
            return softmax(self.improved_logits(node)) - visits / (1 + visits.sum())
        due = self.schedule()[int(visits.sum())]
        return np.where(visits == due, self.improved_logits(node), -np.inf)

    def schedule(self):
        """For each simulation, the visits that its action has had before."""
        left = min(self.constants.max_num_considered_actions, np.isfinite(self.root.logits).sum())
        if left == 1:
            return range(self.simulations)
        phases, schedule = math.ceil(math.log2(left)), [-1]
        while len(schedule) <= self.simulations:
            for _ in range(max(1, self.simulations // (phases * left))):
                schedule += [schedule[-1] + 1] * left
            left = max(2, left // 2)
        return schedule[1:]

    def policy(self):
        return softmax(self.improved_logits(self.root))
