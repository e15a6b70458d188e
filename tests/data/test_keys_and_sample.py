import numpy as np
import pandas as pd
import pytest

from rarebird.data.splitting.assigner import ROW
from rarebird.data.splitting.buckets import Split
from rarebird.data.splitting.splits import SplitPart
from rarebird.io.location import Location
from rarebird.pipeline.stages import features as feature_stages
from rarebird.validation import duplicates
from tests.support import settings


@pytest.mark.parametrize("keys_per_task", [10**6, 100])
def test_repeats_are_counted_exactly_in_any_number_of_shares(keys_per_task, engine, tmp_path, monkeypatch):
    monkeypatch.setattr(duplicates, "_KEYS_PER_TASK", keys_per_task)
    rng, rows, folder = np.random.default_rng(0), np.zeros(3000, ROW), Location.of(tmp_path)
    rows["key"] = rng.choice(rng.integers(2**64, size=5000, dtype=np.uint64), 3000)
    rows["label"], rows["split"] = rng.random(3000) < 0.2, rng.integers(len(Split), size=3000)
    parts = [SplitPart(None, folder / f"{number}.npy") for number in range(7)]
    for part, part_rows in zip(parts, np.array_split(rows, 7), strict=True):
        part.file.write_array(part_rows)
    found = duplicates.count_repeats(parts, np.bincount(rows["label"]), folder / "x", engine)

    used = pd.DataFrame(rows[rows["split"] != Split.UNUSED])
    is_mixed, is_tested = used.groupby("key")["label"].transform("nunique") > 1, used["split"] == Split.TEST
    assert found == {
        "duplicates": used["key"].duplicated().sum(),
        "conflicts": (is_mixed & (used["label"] == 1)).sum(),
        "overlap": used["key"][is_tested].isin(used["key"][~is_tested]).sum(),
    }


@pytest.mark.parametrize("changes", [{"data.ignore": "shop"}, {"split.group": "shop"}])
def test_an_inner_fold_s_sample_holds_its_own_training_rows_and_no_other(changes, train, table, monkeypatch):
    table = table.assign(mark=np.random.default_rng(0).permutation(len(table)) + 0.5)
    table = pd.concat([table, table[:900]]).assign(shop=np.arange(3900) % 299)
    samples, fit_features = [], feature_stages.features

    def noting_the_sample(context):
        splits = np.concatenate(
            [file.read_array()["split"] for file in (context.folder.parent.parent / "split" / "data").children()]
        )
        found = zip(context.sample.read(["mark"])[0].to_pylist(), context.sample.rows()["label"] == 1, strict=True)
        samples.append((sorted(found), table[splits == Split.TRAIN]))
        return fit_features(context)

    def in_folds_only(context):
        return (noting_the_sample if "folds" in context.folder.path.split("/") else fit_features)(context)

    monkeypatch.setattr(feature_stages, "features", in_folds_only)
    train(table, *settings({"split.inner_folds": 3, **changes}))
    assert len(samples) == 3
    for found, trained_on in samples:
        assert found == sorted(zip(trained_on["mark"], trained_on["label"] == "yes", strict=True))
