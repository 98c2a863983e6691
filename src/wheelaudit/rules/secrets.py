"""Whether a file gives away a credential."""

from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.metadata.secrets import Secret, find_secret, may_have_logins
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.registry import file_rule, is_opened
from wheelaudit.sources.model import Contents, Member


@file_rule("secret-file", "error", is_opened)
def secret_file(file: Distribution) -> Iterator[Fault]:
    """A wheel or sdist holds a credential, which cannot be taken back once it is published.

    That is an index token, a private key, or a password or token in a file such as `.pypirc`, `.netrc`, `.env`,
    `.git/config` or `pip.conf`, or in the address of a requirement. Placeholders, examples such as `.env.example`,
    and files among tests or vendored code do not count, but a whole index token there is a warning. The finding gives
    the line, and never the value. Tokens and keys are looked for in text files of up to 2 MiB, or 8 MiB in an sdist.
    """
    for member in file.contents.by_name.values():
        if secret := secret_in(file.contents, member):
            yield Fault(
                message="holds a credential",
                plural="hold credentials",
                remedy="leave it out and build again; revoke it if this file has ever left your machines",
                member=member.name,
                line=secret.line,
                detail=secret.kind,
                noun="file",
                severity="error" if secret.is_certain else "warning",
            )


def secret_in(contents: Contents, member: Member) -> Secret | None:
    if member.kind != "possible-secret" and not may_have_logins(member.name):
        return None
    path = member.name if contents.is_wheel else member.name.partition("/")[2]
    return find_secret(path, contents.read_small(member) or b"")
