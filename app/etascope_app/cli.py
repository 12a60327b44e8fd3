"""The `etascope` command."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.progress import Progress as ProgressBar

from etascope import EtascopeError, Run, read_events, read_model, simulate
from etascope.language.expressions import Expressions
from etascope.language.parser import parse
from etascope.simulation.run import summarise_failures
from etascope.simulation.simulate import Carry
from etascope.simulation.solve import Progress


class _Commands(click.Group):
    """Anything that is not a command is a file for the window."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or (args[0] not in self.commands and not args[0].startswith("-")):
            args = ["open", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EtascopeError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="etascope", prog_name="Etascope")
def main() -> None:
    """Explore population pharmacokinetics. `etascope [FILE]` opens the window."""


@main.command("open")
@click.argument("file", required=False, type=click.Path(path_type=Path, exists=True, dir_okay=False))
def open_window(file: Path | None) -> None:
    """Open the window on a project or a model."""
    from etascope_app.display import check_display

    check_display()
    from etascope_app.launch import run_window

    raise SystemExit(run_window(file))


@contextmanager
def _progress_bar(title: str) -> Iterator[Progress]:
    console = Console(stderr=True)
    with ProgressBar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=1)
        yield lambda share: bar.update(task, completed=share) if share >= 0 else None


def _settings(assignments: tuple[str, ...]) -> dict[str, float | str]:
    values: dict[str, float | str] = {}
    for assignment in assignments:
        name, _, text = (part.strip() for part in assignment.partition("="))
        if not name or not text:
            raise EtascopeError(f"--set {assignment}: write NAME=VALUE.")
        try:
            values[name] = Expressions().read(parse(text)).value
        except EtascopeError:
            values[name] = text.strip("\"'")  # A category, such as SEX=male.
    return values


def _run(
    file: Path,
    table: Path | None,
    subjects: int | None,
    seed: int | None,
    assignments: tuple[str, ...],
    typical: bool,
    carry: Carry | None,
    progress: Progress,
) -> tuple[Run, tuple[str, ...]]:
    from etascope.formats.project_file import is_project, read_project
    from etascope.project.study import study_of

    values = _settings(assignments)
    if not is_project(file):
        model = read_model(file)
        if table is None:
            raise EtascopeError("A model needs doses and sampling times: give --events TABLE.")
        seed = 1 if seed is None else seed
        return simulate(
            model,
            read_events(table),
            subjects,
            seed,
            values=values,
            typical=typical,
            carry=carry or "locf",
            progress=progress,
        ), ()
    project = read_project(file)
    project = project.having(("seed",), project.seed if seed is None else seed).having(
        ("carry",), carry or project.carry
    )
    study = study_of(project)
    events = read_events(table) if table else study.events(study.arms[0])
    return study.simulate(events, subjects, values=values, typical=typical, progress=progress), project.keep


@main.command("simulate")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--events", "table", type=click.Path(path_type=Path), help="Doses and observations, in NONMEM's layout."
)
@click.option(
    "-n", "subjects", type=int, help="Subjects who each get the design. Default: 1, or the project's."
)
@click.option("--seed", type=int, help="Default: 1, or the project's.")
@click.option(
    "--set", "assignments", multiple=True, metavar="NAME=VALUE", help="A parameter, variance or covariate."
)
@click.option("--typical", is_flag=True, help="Set every random effect and residual to zero.")
@click.option(
    "--carry", type=click.Choice(["locf", "nocb"]), help="How covariates hold between rows. Default: locf."
)
@click.option(
    "--keep", multiple=True, metavar="NAME,NAME", help="Variables or random effects to add as columns."
)
@click.option("--nonmem", is_flag=True, help="Write text as number codes, with their key in a second file.")
@click.option(
    "-o",
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    help="The file to write: .csv, .tsv or .txt.",
)
def simulate_command(keep: tuple[str, ...], nonmem: bool, out: Path, **options: Any) -> None:
    """Simulate a data set from a project or a model."""
    from etascope.formats.dataset_file import write_dataset

    for source in (options["file"], options["table"]):
        if source and out.exists() and source.exists() and out.samefile(source):
            raise EtascopeError(f"{out} is an input. Choose another name for the result.")
    with _progress_bar("Simulating") as progress:
        run, saved = _run(**options, progress=progress)
        names = [name.strip() for listed in keep for name in listed.split(",") if name.strip()]
        write_dataset(
            run, out, [*(name for name in saved if name in run.model.variables), *names], for_nonmem=nonmem
        )
    for note in run.notes:
        click.echo(f"Note: {note}", err=True)
    if run.failures_so_far:
        click.echo(f"Warning: {summarise_failures(run.failures_so_far, len(run), shown=20)}", err=True)
