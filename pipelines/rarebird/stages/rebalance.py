"""Give each training row a whole-number weight, or write new rows. No row is copied."""

import operator
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from rarebird.arrays import Ints
from rarebird.engine import Engine
from rarebird.methods import registry
from rarebird.methods.samplers.base import Destination, Rebalanced
from rarebird.methods.small_blocks import SmallBlocks
from rarebird.methods.training_set import TrainingSet
from rarebird.stages.encode import load_encoded
from rarebird.stages.run_folder import Run
from rarebird.storage.blocks import Blocks


def _tally(blocks: Blocks, block: int) -> Ints:
    by_class = [blocks.weights(block, label) for label in range(blocks.n_classes)]
    return np.array([(np.count_nonzero(weights), weights.sum()) for weights in by_class])


def rebalance(run: Run, engine: Engine) -> list[str]:
    data, folder, settings = load_encoded(run), run.place("rebalance"), run.recipe.with_implied().rebalance
    result = Rebalanced(data.blocks)
    if settings.method != registry.NONE:
        result = registry.load(registry.SAMPLERS, settings.method)(
            data, Destination(folder), settings, engine, run.recipe.seed
        )
    blocks = result.blocks
    n_rows, weights = engine.reduce(partial(_tally, blocks), range(blocks.n_blocks), operator.iadd).T.tolist()
    (folder / "blocks.json").write_json(
        {
            "counts": blocks.counts.tolist(),
            "is_weighted": blocks.weights_folder is not None,
            "rewritten": list(blocks.rewritten),
            "small_blocks": result.small_blocks and asdict(result.small_blocks),
        }
    )
    (folder / "summary.json").write_json({"rows": n_rows, "weights": weights, "convergence": result.convergence})
    return result.notes


def load_rebalancing(run: Run) -> dict[str, Any]:
    """Per class, the `rows` that remain and their `weights`; and the `convergence` of any search."""
    summary: dict[str, Any] = (run.place("rebalance") / "summary.json").read_json()
    return summary


def load_training_set(run: Run) -> TrainingSet:
    data, destination = load_encoded(run), Destination(run.place("rebalance"))
    saved, summary = (destination.folder / "blocks.json").read_json(), load_rebalancing(run)
    blocks = destination.rewriting(data.blocks, saved["rewritten"], np.array(saved["counts"]))
    return replace(
        data,
        blocks=destination.weighing(blocks) if saved["is_weighted"] else blocks,
        class_rows=np.array(summary["rows"]),
        class_weights=np.array(summary["weights"]),
        small_blocks=saved["small_blocks"] and SmallBlocks(**saved["small_blocks"]),
    )
