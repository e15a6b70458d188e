"""The Spark engine. Spark only schedules: tasks read and write their own files."""

import gc
import os
import re
import shutil
import sys
import time
import zipimport
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, Self

from py4j.protocol import Py4JJavaError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException, PySparkRuntimeError
from pyspark.java_gateway import launch_gateway
from pyspark.sql import DataFrame, SparkSession

from rarebird.engine.base import Combine, Engine, Fitted, LibraryJob, PartitionWriter
from rarebird.engine.executor_start import COMPLAINT
from rarebird.engine.launching import LOCAL_MASTER, has_executors, spark_environment, spark_settings
from rarebird.engine.shipping import ship_package
from rarebird.engine.spark_tables import export_frame, export_table
from rarebird.errors import InputError, RarebirdError


@cache
def _freeze_imports(n_modules: int) -> None:
    gc.collect()
    gc.freeze()


def _spare_the_next_task() -> None:
    """Between tasks a PySpark worker rereads its zip archives and collects garbage: 0.15 s in all."""
    for path, finder in list(sys.path_importer_cache.items()):
        if isinstance(finder, zipimport.zipimporter):
            del sys.path_importer_cache[path]
    _freeze_imports(len(sys.modules))


def _guarded(task: Callable[[Any], Any], item: Any) -> Any:
    """Return bad input as a value: raised, Spark would retry it and bury it in a Java trace."""
    try:
        return task(item)
    except InputError as error:
        return error
    finally:
        _spare_the_next_task()


def _guarded_combine(combine: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    return a if isinstance(a, InputError) else b if isinstance(b, InputError) else combine(a, b)


def _unguarded(result: Any) -> Any:
    if isinstance(result, InputError):
        raise result
    return result


class SparkEngine(Engine):
    """Starts Spark when the first task needs it, and sends the JVM's output to `log`.

    Under spark-submit the JVM is already running, and its own master and settings hold.
    """

    def __init__(self, master: str | None, settings: Mapping[str, str], log: Path, computes: bool = False) -> None:
        super().__init__()
        self._master = master or LOCAL_MASTER
        self._settings = spark_settings(self._master, settings, computes)
        self._log = log
        self._is_guest = False

    @classmethod
    def within(cls, session: SparkSession) -> Self:
        """Work in a session that is the caller's to stop."""
        engine = cls(session.sparkContext.master, {}, Path(os.devnull))
        engine._is_guest, engine._context = True, session.sparkContext
        ship_package(session.sparkContext)
        return engine

    @cached_property
    def _context(self) -> SparkContext:
        started, self._is_guest = time.perf_counter(), SparkContext._active_spark_context is not None
        ship_package(context := SparkContext.getOrCreate() if self._is_guest else self._start())
        self.starting_seconds = time.perf_counter() - started
        return context

    @cached_property
    def _submitted(self) -> Any:
        """The gateway to spark-submit's JVM, if that started this process."""
        return launch_gateway() if "PYSPARK_GATEWAY_PORT" in os.environ else None

    def _stays_here(self, items: Sequence[Any]) -> bool:
        """On one machine, a lone task would gain nothing from a worker but the time that it takes to start."""
        if len(items) != 1:
            return False
        master = SparkConf(_jvm=self._submitted.jvm).get("spark.master", "") if self._submitted else self._master
        return not has_executors(master)

    def _start(self) -> SparkContext:
        if self._submitted:
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
            return SparkContext(gateway=self._submitted)
        os.environ.update(spark_environment(self._master))
        conf = SparkConf(loadDefaults=False).setMaster(self._master).setAppName("rarebird")
        conf.setAll(list(self._settings.items()))
        self._log.parent.mkdir(parents=True, exist_ok=True)
        try:
            with self._log.open("ab") as log:
                gateway = launch_gateway(conf, {"stdout": log, "stderr": log})
            return SparkContext(conf=conf, gateway=gateway)
        except PySparkRuntimeError, Py4JJavaError:
            raise InputError(
                f"Spark did not start with master {self._master} and Java "
                f"{os.environ.get('JAVA_HOME') or shutil.which('java')}. Check the master, and that "
                f"Java is 17, 21 or 25; the cause is at the end of {self._log}."
            ) from None

    @property
    def n_slots(self) -> int:
        return self._context.defaultParallelism

    def map[Item, Result](self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if not items or self._stays_here(items):
            return list(map(task, items))
        results = self._context.parallelize(items, len(items)).map(partial(_guarded, task))
        return [_unguarded(result) for result in self._watch(results.collect, len(items))]

    def reduce[Item, Result](
        self, task: Callable[[Item], Result], items: Sequence[Item], combine: Combine[Result]
    ) -> Result:
        if self._stays_here(items):
            return task(items[0])
        # Several items a partition, so that most results are combined where they are made.
        n_partitions = min(len(items), 2 * self.n_slots)
        results = self._context.parallelize(items, n_partitions).map(partial(_guarded, task))
        action = partial(results.treeReduce, partial(_guarded_combine, combine))
        return _unguarded(self._watch(action, n_partitions))

    def export_table(self, address: str, write: PartitionWriter) -> None:
        export_table(SparkSession(self._context), address, write)

    def export_frame(self, frame: DataFrame, write: PartitionWriter) -> None:
        export_frame(frame, "the frame", write)

    def fit_library(self, job: LibraryJob) -> Fitted:
        from rarebird.engine.libraries import fit_library  # Slow to import.

        return fit_library(SparkSession(self._context), job)

    def close(self) -> None:
        # spark-submit stops its own context on the way out, and sooner.
        if "_context" in vars(self) and not self._is_guest and not self._submitted:
            self._context.stop()

    def _watch(self, action: Callable[[], Any], n_tasks: int) -> Any:
        """Run a Spark action, reporting its progress meanwhile."""
        tracker = self._context.statusTracker()
        self.on_progress(0, n_tasks)
        with ThreadPoolExecutor(1) as waiter:
            job = waiter.submit(action)
            try:
                while not wait([job], timeout=0.5).done:
                    for stage in filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())):
                        self.on_progress(stage.numCompletedTasks, stage.numTasks)
            except KeyboardInterrupt:
                self._context.cancelAllJobs()
                raise
        self.on_progress(n_tasks, n_tasks)
        try:
            return job.result()
        except (Py4JJavaError, PySparkException) as error:  # The latter once the process has had an SQL session.
            cause = str(error.java_exception.getMessage() if isinstance(error, Py4JJavaError) else error)
            cause = cause.split("\n\tat ")[0]
            if complaint := re.search(f"ImportError: ({COMPLAINT}.*)", cause):
                raise InputError(complaint[1]) from None
            # A full disk or a store that is down needs no trace; a fault in the code does.
            if outside := re.search(
                r"^(?:OS|Permission|FileNotFound|Memory)Error: (.*)\s*(SQLSTATE: \w+\s*)?\Z", cause, re.MULTILINE
            ):
                cause = outside[1]
            raise RarebirdError(f"A Spark job failed; finished stages are kept for a rerun.\n{cause}") from None
