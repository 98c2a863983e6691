"""Markdown for a job summary or a pull request."""

from wheelaudit.render.markdown.changes import render_changes
from wheelaudit.render.markdown.fitting import SUMMARY_LIMIT
from wheelaudit.render.markdown.inspections import render_inspections
from wheelaudit.render.markdown.matrix import render_matrix
from wheelaudit.render.markdown.outcome import render_outcome

__all__ = ["SUMMARY_LIMIT", "render_changes", "render_inspections", "render_matrix", "render_outcome"]
