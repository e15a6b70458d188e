"""LIBSVM (SVMlight) rows: a label, then index:value for each value other than 0."""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import Codes, Floats, Ints
from rarebird.io.formats.base import BATCH_CELLS, FilePlan, Malformed, Reject
from rarebird.io.formats.text import BYTE_ORDER_MARK, ByteRange, Chunk, TextFile, TextRows
from rarebird.io.names import check_width
from rarebird.io.parsing.spellings import NUMBER
from rarebird.kernels.sparse_text import BAD_LINE, ROW, scatter_values, split_sparse_lines

LABEL = "label"
_LINE = re.compile(r"[-+\d.,eE]+(\s+(qid|\d+):[-+\w.]+)*\s*")
_FEATURE = re.compile(r"f(\d{1,9})")


def looks_like_libsvm(head: list[str]) -> bool:
    texts = (text for line in head if (text := line.lstrip(BYTE_ORDER_MARK).split("#")[0].strip()))
    lines = list(itertools.islice(texts, 50))
    fitting = [line for line in lines if _LINE.fullmatch(line)]
    return 2 * len(fitting) > len(lines) and any(":" in line for line in fitting)


def _strings(text: Codes, ends: Ints) -> pa.Array:
    return pa.LargeStringArray.from_buffers(ends.size - 1, pa.py_buffer(ends), pa.py_buffer(text))


def _numbers(spelled: pa.Array) -> tuple[Floats, Ints]:
    """Also returns which are not numbers."""
    try:
        return spelled.cast(pa.float64()).to_numpy(), np.empty(0, np.int64)
    except pa.ArrowInvalid:
        is_number = pc.match_substring_regex(spelled, f"{NUMBER}|^nan$", ignore_case=True)
        return _numbers(pc.if_else(is_number, spelled, "0"))[0], np.flatnonzero(pc.invert(is_number))


@dataclass(frozen=True)
class LibsvmRows(TextRows):
    """Position 0 is the label, and position i + 1 the feature of index i."""

    n_indices: int

    def read(self, positions: Sequence[int], verbatim: Collection[int], reject: Reject) -> Iterator[pa.Table]:
        slot_of = np.full(self.n_indices + 1, -1)
        slot_of[list(positions)] = np.arange(len(positions))
        for chunk in self.byte_range.chunks():
            lines, label_text, label_ends, firsts, indices, value_text, value_ends = _split(chunk)
            values, not_numbers = _numbers(_strings(value_text, value_ends))
            lines[np.searchsorted(firsts, not_numbers, side="right") - 1] = BAD_LINE
            self._reject_bad_lines(chunk, lines, reject)
            labels, rows = _strings(label_text, label_ends).cast(pa.string()), np.flatnonzero(lines == ROW)
            for some in np.array_split(rows, 1 + rows.size * len(positions) // BATCH_CELLS):
                # Arrow's pool reuses memory; NumPy would have the system map it anew each time.
                buffer = pa.allocate_buffer(8 * len(positions) * some.size)
                dense = np.ndarray((len(positions), some.size), buffer=buffer)
                scatter_values(some, firsts, indices, values, slot_of[1:], dense)
                columns = [dense[slot] if position else labels.take(some) for slot, position in enumerate(positions)]
                yield pa.table(columns, names=list(map(str, positions)))

    def _reject_bad_lines(self, chunk: Chunk, lines: Codes, reject: Reject) -> None:
        if bad := np.flatnonzero(lines == BAD_LINE).tolist():
            texts = dict(chunk.numbered_lines())
            for number in (chunk.first_line + line for line in bad):
                reason = "the row is not a label followed by index:number pairs"
                reject(Malformed(str(self.file), number, reason, texts.get(number, "")))


def _split(chunk: Chunk) -> tuple[Codes, Codes, Ints, Ints, Ints, Codes, Ints]:
    return split_sparse_lines(np.frombuffer(chunk.text, np.uint8), ord(chunk.line_end))


def plan_libsvm(source: TextFile, head: list[str], known: Collection[str]) -> FilePlan:
    """Features are named by their own index, so that files with different highest ones agree."""
    whole = ByteRange.below(source, head, 0)
    used = [int(match[1]) for name in known if (match := _FEATURE.fullmatch(name))]
    lowest, highest = min([1, *used]), max([0, *used])
    for chunk in whole.skim():
        indices = _split(chunk)[4]
        lowest, highest = int(indices.min(initial=lowest)), int(indices.max(initial=highest))
        check_width(highest, source.file)
    positions = {LABEL: 0} | {f"f{index}": index + 1 for index in range(lowest, highest + 1)}
    parts = [LibsvmRows(byte_range, highest + 1) for byte_range in whole.cut()]
    return FilePlan(
        positions, parts, ["format LIBSVM"], default_label=LABEL, has_header=False, is_sparse=True, unmentioned="0"
    )
