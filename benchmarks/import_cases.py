"""Time and peak memory of an import in each format, then of the reads that pages make.

python benchmarks/import_cases.py [CASES] [FORMAT ...]

Each import runs in its own process on a new SQLite database, or on RUBRIC_ORACLE_DATABASE_URL.
"""

import csv
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

FORMATS = ("jsonl", "json", "csv", "tsv", "xlsx")
COLUMNS = ("id", "input", "context", "output", "tags")
WORDS = ["refund", "order", "within", "days,", "policy", "Support", "the", "환불은", "주문", "배송"]
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def rows(count: int) -> Iterator[list[str]]:
    """Cases of about 2 KB in English and Korean, no two alike."""
    rng = random.Random(0)
    for number in range(count):
        texts = [f"{number} " + " ".join(rng.choices(WORDS, k=k)) for k in (20, 170, 100)]
        yield [f"case-{number}", *texts, f"group-{number % 20}"]


def write(path: Path, count: int) -> None:
    if path.suffix == ".xlsx":
        write_workbook(path, count)
        return
    objects = (
        json.dumps(dict(zip(COLUMNS, row, strict=True)), ensure_ascii=False) for row in rows(count)
    )
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(f"{line}\n" for line in objects)
        elif path.suffix == ".json":
            file.writelines(("," if at else "[") + line for at, line in enumerate(objects))
            file.write("]")
        else:
            writer = csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",")
            writer.writerow(COLUMNS)
            writer.writerows(rows(count))


def write_workbook(path: Path, count: int) -> None:
    """With shared strings, as Excel saves it."""

    def links(*pairs: tuple[str, str]) -> str:
        items = (f'<Relationship Id="{k}" Type="{LINKS}/{k}" Target="{to}"/>' for k, to in pairs)
        return f'<Relationships xmlns="{LINKS}">{"".join(items)}</Relationships>'

    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("_rels/.rels", links(("officeDocument", "xl/workbook.xml")))
        book.writestr(
            "xl/_rels/workbook.xml.rels",
            links(("worksheet", "worksheets/sheet1.xml"), ("sharedStrings", "sharedStrings.xml")),
        )
        book.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns="{MAIN}" xmlns:r="{LINKS}">'
            '<sheets><sheet name="Cases" r:id="worksheet"/></sheets></workbook>',
        )
        with book.open("xl/worksheets/sheet1.xml", "w") as sheet:
            sheet.write(f'<worksheet xmlns="{MAIN}"><sheetData>'.encode())
            for row in range(count + 1):
                cells = (
                    f'<c r="{"ABCDE"[at]}{row + 1}" t="s"><v>{row * 5 + at}</v></c>'
                    for at in range(5)
                )
                sheet.write(f'<row r="{row + 1}">{"".join(cells)}</row>'.encode())
            sheet.write(b"</sheetData></worksheet>")
        with book.open("xl/sharedStrings.xml", "w") as strings:
            strings.write(f'<sst xmlns="{MAIN}">'.encode())
            for table in ([list(COLUMNS)], rows(count)):
                for texts in table:
                    strings.write("".join(f"<si><t>{text}</t></si>" for text in texts).encode())
            strings.write(b"</sst>")


def measure(path: Path) -> None:
    from oracle_site.cli.startup import open_database

    open_database()
    from runs_app.datasets.cases import find_page
    from runs_app.datasets.importing import import_cases
    from runs_app.datasets.sweeping import purge

    def timed(action):
        start, cpu = time.perf_counter(), time.process_time()
        result = action()
        return result, f"{time.perf_counter() - start:.2f} s ({time.process_time() - cpu:.2f} CPU)"

    with path.open("rb") as file:
        dataset, first = timed(lambda: import_cases(file, filename=path.name, name=path.name))
        _, again = timed(lambda: import_cases(file, filename=path.name, name=path.name))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    _, search = timed(lambda: find_page(dataset.pk, dataset.cases.all(), text="absent", limit=50))
    _, removal = timed(lambda: purge(dataset.pk))
    print(
        f"{path.suffix[1:]:5} {dataset.size:,} cases: {first}, {peak} MB; again {again}; "
        f"one search request {search}; removal {removal}"
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(Path(sys.argv[2]))
    else:
        for suffix in sys.argv[2:] or FORMATS:
            with tempfile.TemporaryDirectory() as folder:
                cases = Path(folder, f"cases.{suffix}")
                write(cases, int(sys.argv[1]) if sys.argv[1:] else 100_000)
                environment = os.environ | {"RUBRIC_ORACLE_HOME": folder}
                command = [sys.executable, __file__, "--measure", str(cases)]
                subprocess.run(command, env=environment, check=True)
