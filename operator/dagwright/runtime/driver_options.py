"""Gives a connection's options to its driver with their types, since to a driver the text "false" is true.

Options first go into SQLAlchemy's URL as text, which is how a dialect expects those that it interprets. The `restore_`
functions then correct the keyword arguments that the dialect has made of them. They are safe to repeat.
"""

from __future__ import annotations

import json
from typing import Any

from dagwright.sdk.connections import Connection
from dagwright.sdk.exceptions import Refused

_TRUE, _FALSE = ("true", "yes", "on", "1"), ("false", "no", "off", "0", "")
_LIBPQ_FLAGS = ("keepalives", "sslcompression", "sslsni", "gssdelegation")
_MYSQL_FLAGS = ("ssl_disabled", "autocommit", "binary_prefix", "defer_connect", "named_pipe")
# Options of Airflow's hooks, which no driver knows. With one of the second kind, a hook fetches a cloud's token.
_FOR_HOOKS = ("client", "cursor", "sqlalchemy_scheme", "sqlalchemy_query")
_CLOUD_LOGIN = ("iam", "redshift", "redshift-serverless", "aws_conn_id", "azure_conn_id")


def for_driver(connection: Connection) -> dict[str, Any]:
    options = connection.extra_dejson
    if _flags(options, "iam").get("iam"):
        raise Refused(
            "InvalidConnection",
            f"the connection {connection.conn_id!r} has the option iam, which only the provider's own hook can follow. "
            "Install the provider in the image, and name that image in dagwright.toml",
        )
    return {name: value for name, value in options.items() if name not in (*_FOR_HOOKS, *_CLOUD_LOGIN)}


def names_columns(connection: Connection) -> bool:
    """Whether the connection asks for each row as a dict, as Airflow's option `cursor` does."""
    return str(connection.extra_dejson.get("cursor")).lower().endswith("dictcursor")


def as_text(options: dict[str, Any]) -> dict[str, str]:
    """A null leaves the driver's default."""
    return {name: _text(value) for name, value in options.items() if value is not None}


def restore_types(arguments: dict[str, Any], options: dict[str, Any]) -> None:
    """For any driver: an option that the dialect has passed on untouched gets its type back."""
    arguments.update({name: options[name] for name, text in as_text(options).items() if arguments.get(name) == text})


def restore_for_psycopg(arguments: dict[str, Any], options: dict[str, Any]) -> None:
    """libpq takes text, with 1 and 0 for its flags. The other two options are psycopg's own."""
    arguments.update({name: int(flag) for name, flag in _flags(options, *_LIBPQ_FLAGS).items()})
    arguments.update(_flags(options, "autocommit"))
    if "prepare_threshold" in options:
        threshold = options["prepare_threshold"]
        arguments["prepare_threshold"] = None if threshold is None else int(threshold)


def restore_for_pymysql(arguments: dict[str, Any], options: dict[str, Any]) -> None:
    arguments.update(_flags(options, *_MYSQL_FLAGS))
    if "max_allowed_packet" in arguments:
        arguments["max_allowed_packet"] = int(arguments["max_allowed_packet"])
    # SQLAlchemy moves `ssl_ca` and others into `ssl`, and PyMySQL discards `ssl` if it is given any of these three.
    for name in ("ssl_verify_cert", "ssl_verify_identity", "ssl_key_password"):
        arguments.pop(name, None)
    moved = arguments.get("ssl")
    arguments["ssl"] = _mysql_tls(options, moved if isinstance(moved, dict) else {}) or None


def _mysql_tls(options: dict[str, Any], moved: dict[str, Any]) -> dict[str, Any]:
    """All settings of TLS as PyMySQL's `ssl`. Unless that is empty, it refuses a server without TLS."""
    given = options.get("ssl")
    if isinstance(given, str) and given.lstrip().startswith("{"):
        given = json.loads(given)
    if not isinstance(given, dict):
        given = {"verify_mode": None} if _flags(options, "ssl").get("ssl") else {}
    tls = {**given, **_flags(given, "check_hostname"), **moved}
    if options.get("ssl_key_password") is not None:
        tls["password"] = _text(options["ssl_key_password"])
    checks = _flags(options, "ssl_verify_cert", "ssl_verify_identity")
    if checks.get("ssl_verify_identity"):
        tls.update(verify_mode=True, check_hostname=True)
    elif checks.get("ssl_verify_cert") or (checks and tls):
        tls.update(verify_mode=checks.get("ssl_verify_cert"), check_hostname=False)
    return tls


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _flags(options: dict[str, Any], *names: str) -> dict[str, bool]:
    words = {name: _text(options[name]).strip().lower() for name in names if options.get(name) is not None}
    for name, word in words.items():
        if word not in (*_TRUE, *_FALSE):
            raise Refused("InvalidConnection", f"the connection's option {name!r} must be true or false")
    return {name: word in _TRUE for name, word in words.items()}
