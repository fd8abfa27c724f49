"""Finds the mistakes in a game before a search or a training run does."""

from quickwood.checking.examination import require_sound
from quickwood.checking.full_check import check
from quickwood.checking.report import CheckReport, Finding

__all__ = ["CheckReport", "Finding", "check", "require_sound"]
