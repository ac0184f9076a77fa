"""The result of a command that Python runs."""


class OutputLine(str):
    """A command's last line of output. One that is too long for an XCom does not fail its task."""
