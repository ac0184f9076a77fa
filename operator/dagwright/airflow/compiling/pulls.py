"""Makes the `xcom_pull` calls in an Airflow file's templates follow the rules of its version."""

import re

_TOKENS = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(?P<pull>\.xcom_pull\s*\()|[()]""", re.DOTALL)


def with_version(tag: str, airflow: int) -> str:
    """Adds the argument `airflow` to each call in one `{{ }}` or `{% %}`."""
    open_calls: list[bool] = []

    def rewrite(token: re.Match[str]) -> str:
        if token["pull"] or token[0] == "(":
            open_calls.append(bool(token["pull"]))
        elif token[0] == ")" and open_calls and open_calls.pop():
            needs_comma = not tag[: token.start()].rstrip().endswith(("(", ","))
            return f"{', ' * needs_comma}airflow={airflow})"
        return token[0]

    return _TOKENS.sub(rewrite, tag) if "xcom_pull" in tag else tag
