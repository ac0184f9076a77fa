"""The errors that end a command, each with its exit code."""

import click

RUN_FAILED = 1


class BadInputError(click.ClickException):
    exit_code = 2


class UnreachableError(click.ClickException):
    exit_code = 3
