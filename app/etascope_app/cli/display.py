"""Checks for a display and Qt's system libraries before the window starts.

On Linux, Qt aborts when either is missing, and its message names the wrong cause.
"""

import ctypes
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from etascope import EtascopeError

# The package that provides each library: on Debian and Ubuntu, and on Fedora. `_packages` derives the names
# for other libraries.
_PACKAGES = {
    "libEGL.so.1": ("libegl1", "mesa-libEGL"),
    "libGL.so.1": ("libgl1", "mesa-libGL"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libgthread-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-image.so.0": ("libxcb-image0", "xcb-util-image"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-render-util.so.0": ("libxcb-render-util0", "xcb-util-renderutil"),
    "libxcb-util.so.1": ("libxcb-util1", "xcb-util"),
}


def _packages(library: str) -> tuple[str, str]:
    name, _, version = library.partition(".so.")
    debian = name.lower() + ("-" if name[-1].isdigit() else "") + version
    return _PACKAGES.get(library, (debian, f"'{library}()(64bit)'"))


def install_advice(missing: list[str]) -> str:
    debian, fedora = (" ".join(sorted(set(names))) for names in zip(*map(_packages, missing), strict=True))
    return (
        f"The window needs system libraries that are missing: {', '.join(missing)}.\n"
        f"On Debian or Ubuntu:  sudo apt-get install {debian}\n"
        f"On Fedora:            sudo dnf install {fedora}"
    )


def missing_libraries(platform: str) -> list[str]:
    spec = find_spec("PySide6")
    if not sys.platform.startswith("linux") or spec is None or spec.origin is None:
        return []
    qt = Path(spec.origin).parent / "Qt"
    needed = [*qt.glob("lib/libQt6Widgets.so.6"), *qt.glob(f"plugins/platforms/libq{platform}.so")]
    listing = subprocess.run(["ldd", *needed], capture_output=True, text=True, check=False).stdout
    return sorted(set(re.findall(r"(\S+) => not found", listing)))


def _x_server_answers() -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    answers = not xcb.xcb_connection_has_error(connection)
    xcb.xcb_disconnect(connection)
    return answers


def check_display() -> None:
    if not sys.platform.startswith("linux"):
        return
    wayland = bool(os.environ.get("WAYLAND_DISPLAY"))
    platform = re.split("[;:]", os.environ.get("QT_QPA_PLATFORM") or ("wayland" if wayland else "xcb"))[0]
    missing, display = missing_libraries(platform), os.environ.get("DISPLAY")
    advice = [install_advice(missing)] if missing else []
    # The X server can only be contacted when no library is missing.
    if platform == "xcb" and (not display or not (missing or _x_server_answers())):
        state = f"nothing answers at DISPLAY={display}" if display else "DISPLAY is not set"
        advice.append(
            f"There is no display for the window: {state}.\n"
            "Start it from a desktop, or connect with `ssh -X`. For a virtual screen, install one with\n"
            "`sudo apt-get install xvfb` and run `xvfb-run etascope`. `etascope simulate` needs no display."
        )
    if advice:
        raise EtascopeError("\n\n".join(advice))
