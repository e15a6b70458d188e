"""Search each block for feature weights, by differential evolution or CHC, and average what the blocks find."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

import numpy as np

from rarebird.arrays import Codes, Floats, Floats32, Ints, Words
from rarebird.config.training import SelectSettings
from rarebird.data.blocks import SmallBlocks, count_blocks
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine
from rarebird.evaluation.convergence import summarise
from rarebird.features.sample import Sample
from rarebird.kernels.evolution.chc import Variation, as_flags, evolve_bits, random_bitsets
from rarebird.kernels.evolution.differential import evolve
from rarebird.kernels.evolution.population import Evolved, Fitness
from rarebird.kernels.neighbours.scaling import as_points
from rarebird.seeds import derive_seed, generator
from rarebird.selection.base import Weighting, known_classes
from rarebird.selection.evidence_fitness import EvidenceFitness
from rarebird.selection.neighbour_fitness import NeighbourFitness
from rarebird.selection.screening import Screening, screen_alone, screen_features

_SHORTEST_LIST = 160
_LONG_LIST = 3  # Times the shortlist, so that repeats of a strong feature cannot fill it.
_BLOCK_ROWS = 4000
_NEIGHBOUR_BLOCK_ROWS = 1000  # The nearest-neighbour fitness costs the square of this.

BlockReader = Callable[[], tuple[Codes, Codes]]
_DEFW_POPULATION = 10
_WEIGHT_FLOOR = 0.2
_DEFW_CHECKED = 0.05
_CHC_POPULATION = 40
_CHC_CHECKED = 0.1


@dataclass(frozen=True)
class Search:
    """An evolutionary algorithm that finds a weight for each gene."""

    run: Callable[[Fitness, int, np.random.Generator], Evolved]  # Also takes the number of genes.
    # Its published fitness: the share of rows that are classified, and what is made of the recalls.
    checked_share: float
    of_recalls: Callable[[Floats], float]
    published_name: str


def _search_evidence(search: Search, n_genes: int, seed: int, numbered: tuple[int, Fitness]) -> Evolved:
    block, fitness = numbered
    return search.run(fitness, n_genes, generator(seed, "select", block))


def _search_neighbours(search: Search, positions: Floats32, seed: int, numbered: tuple[int, BlockReader]) -> Evolved:
    block, read = numbered
    (codes, labels), rng = read(), generator(seed, "select", block)
    rule = NeighbourFitness.of(as_points(codes, positions), labels, search.checked_share, rng)
    return search.run(lambda weights: search.of_recalls(rule.recalls(weights)), len(positions), rng)


def _sample_blocks(sample: Sample, block_rows: int, seed: int) -> list[Ints]:
    """Every block gets rows of two classes at least."""
    n_distinct = sorted(np.unique(sample.ranks[sample.labels == label]).size for label in known_classes(sample.labels))
    n_blocks = max(1, min(sample.labels.size // block_rows, n_distinct[-2] // 10))
    blocks = sample.assign_groups(n_blocks, derive_seed(seed, "select blocks"))
    return [np.flatnonzero(blocks == block) for block in range(n_blocks)]


def _weighting(weights: Floats, screening: Screening, results: Sequence[Evolved], fitness: str) -> Weighting:
    order = screening.ranking[np.argsort(-weights[screening.ranking], kind="stable")]
    convergence = summarise([result.curve for result in results], fitness)
    return Weighting(weights, order, screening.n_worth_keeping, convergence)


def _weigh_by_evidence(search: Search, sample: Sample, keep: int | None, engine: Engine, seed: int) -> Weighting:
    screening = screen_features(sample, engine)
    n_genes = max(_SHORTEST_LIST, 2 * (keep or screening.n_worth_keeping))
    long_list = screening.ranking[: _LONG_LIST * n_genes]
    fitness = EvidenceFitness.of(sample, screening, long_list, derive_seed(seed, "select folds"))
    strengths = np.sqrt(screening.neg_log_ps[long_list]) * fitness.novelties
    genes = np.argsort(-strengths, kind="stable")[:n_genes]
    fitness = fitness.of_genes(genes)
    blocks = [fitness.on(rows) for rows in _sample_blocks(sample, _BLOCK_ROWS, seed)]
    results = engine.map(partial(_search_evidence, search, genes.size, seed), list(enumerate(blocks)))
    weights = np.zeros(screening.ranking.size)
    # A gene says how much of a feature's evidence to use; its worth also depends on how much there is.
    weights[long_list[genes]] = np.mean([result.best for result in results], axis=0) * strengths[genes]
    return _weighting(weights / (weights.max() or 1), screening, results, "minus the balanced log-loss")


def _at_hand(codes: Codes, labels: Codes) -> tuple[Codes, Codes]:
    return codes, labels


def _readers(sample: Sample, table: TrainingSet | None, settings: SelectSettings, seed: int) -> list[BlockReader]:
    if table is None:
        blocks = _sample_blocks(sample, _NEIGHBOUR_BLOCK_ROWS, seed)
        return [partial(_at_hand, sample.codes[rows], sample.labels[rows]) for rows in blocks]
    totals = table.blocks.totals
    small = SmallBlocks.of(totals, count_blocks(totals, _NEIGHBOUR_BLOCK_ROWS, settings.blocks, "select.blocks"), 1)
    return [partial(small.read, table.blocks, block) for block in range(small.n_blocks)]


def _weigh_by(
    search: Search, sample: Sample, table: TrainingSet | None, settings: SelectSettings, engine: Engine, seed: int
) -> Weighting:
    if settings.fitness == "evidence":
        return _weigh_by_evidence(search, sample, settings.keep, engine, seed)
    readers = list(enumerate(_readers(sample, table, settings, seed)))
    results = engine.map(partial(_search_neighbours, search, sample.positions, seed), readers)
    weights = np.mean([result.best for result in results], axis=0)
    # A few blocks' votes leave many ties, which the ranking breaks.
    return _weighting(weights, screen_alone(sample), results, search.published_name)


def _evolve_weights(settings: SelectSettings, fitness: Fitness, n_genes: int, rng: np.random.Generator) -> Evolved:
    members = rng.random((settings.population or _DEFW_POPULATION, n_genes, 1))
    members[0] = 1
    best, curve = evolve([lambda member: fitness(member.ravel())], members, settings.generations, _WEIGHT_FLOOR, rng)
    return Evolved(best.ravel(), curve)


def defw(sample: Sample, table: TrainingSet | None, settings: SelectSettings, engine: Engine, seed: int) -> Weighting:
    """DEFW, as in ROSEFW-RF."""
    search = Search(partial(_evolve_weights, settings), _DEFW_CHECKED, math.prod, "the product of the 1-NN recalls")
    return _weigh_by(search, sample, table, settings, engine, seed)


def _evolve_mask(settings: SelectSettings, fitness: Fitness, n_genes: int, rng: np.random.Generator) -> Evolved:
    def score_all(masks: Words, generation: int) -> Floats:
        return np.array([fitness(mask) for mask in as_flags(masks, n_genes).astype(np.float64)])

    members = random_bitsets(settings.population or _CHC_POPULATION, n_genes, 0.5, rng)
    members[:1] = random_bitsets(1, n_genes, 1.0, rng)
    best, curve = evolve_bits(score_all, members, n_genes, settings.evaluations - len(members), Variation(), rng)
    return Evolved(as_flags(best, n_genes), curve)


def chc(sample: Sample, table: TrainingSet | None, settings: SelectSettings, engine: Engine, seed: int) -> Weighting:
    """MR-EFS (Peralta and colleagues, 2015): CHC chooses features in each block, and the blocks vote."""
    search = Search(partial(_evolve_mask, settings), _CHC_CHECKED, fmean, "the balanced 1-NN accuracy")
    return _weigh_by(search, sample, table, settings, engine, seed)
