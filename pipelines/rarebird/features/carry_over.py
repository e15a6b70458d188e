"""Find the features that say nothing of later rows, or mislead about them."""

from collections.abc import Collection

import numpy as np

from rarebird.arrays import MISSING, N_CODES, Bools, Codes, Floats, Ints
from rarebird.data.inference import words_of
from rarebird.features.sample import Sample
from rarebird.io.parsing.clocks import SECONDS_A_DAY
from rarebird.kernels.binning import transposed

_N_PERIODS, _N_LEVELS = 4, 32
_MOST_NEW, _MOST_CORRELATION = 0.5, 0.95
_SURELY = 3  # Standard errors.
_PRIOR_ROWS = 20
_TWO_YEARS = 2 * 365 * SECONDS_A_DAY


def _moves_on(codes: Codes, is_nominal: bool, periods: Ints, ranks: Floats) -> bool:
    """As absolute time, a counter, or the ids of short-lived things do."""
    is_late, is_known = periods == periods.max(), codes != MISSING
    early, late = codes[~is_late & is_known], codes[is_late & is_known]
    if not early.size or not late.size:
        return False
    if is_nominal:
        return bool(np.isin(late, early, invert=True).mean() > _MOST_NEW)
    if ((late < early.min()) | (late > early.max())).mean() > _MOST_NEW:
        return True
    return bool(
        np.ptp(codes[is_known]) and abs(np.corrcoef(codes[is_known], ranks[is_known])[0, 1]) > _MOST_CORRELATION
    )


def _recurs(name: str, seconds: float) -> bool:
    """Whether this part of the calendar has come round often enough to be learnt as a cycle."""
    words = words_of(name)
    is_season = "month" in words and "day" not in words and words[-1] != "year"
    return words[-1] in ("hour", "weekday") or (is_season and seconds > _TWO_YEARS)


def _foresight(levels: Ints, periods: Ints, is_rare: Bools) -> tuple[float, float]:
    """How well earlier periods foretell which levels have more rare rows, in standard errors: in all, and at last."""
    cells = (periods * 2 + is_rare) * N_CODES + levels
    counts = np.bincount(cells, minlength=_N_PERIODS * 2 * N_CODES).reshape(_N_PERIODS, 2, N_CODES)
    sizes = counts.sum(axis=1)
    rates = counts[:, 1].sum(axis=1, keepdims=True) / np.maximum(1, sizes.sum(axis=1, keepdims=True))
    excess = counts[:, 1] - rates * sizes  # Rare rows beyond the period's own rate.
    foretold = (np.cumsum(excess, axis=0) / (np.cumsum(sizes, axis=0) + _PRIOR_ROWS))[:-1]
    agreement = (foretold * excess[1:]).sum(axis=1)
    noise = np.sqrt((foretold**2 * (sizes * rates * (1 - rates))[1:]).sum(axis=1)) + 1e-12
    return agreement.sum() / np.hypot.reduce(noise), agreement[-1] / noise[-1]


def find_fleeting(sample: Sample, times: Floats, time_columns: Collection[str]) -> dict[str, str]:
    """By feature, why it does not carry over. times: of the sample's rows.

    Most features stay unless they surely mislead, since one that says nothing alone may do so beside others. The
    event's own day, or month within two years, must surely help: trees would use it to learn each burst by heart.
    """
    ranks, encoding = np.searchsorted(np.sort(times), times) / times.size, sample.encoding
    periods = (ranks * _N_PERIODS).astype(np.int64)
    is_rare, fleeting = sample.labels != np.bincount(sample.labels).argmax(), {}
    by_feature = transposed(encoding.only_known(sample.codes))
    moves_on = [
        _moves_on(codes, is_nominal, periods, ranks)
        for codes, is_nominal in zip(by_feature, sample.is_nominal, strict=True)
    ]
    calendars = {
        *time_columns,
        *(name for name, moves in zip(encoding.names, moves_on, strict=True) if moves and encoding.is_from_date(name)),
    }
    for i, (feature, codes) in enumerate(zip(encoding.features, by_feature, strict=True)):
        step = 1 if sample.is_nominal[i] else -(-feature.n_codes // _N_LEVELS)
        in_all, at_last = _foresight(-(-codes.astype(np.int64) // step), periods, is_rare)
        is_calendar = encoding.sources[i][0] in calendars and not _recurs(feature.name, np.ptp(times))
        if moves_on[i]:
            fleeting[feature.name] = "later rows have other values"
        elif is_calendar and in_all < _SURELY:
            fleeting[feature.name] = "it tells when a row happened, but not what later rows will be"
        elif max(in_all, at_last) < -_SURELY:
            fleeting[feature.name] = "what it says of earlier rows is wrong for later ones"
    return fleeting
