"""Airflow's operators that call a function in another interpreter, which gets the function's source and no more."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from types import FunctionType
from typing import Any
from urllib.parse import quote, urlsplit

from dagwright.sdk.connections import Connection
from dagwright.sdk.declaring import DeclarationError, as_list
from dagwright.sdk.exceptions import FailTask, Refused, SkipTask
from dagwright.sdk.operators.branching import BaseBranchOperator
from dagwright.sdk.operators.python import PythonOperator

_IS_GENERATOR = 0x20  # inspect.CO_GENERATOR


class OtherInterpreterOperator(PythonOperator):
    def __init__(
        self,
        *,
        serializer: str | None = None,
        use_dill: bool = False,
        string_args: Iterable[str] | None = None,
        expect_airflow: bool = True,
        skip_on_exit_code: int | Container[int] | None = None,
        env_vars: Mapping[str, str] | None = None,
        inherit_env: bool = True,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        function = self.python_callable
        is_plain = isinstance(function, FunctionType) and not function.__code__.co_flags & _IS_GENERATOR
        if not is_plain or function.__name__ == "<lambda>":
            raise DeclarationError("another interpreter gets only the source. Give a `def` function, with no `yield`")
        self.serializer = serializer or ("dill" if use_dill else "pickle")
        self.string_args = string_args or ()
        self.skip_on_exit_code = [skip_on_exit_code] if isinstance(skip_on_exit_code, int) else skip_on_exit_code or ()
        self.env_vars, self.inherit_env = env_vars or {}, inherit_env

    def interpreter(self, context: Any) -> str:
        raise NotImplementedError

    def execute_callable(self, context: Any) -> Any:
        function = self.python_callable

        @functools.wraps(function)  # So that it is given the parts of the context that the function names.
        def call(*args: Any, **kwargs: Any) -> Any:
            return self._call(function, args, kwargs, context)

        self.python_callable = call
        try:
            return super().execute_callable(context)
        finally:
            self.python_callable = function

    def _call(self, function: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
        from dagwright.airflow.interpreters import call_in

        python = self.interpreter(context)
        env = {**(os.environ if self.inherit_env else {}), **self.env_vars}
        names = {"virtualenv_string_args": [str(each).strip() for each in self.string_args]}
        code, result = call_in(python, env, function, (args, kwargs), names, context, self.serializer)
        if code in self.skip_on_exit_code:
            raise SkipTask(f"the function's process exited with {code}")
        if isinstance(result, Refused):
            raise result
        if code:
            raise Refused("ProcessFailed", f"the function's process exited with {code}")
        return result


class PythonVirtualenvOperator(OtherInterpreterOperator):
    """Its `requirements` go into the manifest. `venv_cache_path` has no effect, since every try starts afresh."""

    template_fields: Sequence[str] = (*PythonOperator.template_fields, "index_urls")

    def __init__(
        self,
        *,
        requirements: Iterable[str] | str | None = None,
        python_version: str | float | None = None,
        system_site_packages: bool = True,
        pip_install_options: Sequence[str] | None = None,
        index_urls: Collection[str] | str | None = None,
        index_urls_from_connection_ids: Collection[str] | str | None = None,
        venv_cache_path: object = None,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.requirements = requirements
        self.python_version, self.system_site_packages = python_version, system_site_packages
        self.pip_install_options = pip_install_options or ()
        self.index_urls, self.index_urls_from_connection_ids = index_urls, index_urls_from_connection_ids

    def interpreter(self, context: Any) -> str:
        from dagwright.runtime.requirements import Environment

        environment = Environment(self._base(), self.system_site_packages)
        pickler = [self.serializer] if self.serializer != "pickle" and not self.system_site_packages else []
        # The manifest has those of a declared task, with their files read.
        listed = context.requirements if context["task"] is self else as_list(self.requirements)
        environment.install([*listed, *pickler], [*self.pip_install_options, *self._index_options()])
        return environment.python

    def _base(self) -> str:
        from shutil import which

        wanted, own = str(self.python_version or ""), ".".join(map(str, sys.version_info[:3]))
        if not wanted or f"{own}.".startswith(f"{wanted}."):
            return sys.executable
        if found := which(f"python{wanted}"):
            return found
        raise FailTask(f'there is Python {own}, and no python{wanted}. Give the task image="python:{wanted}"')

    def _index_options(self) -> list[str]:
        """As in Airflow, an empty list means no index at all."""
        if self.index_urls is None and not self.index_urls_from_connection_ids:
            return []
        urls = [*as_list(self.index_urls), *map(_index_url, as_list(self.index_urls_from_connection_ids))]
        return [f"--{'extra-' if at else ''}index-url={url}" for at, url in enumerate(urls)] or ["--no-index"]


def _index_url(conn_id: str) -> str:
    """Airflow's `package_index` connection has the address as its host."""
    connection = Connection.get(conn_id)
    if "://" not in (connection.host or ""):
        return connection.get_uri()
    parts = urlsplit(connection.host or "")
    login = ":".join(quote(each, safe="") for each in (connection.login, connection.password) if each)
    server = parts.netloc + (f":{connection.port}" if connection.port else "")
    path = parts.path + (f"/{connection.schema}" if connection.schema else "")
    return parts._replace(netloc=f"{login}@{server}" if login else server, path=path).geturl()


class ExternalPythonOperator(OtherInterpreterOperator):
    """`python` is an interpreter in the task's image."""

    template_fields: Sequence[str] = (*PythonOperator.template_fields, "python")

    def __init__(self, *, python: str, expect_pendulum: bool = False, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.python = python

    def interpreter(self, context: Any) -> str:
        if not (os.path.isabs(self.python) and os.access(self.python, os.X_OK)):
            raise FailTask(
                f"there is no interpreter at the absolute path {self.python}. Give the task an image= that has it, "
                "or use @task(requirements=[...])"
            )
        return str(self.python)


class BranchPythonVirtualenvOperator(BaseBranchOperator, PythonVirtualenvOperator):
    def choose_branch(self, context: Any) -> Any:
        return self.execute_callable(context)


class BranchExternalPythonOperator(BaseBranchOperator, ExternalPythonOperator):
    def choose_branch(self, context: Any) -> Any:
        return self.execute_callable(context)
