"""Saves a picture of each view of each example, and prints whatever text is cut.

xvfb-run -a -s "-screen 0 1920x1080x24" python tests/slow/gallery.py FOLDER
"""

import argparse
import sys
import tempfile
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from PySide6.QtWidgets import QApplication
from pytestqt.qt_compat import qt_api
from pytestqt.qtbot import QtBot

from etascope.formats.library.bundled import examples
from etascope_app.theme import theme
from etascope_app.views.registry import VIEWS
from looks import cut_labels, cut_plot_texts
from user import User, drain_events, opened_window


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--examples", nargs="+", type=int, default=range(len(examples())))
    parser.add_argument("--views", nargs="+", default=[view.title for view in VIEWS])
    parser.add_argument("--sizes", nargs="+", default=["1366x768", "1920x1080"])
    parser.add_argument("--themes", nargs="+", default=["Light", "Dark"])
    parser.add_argument("--side", default="Model", help="the page of the side panel")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    qt_api.set_qt_api("pyside6")
    QApplication([])
    with tempfile.TemporaryDirectory() as settings, opened_window(settings) as window:
        user = User(QtBot(None), window)
        for mode, number in product(options.themes, options.examples):
            if theme().mode != mode:
                theme().choose(mode)
            title, path = list(examples().items())[number]
            window.documents.open(path, title)
            user.open_tab(options.side)
            for view, size in product(options.views, options.sizes):
                window.resize(*map(int, size.split("x")))
                user.open_tab(view)
                if view == "Fit" and user.project.data.lines and not user.project.fitting.fits:
                    user.click("Fit the model")
                    user.wait(lambda: user.project.fitting.fits)
                    window.session.history.setClean()
                user.wait_for_workers()
                user.qtbot.wait(50)
                drain_events()
                name = f"{number}-{view.replace(' ', '-')}-{size}-{mode}".lower()
                window.grab().save(str(options.folder / f"{name}.png"))
                for cut in [*cut_labels(window), *cut_plot_texts(window)]:
                    print(name, cut)


if __name__ == "__main__":
    main()
