"""The figure as it will be printed. A process of its own prints it, so the window never waits."""

from PySide6.QtCore import QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from etascope_app.theme import theme
from etascope_app.workers.export_jobs import PREVIEW_SHARPNESS, Printout, preview_plot
from etascope_app.workers.worker import Worker


class Preview(QWidget):
    arrived = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Figure preview")
        self.setMinimumHeight(140)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.image = QImage()
        self.worker = Worker(self)
        self.worker.result.connect(self._receive)
        self.worker.busy_changed.connect(self.update)

    @property
    def printed_size(self) -> QSizeF:
        """In pixels at 96 to the inch."""
        return QSizeF(self.image.size()) / PREVIEW_SHARPNESS

    def print(self, printout: Printout) -> None:
        self.worker.submit(preview_plot, printout)

    def forget(self) -> None:
        self.worker.cancel()
        self._receive(b"")

    def _receive(self, png: bytes) -> None:
        self.image = QImage.fromData(png)
        self.update()
        self.arrived.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.image.isNull():
                painter.setPen(QColor(theme().colours.muted))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Drawing the preview…")
                return
            # It is shown at its own size, or smaller where that does not fit.
            size = self.printed_size
            scale = min(1, self.width() / size.width(), self.height() / size.height())
            place = QRectF(0, 0, scale * size.width(), scale * size.height())
            place.moveCenter(QRectF(self.rect()).center())
            pixels = (place.size() * self.devicePixelRatioF()).toSize()
            smooth = self.image.scaled(pixels, mode=Qt.TransformationMode.SmoothTransformation)
            painter.setOpacity(0.5 if self.worker.is_busy else 1)
            painter.drawImage(place, smooth)
