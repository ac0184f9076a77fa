"""`kubectl_complete-dag`, which kubectl runs to complete a line that starts with `kubectl dag`."""

import sys

from click.shell_completion import ShellComplete

from dagwright.cli.main import main

# The last line tells the shell what to do where nothing was offered.
_OFFER_FILES, _OFFER_NOTHING = ":0", ":4"


def complete() -> None:
    """The arguments are the words after `kubectl dag`. The last is the one being typed, and may be empty."""
    *words, typed = sys.argv[1:] or [""]
    items = ShellComplete(main, {}, "kubectl dag", "").get_completions(words, typed)
    for item in items:
        if item.type == "plain":
            print(item.value, *(item.help or "").splitlines()[:1], sep="\t")
    print(_OFFER_FILES if any(item.type != "plain" for item in items) else _OFFER_NOTHING)
