"""Markdown for a job summary or a pull request."""

from wheelaudit.render.markdown.descriptions import render_changes, render_inspections, render_matrix
from wheelaudit.render.markdown.outcome import render_outcome
from wheelaudit.render.markdown.syntax import SUMMARY_LIMIT

__all__ = ["SUMMARY_LIMIT", "render_changes", "render_inspections", "render_matrix", "render_outcome"]
