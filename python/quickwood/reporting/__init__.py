"""Tells how a run went, from its folder alone."""

from quickwood.reporting.findings import Finding
from quickwood.reporting.page import RunReport, report

__all__ = ["Finding", "RunReport", "report"]
