"""Large data folders. Each is filled once, and a part works on a copy, on either database."""

import os
import shutil
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from tests.support.servers import Postgres

from .harness import measure, oracle

# The first starts from a copy of the second.
BUILT_ON = {"features": "history"}


@contextmanager
def copy_of(module: str, folder: Path, options: Namespace) -> Iterator[Path]:
    """Of the data that `python -m benchmarks.MODULE HOME` stores."""
    filled, home = _filled(module, (options.history or folder).resolve()), folder / "home"
    if options.postgresql:
        with _on_postgresql(filled, home):
            yield home
    else:
        shutil.copytree(filled, home)
        os.sync()  # Otherwise the first request that writes waits for the whole copy.
        yield home


def _filled(module: str, kept: Path) -> Path:
    home, unfinished = kept / module, kept / f"{module}.unfinished"
    if not home.exists():
        shutil.rmtree(unfinished, ignore_errors=True)
        if module in BUILT_ON:
            shutil.copytree(_filled(BUILT_ON[module], kept), unfinished)
        measure(unfinished, [sys.executable, "-m", f"benchmarks.{module}", str(unfinished)])
        unfinished.rename(home)
    return home


@contextmanager
def _on_postgresql(filled: Path, home: Path) -> Iterator[None]:
    """The data gets there through a backup, and the server's files are kept for the next time."""
    import psycopg

    backup, files = home.with_name("backup.zip"), filled.with_suffix(".postgresql")
    if not files.exists():
        oracle(filled, "manage", "backup", backup, exits=(0,))
    with Postgres() as server:
        url, data = f"{server.url}/postgres", Path(server.folder, "data")
        with patch.dict(os.environ, RUBRIC_ORACLE_DATABASE_URL=url):
            if not files.exists():
                oracle(home, "manage", "restore", backup, exits=(0,))
                with psycopg.connect(url, autocommit=True) as connection:
                    connection.execute("VACUUM ANALYZE")  # As autovacuum would have by now.
                _copy_while_stopped(server, data, files)
            else:
                _copy_while_stopped(server, files, data)
            yield


def _copy_while_stopped(server: Postgres, source: Path, copy: Path) -> None:
    server.stop()
    shutil.rmtree(copy, ignore_errors=True)
    subprocess.run(["cp", "-a", source, copy], check=True)  # The server checks the files' owner.
    os.sync()
    server.start()
