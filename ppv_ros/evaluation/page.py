"""One HTML file that holds its own pictures and loads nothing."""

from __future__ import annotations

import base64
import io
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import jinja2

from ppv_ros.frame import Image

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def page(template: str, **values: object) -> str:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template(template).render(values)


def image_address(image: Image | None, width: int = 360) -> str | None:
    """A `data:` address of the image, at most this wide."""
    if image is None:
        return None
    scale = min(width / image.shape[1], 1)
    size = round(scale * image.shape[1]), max(round(scale * image.shape[0]), 1)
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    return _address("jpeg", jpeg.tobytes())


def figure_address(figure: Figure) -> str:
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg", dpi=150, metadata={"Date": None})
    return _address("svg+xml", drawing.getvalue())


def _address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
