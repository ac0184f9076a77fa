"""Text that stands for a value which exists only when a task runs. Any use that depends on the value is refused."""

import sys
from typing import Any, NoReturn, Self

from dagwright.manifests.compiler.files import is_users
from dagwright.sdk.declaring import DeclarationError

# The methods of text whose result depends on its characters. A file may pass a placeholder to `format` and `join`.
INSPECTING = frozenset(name for name in vars(str) if not name.startswith("_")) - {"format", "format_map", "join"}

# Each placeholder that the file has got, by its text.
issued: dict[str, "Placeholder"] = {}
# The message of each refusal. The file may have caught the error, and gone on down another path.
refusals: list[DeclarationError] = []


class Placeholder(str):
    advice: str
    may_be_none = False

    @classmethod
    def issue(cls, text: str, advice: str) -> Self:
        self = issued[text] = str.__new__(cls, text)
        self.advice = advice
        return self

    def refuse(self, *_: object, **__: object) -> NoReturn:
        error = DeclarationError(self.advice)
        if is_users(sys._getframe(1).f_code.co_filename):
            refusals.append(error)
        raise error

    def __hash__(self) -> int:
        # The file would be looking it up in a dict or a set. The compiler and libraries only keep it in one.
        if is_users(sys._getframe(1).f_code.co_filename):
            self.reject()
        return str.__hash__(self)

    def encode(self, *arguments: Any, **options: Any) -> bytes:
        # The file would go on to sign or to Base64-encode the placeholder, and not the value.
        if is_users(sys._getframe(1).f_code.co_filename):
            self.reject()
        return str.encode(self, *arguments, **options)

    def reject(self) -> NoReturn:
        """Refuses a use that is known to be the file's own."""
        refusals.append(DeclarationError(self.advice))
        raise refusals[-1]

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __copy__(self) -> Self:
        return self


for _name in (
    *INSPECTING - {"encode"},
    *(f"__{name}__" for name in ("bool", "contains", "float", "getitem", "int", "iter", "len")),
    *(f"__{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge")),
    *("get", "items", "keys", "values"),
):
    setattr(Placeholder, _name, Placeholder.refuse)


def within(value: Any) -> Placeholder | None:
    """The first placeholder that this text is or holds."""
    if not isinstance(value, str):
        return None
    return next((each for text, each in issued.items() if str.__contains__(value, text)), None)
