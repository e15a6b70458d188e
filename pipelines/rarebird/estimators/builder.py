"""The feature stage as a transformer."""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rarebird.arrays import MISSING, Codes, Floats
from rarebird.engine import Engine, ThreadEngine
from rarebird.errors import InputError
from rarebird.estimators.base import AS_AN_ESTIMATOR, Seeded, read_features, read_labels, with_label
from rarebird.features.categories import Categories
from rarebird.features.encoding import Encoding
from rarebird.io import Location
from rarebird.io.parsing.spellings import as_floats
from rarebird.model.reading import blanked
from rarebird.model.rereading import map_frame
from rarebird.pipeline.feature_fitting import FittedFeatures

_ROW_GROUP = 100_000


def _as_array(encoding: Encoding, table: pa.Table, views: Codes | None = None) -> Floats:
    columns = []
    for feature, values in zip(
        encoding.features, encoding.as_features(encoding.read(table, views)).columns, strict=True
    ):
        if isinstance(feature, Categories):
            codes = feature.encode(values)[0]
            columns.append(np.where(codes == MISSING, np.nan, codes - 1.0))
        else:
            columns.append(as_floats(values))
    return np.column_stack(columns)


@dataclass(eq=False, repr=False)
class FeatureBuilder(Seeded, TransformerMixin, BaseEstimator):
    """Gives the columns as numbers, and adds the features that help on held-out rows.

    Use `fit_transform` for the training rows: it takes each row's target rates from other rows, which `transform`
    cannot. settings: changes to the recipe by dotted key. `is_categorical_` marks the features that number categories.
    """

    _: KW_ONLY
    settings: Mapping[str, object] | None = None

    @contextlib.contextmanager
    def _fitting(self, X: Any, y: Any) -> Iterator[tuple[FittedFeatures, Engine]]:
        table = read_features(self, X, reset=True)
        classes, labels = read_labels(y, table)
        table, label = with_label(table, pa.array(classes.astype(str)).take(labels))
        with tempfile.TemporaryDirectory() as folder, ThreadEngine(self._n_cores()) as engine:
            pq.write_table(table, path := f"{folder}/table.parquet", _ROW_GROUP)
            given = {"data.path": path, "data.label": label}
            recipe = self._recipe({**AS_AN_ESTIMATOR, "select.method": "none", **(self.settings or {}), **given})
            fitted = FittedFeatures.fit(recipe, Location.of(folder) / "run", engine)
            if fitted.encoding.history:
                raise InputError("FeatureBuilder keeps no history. Use the command `rarebird features` for that.")
            self.inputs_, self.is_categorical_ = fitted.inputs, fitted.encoding.is_nominal
            self.gains_ = {each.family: each.gain for each in fitted.selection.built or ()}
            yield fitted, engine

    def fit(self, X: Any, y: Any) -> Self:
        with self._fitting(X, y):
            return self

    def fit_transform(self, X: Any, y: Any) -> Floats:
        with self._fitting(X, y) as (fitted, engine):

            def of_part(part: Any) -> Floats:
                return np.vstack([_as_array(fitted.encoding, *batch) for batch in fitted.read(part)])

            return np.vstack(engine.map(of_part, fitted.parts))

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        table = blanked(self.inputs_, read_features(self, X, reset=False).select(self.inputs_.encoding.columns))
        with ThreadEngine(self._n_cores()) as engine:
            return np.vstack(map_frame(_as_array, self.inputs_.encoding, table, engine))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)  # It refuses names that are not fit's.
        return np.array(self.inputs_.encoding.public_names, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.target_tags.required = True, True
        return tags
