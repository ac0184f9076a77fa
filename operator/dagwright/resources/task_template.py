"""The TaskTemplate resource."""

from typing import Literal

from dagwright.resources.base import Metadata, Model
from dagwright.resources.params import Param
from dagwright.resources.status import Status
from dagwright.resources.task import Work


class TaskTemplateSpec(Model):
    task: Work
    """What the task does, with the fields of a Dag's task. Its name and its place in the Dag are the Dag's to give."""
    params: dict[str, Param] = {}
    """What a task can give under `with`. The template reads them as it would a Dag's params."""
    description: str = ""
    """What the template is for."""


class TaskTemplate(Model):
    """A task that several Dags of a namespace share."""

    api_version: Literal["dagwright.dev/v1alpha1"]
    kind: Literal["TaskTemplate"]
    metadata: Metadata
    spec: TaskTemplateSpec
    """The task, and its params."""
    status: Status = Status()
    """Whether Dags can use it."""
