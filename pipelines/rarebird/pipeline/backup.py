"""What a rerun takes from a finished run, until it has finished too."""

from dataclasses import dataclass

from rarebird.io import Location
from rarebird.io.ownership import checksums, copy_published, restore_published

_BEFORE_THE_MODEL = ("recipe.yaml", "choices.json", "data_docs", "suite.json", "features.json")
_PINNED, _METRICS = "run.json", "metrics.json"


@dataclass(frozen=True)
class Backup:
    """Holds the finished run's `files` and `steps`, and the files of a `suspended` rerun."""

    run_folder: Location

    @property
    def _folder(self) -> Location:
        return self.run_folder / "stages" / ".backup"

    @property
    def is_suspended(self) -> bool:
        return self._is_current() and (self._folder / "suspended" / _PINNED).exists()

    def _is_current(self) -> bool:
        """Whether there is one, and no later model has been published since."""
        saved = checksums(self._folder, _METRICS)
        return bool(saved) and saved == checksums(self.run_folder, _METRICS)

    def _save(self, files: Location) -> None:
        copy_published(self.run_folder, _BEFORE_THE_MODEL, files)
        (self.run_folder / _PINNED).copy(files / _PINNED)

    def _show(self, files: Location) -> None:
        restore_published(files, _BEFORE_THE_MODEL, self.run_folder)
        (files / _PINNED).copy(self.run_folder / _PINNED)

    def begin_rerun(self) -> None:
        """Take up a suspended rerun, or else back up the finished run, if there is one."""
        if (self._folder / "restoring").exists() or not self._is_current():
            self.restore()
        if self.is_suspended:
            self._show(self._folder / "suspended")
            (self._folder / "suspended" / _PINNED).remove()  # First, in case the rest is cut short.
            (self._folder / "suspended").remove()
        elif (self.run_folder / _METRICS).exists() and not self._folder.exists():
            with self._folder.create_folder() as backup:
                self._save(backup / "files")
                (self.run_folder / _METRICS).copy(backup / _METRICS)

    def keep(self, step: Location) -> None:
        if self._folder.exists() and step.exists() and not (self._folder / "steps" / step.name).exists():
            step.move(self._folder / "steps" / step.name)

    def suspend(self) -> None:
        """Show the finished run again, but keep the rerun's steps for another try."""
        if self._is_current():
            if not self.is_suspended:
                with (self._folder / "suspended").create_folder() as files:
                    self._save(files)
            self._show(self._folder / "files")

    def restore(self) -> None:
        """Give the rerun up, unless it has published its model."""
        if self._is_current():
            (self._folder / "restoring").write_text("")  # If this is cut short, the rerun can no longer be taken up.
            self._show(self._folder / "files")
            for step in (self._folder / "steps").children():
                (place := self.run_folder / "stages" / step.name).remove()
                step.move(place)
        self.discard()

    def discard(self) -> None:
        (self._folder / _METRICS).remove()  # First, so that half a backup is never restored.
        self._folder.remove()
