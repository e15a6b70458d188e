"""Score each new file of a recipe once, with the champion."""

import hashlib
import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime

import filelock

from rarebird.arrays import MISSING
from rarebird.config.recipe import Recipe
from rarebird.engine import Engine
from rarebird.errors import GateError, InputError, NoFilesError, listing
from rarebird.features.history.exchange import StoredEvents
from rarebird.io import Location, load_once
from rarebird.io.discovery import find_files
from rarebird.model.folder import Model, Provenance
from rarebird.model.registry import ModelRegistry, version_of
from rarebird.model.scoring import Scored, Wanted, score_table
from rarebird.monitoring.drift import stability_index
from rarebird.monitoring.ledger import Batch, Ledger, batch_name
from rarebird.monitoring.quality import Labels
from rarebird.monitoring.recent_files import RecentFiles


def _files(path: str | None) -> list[Location]:
    try:
        return find_files(path) if path else []
    except NoFilesError:
        return []


def _gate(model: Model, scored: Scored) -> None:
    """A file that cannot be read, or lacks a feature, has been refused before this."""
    if not (n_rows := sum(scored.n_predicted)):
        raise GateError("It has no rows.")
    if names := model.lost_features(scored.code_counts[:-1, MISSING], n_rows):
        raise GateError(f"No row has a known value for {listing(names)}, as most training rows did.")


