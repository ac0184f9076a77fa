"""What a template's result is used as, which decides how values are written into it."""

from enum import StrEnum


class Mode(StrEnum):
    TEXT = "text"
    """Plain text, such as the name of another Dag."""
    ARGUMENT = "argument"
    """An argument or an environment value."""
    PROGRAM = "program"
    """What a param may not choose freely: an image, a program, a connection or a label."""
    SCRIPT = "script"
    """Code for a shell, or for the interpreter on its `#!` line."""
    SHELL = "shell"
    """The argument of a shell's `-c`."""
    BASH = "bash"
    """A command that Python code hands to a shell, perhaps one with another environment."""
    CODE = "code"
    """An argument that is code in another language."""
    SQL = "sql"
    DATA = "data"
    """JSON. A single expression keeps its type."""
    TYPED = "typed"
    """Like DATA, for a Python or SQL task. A value that came from a task keeps its Python type too."""
    ITEMS = "items"
    """Like TYPED, but a tuple or a set becomes a list."""
    CONDITION = "condition"
    """True or false, of data that may not be complete yet. A key that is missing is false, and no error."""

    @property
    def is_data(self) -> bool:
        return self in (Mode.DATA, Mode.TYPED, Mode.ITEMS, Mode.CONDITION)

    @property
    def is_shell(self) -> bool:
        return self in (Mode.SCRIPT, Mode.SHELL, Mode.BASH)
