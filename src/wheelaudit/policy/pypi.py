"""What PyPI accepts, as of warehouse commit 6b62157."""

import re

from wheelaudit.words import GIB, MIB

FILE_LIMIT = 100 * MIB
PROJECT_LIMIT = 10 * GIB
RATIO_LIMIT = 50  # Of a ZIP's unpacked size to its own.
RATIO_APPLIES_ABOVE = 64 * MIB
NAME_LIMIT = 246  # Bytes: ".metadata" must still fit a 255-byte file name.
SUMMARY_LIMIT = 512
URL_LABEL_LIMIT = 32
RELEASE_OPEN_DAYS = 14
METADATA_VERSIONS = ("1.0", "1.1", "1.2", "2.1", "2.2", "2.3", "2.4", "2.5")
ATTESTATION_TYPES = re.compile(r"https://(docs\.[\w.]+/attestations/publish|slsa\.dev/provenance)/v1")

_LINUX_CPUS = "x86_64|i686|aarch64|armv7l|ppc64le|s390x"
_MAC_CPUS = "ppc|ppc64|i386|x86_64|arm64|intel|fat|fat3|fat64|universal|universal2"
_PLATFORMS = (
    "any|win32|win_(amd64|arm64|ia64)|linux_armv[67]l",
    "manylinux(1|2010)_(x86_64|i686)",
    f"manylinux2014_({_LINUX_CPUS}|ppc64)",
    rf"manylinux_\d+_\d+_({_LINUX_CPUS}|ppc64|riscv64)",
    rf"musllinux_\d+_\d+_({_LINUX_CPUS}|riscv64)",
    rf"macosx_(10_\d+|(11|12|13|14|15|26)_0)_({_MAC_CPUS})",
    r"ios_\d+_\d+_(arm64|x86_64)_iphone(os|simulator).*",
    r"android_\d+_(armeabi_v7a|arm64_v8a|x86|x86_64)",
    r"pyemscripten_\d+_\d+_wasm32.*",
)


def accepts_platform(tag: str) -> bool:
    return any(re.fullmatch(pattern, tag) for pattern in _PLATFORMS)
