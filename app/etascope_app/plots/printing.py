"""A plot as it stands in the window, for paper: in light colours, as vectors or at high resolution."""

import html
from collections.abc import Iterator
from contextlib import contextmanager

import pyqtgraph as pg
from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSizeF
from PySide6.QtGui import QColor, QImage, QPageSize, QPaintDevice, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication

from etascope import EtascopeError
from etascope_app.plots.canvas import Canvas
from etascope_app.plots.relay import Relay
from etascope_app.theme import LIGHT, theme

_SCALE = 4
_MOST_PIXELS = 60e6


def _lay_out() -> None:
    for _ in range(3):  # Each pass lays out one level.
        QApplication.sendPostedEvents()


def _recolour(canvas: Canvas) -> None:
    """New colours rebuild the plot, which would lose its zoom."""

    def panels() -> list[pg.PlotItem]:
        return [each for each in canvas.ci.items if isinstance(each, pg.PlotItem)]

    ranges = [each.viewRange()[0] for each in panels()]
    canvas.retheme()
    _lay_out()
    for axes, span in zip(panels(), ranges, strict=False):
        axes.setXRange(*span, padding=0)


@contextmanager
def _for_paper(canvas: Canvas) -> Iterator[None]:
    _lay_out()
    colours = theme().colours
    if colours is not LIGHT:
        theme().colours = LIGHT
        _recolour(canvas)
    note, grid = None, canvas.ci.layout
    if canvas.footnote:
        note = canvas.add_legend([html.escape(canvas.footnote)], grid.rowCount(), grid.columnCount())
        _lay_out()
    # Otherwise points are stamped from small pixmaps.
    items = [each for each in canvas.scene().items() if hasattr(each, "setExportMode")]
    for item in items:
        item.setExportMode(True, {"antialias": True})
    try:
        yield
    finally:
        for item in items:
            item.setExportMode(False)
        if note is not None:
            canvas.removeItem(note)
        if colours is not LIGHT:
            theme().colours = colours
            _recolour(canvas)


def _paint(canvas: Canvas, device: QPaintDevice) -> None:
    area = canvas.viewport().rect()
    with _for_paper(canvas), QPainter(device) as painter:
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
        painter.setRenderHint(QPainter.RenderHint.NonCosmeticBrushPatterns)  # Hatching keeps its spacing.
        painter.fillRect(area, QColor(LIGHT.surface))
        relay = Relay(canvas.viewport(), painter)
        with QPainter(relay) as relayed:
            canvas.render(relayed, QRectF(area), area)


def as_image(canvas: Canvas) -> QImage:
    size = canvas.viewport().size()
    scale = min(_SCALE, (_MOST_PIXELS / (size.width() * size.height())) ** 0.5)
    image = QImage(size * scale, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(scale)
    _paint(canvas, image)
    image.setDevicePixelRatio(1)
    dots = round(canvas.logicalDpiX() * scale / 0.0254)
    image.setDotsPerMeterX(dots)
    image.setDotsPerMeterY(dots)
    return image


def as_bytes(canvas: Canvas, suffix: str) -> bytes:
    """The content of a file. Qt would not say if writing one failed."""
    file, size, dpi = QBuffer(), canvas.viewport().size(), canvas.logicalDpiX()
    file.open(QBuffer.OpenModeFlag.WriteOnly)
    match suffix.lower():
        case ".png":
            as_image(canvas).save(file, "PNG")  # type: ignore[call-overload]
        case ".svg":
            svg = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # The first version that clips.
            svg.setOutputDevice(file)
            svg.setResolution(dpi)
            svg.setSize(size)
            svg.setViewBox(canvas.viewport().rect())
            svg.setTitle(canvas.accessibleName())
            svg.setDescription("Drawn by Etascope")
            _paint(canvas, svg)
        case ".pdf":
            pdf = QPdfWriter(file)
            pdf.setResolution(dpi)
            exactly = QPageSize.SizeMatchPolicy.ExactMatch
            pdf.setPageSize(QPageSize(QSizeF(size) / dpi, QPageSize.Unit.Inch, "", exactly))
            pdf.setPageMargins(QMarginsF())
            pdf.setTitle(canvas.accessibleName())
            _paint(canvas, pdf)
        case _:
            raise EtascopeError("The name must end in .png, .svg or .pdf.")
    return bytes(file.data().data())
