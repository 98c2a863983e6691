"""The platform tags that the compiled fixtures are usually packed under."""

LINUX = "manylinux_2_17_x86_64"
LINUX_2_28 = "manylinux_2_28_x86_64"
MUSL = "musllinux_1_2_x86_64"
MAC = "macosx_11_0_arm64"
UNIVERSAL = "macosx_10_13_universal2"
WINDOWS = "win_amd64"
