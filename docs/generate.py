"""Writes docs/reference.md from the code. Run it with `make docs`."""

import inspect
from pathlib import Path
from typing import Any, NamedTuple

import typer

import frugal_core
from frugal_core.cli import COMMANDS, _app

PAGE = Path(__file__).with_name("reference.md")

INTRODUCTION = """\
# Commands, flags and Python names

`make docs` writes this page from the code, so don't edit it. [The command line](cli.md) has the JSON, exit statuses and
environment variables. A flag that takes a `list` may be repeated."""

PYTHON_INTRODUCTION = """\
## Python names

All that `frugal_core` exports, with their parameters. [The Python API](python.md) says what each does, and which
fields of a result are public."""

# Flags that the same commands share are listed once, if their first is named here. All others stay with each command.
SHARED = {
    "--strategy": "Strategy flags",
    "--by": "Grouping flags",
    "--file": "Live trace flags",
    "--max-branches": "Voting flags",
    "--model": "Model flags",
    "--temperature": "Sampling flags",
    "--price": "Money flags",
}


class Flag(NamedTuple):
    name: str
    usage: str
    default: str
    help: str


def describe(parameter: Any, context: typer.Context) -> Flag:
    """An option or an argument, as `--help` shows it."""
    if parameter.param_type_name == "argument":
        usage = parameter.metavar or parameter.name.upper()
    else:
        usage = ", ".join([*parameter.opts, *parameter.secondary_opts])
        usage += "" if parameter.is_flag else f" {parameter.display_type_rich(context)}"
    if parameter.required:
        default = "required"
    elif isinstance(parameter.default, bool):
        default = "on" if parameter.default else ""
    else:
        default = "" if parameter.default in (None, "", ()) else f"`{parameter.default}`"
    return Flag(parameter.opts[0], f"`{usage}`", default, parameter.help or "")


def read_command(name: str) -> tuple[str, list[Flag]]:
    """Its summary and its flags."""
    command = typer.main.get_group(_app([name])).commands[name]
    context = typer.Context(command)
    return (command.help or "").partition("\n")[0], [describe(parameter, context) for parameter in command.params]


def shared_groups(flags: dict[str, list[Flag]]) -> dict[str, list[Flag]]:
    """The groups of `SHARED`, by title."""
    groups: dict[tuple[str, ...], list[Flag]] = {}
    for flag in dict.fromkeys(flag for each in flags.values() for flag in each):
        groups.setdefault(tuple(name for name in flags if flag in flags[name]), []).append(flag)
    return {SHARED[group[0].name]: group for names, group in groups.items() if names[1:] and group[0].name in SHARED}


def link(heading: str) -> str:
    return f"[{heading}](#{heading.lower().replace(' ', '-')})"


def table(flags: list[Flag]) -> str:
    rows = [" | ".join(cell.replace("|", r"\|") for cell in (flag.usage, flag.default, flag.help)) for flag in flags]
    return "\n".join(["| Flag | Default | |", "|---|---|---|", *(f"| {row} |" for row in rows)])


def signature(name: str) -> str:
    try:
        parameters = inspect.signature(getattr(frugal_core, name)).parameters.values()
    except (TypeError, ValueError):  # A module, a value or an exception.
        return name
    bare = (str(each.replace(default=each.empty, annotation=each.empty)) for each in parameters)
    return f"{name}({', '.join(bare)})"


def reference() -> str:
    commands = {name: read_command(name) for name in COMMANDS}
    groups = shared_groups({name: flags for name, (_, flags) in commands.items()})
    shared = {flag for group in groups.values() for flag in group}
    parts = [INTRODUCTION, " · ".join(map(link, [*commands, "Shared flags", "Python names"])), "## Commands"]
    for name, (summary, flags) in commands.items():
        parts += [f"### {name}", summary, table([flag for flag in flags if flag not in shared])]
        if titles := [link(title) for title, group in groups.items() if group[0] in flags]:
            parts.append(f"Also: {', '.join(titles)}.")
    parts.append("## Shared flags")
    for title, group in groups.items():
        takers = [link(name) for name, (_, flags) in commands.items() if group[0] in flags]
        parts += [f"### {title}", f"For {', '.join(takers)}.", table(group)]
    parts += [PYTHON_INTRODUCTION, "\n".join(f"- `{signature(name)}`" for name in sorted(frugal_core.__all__))]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
