"""The errors that astray raises on purpose. Each message names the place, the cause and the way out."""

from importlib import import_module
from types import ModuleType


class AstrayError(Exception):
    """Something the user can put right. The command line prints it as one line and exits with 2."""


class InputError(AstrayError, ValueError):
    """A file, a value or an option cannot be used as given."""


class LimitError(AstrayError, ValueError):
    """The job is past one of the stated limits of size."""


class MissingExtraError(AstrayError, ImportError):
    """An optional package or program is not installed."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """The optional `module`, or an error with the command that installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs {module}. Install it with: pip install 'astray[{extra}]' "
            f"(in a checkout: pip install '.[{extra}]')"
        ) from error
