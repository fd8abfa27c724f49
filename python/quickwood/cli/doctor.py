"""`quickwood doctor`."""

import shutil
import textwrap

_INDENT = 15


def doctor() -> None:
    """Print versions and devices, and why a card cannot be used."""
    from quickwood.doctor import findings

    width = shutil.get_terminal_size().columns
    for name, finding in findings():
        print(
            textwrap.fill(
                finding,
                max(width, 2 * _INDENT),
                initial_indent=f"{name} ".ljust(_INDENT),
                subsequent_indent=" " * _INDENT,
                break_long_words=False,
                break_on_hyphens=False,
            ),
            flush=True,
        )
