"""Run the whole recipe again for each fold, to measure how its test scores vary."""

from rarebird.engine import Engine
from rarebird.stages.predict import predict
from rarebird.stages.predictions import load_sides
from rarebird.stages.run_folder import Run
from rarebird.stages.runner import train_fold


def folds_of(run: Run) -> list[Run]:
    return [run.for_fold(number) for number in range(run.recipe.split.folds or 0) if run.recipe.train.learners]


def crossvalidate(run: Run, engine: Engine) -> list[str]:
    """Only each fold's predictions are kept, for `evaluate` to judge by the goal."""
    for fold in folds_of(run):
        train_fold(fold, engine)
        predict(fold, engine)
        for side, predictions in load_sides(fold.place("predict")).items():
            predictions.save(fold.folder / side)
        (fold.folder / "stages").remove()
    return []
