"""The features that a recipe asks for by name: expressions, and transformers of the user's own."""

from collections.abc import Collection, Sequence

import pyarrow as pa

from rarebird.arrays import Codes
from rarebird.config.training import FeatureSettings
from rarebird.data.columns import Column
from rarebird.errors import InputError, suggestion
from rarebird.features.families.expression import Expression
from rarebird.features.transformer import DerivedFeatures, fit_transformers, transformer_class
from rarebird.io.parsing.column_types import Category, Text


def check_users_features(settings: FeatureSettings, columns: Sequence[Column]) -> None:
    """columns: all but the label, also those that are left out."""
    by_name = {column.name: column for column in columns}
    for name, text in settings.expressions.items():
        where = f'The expression "{name}" in features.expressions'
        if name in by_name:
            raise InputError(f"{where} has the name of a column. Give it another.")
        for used in Expression(name, text).columns:
            if not (column := by_name.get(used)):
                raise InputError(
                    f'{where} reads "{used}", which is the label or no column. {suggestion(used, by_name)}'
                )
            if isinstance(column.type, Category | Text):
                raise InputError(f'{where} reads "{used}", which holds neither numbers nor dates. See data.types.')
            if column.left_out:
                raise InputError(f'{where} reads "{used}", which is left out as {column.left_out}. Keep that column.')
    for method in settings.transformers:
        transformer_class(method)


def fit_users_features(
    settings: FeatureSettings, columns: Sequence[Column], sample: pa.Table, labels: Codes, taken: Collection[str]
) -> list[DerivedFeatures]:
    """taken: the names of the other features."""
    expressions = [Expression(name, text) for name, text in settings.expressions.items()]
    if clashing := [each.name for each in expressions if each.name in taken]:
        raise InputError(f'The expression "{clashing[0]}" has the name of another feature. Give it another.')
    derived = [
        DerivedFeatures(method="expression", columns=each.columns, names=[each.name], fitted=each)
        for each in expressions
    ]
    features = [column for column in columns if not column.left_out]
    return derived + fit_transformers(features, sample, labels, {*taken, *settings.expressions}, settings.transformers)
