"""The command line, which then prints the most bytes that Spark had to send with one task."""

import atexit
from collections.abc import Callable, Sequence
from typing import Any

from pyspark import cloudpickle

from rarebird.cli import main
from rarebird.engine.spark import SparkEngine

sizes = [0]


def weighing(method: Callable[..., Any]) -> Callable[..., Any]:
    def weighed(engine: SparkEngine, task: Any, items: Sequence[Any], *others: Any) -> Any:
        sizes.append(len(cloudpickle.dumps(task)) + max(map(len, map(cloudpickle.dumps, items)), default=0))
        return method(engine, task, items, *others)

    return weighed


if __name__ == "__main__":
    for name in ("map", "reduce"):
        setattr(SparkEngine, name, weighing(getattr(SparkEngine, name)))
    atexit.register(lambda: print(max(sizes)))
    main()
