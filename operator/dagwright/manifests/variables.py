"""Reads the values of variables from Airflow's export or from ConfigMaps, and tells which of them are secrets."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dagwright.manifests.documents import DocumentError, read_documents
from dagwright.resources.problems import FieldPath

_SECRET_NAME = re.compile(
    r"(?i)pass(w(or)?d|phrase)|secret|token$|authorization|keyfile_dict|(api|access|private|fernet)[_-]?key"
    r"|(^|[_.-])(pwd?|pass)($|[_.-])|(account|encryption|signing|ssh|hmac|licen[sc]e)[_-]?key$"
)
# Such a variable often has only the path of a key's file.
_CREDENTIALS_NAME = re.compile(r"(?i)cred(s|entials?)$")
# Such a name says where a secret is kept.
_POINTER_NAME = re.compile(r"(?i)[_.-](name|path|file|url|uri|dir|arn|conn(ection)?(_id)?|table|dataset|bucket)$")
_SETTINGS_SUFFIXES = ("", ".cfg", ".conf", ".env", ".ini", ".json", ".properties", ".toml", ".txt", ".yaml", ".yml")
# A line of YAML, TOML, INI or .env. A value that starts with { or $ is still to be filled in.
_SETTING = re.compile(
    r"""(?m)^[ \t-]*(?:export )?([\w.][\w.-]*)[ \t]*[:=][ \t]*["']?(?!(?:null|true|false)\b)([^\s"'{$#].*)"""
)
_AWS_KEY_ID = re.compile(r"A[KS]IA[0-9A-Z]{16}")
_SECRET_TEXT = re.compile(
    r"://[^:/\s]*:[^/\s]+@|PRIVATE KEY-----|\bxox[abp]-"
    # The keys and tokens of AWS, Google, GitHub, GitLab, Stripe and SendGrid, a JWT, and a header's value.
    rf"|\b{_AWS_KEY_ID.pattern}\b"
    r"|\b(AIza[\w-]{35}|(gh[pousr]_|github_pat_|glpat-|[sr]k_live_|SG\.)[\w-]{20})"
    r"|\beyJ[\w-]{8,}\.eyJ|\bBearer [\w.~+/-]{16}"
    r"|hooks\.slack\.com/|discord(app)?\.com/api/webhooks/|webhook\.office\.com/"
    # In a connection string or a URL's query. A value that starts with { or $ is still to be filled in.
    r"|(?i:(\b(password|pwd|accountkey|sharedaccesskey)|[?&](sig|(access_)?token|api_?key))=[^\s;&{$])"
)
_IN_TEMPLATE = re.compile(r"""(?<![\w.])var\.(?:value|json)(?:(?:\.get\(|\[)\s*["']([^"']+)["']|\.(\w+))""")


def variables_in_template(text: str) -> list[str]:
    return ["".join(found) for found in _IN_TEMPLATE.findall(text)]


def as_text(value: Any) -> str:
    """A variable's text. Airflow exports one that is valid JSON as the data that it stands for."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def is_secret(name: str, text: str = "") -> bool:
    """Whether the name or the text is that of a password, a token or a key."""
    # Within a name such as `token_transfers` the word may mean something else, so there the text must look the part.
    is_token = "token" in name.lower() and re.fullmatch(r"(?=.*[\dA-Z])\S{12,}", text)
    is_credential = _CREDENTIALS_NAME.search(name) and not re.fullmatch(r"/\S*|\S+\.json", text)
    is_named = (_SECRET_NAME.search(name) or is_token or is_credential) and not _POINTER_NAME.search(name)
    return bool(is_named or _SECRET_TEXT.search(text))


def secrets_in(key: str, text: str) -> list[FieldPath]:
    """Where a variable has secrets: paths within its JSON, or the empty path if all of it is one."""
    return list(_secret_paths(key, _parsed(text), ()))


def file_has_secret(file: Path, text: str) -> bool:
    """Whether a data file seems to hold one. In a file of settings, its name and the key of each line count too."""
    if file.suffix.lower() not in _SETTINGS_SUFFIXES:
        return bool(secrets_in("", text))
    return any(secrets_in(key, value.strip()) for key, value in [(file.stem, text), *_SETTING.findall(text)])


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _secret_paths(name: str, value: Any, path: FieldPath) -> Iterator[FieldPath]:
    if value is None or isinstance(value, bool) or value in ("", "True", "False"):
        return
    if is_secret(name, value if isinstance(value, str) else ""):
        yield path
    elif isinstance(value, list):
        for index, part in enumerate(value):
            yield from _secret_paths(name, part, (*path, index))
    elif isinstance(value, dict):
        # A container's environment is a list of {"name": ..., "value": ...}.
        names = {key: str(value.get("name", key)) if key == "value" else key for key in value}
        # Beside the id of an AWS key, "key" is its secret half.
        if "key" in value and any(isinstance(part, str) and _AWS_KEY_ID.fullmatch(part) for part in value.values()):
            names["key"] = "secret"
        for key, part in value.items():
            yield from _secret_paths(names[key], part, (*path, key))
    elif isinstance(value, str) and isinstance(inner := _parsed(value), dict | list):
        yield from [path] if any(True for _ in _secret_paths(name, inner, ())) else []


def read_variables(file: Path) -> dict[str, str]:
    """Raises ValueError with the cause."""
    try:
        content = file.read_bytes()
        documents = _documents(content)
    except OSError as error:
        raise ValueError(f"cannot read {file}: {error.strerror}") from None
    except DocumentError as error:
        raise ValueError(f"{file}:{error.line}: {error}") from None
    if not documents:
        raise ValueError(f"{file} is empty, as a failed export leaves it. For no variables, write {{}}")
    if not all(isinstance(each, dict) for each in documents):
        raise ValueError(f"{file} is neither what `airflow variables export` writes nor a ConfigMap")
    if not any({"apiVersion", "kind"} <= each.keys() for each in documents):
        return {key: as_text(_exported(value)) for each in documents for key, value in each.items()}
    objects = [item for each in documents for item in each.get("items", [each])]
    if not (maps := [each for each in objects if each.get("kind") == "ConfigMap"]):
        raise ValueError(f"{file} has no ConfigMap")
    return {key: as_text(value) for each in maps for key, value in (each.get("data") or {}).items()}


def _documents(content: bytes) -> list[Any]:
    try:
        return [json.loads(content)]  # The reader of manifests would round large numbers, as kubectl does.
    except ValueError:
        return [document.data for document in read_documents(content)]


def _exported(value: Any) -> Any:
    has_description = isinstance(value, dict) and value.keys() == {"value", "description"}
    return value["value"] if has_description else value
