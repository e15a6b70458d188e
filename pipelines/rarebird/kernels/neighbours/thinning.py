"""Remove prototypes one at a time, where the k-NN rule does well enough without them.

Each row lists its nearest prototypes, a few more than it needs; each prototype chains the rows
that have it among their k + 1 nearest, its *associates*. A trial then looks only at those.
"""

import numpy as np

from rarebird.arrays import Bools, Codes, Floats, Floats32, Ints, Ints32
from rarebird.kernels.hashing import mix
from rarebird.kernels.jit import inline_kernel, kernel, signed
from rarebird.kernels.neighbours.search import NO_NEIGHBOUR, nearest_others

_SPARE = 6
_END = -1


@inline_kernel
def _vote(lists: Ints32, row: int, k: int, without: int, labels: Codes) -> int:
    """The commonest class of the first k on the row's list but one; of equals, the nearest."""
    if k == 1:
        return signed(labels[lists[row, signed(lists[row, 0] == without)]])
    n = k
    for i in range(k):
        n += lists[row, i] == without
    winner, most = -1, 0
    for i in range(n):
        if lists[row, i] != without and lists[row, i] != NO_NEIGHBOUR:
            label, n_votes = signed(labels[lists[row, i]]), 0
            for other in lists[row, i:n]:
                n_votes += other != without and other != NO_NEIGHBOUR and labels[other] == label
            if n_votes > most:
                winner, most = label, n_votes
    return winner


@kernel
def _fill_lists(
    lists: Ints32, wanting: Ints, rows: Floats32, selves: Ints, prototypes: Floats32, is_kept: Bools
) -> None:
    kept, number_of = np.flatnonzero(is_kept), np.cumsum(is_kept) - 1
    numbers = [number_of[selves[row]] if selves[row] >= 0 and is_kept[selves[row]] else -1 for row in wanting]
    kept_selves = np.array(numbers)
    found = nearest_others(rows[wanting], prototypes[kept], kept_selves, lists.shape[1])
    for i, row in enumerate(wanting):
        for rank in range(lists.shape[1]):
            lists[row, rank] = NO_NEIGHBOUR if found[i, rank] == NO_NEIGHBOUR else kept[found[i, rank]]


@kernel
def _strike(listed: Ints32, k: int, is_kept: Bools) -> bool:
    """Take removed prototypes off a list. Says whether k + 1 remain."""
    n = 0
    for prototype in listed:
        if prototype != NO_NEIGHBOUR and is_kept[prototype]:
            listed[n] = prototype
            n += 1
    listed[n:] = NO_NEIGHBOUR
    return n > k


@kernel
def thin_out(
    rows: Floats32,
    labels: Codes,
    weights: Floats,
    selves: Ints,
    prototypes: Floats32,
    prototype_labels: Codes,
    order: Ints,
    k: int,
    least_gain: float,
    seed: np.uint64,
) -> tuple[Bools, int]:
    """Remove a prototype if the weight of the rows classified right changes by least_gain or more.

    selves: each row's number among the prototypes, or -1; a row is not its own neighbour.
    order: the prototypes to try, in one pass. With a seed other than 0 they are tried at random
    instead, afresh after each removal. Returns those kept, and how many times a row was rescored.
    """
    is_kept, n_kept = np.ones(len(prototypes), np.bool_), len(prototypes)
    lists = np.empty((len(rows), k + 1 + _SPARE), np.int32)
    _fill_lists(lists, np.arange(len(rows)), rows, selves, prototypes, is_kept)
    # Row r owns links r(k + 1) to r(k + 1) + k, one in the chain of each prototype that it is an associate of.
    heads, following = np.full(len(prototypes), _END, np.int32), np.empty(len(rows) * (k + 1), np.int32)
    link_rows = np.repeat(np.arange(len(rows)).astype(np.int32), k + 1)
    for i, prototype in enumerate(lists[:, : k + 1].flatten()):
        if prototype != NO_NEIGHBOUR:
            following[i], heads[prototype] = heads[prototype], i

    untried, n_untried, n_tried, n_rescored, random = order.copy(), order.size, 0, 0, seed
    while n_tried < n_untried and n_kept > k + 2:
        if seed:
            random = mix(random)
            drawn = n_tried + signed(random % np.uint64(n_untried - n_tried))
            untried[n_tried], untried[drawn] = untried[drawn], untried[n_tried]
        tried, n_tried = signed(untried[n_tried]), n_tried + 1
        gain, link = 0.0, signed(heads[tried])
        while link != _END:
            row, link = signed(link_rows[link]), signed(following[link])
            if lists[row, k] != tried:
                was_right = _vote(lists, row, k, -2, prototype_labels) == labels[row]
                gain += weights[row] * ((_vote(lists, row, k, tried, prototype_labels) == labels[row]) - was_right)
                n_rescored += 1
        if gain < least_gain - 1e-9:
            continue

        is_kept[tried], n_kept, link = False, n_kept - 1, signed(heads[tried])
        while link != _END:
            row, next_link = signed(link_rows[link]), signed(following[link])
            if not _strike(lists[row], k, is_kept):
                # One search refills every list that is running short.
                short = np.flatnonzero(lists[:, k + _SPARE // 2] == NO_NEIGHBOUR)
                _fill_lists(lists, short, rows, selves, prototypes, is_kept)
            following[link], heads[lists[row, k]] = heads[lists[row, k]], link
            link = next_link
        if seed:
            untried[n_tried - 1], n_untried, n_tried = untried[n_untried - 1], n_untried - 1, 0
    return is_kept, n_rescored
