"""Group rows by a key, and look keys up. A key is a hash, so its bits are evenly spread."""

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Bools, Codes, Floats32, Ints, Ints32, Words
from rarebird.kernels.jit import inline_kernel, kernel, lowest_one, prefetch, signed

Tags = NDArray[np.uint16]
_MOST_SLOTS, _AHEAD = 2**19, 16
_SCATTER = np.uint64(0xD6E8FEB86659FD93)


@inline_kernel
def _empty_slots(n_keys: int) -> Ints32:
    """For open addressing: a power of two of them, so that at most half fill."""
    n_slots = 2
    while n_slots < 2 * n_keys:
        n_slots *= 2
    return np.full(n_slots, -1, np.int32)


@kernel
def number_keys(keys: Words) -> tuple[Words, Ints32]:
    """The distinct keys as they come, and each one's place among them."""
    slots, distinct, places = _empty_slots(keys.size), np.empty_like(keys), np.empty(keys.size, np.int32)
    mask, n_distinct = np.uint64(slots.size - 1), 0
    for i in range(keys.size):
        slot = (keys[i] >> np.uint64(24)) & mask
        while slots[slot] >= 0 and distinct[slots[slot]] != keys[i]:
            slot = (slot + np.uint64(1)) & mask
        if slots[slot] < 0:
            slots[slot], distinct[n_distinct] = n_distinct, keys[i]
            n_distinct += 1
        places[i] = slots[slot]
    return distinct[:n_distinct], places


@kernel
def _merge_amounts(keys: Words, tags: Tags, amounts: Words, table: Words, merged: Words) -> int:
    mask, step = np.uint64(len(table) - 1), int(amounts.size > 1)
    shift, n_free, n_merged = np.uint64(64 - lowest_one(np.uint64(len(table)))), len(table) // 2, 0
    for i in range(keys.size):
        ahead = np.uint64(min(i + _AHEAD, keys.size - 1))
        prefetch(table, signed((keys[ahead] | tags[ahead]) * _SCATTER >> shift), 0)
        address, amount = keys[i] | tags[i], amounts[np.uint64(i * step)]
        slot = address * _SCATTER >> shift
        while table[slot, 0] != address and table[slot, 0]:
            slot = (slot + np.uint64(1)) & mask
        if table[slot, 0]:
            table[slot, 1] += amount
        elif n_free:
            table[slot, 0], table[slot, 1] = address, amount
            n_free -= 1
        else:
            merged[n_merged, 0], merged[n_merged, 1] = address, amount
            n_merged += 1
    for slot in range(len(table)):
        merged[n_merged, 0], merged[n_merged, 1] = table[slot, 0], table[slot, 1]
        n_merged += table[slot, 0] != 0
    return n_merged


def merge_amounts(keys: Words, tags: Tags, amounts: Words) -> Words:
    """(n, 2): addresses, each a key with a tag in its last bits, and their amounts. One amount may serve all keys.

    No tag may be 0. The amounts of the first quarter of a million addresses are added up, and the commonest are among
    those. To merge the rest would take a table that no cache holds.
    """
    table = np.zeros((min(_MOST_SLOTS, 2 << keys.size.bit_length()), 2), np.uint64)
    merged = np.empty((keys.size + 1, 2), np.uint64)
    return merged[: _merge_amounts(keys, tags, amounts, table, merged)]


@kernel
def total_by_view(places: Ints32, folds: Codes, totals: Codes, amounts: Words, visible: Bools, out: Floats32) -> None:
    """Add each amount to its key's total in every view that takes in its fold. A place below 0 is left out.

    visible: (n_views, n_folds). out: (n_keys, n_views, n_totals). The sums are exact until they are stored.
    """
    by_fold = np.zeros((len(out), out.shape[2], visible.shape[1]), np.int64)
    for i in range(places.size):
        if places[i] >= 0:
            by_fold[places[i], totals[i], folds[i]] += signed(amounts[i])
    for place in range(len(out)):
        for total in range(out.shape[2]):
            for view in range(visible.shape[0]):
                seen = 0
                for fold in range(visible.shape[1]):
                    seen += by_fold[place, total, fold] * visible[view, fold]
                out[place, view, total] = seen


@kernel
def _find_keys(known: Words, starts: Ints32, shift: np.uint64, keys: Words, places: Ints) -> None:
    """known: ends with one more key, which no other exceeds."""
    for i in range(keys.size):  # In two passes, so that the processor can wait for many reads at once.
        places[i] = starts[keys[i] >> shift]
    for i in range(keys.size):
        place = np.uint64(places[i])
        place += np.uint64(known[place] < keys[i])  # Most need no more, and so no branch.
        while known[place] < keys[i]:
            place += np.uint64(1)
        places[i] = signed(place) if known[place] == keys[i] else known.size - 1


@kernel
def look_up(table: NDArray[np.floating], places: Ints, views: Codes, out: NDArray[np.floating]) -> None:
    """table: (n_places, n_views, n_features). out: (n_features, n_rows). A view past the last is the last."""
    flat, (_, n_views, n_features) = table.reshape(len(table), -1), table.shape
    for i in range(places.size):
        prefetch(flat, places[np.uint64(min(i + _AHEAD, places.size - 1))], 0)
        place, first = np.uint64(places[i]), min(views[i], n_views - 1) * n_features
        for feature in range(n_features):
            out[feature, i] = flat[place, np.uint64(first + feature)]


class KeyIndex:
    """Finds keys among sorted ones, by going straight to where their leading bits start."""

    def __init__(self, known: Words) -> None:
        n_bits = known.size.bit_length() + 1
        self._known, self._shift = np.append(known, np.uint64(2**64 - 1)), np.uint64(64 - n_bits)
        sizes = np.bincount((known >> self._shift).astype(np.int64), minlength=1 << n_bits)
        self._starts = (np.cumsum(sizes) - sizes).astype(np.int32)

    def find(self, keys: Words) -> Ints:
        """Each key's place. That of an unknown one is past the last."""
        _find_keys(self._known, self._starts, self._shift, keys, places := np.empty(keys.size, np.int64))
        return places
