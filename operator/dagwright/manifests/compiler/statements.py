"""Airflow takes SQL as a script with the driver's placeholders. A `sql` task takes statements with named ones."""

import itertools


def split(script: str) -> list[str]:
    """A script with a Jinja block stays whole, as the block may span statements."""
    if "{%" in script or ";" not in script.strip().rstrip(";"):
        return [script.strip()]
    import sqlparse

    pieces = sqlparse.split(script)
    return [piece for piece in pieces if sqlparse.format(piece, strip_comments=True).strip(" ;\n")]


def number_parameters(statement: str) -> str:
    """Turns each `%s` and `?` outside quotes and comments into `:p1`, `:p2` and so on."""
    from sqlparse import lexer, tokens

    numbers = itertools.count(1)
    return "".join(
        f":p{next(numbers)}" if kind is tokens.Name.Placeholder and text in ("%s", "?") else text
        for kind, text in lexer.tokenize(statement)  # type: ignore[no-untyped-call]
    )
