"""Airflow's methods for an object's templates, which providers' classes call and override."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dagwright.sdk.fields import fields_of, jinja, rendered_in_pod

if TYPE_CHECKING:
    from jinja2 import Environment

    from dagwright.sdk.dags import DAG


class Templated:
    template_fields: Sequence[str] = ()
    """The attributes that are templates, or that hold other tasks' results."""
    template_ext: Sequence[str] = ()
    """A templated value with one of these endings names a file that holds the template."""
    _is_rendered = False

    def get_template_env(self, dag: DAG | None = None) -> Environment:
        return dag.get_template_env() if dag else jinja()

    def prepare_template(self) -> None:
        """Runs once the object is built, before its templates are rendered."""

    def render_template(
        self, content: Any, context: Mapping[str, Any], jinja_env: Environment | None = None, seen_oids: object = None
    ) -> Any:
        return rendered_in_pod(content, context, jinja_env)

    def render_template_fields(self, context: Mapping[str, Any], jinja_env: Environment | None = None) -> None:
        self._do_render_template_fields(self, fields_of(self), context, jinja_env, set())

    def _do_render_template_fields(
        self, parent: Any, names: Iterable[str], context: Mapping[str, Any], jinja_env: Environment | None, _: object
    ) -> None:
        for name in () if self._is_rendered else names:
            setattr(parent, name, self.render_template(getattr(parent, name), context, jinja_env))

    def after_rendering(self, context: Mapping[str, Any]) -> None:
        """Runs what a subclass adds to the rendering. The fields have their values, and are not rendered again."""
        self._is_rendered = True
        try:
            self.render_template_fields(context)
        finally:
            self._is_rendered = False
