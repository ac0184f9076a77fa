"""Loads the resources in files and folders, and says where in them a problem lies.

Reading goes on after an error, so that one pass reports them all. Kinds that mean nothing to Dagwright are ignored.
"""

import os
import sys
from collections.abc import Callable, Container, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dagwright.core.doubts import likely_mistakes
from dagwright.manifests.configuration import ConfigMap, Secret
from dagwright.manifests.documents import Document, DocumentError, Respelling, no_break_space, read_documents
from dagwright.manifests.folders import files_in, may_declare_dags
from dagwright.manifests.python import Compiled, CompileError, Compiler, Needs
from dagwright.manifests.sizes import size_errors, size_warnings
from dagwright.manifests.validating import GENERATED, dropped_nulls, is_free_form, to_model
from dagwright.resources.asset_update import AssetUpdate
from dagwright.resources.backfill import Backfill
from dagwright.resources.base import API_VERSION, GROUP
from dagwright.resources.dag import Dag
from dagwright.resources.dagrun import DagRun
from dagwright.resources.notifier import Notifier
from dagwright.resources.pool import Pool
from dagwright.resources.problems import FieldPath, InvalidError, Problem, suggestion
from dagwright.resources.task_template import TaskTemplate

Resource = Dag | DagRun | Pool | Backfill | Notifier | AssetUpdate | TaskTemplate | Secret | ConfigMap
# Gives the file and line of a field.
Locator = Callable[[FieldPath], tuple[str, int]]

STDIN = Path("-")
_SUFFIXES = (".yaml", ".yml", ".json", ".py")
_OWN_KINDS: dict[str, type[Resource]] = {
    kind.__name__: kind for kind in (Dag, DagRun, Pool, Backfill, Notifier, AssetUpdate, TaskTemplate)
}
_CORE_KINDS: dict[str, type[Resource]] = {"Secret": Secret, "ConfigMap": ConfigMap}


class ManifestError(Exception):
    def __init__(self, *lines: str) -> None:
        super().__init__("\n".join(lines))