@dataclass(frozen=True)
class BatchScorer:
    """Scores a recipe's new files, and keeps the ledger of them."""

    recipe: Recipe
    runs: Location  # The folder of the recipe's runs.

    @property
    def registry(self) -> ModelRegistry:
        return ModelRegistry.of(self.recipe, self.runs)

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.runs / "scoring")

    @property
    def out(self) -> Location:
        return Location.of(self.recipe.score.out) if self.recipe.score.out else self.runs / "scores"

    def _new_files(self, batches: list[Batch], version: str) -> list[Location]:
        """A refused file is tried again when it changes, or the champion does."""
        done = {(batch.file, batch.stamp) for batch in batches if not batch.refusal or batch.version == version}
        files = [file for file in _files(self.recipe.score.path) if (file.path, file.stamp()) not in done]
        if any(file.path.startswith(f"{self.out.path}/") for file in files):
            raise InputError(f"score.path takes in the scores at {self.out}. Choose another score.out.")
        return files

    def _labels_stamp(self) -> str | None:
        stamps = [(file.path, file.stamp()) for file in _files(self.recipe.score.labels)]
        return hashlib.sha256(repr((stamps, self.recipe.score.key)).encode()).hexdigest() if stamps else None

    def _champion(self) -> Location:
        if not (champion := self.registry.champion()):
            raise InputError(f"{self.registry.folder} has no champion yet. Train the recipe first.")
        return champion

    def has_work(self) -> bool:
        batches, stamp = self.ledger.batches(), self._labels_stamp()
        if stamp and any(batch.output and batch.labels_stamp != stamp for batch in batches):
            return True
        return bool(_files(self.recipe.score.path) and self._new_files(batches, version_of(self._champion())))

    def work(self, engine: Engine) -> list[Batch]:
        """Returns the batches that are new, or have new labels."""
        with filelock.FileLock(self.ledger.folder.local_stand_in / ".lock"):
            champion, known = self._champion(), {batch.name: batch for batch in self.ledger.batches()}
            model = load_once(Model.load, champion)  # A damaged model is no fault of the files'.
            new = dict[str, tuple[Location, str]]()
            for file, stamp in self._unchanging(self._new_files(list(known.values()), version_of(champion))):
                earlier = known.get(name := batch_name(file))
                if earlier and not earlier.refusal:
                    earlier.stamp = stamp
                    self.ledger.record(earlier)
                else:
                    new[name] = file, stamp
            changed = self._score_all(new, list(known.values()), champion, model, engine) if new else {}
            return list((changed | self._measure(list((known | changed).values()), engine)).values())

    def _score_all(
        self, new: dict[str, tuple[Location, str]], known: list[Batch], champion: Location, model: Model, engine: Engine
    ) -> dict[str, Batch]:
        """Each new file is history for the others, so their order does not matter."""
        history, scored = model.encoding.history, {}
        recent = RecentFiles(self.recipe, self.ledger, model, history, engine) if history else None
        with (self.ledger.folder / "events").temporary() as scratch:
            files = {name: file for name, (file, _) in new.items()}
            events, times = recent.events(known, files, scratch) if recent else (StoredEvents(), {})
            for name, (file, stamp) in new.items():
                scored[name] = self._score(file, stamp, name, champion, events, engine)
                scored[name].times = times.get(name)
                self._record_new(scored[name])
        if recent:
            recent.prune([*known, *scored.values()])
        return scored

    def _record_new(self, batch: Batch) -> None:
        """Scores that the ledger does not know of are taken back."""
        try:
            self.ledger.record(batch)
        except OSError:
            if batch.output:
                Location(batch.output).remove()
            raise

    def _unchanging(self, files: list[Location]) -> list[tuple[Location, str]]:
        """With their stamps. A file that is still being written is left for the next run."""
        stamps, wait = [file.stamp() for file in files], self.recipe.score.settle
        youngest = min((time.time() - (file.info().mtime_ns or 0) / 1e9 for file in files), default=wait)
        time.sleep(min(wait, max(0, wait - youngest)))
        return [(file, stamp) for file, stamp in zip(files, stamps, strict=True) if file.stamp() == stamp]

    def _score(
        self, file: Location, stamp: str, name: str, champion: Location, events: StoredEvents, engine: Engine
    ) -> Batch:
        """The output's name follows from the file alone, so doing this again after a fault adds nothing."""
        batch = Batch(name, file.path, stamp, version_of(champion), datetime.now(UTC).isoformat(timespec="seconds"))
        stem = re.sub(r"[^\w-]+", "-", file.name.split(".")[0])[:80]
        settings, output = self.recipe.score, self.out / f"{stem}-{name}.parquet"
        wanted, reading = Wanted((*settings.key, *settings.keep), settings.reasons, _gate), self.recipe.data
        try:
            model, scored = score_table(
                champion, file.path, output.path, wanted, reading, engine, settings.path, earlier=events
            )
        except InputError as error:
            batch.refusal = str(error)
            return batch
        batch.output, batch.rows, batch.notes = output.path, sum(scored.n_predicted), scored.notes
        batch.alerts = batch.rows - scored.n_predicted[0]
        usual = Provenance.load(champion).usual
        if usual.scores is not None:
            references = [each for each in (usual.scores, usual.refit_scores) if each is not None]
            counts = scored.code_counts[-1]
            batch.score_psi, chance = min(stability_index(each, counts, usual.n_scores) for each in references)
            batch.score_drifted = batch.score_psi > settings.max_psi + chance
        for i, feature in enumerate(model.encoding.public_names):
            psi, chance = stability_index(model.reference.shares[i], scored.code_counts[i], usual.n_rows)
            batch.psi[feature] = psi
            # The calendar always moves on.
            if psi > settings.max_psi + chance and not model.encoding.is_from_date(feature):
                batch.drifted.append(feature)
        return batch

    def _measure(self, batches: list[Batch], engine: Engine) -> dict[str, Batch]:
        stamp, changed, labels = self._labels_stamp(), {}, dict[str, Labels]()
        for batch in batches:
            if stamp and batch.output and batch.labels_stamp != stamp:
                model = load_once(Model.load, self.registry.place(batch.version) / "model")
                if (classes := repr(model.classes)) not in labels:
                    labels[classes] = Labels.read(self.recipe, model.classes, engine)
                quality = labels[classes].measure(Location(batch.output), list(self.recipe.score.key), model)
                if quality and quality != batch.quality:
                    changed[batch.name], batch.quality = batch, quality
                batch.labels_stamp = stamp
                self.ledger.record(batch)
        return changed
