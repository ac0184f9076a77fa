"""What a notification says: the event, its default text, and the JSON that a plain receiver gets."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from dagwright.core.context import Facts
from dagwright.core.failure_details import TaskDetails
from dagwright.resources.notifier import Event
from dagwright.resources.status import DAG_NOT_FOUND, State
from dagwright.sdk import links

TEST = "test"
MOST_TASKS = 10
LONGEST_TEXT = 4000
_LINES_OF_TASKS = 5
_LONGEST_LINE = 500

# For each event, how it ends a sentence, and which of Apprise's types it has.
_WORDS: dict[str, tuple[str, str]] = {
    Event.FAILED: ("has failed", "failure"),
    Event.SUCCEEDED: ("has succeeded", "success"),
    Event.RECOVERED: ("has succeeded, after a failure", "success"),
    Event.TASK_FAILED: ("has failed", "failure"),
    Event.TASK_RETRY: ("has failed, and will be tried again", "warning"),
    Event.LATE: ("is late", "warning"),
    Event.MISSED: ("has missed its schedule", "warning"),
    Event.STALLED: ("is stalled", "failure"),
    Event.APPROVAL: ("waits for approval", "info"),
    TEST: ("", "info"),
}
# The members of `event` in a template.
MEMBERS = (
    *("name", "namespace", "dag", "run", "task", "time", "url"),
    *("reason", "message", "tasks", "count", "command", "text"),
)


@dataclass(frozen=True)
class Notice:
    """Plain JSON of a bounded size. It needs nothing of its run, which may be gone by the time that it is sent."""

    event: str
    namespace: str
    dag: str
    reason: str
    message: str
    facts: dict[str, Any]
    """Those fields of `Facts` that a message's template may read."""
    time: str
    """When the operator noticed it. The message may arrive much later."""
    run: str | None = None
    task: str | None = None
    """For the events of a task."""
    tasks: list[TaskDetails] = field(default_factory=list)
    count: int = 0
    """How many instances it is about. `tasks` has only the first few."""
    logged: TaskDetails | None = None
    """The first of `tasks` that has a log."""
    outlook: str = ""
    """What happens next."""
    blocker: str | None = None
    """The run that holds the place which this one waits for."""
    more: int = 0
    """How many other events of this kind it stands for, because too many messages were waiting."""
    others: list[str] = field(default_factory=list)
    """The first few of those, as DAG or DAG/RUN."""

    @property
    def title(self) -> str:
        if self.event == TEST:
            return f"A test message from Dagwright, in namespace {self.namespace}"
        subject = f"Dag {self.namespace}/{self.dag}"
        if self.event == Event.MISSED and self.reason == DAG_NOT_FOUND:
            return f"A run of {subject} cannot start"
        if self.task:
            subject = f"Task {self.task} of {subject}"
        elif self.run and self.event != Event.MISSED:
            subject = f"A run of {subject}"
        return f"{subject} {_WORDS[self.event][0]}"

    @property
    def url(self) -> str | None:
        """The page to look at: of the task that it is about, or else of its run or its Dag. None without a server."""
        if not (self.dag and (server_url := self.facts.get("server_url"))):
            return None
        if self.run is None:
            return links.dag_url(server_url, self.namespace, self.dag)
        run = links.exact_run(self.run, self.facts.get("run_row_id"))
        tasks = filter(None, [self.logged, *self.tasks])
        if task := next((each for each in tasks if self.task or self._has_failed_by(each)), None):
            return links.task_url(server_url, self.namespace, run, task["name"], task["mapIndex"])
        return links.run_url(server_url, self.namespace, run)

    def _has_failed_by(self, task: TaskDetails) -> bool:
        return self.event == Event.FAILED and task["state"] == State.FAILED

    @property
    def commands(self) -> list[str]:
        """What to run next, the most useful first."""
        where = f"-n {self.namespace}"
        if self.blocker:
            return [f"dagwright get {where} {self.blocker}"]
        if self.run is None:
            return [f"kubectl describe dag {where} {self.dag}"] if self.dag else []
        if self.event == Event.APPROVAL:
            return [f"dagwright {verb} {where} {self.run} {self.task}" for verb in ("approve", "reject")]
        commands = [f"dagwright get {where} {self.run}"]
        if first := self.logged:
            index = "" if first["mapIndex"] is None else f" -i {first['mapIndex']}"
            commands.append(f"dagwright logs {where} {self.run} {first['name']}{index}")
        return commands

    @property
    def text(self) -> str:
        alike: dict[tuple[str, ...], list[TaskDetails]] = defaultdict(list)
        for each in self.tasks:
            alike[each["name"], each["state"], each["reason"], each["message"]].append(each)
        groups = list(alike.values())[:_LINES_OF_TASKS]
        shown = sum(map(len, groups))
        lines = [f"{self.title}.", *([f"Run: {self.run}"] if self.run else []), f"Time: {self.time}"]
        # Otherwise it only repeats the first task's line.
        if not shown or not (self.task or self.reason == "TaskFailed"):
            lines.append(self.message if self.message.startswith(self.reason) else f"{self.reason}: {self.message}")
        lines += map(_line_of, groups)
        if self.count > shown:
            lines.append(f"and {self.count - shown:,} more, {self.count:,} in all")
        return "\n".join(filter(None, [*lines, self.outlook, self.url, *self.commands]))

    def with_others(self, text: str) -> str:
        if not self.more:
            return text
        names = ", ".join(self.others) + (", ..." if self.more > len(self.others) else "")
        return f"{text}\nToo many messages were waiting, so this one stands for {self.more:,} more like it: {names}"

    def for_templates(self) -> tuple[Facts, dict[str, Any]]:
        """The usual facts, and the value of `event`."""
        facts = Facts(namespace=self.namespace, run_id=self.run or "", task_id=self.task or "", **self.facts)
        derived = {"name": self.event, "command": next(iter(self.commands), ""), "text": self.text}
        return facts, {name: derived[name] if name in derived else getattr(self, name) for name in MEMBERS}

    def letter(self, text: str, key: str, to: list[str]) -> dict[str, Any]:
        """What `sender/program.py` takes. Its `body` is what a plain receiver gets."""
        body = {"event": self.event, "namespace": self.namespace, "dag": self.dag, "run": self.run, "url": self.url}
        said = {"time": self.time, "reason": self.reason, "message": self.with_others(text), "tasks": self.tasks}
        extra = ({"to": to} if to else {}) | ({"more": self.more} if self.more else {})
        return {"key": key, "title": self.title, "type": _WORDS[self.event][1], "body": body | said | extra}


def _line_of(alike: list[TaskDetails]) -> str:
    """For instances that differ only in their index. One line, so that no message can pass for one of the commands."""
    task, indexes = alike[0], ", ".join(str(each["mapIndex"]) for each in alike)
    name = task["name"] if task["mapIndex"] is None else f"{task['name']}[{indexes}]"
    if task["state"] == State.CANCELLED and not task["message"]:  # Its reason is the run's.
        return f"{name} had not finished, and was stopped"
    line = ": ".join(filter(None, [name, task["reason"] or task["state"], " ".join(task["message"].split())]))
    if len(line) <= _LONGEST_LINE:
        return line
    return f"{line[: _LONGEST_LINE // 2]} ... {line[-_LONGEST_LINE // 2 :]}"
