"""Run the whole recipe again for each fold, to measure how its test scores vary."""

from rarebird.engine import Engine
from rarebird.stages.evaluate import assess
from rarebird.stages.plan import FOLD_STAGES, steps_up_to
from rarebird.stages.run_folder import Run
from rarebird.stages.runner import run_steps


def crossvalidate(run: Run, engine: Engine) -> list[str]:
    scores = []
    for number in range(run.recipe.split.folds or 0) if run.recipe.train.learners else ():
        fold = run.for_fold(number)
        run_steps(fold, [step for step in steps_up_to(run.recipe) if step.stage in FOLD_STAGES], engine)
        scores.append(assess(fold, engine).test)
        fold.folder.remove()
    (run.place("crossvalidate") / "scores.json").write_json(scores)
    return []
