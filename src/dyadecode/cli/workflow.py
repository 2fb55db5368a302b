"""The commands that plan a study and report it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dyadecode.cli.application import PLAN_AND_REPORT, SET_UP, app
from dyadecode.cli.options import Jobs, Json, StudyPath, split_commas, with_shared_options

if TYPE_CHECKING:
    from dyadecode.evaluate.result import Result
    from dyadecode.workflow.run import Run


@app.command(rich_help_panel=SET_UP)
def demo(
    out: Annotated[Path, typer.Option(help="The folder for the simulated study.")] = Path(
        "dyadecode-demo"
    ),
    signature: Annotated[
        str, typer.Option(help="The trace to plant: none, universal, person, dyad or history.")
    ] = "dyad",
    seed: Annotated[int, typer.Option(help="Seeds the simulation.")] = 0,
    jobs: Jobs = None,
) -> None:
    """Simulate a study as raw EEG, analyse it, and write its report."""
    from dyadecode.workflow import demo

    typer.secho("Simulating raw EEG: no one's brain was recorded.", bold=True)
    outcome, truth = demo.demo(out, signature=signature, seed=seed, jobs=jobs)
    typer.echo(f"\n{truth.description}\n")
    _print_run(outcome, truth.expected)


@app.command(rich_help_panel=PLAN_AND_REPORT)
@with_shared_options
def run(
    study: StudyPath,
    skip: Annotated[
        list[str] | None,
        typer.Option(metavar="ANALYSIS", help="Leave this out. Repeat it, or list with commas."),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the results alone, as JSON.")
    ] = False,
    **options: Any,
) -> None:
    """Run every analysis that the design allows, and write the report."""
    from dyadecode.workflow.run import run

    outcome = run(study, skip=split_commas(skip or []), **options)
    if as_json:
        typer.echo(outcome.to_json())
    else:
        _print_run(outcome)


@app.command(rich_help_panel=PLAN_AND_REPORT)
def report(study: StudyPath) -> None:
    """Rebuild the HTML report from saved results, without refitting."""
    from dyadecode.workflow.run import write_report

    typer.echo(f"Report: {write_report(study)}")


@app.command(rich_help_panel=PLAN_AND_REPORT)
@with_shared_options
def freeze(
    study: StudyPath,
    hypotheses: Annotated[
        str, typer.Option(help="The confirmatory tests, with commas.")
    ] = "h1,h2,h3",
    dyads: Annotated[
        int | None,
        typer.Option(help="The planned sample size.", show_default="those in the study now"),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Supersede an earlier plan, on the record.")
    ] = False,
    **options: Any,
) -> None:
    """Fix hypotheses, settings, exclusions, sample size and seed in a hashed plan."""
    from dyadecode.study.plan import PLAN_NAME
    from dyadecode.study.study import open_study
    from dyadecode.workflow.freeze import freeze
    from dyadecode.workflow.saved import output_folder

    opened = open_study(study)
    names = split_commas([hypotheses])
    plan = freeze(opened, hypotheses=names, dyads=dyads, replace=replace, **options)
    typer.echo(
        f"Froze {', '.join(plan.hypotheses).upper()} for {plan.dyads} dyads, "
        f"with seed {plan.settings['seed']}."
    )
    typer.echo(" ".join(plan.caveats()) or "The study had no saved results when it was frozen.")
    typer.echo(f"Plan: {output_folder(opened) / PLAN_NAME}\nSHA-256: {plan.hash}")
    typer.echo("Deposit the plan or its hash with a registry: only that proves its date.")


@app.command(rich_help_panel=PLAN_AND_REPORT)
@with_shared_options
def power(
    study: Annotated[
        Path | None, typer.Argument(metavar="[STUDY]", help="Use this study's design and noise.")
    ] = None,
    hypothesis: Annotated[
        str | None, typer.Option(help="h1, h2 or h3.", show_default="h1; h2 with --gain")
    ] = None,
    auroc: Annotated[float | None, typer.Option(help="H1's effect.", show_default="0.53")] = None,
    gain: Annotated[
        float | None, typer.Option(help="The effect of H2 or H3.", show_default="0.03")
    ] = None,
    dyads: Annotated[int | None, typer.Option(help="Pairs of people.", show_default="12")] = None,
    trials: Annotated[
        int | None, typer.Option(help="Trials for each deceiver.", show_default="240")
    ] = None,
    alpha: Annotated[float, typer.Option(help="The threshold for p.")] = 0.05,
    simulations: Annotated[
        int | None, typer.Option(help="Studies to simulate.", show_default="240; 90 with STUDY")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="The folder for the result and its figure.",
            show_default="the study's derivatives, or dyadecode-power",
        ),
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Simulate the chance that a real test finds an effect, and the dyads needed for 80%."""
    from dyadecode.analyses.power import power
    from dyadecode.report import save_figures
    from dyadecode.study.study import open_study

    result = power(
        study,
        hypothesis=hypothesis,
        auroc=auroc,
        gain=gain,
        dyads=dyads,
        trials=trials,
        alpha=alpha,
        simulations=simulations,
        **options,
    )
    if as_json:
        typer.echo(result.to_json(details=True))
    else:
        _print_power(result)
    folder = out or (study and open_study(study).derivatives) or Path("dyadecode-power")
    result.save(folder / "power.json")
    typer.echo(f"Figure: {save_figures(result, folder)[0]}", err=True)


def _print_power(result: "Result") -> None:
    from dyadecode.cli.printing import plain_table, terminal

    console = terminal()
    if "power" in result.tables:
        grid = result.tables["power"].pivot(index="dyads", columns="trials", values="power")
        table = plain_table("dyads", *(f"{trials:,} trials" for trials in grid))
        for dyads, row in grid.iterrows():
            table.add_row(str(dyads), *(f"{chance:.0%}" for chance in row))
        console.print(table)
    console.print(result.conclusion, style="bold", soft_wrap=True)
    forms = {"power": ".0%", "smallest_effect": ".3f", "dyads_needed": ".0f"}
    errors = [
        f"{part.analysis.replace('_', ' ')} "
        + " to ".join(format(end, forms[part.analysis]) for end in part.ci)
        for part in (result, *result.parts.values())
        if part.ci
    ]
    if errors:
        console.print(f"Simulation error (95%): {'; '.join(errors)}.", soft_wrap=True)


def _print_run(outcome: "Run", planted: dict[str, bool] | None = None) -> None:
    from rich.table import Table

    from dyadecode.cli.printing import plain_table, terminal
    from dyadecode.report import wording

    console = terminal()
    headings = ["Hypothesis", *(["Planted"] if planted else []), "Answer", "Effect", "p"]
    table = plain_table(*headings)
    for name, label in wording.HYPOTHESES.items():
        result = outcome.results.get(name)
        truth = ["yes" if planted[name] else "no"] if planted else []
        numbers = [wording.effect(result), wording.p_value(result.p)] if result else []
        table.add_row(label, *truth, wording.verdict(result), *numbers)
    console.print(table)
    lines = Table.grid(padding=(0, 2))
    lines.add_column(style="bold", no_wrap=True)
    for name, result in outcome.results.items():
        status = f" ({result.plan['status'].capitalize()}.)" if result.plan else ""
        lines.add_row(name, f"{result.conclusion}{status}")
    for name, reason in outcome.skipped.items():
        lines.add_row(name, f"Skipped. {reason}", style="dim")
    console.print(lines, "")
    notes = (note for result in outcome.results.values() for note in result.notes)
    for note in dict.fromkeys(notes):
        console.print(f"Note: {note}", style="yellow")
    typer.echo(f"Report: {outcome.report}")
