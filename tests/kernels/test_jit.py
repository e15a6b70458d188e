import shutil
import subprocess
import sys
from pathlib import Path

import rarebird


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    # A file in each folder's place stops root too, which permissions would not.
    shutil.copytree(Path(rarebird.__file__).parent, tmp_path / "rarebird", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "rarebird" / "kernels" / "__pycache__").touch()
    (tmp_path / "home").touch()
    program = "from rarebird.kernels import hashing as h; print(h.__file__, h.mix(0), h.mix.stats.cache_path)"
    done = subprocess.run(
        [sys.executable, "-c", program],
        env={"HOME": str(tmp_path / "home")},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.stdout == f"{tmp_path}/rarebird/kernels/hashing.py {0xE220A8397B1DCDAF} None\n", done.stderr
