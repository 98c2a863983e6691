"""Libraries with device code."""

from .gpu import fatbin, hip_fatbin, offload_bundle, with_section
from .wheels import binary

PLAIN_ELF, PLAIN_PE = "elf/x86_64-plain.so", "pe/x64-plain.dll"


def with_cuda(*containers, host=PLAIN_ELF, section=".nv_fatbin"):
    return with_section(binary(host), section, b"".join(containers))


def cuda_library(*targets, host=PLAIN_ELF, **options):
    system = "windows" if host.startswith("pe/") else "linux"
    return with_cuda(fatbin(*targets, host=system, **options), host=host)


def with_rocm(*bundles, host=PLAIN_ELF):
    return with_section(binary(host), ".hip_fatbin", hip_fatbin(*bundles))


def rocm_library(*targets, version="", host=PLAIN_ELF):
    library = with_rocm(offload_bundle(*targets), host=host)
    if not version:
        return library
    # The compiled host has a .comment of its own, which would be read first.
    library = library.replace(b".comment\0", b".remarks\0")
    return with_section(library, ".comment", f"clang version 19.0.0 (roc-{version} 1)\0".encode())


def cuda_variants(*toolkits, targets=("sm_80",)):
    """One honest variant for each toolkit, and one for the CPU."""
    named = {
        f"libdemo_cuda{each.replace('.', '')}.so": cuda_library(*targets, toolkit=each) for each in toolkits
    }
    return {"libdemo_cpu.so": binary(PLAIN_ELF), **named}