@dataclass
class DagFile:
    """A Python file that declares a DAG, or that could not be imported."""

    manifests: list[dict[str, Any]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    path: Path = Path()


@dataclass
class Manifests:
    dags: list[Dag] = field(default_factory=list)
    runs: list[DagRun] = field(default_factory=list)
    pools: list[Pool] = field(default_factory=list)
    backfills: list[Backfill] = field(default_factory=list)
    notifiers: list[Notifier] = field(default_factory=list)
    asset_updates: list[AssetUpdate] = field(default_factory=list)
    task_templates: list[TaskTemplate] = field(default_factory=list)
    secrets: dict[str, dict[str, str]] = field(default_factory=dict)
    config_maps: dict[str, dict[str, str]] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    initial_variables: dict[str, str] = field(default_factory=dict)
    """Those that a task may change: of the ConfigMaps that are labelled so, and of the settings."""
    dag_files: list[DagFile] = field(default_factory=list)
    needs: Needs = field(default_factory=Needs)
    errors: list[str] = field(default_factory=list)
    """Why resources could not be read. Those are missing from the lists above."""
    warnings: list[str] = field(default_factory=list)
    """What was read, but perhaps not as its author meant."""
    for_cluster: bool = False
    """Whether resources must also be small enough for a cluster to store."""
    _locators: dict[int, Locator] = field(default_factory=dict)
    _files: dict[int, DagFile] = field(default_factory=dict)
    _names: dict[tuple[type, str, str], Locator] = field(default_factory=dict)

    def dag(self, name: str | None = None) -> Dag:
        """The Dag with this name or `dagId`, or the only one."""
        names = [dag.metadata.name for dag in self.dags]
        if not names:
            raise ManifestError(f"found no Dag. A manifest needs `apiVersion: {API_VERSION}` and `kind: Dag`")
        if name is None:
            if len(names) > 1:
                raise ManifestError(f"found {len(names)} Dags: {', '.join(names)}. Choose one with --dag")
            return self.dags[0]
        named = [dag for dag in self.dags if dag.metadata.name == name]
        if found := named or [dag for dag in self.dags if dag.spec.dag_id == name]:
            return found[0]
        raise ManifestError(f'no Dag "{name}" among {", ".join(names)}.{suggestion(name, names)}')

    def explain(self, resource: Resource, problems: Iterable[Problem]) -> list[str]:
        """Formats each problem with its file and line, as in `payouts.yaml:14: tasks[2].dependsOn: ...`."""
        return _explain(self._locators[id(resource)], problems)

    def reject(self, resource: Resource, problems: Iterable[Problem]) -> None:
        """Records problems that were found after reading as errors, also of the Python file that gave the resource."""
        self.errors += (lines := self.explain(resource, problems))
        self._files.get(id(resource), DagFile()).errors += lines

    def add_compiled(self, dags: list[Compiled]) -> None:
        file, known_errors, known_dags = DagFile(), len(self.errors), len(self.dags)
        for compiled in dags:
            file.path = compiled.source
            file.manifests.append(compiled.manifest)
            self.warnings += compiled.notes
            self.initial_variables = (compiled.settings.variables or {}) | self.initial_variables
            _add(self, Dag, compiled.manifest, compiled.line_of, [])
        file.errors = self.errors[known_errors:]
        self._files |= dict.fromkeys(map(id, self.dags[known_dags:]), file)
        self.dag_files += [file] if dags else []

    def add(self, resource: Resource, locate: Locator) -> None:
        name = resource.metadata.name
        self._locators[id(resource)] = locate
        match resource:
            case Secret():
                self.secrets[name] = resource.values
                return
            case ConfigMap():
                self.config_maps[name] = resource.data
                if resource.holds_variables:
                    (self.initial_variables if resource.holds_initial_values else self.variables).update(resource.data)
                return
            case Dag():
                self.dags.append(resource)
            case DagRun():
                self.runs.append(resource)
            case Pool():
                self.pools.append(resource)
            case Notifier():
                self.notifiers.append(resource)
            case AssetUpdate():
                self.asset_updates.append(resource)
            case TaskTemplate():
                self.task_templates.append(resource)
            case Backfill():
                self.backfills.append(resource)
        first = self._names.setdefault((type(resource), resource.metadata.namespace, name), locate)
        if first is not locate and not name.endswith(GENERATED):
            file, line = first(("metadata", "name"))
            message = f'{file}:{line} has a {resource.kind} "{name}" too, which this one would replace. Rename one'
            self.errors += _explain(locate, [Problem(("metadata", "name"), message)])


def load(paths: Iterable[Path], **python_options: Any) -> Manifests:
    """As `read`, but raises ManifestError unless everything could be read."""
    manifests = read(paths, **python_options)
    if manifests.errors:
        raise ManifestError(*manifests.errors)
    return manifests


def read(
    paths: Iterable[Path], suffixes: Container[str] = _SUFFIXES, for_cluster: bool = False, **python_options: Any
) -> Manifests:
    """Reads files and folders, and collects errors in the result. `python_options` go to the compiler.

    `-` is standard input, and a folder stands for its files with these suffixes.
    """
    compiler = Compiler()
    manifests = Manifests(needs=compiler.needs, for_cluster=for_cluster)
    # Each file, with the folder that it was found in.
    found: dict[Path, tuple[Path, Path | None]] = {}
    for path in paths:
        folder = path if path != STDIN and path.is_dir() else None
        try:
            airflow = compiler.settings_for(path, **python_options).airflow if folder else None
            for file in files_in(path, suffixes, airflow) if folder else [path]:
                found.setdefault(file.absolute(), (file, folder))
        except OSError as error:
            manifests.errors.append(f"{error.filename}: {error.strerror}")
        except CompileError as error:
            manifests.errors += str(error).splitlines()
    # Python files are compiled in parallel, each in its own process. Their Dags are still added in order.
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        jobs = {
            file: pool.submit(_compile, compiler, file, folder, python_options)
            for file, folder in found.values()
            if file.suffix.lower() == ".py"
        }
        for file, folder in found.values():
            try:
                if file in jobs:
                    _add_compiled(manifests, jobs[file])
                else:
                    _read_yaml(manifests, file, folder is not None)
            except OSError as error:
                manifests.errors.append(f"{file}: {error.strerror}")
    finally:
        pool.shutdown(cancel_futures=True)
        compiler.close()
    # A mistake in a settings file or in a helper is met once for each file that uses it.
    manifests.errors = list(dict.fromkeys(manifests.errors))
    return manifests


def _compile(compiler: Compiler, file: Path, folder: Path | None, options: dict[str, Any]) -> list[Compiled]:
    source = file.read_bytes()  # Also for its error, if there is no such file.
    if folder and not may_declare_dags(source):
        return []
    return compiler.compile(file, root=folder, **options)


def _add_compiled(manifests: Manifests, job: Future[list[Compiled]]) -> None:
    try:
        manifests.add_compiled(job.result())
    except CompileError as error:
        manifests.errors += (lines := str(error).splitlines())
        manifests.dag_files.append(DagFile(errors=lines))


def _read_yaml(manifests: Manifests, file: Path, in_folder: bool) -> None:
    name, content = ("<stdin>", sys.stdin.buffer.read()) if file == STDIN else (str(file), file.read_bytes())
    known = len(manifests.errors)
    try:
        for document in read_documents(content):
            # A folder may hold other data too, such as Helm values.
            if not in_folder or (isinstance(document.data, dict) and document.data.keys() & {"kind", "spec"}):
                _read_object(manifests, name, document, document.data, ())
        if len(manifests.errors) > known and (cause := no_break_space(content)):
            raise cause
    except DocumentError as error:
        manifests.errors.append(f"{name}:{error.line}: {error}")


def _read_object(manifests: Manifests, file: str, document: Document, data: Any, root: FieldPath) -> None:
    def locate(path: FieldPath) -> tuple[str, int]:
        return file, document.line_of((*root, *path))

    if isinstance(data, dict) and str(data.get("kind")).endswith("List") and isinstance(data.get("items"), list):
        for index, item in enumerate(data["items"]):
            _read_object(manifests, file, document, item, (*root, "items", index))
        return
    try:
        model = _model_for(data)
    except InvalidError as error:
        manifests.errors += _explain(locate, error.problems)
        return
    if model is None:
        return
    depth = len(root)
    for line, path in document.repeated_keys:
        if path[:depth] == root:
            manifests.errors.append(f"{file}:{line}: {Problem(path[depth:], 'is set twice. Remove one')}")
    respellings = [replace(each, path=each.path[depth:]) for each in document.respellings if each.path[:depth] == root]
    _add(manifests, model, data, locate, respellings)


def _model_for(data: Any) -> type[Resource] | None:
    if not isinstance(data, dict):
        raise InvalidError([Problem((), "a manifest must be a mapping with apiVersion, kind, metadata and spec")])
    if missing := [name for name in ("apiVersion", "kind") if not isinstance(data.get(name), str)]:
        example = f"A Dag starts with `apiVersion: {API_VERSION}` and `kind: Dag`"
        raise InvalidError(Problem((name,), f"is required. {example}") for name in missing)
    kind, group = data["kind"], data["apiVersion"].rpartition("/")[0]
    if data["apiVersion"] == "v1" and kind in _CORE_KINDS:
        return _CORE_KINDS[kind]
    if group == GROUP and kind not in _OWN_KINDS:
        hint = suggestion(kind.title(), _OWN_KINDS) or f" The kinds are {', '.join(_OWN_KINDS)}."
        raise InvalidError([Problem(("kind",), f'no kind "{kind}".{hint}')])
    # Another product may have a Pool too. But a group that is missing, or close to ours, is taken for a typo.
    is_foreign = "." in group and not suggestion(group, [GROUP])
    return None if is_foreign else _OWN_KINDS.get(kind)


def _add(
    manifests: Manifests, model: type[Resource], data: dict[str, Any], locate: Locator, respellings: list[Respelling]
) -> None:
    failed = set()
    try:
        manifests.add(resource := to_model(model, data), locate)
        if isinstance(resource, Dag):
            manifests.warnings += _explain(locate, likely_mistakes(resource.spec))
        manifests.warnings += _explain(locate, dropped_nulls(model, data))
        if manifests.for_cluster and model in _OWN_KINDS.values():
            manifests.errors += (too_large := _explain(locate, size_errors(data)))
            manifests.warnings += [] if too_large else _explain(locate, size_warnings(data))
    except InvalidError as error:
        manifests.errors += _explain(locate, error.problems)
        failed = {problem.path for problem in error.problems}
    manifests.warnings += _explain(
        locate,
        (
            Problem(each.path, f"{each.written} is read as {each.read}. If you mean the text, put it in quotes")
            for each in respellings
            if each.is_key or each.path in failed or is_free_form(model, each.path)
        ),
    )


def _explain(locate: Locator, problems: Iterable[Problem]) -> list[str]:
    located = sorted(((*locate(problem.path), problem) for problem in problems), key=lambda each: each[:2])
    return [f"{file}:{line}: {problem}" for file, line, problem in located]
