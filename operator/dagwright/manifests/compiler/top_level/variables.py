"""`Variable.get` at a file's top level. It gives the settings' value, or else a template that cannot shape the DAG."""

import json
import re
from typing import Any
from urllib.parse import unquote_plus

from dagwright.manifests.compiler.top_level.placeholders import Placeholder, issued, within
from dagwright.manifests.compiler.top_level.secrets import Hidden, reference, texts_in
from dagwright.manifests.settings import SETTINGS_FILE, ProjectSettings, SecretKey
from dagwright.manifests.variables import secrets_in, variables_in_template
from dagwright.resources.problems import suggestion
from dagwright.runtime.frozen import replace_at
from dagwright.sdk.declaring import DeclarationError
from dagwright.sdk.exceptions import NotFound
from dagwright.sdk.params import NOT_SET
from dagwright.sdk.references import member
from dagwright.sdk.template_text import is_template
from dagwright.sdk.variables import environment_name, initial_name

_WHOLE_VALUE = re.compile(r"""\{\{\s*var\.value(?:\.(\w+)|\[["']([^"']+)["']\]|\.get\(["']([^"']+)["']\))\s*\}\}""")
_SPLIT = (
    ". If only some keys of its JSON are secret, split the variable: keep those in the Secret, and put the rest "
    "among the plain variables under another name"
)


class Deferred(Placeholder):
    """The template that gives a variable's value, or a part of its JSON, when a task runs."""

    _expression: str

    @classmethod
    def of(cls, expression: str, advice: str, may_be_none: bool = False) -> "Deferred":
        self = cls.issue(f"{{{{ {expression} }}}}", advice)
        self._expression, self.may_be_none = expression, may_be_none
        return self

    def __getitem__(self, key: Any) -> "Deferred":
        self._check_is_json(key)
        return Deferred.of(member(self._expression, key), self.advice, may_be_none=True)

    def get(self, key: str, default: object = None) -> "Deferred":
        self._check_is_json(key)
        return Deferred.of(f"{self._expression}.get({key!r}, {default!r})", self.advice, may_be_none=True)

    def _check_is_json(self, key: object) -> None:
        if not self._expression.startswith("var.json") or isinstance(key, slice):
            self.reject()


class HiddenJson(Hidden):
    def __getitem__(self, key: Any) -> Hidden:
        return HiddenJson.of(f"a part of {self.subject.removeprefix('a part of ')}", None, _SPLIT)

    def get(self, key: str, default: object = None) -> Hidden:
        return self[key]

    def __bool__(self) -> bool:
        self.reject()


class Variables:
    def __init__(self, settings: ProjectSettings) -> None:
        self._values, self._environment = settings.variables, settings.environment
        self.frozen: dict[str, dict[str, Any]] = {}
        """What the file has read, in the form that `runtime.frozen` takes."""

    def get(
        self, key: str, default: Any = NOT_SET, deserialize_json: bool = False, *, default_var: Any = NOT_SET
    ) -> Any:
        default = default_var if default is NOT_SET else default
        if isinstance(key, Placeholder):
            key.reject()
        given = self._environment.get(environment_name(key))
        initial = self._environment.get(initial_name(key)) if given is None else None
        if isinstance(given or initial, SecretKey):
            # A task may have replaced an initial value, so no reference to its Secret can stand for the variable.
            subject, source = f"the variable {key!r}", given if isinstance(given, SecretKey) else None
            if deserialize_json:
                return HiddenJson.of(f"the JSON of {subject}", None, _SPLIT)
            return Hidden.of(subject, source, _SPLIT)
        if isinstance(initial, str):
            return self._known(key, initial, default, deserialize_json)
        if isinstance(given, str):
            return json.loads(given) if deserialize_json else given
        if self._values is None:
            return _deferred(key, default, deserialize_json, _unknown(key))
        if key not in self._values:
            self.frozen[key] = {"text": None}
            if default is NOT_SET:
                raise NotFound(f"no variable {key!r}.{suggestion(key, self._values)} Add it to the settings' variables")
            return default
        return self._known(key, self._values[key], default, deserialize_json)

    def _known(self, key: str, text: str, default: Any, as_json: bool) -> Any:
        if not (secrets := secrets_in(key, text)):
            self.frozen[key] = {"text": text}
            return json.loads(text) if as_json else text
        whole = _deferred(key, NOT_SET, as_json, _secret(key))
        if not as_json or secrets == [()]:
            return whole
        self.frozen[key] = {"text": json.dumps(replace_at(json.loads(text), secrets, None)), "secrets": secrets}
        return replace_at(json.loads(text), secrets, whole)

    def with_references(self, env: dict[str, Any]) -> dict[str, Any]:
        """Has the kubelet set each entry that is only the template of a variable in a Secret."""
        found = {name: _WHOLE_VALUE.fullmatch(text) for name, text in env.items() if isinstance(text, str)}
        keys = {name: "".join(match.groups("")) for name, match in found.items() if match}
        sources = {name: self._environment.get(environment_name(key)) for name, key in keys.items()}
        return env | {name: reference(each) for name, each in sources.items() if isinstance(each, SecretKey)}

    def only_in_pod(self, template: str) -> list[str]:
        """The variables in a template that the operator lacks, since only a pod's environment has them."""
        given = {
            key: self._environment.get(environment_name(key), self._environment.get(initial_name(key)))
            for key in variables_in_template(template)
        }
        return [key for key, value in given.items() if value not in (None, (self._values or {}).get(key))]

    def check_templates(self, fields: dict[str, Any]) -> None:
        for text in texts_in(fields) if issued else ():
            if "%7B%7B" in text and (placeholder := within(unquote_plus(text))):
                placeholder.reject()  # It has been quoted for a URL, and is no template any more.
        if not any(environment_name("") in name for name in self._environment):
            return
        for key in (key for text in texts_in(fields) if is_template(text) for key in self.only_in_pod(text)):
            if environment_name(key) not in self._environment:
                raise DeclarationError(
                    f"a template cannot read the variable {key!r} here, since only a task that runs Python gets its "
                    f"initial value. Read it in one. If it is no secret, move {initial_name(key)} from [env] to the "
                    "ConfigMap of initial values"
                )
            raise DeclarationError(
                f"a template cannot read the variable {key!r} here, since only the pod has it. Make it the whole value "
                "of one of the task's environment variables. If it is no secret, move it from [env] to the variables"
            )


def _deferred(key: str, default: Any, as_json: bool, advice: str) -> Deferred:
    variables = "var.json" if as_json else "var.value"
    if default is NOT_SET:
        return Deferred.of(member(variables, key), advice)
    written = json.loads(json.dumps(default, default=str))
    return Deferred.of(f"{variables}.get({key!r}, {written!r})", advice, may_be_none=not isinstance(default, str))


def _unknown(key: str) -> str:
    return (
        f"the variable {key!r} has no value until a task runs, so the DAG's shape cannot depend on it. Give Airflow's "
        f'export as `variables = "FILE"` in {SETTINGS_FILE} or as --variables, or read it inside a task'
    )


def _secret(key: str) -> str:
    return (
        f"the variable {key!r} seems to hold a secret, which is never written into a manifest, so the DAG's shape "
        f"cannot depend on it. Read it inside a task. If it is no secret, set {environment_name(key)} under [env]"
    )
