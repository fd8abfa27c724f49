"""Search in a learned model, as in MuZero."""

from quickwood.models.searching import ModelResult, search_model

__all__ = ["ModelResult", "search_model"]
