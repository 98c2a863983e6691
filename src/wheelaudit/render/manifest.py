"""The list of approved files, in the form that `sha256sum -c` reads."""

from wheelaudit.report import Report

_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", "\r": r"\r"})


def render_manifest(report: Report) -> str:
    lines = []
    for name, sha256 in sorted({(file.name, file.sha256) for file in report.files}):
        escaped = name.translate(_ESCAPES)
        # A backslash at the start of the line tells sha256sum that the name has escapes.
        marker = "" if escaped == name else "\\"
        lines.append(f"{marker}{sha256}  {escaped}\n")
    return "".join(lines)
