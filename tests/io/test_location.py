import ast
import gc
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from rarebird.io.location import Location


class Litter:
    """Collecting it lets another thread run, wherever this one is."""

    def __init__(self):
        self.itself = self

    def __del__(self):
        time.sleep(0)
        ast.parse("a + b")  # As logging a traceback does.


def test_threads_can_read_arrays_while_garbage_is_collected(tmp_path):
    (file := Location.of(tmp_path / "rows.npy")).write_array(np.ones(3, [("key", "u8"), ("split", "u1")]))

    def read(_):
        Litter()
        return file.read_array().size

    usual = gc.get_threshold()
    gc.set_threshold(20)
    try:
        with ThreadPoolExecutor(3) as threads:
            assert set(threads.map(read, range(3000))) == {3}
    finally:
        gc.set_threshold(*usual)
