"""Checks that a wheel holds every file of the product, and links its plain dependencies into a bare venv.

Usage: python check_wheel.py WHEEL VENV, in the checkout, with a Python that has those dependencies.

Linking takes no time, and leaves out whatever only the tests, the linters or an extra brought in.
"""

import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

SETTINGS = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))
# Each file or folder of the checkout, and its place in the wheel.
PLACES = {
    "engine/": "",
    "app/": "",
    "resources/": "",
    "docs/": "etascope_resources/manual/docs/",
    "README.md": "etascope_resources/manual/README.md",
}


def missing_files(wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = set(archive.namelist())
    for source, place in PLACES.items():
        listed = subprocess.run(["git", "ls-files", "-z", source], capture_output=True, text=True, check=True)
        for name in listed.stdout.split("\0")[:-1]:
            if place + name.removeprefix(source) not in packed:
                yield name


def plain_dependencies():
    """The installed distributions that the project needs without extras, directly or through others."""
    waiting, seen = [(line, "") for line in SETTINGS["project"]["dependencies"]], set()
    while waiting:
        line, extra = waiting.pop()
        needed = Requirement(line)
        if needed.marker and not needed.marker.evaluate({"extra": extra}):
            continue
        installed = distribution(needed.name)
        for extra in ("", *needed.extras):
            if (installed.name, extra) not in seen:
                seen.add((installed.name, extra))
                waiting += [(line, extra) for line in installed.requires or ()]
                yield installed


def main(wheel, venv):
    if missing := list(missing_files(wheel)):
        sys.exit("\n".join(["The wheel lacks:", *missing]))
    packages = Path(sysconfig.get_path("purelib", vars={"base": venv}))
    tops = {file.parts[0]: each for each in plain_dependencies() for file in each.files}
    for top in tops.keys() - {"..", "__pycache__"}:
        (packages / top).symlink_to(tops[top].locate_file(top))


if __name__ == "__main__":
    main(*sys.argv[1:])
