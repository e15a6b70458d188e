"""CHC (Eshelman, 1991) over bitsets: only unlike parents mate, and a population that has converged restarts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rarebird.arrays import Bools, Floats, Ints, Words
from rarebird.kernels.evolution.population import Evolved, curve_of
from rarebird.kernels.hashing import mix
from rarebird.kernels.jit import count_ones, inline_kernel, kernel, lowest_one, signed

RESTART_SHARE = 0.35
_ONE, _HALF = np.uint64(1), np.uint64(32)
_RANGE = 2.0**32

# Scores a whole generation at once. It is told the generation's number, so that it can choose a window.
GenerationFitness = Callable[[Words, int], Floats]


def as_flags(bitsets: Words, n_bits: int) -> Bools:
    return np.unpackbits(bitsets.view(np.uint8), axis=-1, count=n_bits, bitorder="little").view(np.bool_)


@kernel
def sizes_of(bitsets: Words) -> Ints:
    sizes = np.zeros(len(bitsets), np.int64)
    for i in range(len(bitsets)):
        for word in bitsets[i]:
            sizes[i] += count_ones(word)
    return sizes


@kernel
def unite(sets: Words, choices: Words) -> Words:
    """For each choice, the union of the sets whose bits it has. sets: (n_bits, n_words)."""
    unions = np.zeros((len(choices), sets.shape[1]), np.uint64)
    for word in range(choices.shape[1]):
        for i in range(len(choices)):
            bits, union = choices[i, word], unions[i]
            while bits:
                chosen = sets[np.uint64(64 * word + lowest_one(bits))]
                for j in range(union.size):
                    union[j] |= chosen[j]
                bits &= bits - np.uint64(1)
    return unions


class Variation(NamedTuple):
    """The chances that a bit..."""

    handed_over: float = 1.0  # ...which crossover takes from one child reaches the other.
    cleared: float = RESTART_SHARE  # ...of the best member is cleared in a restart.
    raised: float = RESTART_SHARE  # ...that it lacks is set in a restart.


@kernel
def scatter(origin: Words, n_members: int, n_bits: int, cleared: float, raised: float, seed: np.uint64) -> Words:
    """Copies of a bitset, with each bit cleared or raised by chance."""
    members, stream = np.empty((n_members, origin.size), np.uint64), mix(seed)
    clear_below, raise_below = np.uint64(cleared * _RANGE), np.uint64(raised * _RANGE)
    for i in range(n_members):
        for word in range(origin.size):
            clearing = raising = np.uint64(0)
            for bit in range(min(64, n_bits - 64 * word)):
                draw = mix(stream + np.uint64(bit)) >> _HALF
                clearing |= np.uint64(draw < clear_below) << np.uint64(bit)
                raising |= np.uint64(draw < raise_below) << np.uint64(bit)
            members[i, word] = origin[word] & ~clearing | ~origin[word] & raising
            stream += np.uint64(64)
    return members


def random_bitsets(n_members: int, n_bits: int, density: float, rng: np.random.Generator) -> Words:
    return scatter(np.zeros(-(-n_bits // 64), np.uint64), n_members, n_bits, 0.0, density, _seed(rng))


def _seed(rng: np.random.Generator) -> np.uint64:
    return np.uint64(rng.bit_generator.random_raw())


@inline_kernel
def _distance(a: Words, b: Words) -> int:
    distance = 0
    for word in range(a.size):
        distance += count_ones(a[word] ^ b[word])
    return distance


@kernel
def cross(a: Words, b: Words, handed_over: float, seed: np.uint64) -> None:
    """HUX, in place: exchange a random half of the bits that differ."""
    n_left, stream, hand_below = _distance(a, b), mix(seed), np.uint64(handed_over * _RANGE)
    n_wanted = n_left // 2
    for word in range(a.size):
        differing, taken, handed = a[word] ^ b[word], np.uint64(0), np.uint64(0)
        while differing:
            bit, draw = differing & (~differing + _ONE), mix(stream + np.uint64(n_left))
            is_taken = signed((draw >> _HALF) * np.uint64(n_left) >> _HALF) < n_wanted
            taken |= bit * np.uint64(is_taken)
            handed |= bit * np.uint64(draw << _HALF >> _HALF < hand_below)
            n_wanted, n_left, differing = n_wanted - is_taken, n_left - 1, differing ^ bit
        a[word], b[word] = a[word] & ~taken | b[word] & taken & handed, b[word] & ~taken | a[word] & taken & handed


@kernel
def breed(members: Words, threshold: int, handed_over: float, seed: np.uint64) -> tuple[Words, int]:
    """Pair the members at random; a pair mates if half its distance exceeds the threshold.

    A generation with no child only lowers the threshold, so those are skipped here. Returns the
    children, none if the threshold ran out, and the threshold.
    """
    order, children, n_children = np.arange(len(members)), np.empty_like(members), 0
    random, widest = mix(seed), -1
    while threshold >= 0:
        for i in range(1, order.size):
            random = mix(random)
            j = signed(random % np.uint64(i + 1))
            order[i], order[j] = order[j], order[i]
        for i in range(0, order.size - 1, 2):
            if _distance(members[order[i]], members[order[i + 1]]) // 2 > threshold:
                children[n_children], children[n_children + 1] = members[order[i]], members[order[i + 1]]
                cross(children[n_children], children[n_children + 1], handed_over, random + np.uint64(i + 1))
                n_children += 2
        if n_children:
            break
        if widest < 0:
            for i in range(order.size):
                for j in range(i):
                    widest = max(widest, _distance(members[i], members[j]))
        threshold = min(threshold, widest // 2) - 1
    return children[:n_children], threshold


@kernel
def _admit(members: Words, scores: Floats, children: Words, child_scores: Floats) -> bool:
    """Keep the best of parents and children, children winning ties. Says whether any child stayed."""
    ranking = np.argsort(-np.concatenate((child_scores, scores)), kind="mergesort")
    entering, leaving = ranking[: len(members)], ranking[len(members) :]
    entering, leaving = entering[entering < len(children)], leaving[leaving >= len(children)] - len(children)
    for i in range(entering.size):
        members[leaving[i]], scores[leaving[i]] = children[entering[i]], child_scores[entering[i]]
    return entering.size > 0


def evolve_bits(
    fitness: GenerationFitness,
    members: Words,
    n_bits: int,
    n_evaluations: int,
    variation: Variation,
    rng: np.random.Generator,
    final_fitness: Callable[[Words], Floats] | None = None,
) -> Evolved:
    """Maximise fitness. members: (at least 2, n_words), changed in place; scoring them is not counted.

    Parents keep the scores of earlier windows, which favours lucky ones; so with windows, give a
    `final_fitness` on all rows to choose among the last generation.
    """
    density = sizes_of(members).mean() / n_bits
    threshold = int(density * (1 - density) * n_bits)  # Half the distance between two random members.
    scores = fitness(members, 0)
    history, spent = [scores.max()], [0]
    while spent[-1] < n_evaluations:
        children, threshold = breed(members, threshold, variation.handed_over, _seed(rng))
        if len(children):
            threshold -= not _admit(members, scores, children, fitness(children, len(history)))
        else:
            best, others = members[scores.argmax()], np.arange(len(members)) != scores.argmax()
            children = scatter(best, len(members) - 1, n_bits, variation.cleared, variation.raised, _seed(rng))
            members[others], scores[others] = children, fitness(children, len(history))
            threshold = int(RESTART_SHARE * (1 - RESTART_SHARE) * n_bits)
        history.append(scores.max())
        spent.append(spent[-1] + len(children))
    final_scores = final_fitness(members) if final_fitness else scores
    return Evolved(members[final_scores.argmax()], curve_of(history, spent))
