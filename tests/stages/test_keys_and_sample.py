import numpy as np
import pandas as pd
import pytest

from rarebird.methods.splitting import Side
from rarebird.stages import key_checks
from rarebird.stages.ingest import load_tables
from rarebird.stages.run_folder import Run
from rarebird.stages.sample import load_sample
from rarebird.stages.split import split
from rarebird.stages.split_rows import ROW, SplitPart, split_parts
from rarebird.storage.location import Location
from tests.support import settings


@pytest.mark.parametrize("keys_per_task", [10**6, 100])
def test_repeats_are_counted_exactly_in_any_number_of_shares(keys_per_task, engine, tmp_path, monkeypatch):
    monkeypatch.setattr(key_checks, "_KEYS_PER_TASK", keys_per_task)
    rng, rows, folder = np.random.default_rng(0), np.zeros(3000, ROW), Location.of(tmp_path)
    rows["key"] = rng.choice(rng.integers(2**64, size=5000, dtype=np.uint64), 3000)
    rows["label"], rows["side"] = rng.random(3000) < 0.2, rng.integers(len(Side), size=3000)
    parts = [SplitPart(None, folder / f"{number}.npy") for number in range(7)]
    for part, own in zip(parts, np.array_split(rows, 7), strict=True):
        part.file.write_array(own)
    found = key_checks.count_repeats(parts, pd.crosstab(rows["side"], rows["label"]).to_numpy(), folder / "x", engine)

    used = pd.DataFrame(rows[rows["side"] != Side.UNUSED])
    is_mixed, is_tested = used.groupby("key")["label"].transform("nunique") > 1, used["side"] == Side.TEST
    assert found == {
        "duplicates": used["key"].duplicated().sum(),
        "conflicts": (is_mixed & (used["label"] == 1)).sum(),
        "overlap": used["key"][is_tested].isin(used["key"][~is_tested]).sum(),
    }


@pytest.mark.parametrize("changes", [{"data.ignore": "shop"}, {"split.group": "shop"}])
def test_an_inner_fold_s_sample_holds_its_own_training_rows_and_no_other(changes, train, table, engine):
    table = table.assign(mark=np.random.default_rng(0).permutation(len(table)) + 0.5)
    table = pd.concat([table, table[:900]]).assign(shop=np.arange(3900) % 299)
    fold = Run.open(Location.of(train(table, *settings({"split.inner_folds": 3, **changes})))).for_inner_fold(1)
    split(fold, engine)
    sides = np.concatenate([part.rows()["side"] for part in split_parts(fold, "data", load_tables(fold)["data"])])
    sample, trained_on = load_sample(fold), table[sides == Side.TRAIN]
    assert sorted(zip(sample.table["mark"].to_pylist(), sample.labels == 1, strict=True)) == sorted(
        zip(trained_on["mark"], trained_on["label"] == "yes", strict=True)
    )
