"""`semcomp submit` and `semcomp job`."""

import json
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from semcomp.errors import unknown
from semcomp.io.terminal import plain
from semcomp_jobs.client import JobClient
from semcomp_jobs.commands.options import Json
from semcomp_jobs.console import show, working

app = typer.Typer(help="See and stop submitted jobs.", no_args_is_help=True, rich_markup_mode=None)

Dashboard = Annotated[str, Option(envvar="RAY_API_SERVER_ADDRESS", help="The cluster's dashboard: http://HOST:8265.")]
JobId = Annotated[str, Argument(metavar="ID", help="As submit printed it.")]


def _recipe_argument(context: Any, command: list[str]) -> str | None:
    """The command's RECIPE, if it has one. A mistake in the command is found here, before anything is sent."""
    commands = {name: one for name, one in context.parent.command.commands.items() if name not in ("submit", "job")}
    if not command or command[0] not in commands:
        raise unknown("command to submit", command[0] if command else "", commands)
    return commands[command[0]].make_context(command[0], command[1:], context.parent).params.get("recipe")


def _line(job: dict[str, Any]) -> str:
    code = "" if job["exit_code"] is None else f" with status {job['exit_code']}"
    return plain(f"{job['id']} {job['status']}{code}: {job['command']}")


def _follow(jobs: JobClient, job: str, as_json: bool, stream: Any) -> dict[str, Any]:
    """Print the job's log as it grows, and give its final state, with what it printed under `--json` as `result`."""
    result = None
    try:
        for line in jobs.follow(job):
            print(plain(line), file=sys.stderr if as_json else stream, flush=True)
            with suppress(ValueError):
                result = json.loads(line) if line.startswith("{") else result
    except KeyboardInterrupt:
        print(f"The job goes on; to end it: semcomp job stop {job} --address {plain(jobs.address)}", file=sys.stderr)
        raise
    return jobs.status(job) | {"result": result}


def _leave_as(job: dict[str, Any], as_json: bool) -> None:
    if as_json:
        show(as_json, job, [])
    if job["status"] != "succeeded":
        print(plain(f"The job {job['id']} {job['status']}. {job['cause']}".strip()), file=sys.stderr)
        code = job["exit_code"] or 1
        raise typer.Exit(code if code > 0 else 128 - code)


def submit(
    context: typer.Context,
    command: Annotated[list[str], Argument(metavar="-- COMMAND...", help="Such as `run sst/tree-lstm --out s3://…`.")],
    address: Dashboard,
    plugins: Annotated[list[Path] | None, Option("--plugin", help="A project, wheel or .py file to send.")] = None,
    variables: Annotated[list[str] | None, Option("--env", metavar="NAME[=VALUE]", help="A variable to set.")] = None,
    no_wait: Annotated[bool, Option("--no-wait", help="Print the job's id and return.")] = False,
    as_json: Json = False,
) -> None:
    """Run a command as a job on a cluster, and end as it does."""
    stream, command = sys.stdout, command[command[0] == "semcomp" :]
    with working(as_json):
        from semcomp_jobs.runtime_env import environment_of, packed

        recipe, env = _recipe_argument(context, command), environment_of(variables or [])
        with packed(command, recipe, plugins or []) as (arguments, folder):
            jobs = JobClient(address)
            entrypoint = shlex.join(["python", "-m", "semcomp_jobs", *arguments])
            job = jobs.submit(entrypoint, folder, env, serves=command[0] == "serve")
        if not no_wait:
            print(f"Submitted {job}", file=sys.stderr)
            state = _follow(jobs, job, as_json, stream)
    if no_wait:
        show(as_json, {"id": job}, [job])
    else:
        _leave_as(state, as_json)


@app.command()
def status(
    address: Dashboard,
    job: Annotated[str | None, Argument(metavar="[ID]", help="By default every job.")] = None,
    as_json: Json = False,
) -> None:
    """Show how a job stands, or all of them."""
    with working(as_json):
        found = [JobClient(address).status(job)] if job else JobClient(address).all()
    show(as_json, found[0] if job else {"jobs": found}, list(map(_line, found)) or ["The cluster has had no jobs."])


@app.command()
def logs(
    job: JobId,
    address: Dashboard,
    follow: Annotated[bool, Option("--follow", help="Wait for the job, and end as it does.")] = False,
    as_json: Json = False,
) -> None:
    """Print what a job has printed."""
    stream = sys.stdout
    with working(as_json):
        jobs = JobClient(address)
        state = _follow(jobs, job, as_json, stream) if follow else {"id": job, "logs": jobs.logs(job)}
    if follow:
        _leave_as(state, as_json)
    else:
        show(as_json, state, map(plain, state["logs"].splitlines()))


@app.command()
def stop(job: JobId, address: Dashboard, as_json: Json = False) -> None:
    """End a job, and anything that it serves. What it has finished is kept."""
    with working(as_json):
        state = JobClient(address).stop(job)
    show(as_json, state, [_line(state)])
