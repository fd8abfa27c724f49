"""The `quickwood` command."""

from quickwood.cli.app import main

__all__ = ["main"]
