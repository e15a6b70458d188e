"""What samplers and learners are given."""

from dataclasses import dataclass

from rarebird.arrays import Bools, Floats32, Ints
from rarebird.methods.small_blocks import SmallBlocks
from rarebird.storage.blocks import Blocks


@dataclass(frozen=True)
class TrainingSet:
    blocks: Blocks
    n_codes: Ints  # Per feature.
    is_nominal: Bools
    positions: Floats32  # See `kernels.scaling`.
    class_weights: Ints  # Each class's total weight.
    small_blocks: SmallBlocks | None = None  # In which the weights were chosen.
