"""Fit one learner to the weighted blocks."""

from rarebird.engine import Engine
from rarebird.methods import registry
from rarebird.model.folder import save_learner
from rarebird.stages.plan import Step
from rarebird.stages.rebalance import load_training_set
from rarebird.stages.run_folder import Run


def train(run: Run, engine: Engine, learner: str) -> list[str]:
    fit = registry.load(registry.LEARNERS, learner).fit
    fitted = fit(load_training_set(run), run.recipe.with_implied().train, engine, run.recipe.seed)
    save_learner(fitted, run.place(Step("train", learner).name))
    notes: list[str] = fitted.notes()
    return notes
