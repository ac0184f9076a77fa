"""The format of kubeconfig files, and how several are merged."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    AfterValidator,
    Base64Bytes,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel

from dagwright.kube.access.errors import AccessError


def _beside_the_file(path: str, info: ValidationInfo) -> str:
    assert info.context
    return os.path.normpath(info.context["file"].parent / path) if path else ""


def _command(command: str, info: ValidationInfo) -> str:
    """A bare name is left to be found on PATH."""
    return _beside_the_file(command, info) if os.sep in command else command


_File = Annotated[str, AfterValidator(_beside_the_file)]


class Section(BaseModel):
    """As in Go, unknown fields are ignored, and null is the same as a missing field."""

    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", "-"), defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


class _Extension(Section):
    name: str = ""
    extension: Any = None


class Cluster(Section):
    server: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: _File = ""
    certificate_authority_data: Base64Bytes = b""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[_Extension] = []


class _Variable(Section):
    name: str = ""
    value: str = ""


class Exec(Section):
    model_config = ConfigDict(alias_generator=to_camel)

    api_version: str = ""
    command: Annotated[str, AfterValidator(_command)] = ""
    args: list[str] = []
    env: list[_Variable] = []
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: str = ""


class AuthProvider(Section):
    name: str = ""
    config: dict[str, str | None] = {}


class User(Section):
    token: str = ""
    token_file: _File = Field(default="", alias="tokenFile")
    username: str = ""
    password: str = ""
    client_certificate: _File = ""
    client_certificate_data: Base64Bytes = b""
    client_key: _File = ""
    client_key_data: Base64Bytes = b""
    as_user: str = Field(default="", alias="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str] | None] = {}
    exec: Exec | None = None
    auth_provider: AuthProvider | None = None


class Context(Section):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Entry(Section):
    """An item of `clusters`, `users` or `contexts`, which has the one field that its list is named for."""

    name: str = ""
    cluster: Cluster = Field(default_factory=Cluster)
    user: User = Field(default_factory=User)
    context: Context = Field(default_factory=Context)


class _Document(Section):
    kind: Literal["Config", ""] = ""
    current_context: str = ""
    clusters: list[_Entry] = []
    users: list[_Entry] = []
    contexts: list[_Entry] = []


@dataclass
class Kubeconfig:
    current_context: str = ""
    clusters: dict[str, Cluster] = field(default_factory=dict)
    users: dict[str, User] = field(default_factory=dict)
    contexts: dict[str, Context] = field(default_factory=dict)
    user_files: dict[str, Path] = field(default_factory=dict)
    """The file that each user came from."""


def kubeconfig_files() -> list[Path]:
    if listed := os.environ.get("KUBECONFIG"):
        return [Path(name).absolute() for name in listed.split(os.pathsep) if name]
    return [Path(os.path.expanduser("~/.kube/config"))]  # noqa: PTH111  (pathlib's raises where there is no home)


def merge(files: Iterable[Path]) -> Kubeconfig:
    """The first file that has `current-context`, or an entry of some name, gives all of it. Missing files are empty."""
    merged = Kubeconfig()
    for file in files:
        document = _read(file)
        merged.current_context = merged.current_context or document.current_context
        merged.clusters = {each.name: each.cluster for each in document.clusters} | merged.clusters
        merged.users = {each.name: each.user for each in document.users} | merged.users
        merged.contexts = {each.name: each.context for each in document.contexts} | merged.contexts
        merged.user_files = {each.name: file for each in document.users} | merged.user_files
    return merged


def file_or_data(name: str, file: str, data: bytes) -> bytes:
    """The content of the field `name` or of its twin `name`-data."""
    if file and data:
        raise AccessError(f"both {name} and {name}-data are set. Remove one")
    try:
        return Path(file).read_bytes() if file else data
    except OSError as error:
        raise AccessError(f"cannot read the {name} {file}: {error.strerror}") from None


def first_problem(error: ValidationError) -> str:
    """The field and what is wrong with it, but never the value, which may be a secret."""
    found = error.errors()[0]
    message = "must be a mapping" if found["type"] == "model_type" else found["msg"]
    return f"{'.'.join(map(str, found['loc']))}: {message}".removeprefix(": ")


def update_auth_provider(file: Path, user: str, values: Mapping[str, str]) -> None:
    """Writes values into a user's `auth-provider.config`. It edits YAML nodes, so other values keep their spelling."""
    lock = Path(f"{file}.lock")  # kubectl takes the same one.
    lock.touch(exist_ok=False)
    try:
        root = next(yaml.compose_all(_text_of(file), _Loader))
        entry = next(each for each in _child(root, "users").value if _child(each, "name").value == user)
        config = _child(_child(_child(entry, "user"), "auth-provider"), "config")
        config.value = [pair for pair in config.value if pair[0].value not in values]
        config.value += [(_quoted(key), _quoted(value)) for key, value in values.items()]
        text = yaml.serialize(root, allow_unicode=True, width=2**31 - 1)
        # In place, which keeps the file's owner, mode and links.
        with file.open("r+", encoding="utf-8") as opened:
            opened.write(text)
            opened.truncate()
    except (StopIteration, yaml.YAMLError):
        raise OSError("its auth-provider is not where it is expected") from None
    finally:
        lock.unlink()


def _child(mapping: yaml.Node, key: str) -> Any:
    return next(value for name, value in mapping.value if name.value == key)


def _quoted(text: str) -> yaml.ScalarNode:
    return yaml.ScalarNode("tag:yaml.org,2002:str", text, style='"')


class _Loader(yaml.SafeLoader):
    """To kubectl a date or `12:30` is text, and may well be a name."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if isinstance(node, yaml.ScalarNode) and (node.tag.endswith((":timestamp", ":value")) or ":" in node.value):
            return node.value
        return super().construct_object(node, deep)


def _text_of(file: Path) -> bytes:
    text = file.read_bytes()
    # JSON may be indented with tabs, which PyYAML refuses.
    return text.replace(b"\t", b" ") if text.lstrip().startswith(b"{") else text


def _read(file: Path) -> _Document:
    try:
        data = next(yaml.load_all(_text_of(file), _Loader), None)
        document = _Document.model_validate(data or {}, context={"file": file})
    except FileNotFoundError:
        return _Document()
    except OSError as error:
        raise AccessError(f"{file}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, which may hold a token.
        raise AccessError(
            f"{file}:{error.problem_mark.line + 1 if error.problem_mark else 1}: {error.problem}"
        ) from None
    except yaml.YAMLError:
        raise AccessError(f"{file}: is not a text file") from None
    except ValidationError as error:
        raise AccessError(f"{file}: {first_problem(error)}") from None
    for kind, entries in ("clusters", document.clusters), ("users", document.users), ("contexts", document.contexts):
        if repeated := [name for name, count in Counter(each.name for each in entries).items() if count > 1]:
            raise AccessError(f'{file}: two {kind} are named "{repeated[0]}"')
    return document
