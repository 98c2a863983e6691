"""One self-contained page that asks nothing of the network."""

import base64
import hashlib
from importlib import resources

import jinja2
from markupsafe import Markup

import wheelaudit
from wheelaudit.policy.gpus import model_of
from wheelaudit.render import phrases, resolved, views
from wheelaudit.render.evidence import evidence_lines
from wheelaudit.render.html import sections
from wheelaudit.render.terminal import clipped
from wheelaudit.render.views import matrix_blocks, trial_tables
from wheelaudit.report import Outcome
from wheelaudit.words import counted, format_size, printable

_LONGEST_TEXT = 2000


def render_outcome(outcome: Outcome, verbosity: int) -> str:
    style = _static("page.css", "charts.css")
    script = _static("page.js")
    is_env = outcome.command == "env"
    files = sections.file_rows(outcome)
    template = _environment().get_template("page.html")
    return template.render(
        outcome=outcome,
        is_env=is_env,
        release=sections.release_name(outcome),
        files=files,
        findings=sections.findings_by_level(outcome),
        heat_maps=sections.heat_maps(files, by_file=is_env),
        byte_maps=[] if is_env else sections.byte_maps(files),
        resolved=resolved,
        trial_tables=trial_tables(outcome.link_trials),
        trails=sections.trails(outcome),
        shows_notes=verbosity > 0,
        policy=Markup(_security_policy(style, script)),
        style=Markup(style),
        script=Markup(script),
    )


def _static(*names: str) -> str:
    folder = resources.files(__name__) / "static"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


def _security_policy(style: str, script: str) -> str:
    directives = [
        "default-src 'none'",
        f"style-src {_hash_source(style)}",
        # Tiles and gauges are placed by style attributes, which can fetch nothing under default-src 'none'.
        "style-src-attr 'unsafe-inline'",
        f"script-src {_hash_source(script)}",
        "img-src data:",
        "base-uri 'none'",
        "form-action 'none'",
    ]
    return "; ".join(directives)


def _hash_source(text: str) -> str:
    digest = hashlib.sha256(text.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def _as_text(value: object) -> object:
    """Every value that a template prints comes through here, before it is escaped."""
    if isinstance(value, Markup):
        return value
    return printable(clipped(str(value), _LONGEST_TEXT))


def _percent(share: float) -> str:
    """Rounding never turns a little into nothing, or nearly all into all."""
    if 0 < share < 0.01:
        return "<1%"
    if 0.99 < share < 1:
        return "99%"
    if 1 < share < 1.01:
        return "101%"
    return f"{round(share * 100):,}%"


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(size=format_size, counted=counted, percent=_percent, model=model_of)
    environment.globals.update(
        evidence_lines=evidence_lines,
        views=views,
        matrix_blocks=matrix_blocks,
        phrases=phrases,
        version=wheelaudit.__version__,
    )
    return environment
