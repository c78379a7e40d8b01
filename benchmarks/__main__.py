"""Measure the speed goals and the gate's error rates: python -m benchmarks [PART ...]"""

import argparse
import tempfile
from pathlib import Path

from . import (
    chats,
    comparisons,
    editing,
    features,
    gates,
    imports,
    pages,
    projects,
    python,
    runs,
    unusual,
)

PARTS = {
    "race": runs.race,
    "target": runs.with_a_target,
    "python": python.main,
    "scale": runs.scale,
    "start": runs.start_up,
    "imports": imports.main,
    "editing": editing.main,
    "chats": chats.main,
    "unusual": unusual.main,
    "pages": pages.main,
    "projects": projects.main,
    "features": features.main,
    "comparisons": comparisons.main,
    "gates": gates.main,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"Of: {', '.join(PARTS)}.")
    parser.add_argument("--peer", metavar="PYTHON", help="One that has arize-phoenix-evals.")
    parser.add_argument("--history", type=Path, help="Keep the large data folders here.")
    parser.add_argument("--postgresql", action="store_true", help="Serve those from PostgreSQL.")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"There is no part {unknown.pop()}.")
    for name in options.parts or PARTS:
        print(f"\n# {name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder), options)


main()
