"""IPADE (Triguero, García and Herrera, 2010): move a few prototypes, and add one where it helps, again and again."""

from functools import partial

import numpy as np

from rarebird.arrays import Floats32, Ints
from rarebird.kernels.evolution.differential import search_scale
from rarebird.kernels.evolution.population import Population, curve_of
from rarebird.kernels.neighbours.prototypes import move_toward_rows
from rarebird.kernels.neighbours.search import nearest
from rarebird.resampling.prototypes.base import Block, Generated, Points, PrototypeSettings

_SHARE = 0.01
_SEARCH_EVERY = 1000
_N_DONORS, _JITTER = 3, 0.01


def _donors(rows: Points, rng: np.random.Generator) -> tuple[Floats32, Ints]:
    """The rows by class, a tiny class padded with jittered copies; and where each class starts."""
    by_class = [rows.points[rows.labels == label] for label in range(rows.labels.max() + 1)]
    for label, members in enumerate(by_class):
        if 0 < len(members) < _N_DONORS:
            copies = members[rng.integers(len(members), size=_N_DONORS - len(members))]
            jitter = rng.uniform(-_JITTER, _JITTER, copies.shape).astype(np.float32)
            by_class[label] = np.vstack([members, copies + jitter])
    return np.vstack(by_class), np.cumsum([0, *map(len, by_class)])


def _optimise(block: Block, start: Points, n_iterations: int, rng: np.random.Generator) -> tuple[Points, float]:
    population = Population(start.points[None].copy(), [partial(each.accuracy, start.labels) for each in block.windows])
    (donors, starts), search = _donors(block.rows, rng), rng.random()

    def trial_at(scale: float) -> Floats32:
        return move_toward_rows(population.members[0], start.labels, donors, starts, scale, rng.random((len(start), 4)))

    for iteration, scale in enumerate(rng.uniform(0.1, 1, n_iterations).tolist(), 1):
        if block.n_windows > 1:
            population.turn_to(iteration)
        if iteration % _SEARCH_EVERY == 0:
            scale = search_scale(lambda tried: population.fitness(trial_at(tried)), scale, search) or scale
        trial = trial_at(scale)
        if (score := population.fitness(trial)) > population.scores[0]:
            population.replace(0, trial, score)
    return Points(population.members[0], start.labels), block.accuracy(start.labels, population.members[0])


def ipade(block: Block, settings: PrototypeSettings, rng: np.random.Generator) -> Generated:
    rows, start = block.rows, block.stratified_sample(_SHARE, rng)
    prototypes, accuracy = _optimise(block, start, settings.evaluations, rng)
    history = [block.accuracy(start.labels, start.points), accuracy]
    open_classes = {label for label, members in rows.by_class.items() if members.size > 1}
    while open_classes:
        is_right = prototypes.labels[nearest(rows.points, prototypes.points, 1, False)[0].ravel()] == rows.labels
        label = min(sorted(open_classes), key=lambda label: is_right[rows.by_class[label]].mean())
        if (missed := np.flatnonzero(~is_right & (rows.labels == label))).size:
            larger, its_accuracy = _optimise(block, prototypes + rows[rng.choice(missed, 1)], settings.evaluations, rng)
        if missed.size and its_accuracy > accuracy:
            prototypes, accuracy = larger, its_accuracy
        else:
            open_classes.remove(label)
        history.append(accuracy)
    return Generated(prototypes, curve_of(history))
