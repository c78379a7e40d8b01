from typing import BinaryIO

import click


@click.command("lint")
@click.argument("rubric", type=click.File("rb"))
def command(rubric: BinaryIO) -> None:
    """Find unclear or wasted rules in a rubric file.

    Exits with 0 when there is no finding, 1 when there are findings, and 2 when the file is not a
    valid rubric. RUBRIC may be - for standard input.
    """
    from rubrics_app.engine.lint import lint
    from rubrics_app.engine.rubric_file import MAX_FILE_BYTES, load_with_lines

    name = click.format_filename(getattr(rubric, "name", "-"))
    loaded = load_with_lines(rubric.read(MAX_FILE_BYTES + 1), name)
    findings = lint(loaded.rubric)
    for advice in findings:
        line = loaded.line_of(loaded.rubric.path_to(advice.metric, advice.rule))
        place = "/".join(filter(None, [advice.metric, advice.rule]))
        click.echo(f"{name}:{line}: {place}: {advice.message} [{advice.code}]")
        click.echo(f"    Fix: {advice.fix}")
    if findings:
        raise SystemExit(1)
    click.echo(f"{name}: no findings")
