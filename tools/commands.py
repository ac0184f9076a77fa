"""The command reference, from the commands' own help."""

import click

from dagwright.cli.main import COMMANDS, main


def commands_page() -> str:
    root = click.Context(main, info_name="dagwright", terminal_width=110, **main.context_settings)
    lines = ["# Commands", "", "[The command line](cli.md) shows how they work together.", ""]
    lines += [
        "| Command | |",
        "|---|---|",
        *(f"| [`{name}`](#{name}) | {what} |" for name, (_, what) in COMMANDS.items()),
    ]
    for name in COMMANDS:
        command = main.get_command(root, name)
        assert command
        lines += ["", f"## {name}", "", "```text", click.Context(command, root, name).get_help(), "```"]
    return "\n".join(lines) + "\n"
