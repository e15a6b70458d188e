"""The command that writes features."""

from typing import Annotated

from rarebird.cli.options import Changes, Cores, Data, EngineOption, History, Label, Master, Positive, argument, option
from rarebird.errors import InputError

_OWN_LABELS = (
    "A row that the model learnt from has its own label in its target rates and text scores. "
    "For such rows, give a recipe in place of the model."
)


def features(
    source: Annotated[
        str, argument("MODEL|RECIPE", "A run folder, a model or a registry; or a recipe's name or file.")
    ],
    data: Data,
    out: Annotated[str, option("FILE", "A .csv or .parquet file, or a folder for Parquet parts.")],
    keep: Annotated[list[str] | None, option("COLUMN", "Copy a column to the output.")] = None,
    history: History = None,
    label: Label = None,
    positive: Positive = None,
    changes: Changes = None,
    engine_name: EngineOption = None,
    master: Master = None,
    cores: Cores = None,
) -> None:
    """Write each row's features, in the input's order.

    A recipe is fitted to its data.path, or else to DATA. No row's features then depend on its own label.
    With no label, only the recipe's features.nearby are written.
    """
    from rarebird.cli.options import only_given, passing_engine, reading
    from rarebird.cli.progress import Steps
    from rarebird.cli.summaries import print_features
    from rarebird.io import Location
    from rarebird.io.output import check_place_of_output
    from rarebird.model.feature_table import Job, write_features
    from rarebird.model.folder import Inputs, Model
    from rarebird.model.reading import files_to_read
    from rarebird.model.registry import find_model
    from rarebird.pipeline.feature_fitting import fit_and_write
    from rarebird.pipeline.unlabelled import nearby_inputs
    from rarebird.recipe import load_recipe, parse_changes

    job = Job(data, out, keep or [], history or [])
    if Location.of(source).is_folder():
        if label or positive:
            raise InputError("--label and --positive go with a recipe. A model has its own.")
        model = Model.load(find_model(source))
        inputs = Inputs(
            model.classes, model.missing, model.decimal, model.n_unnamed_columns, model.encoding, model.state
        )
        with reading(data, changes, engine_name, master, cores) as (recipe, engine), Steps(engine).show("features"):
            written = write_features(inputs, job, recipe.data, engine)
        knows_labels = any(group.is_cross_fitted for group in model.encoding.derived)
        print_features(written, model.encoding, out, [_OWN_LABELS] if knows_labels else [])
        return

    given = only_given({"data.label": label, "data.positive": positive})
    recipe = load_recipe(source).changed(parse_changes(changes or [])).changed(given, "rarebird features")
    is_unlabelled = bool(recipe.features.nearby and not recipe.data.label)
    fitted_to = recipe.data.path or (job.histories[0] if is_unlabelled and job.histories else data)
    recipe = recipe.changed({"data.path": fitted_to}, "rarebird features")
    place = check_place_of_output(out, files_to_read(data, job.keep, job.histories))
    with passing_engine(recipe, engine_name, master, cores) as engine, place.temporary() as folder:
        if is_unlabelled:
            with Steps(engine).show("features"):
                inputs = nearby_inputs(recipe, fitted_to, folder, engine)
                written = write_features(inputs, job.also_knowing(fitted_to), recipe.data, engine)
            print_features(written, inputs.encoding, out, [])
            return
        fitted, written = fit_and_write(recipe, job, folder, engine, Steps(engine).watch)
    print_features(written, fitted.encoding, out, fitted.notes, fitted.selection)
