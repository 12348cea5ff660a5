"""Pictures, as files or as bytes, and folders of them."""

import io
import os
import re
import warnings
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

Picture: TypeAlias = Path | bytes

# A phone's HEIC pictures cannot be read, and are here so that they are named and not passed over.
PICTURE_NAME = r"(?i)\.(jpe?g|png|gif|bmp|tiff?|webp|avif|hei[cf])$"
_SIGNATURE = re.compile(rb"\xff\xd8\xff|\x89PNG|GIF8|BM.{4}\0{4}|II\*\0|MM\0\*|RIFF.{4}WEBP|.{4}ftypavif", re.DOTALL)
# Pillow reads others too, some by running a program.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF")
# A larger picture would take a gigabyte of memory on each core.
MAX_PIXELS = 80_000_000
# Encoders look at fewer pixels than this on a side.
LARGEST_SIDE = 1024


def is_picture(data: object) -> bool:
    """By its first bytes."""
    return isinstance(data, bytes) and bool(_SIGNATURE.match(data))


def open_picture(picture: Picture, side: int = LARGEST_SIDE) -> Any:
    """Upright, in RGB on white, and within so many pixels on a `side`. None if it is broken or huge."""
    from PIL import Image, ImageOps

    try:
        # Pillow warns of what it can read all the same, such as damaged EXIF data.
        warnings.filterwarnings("ignore", module="PIL")
        with Image.open(picture if isinstance(picture, Path) else io.BytesIO(picture), formats=_FORMATS) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                return None
            opened.draft(None, (side, side))
            image = ImageOps.exif_transpose(opened)
            if image.mode.startswith(("I", "F")):  # converting would clip these at 255
                values = np.nan_to_num(np.asarray(image, np.float32))
                image = Image.fromarray(((values - values.min()) * (255 / (np.ptp(values) or 1))).astype(np.uint8))
            image = image.convert("RGBA")
            image.thumbnail((side, side))
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
            # A model scales the short side up to its own size, which would make a thin strip huge.
            return image.resize((min(image.width, 8 * image.height), min(image.height, 8 * image.width)))
    except Exception:  # a broken file raises almost anything
        return None


def thumbnail(picture: Picture, side: int) -> bytes | None:
    """A JPEG for a page. It holds pixels alone, and none of the file's own bytes."""
    if (image := open_picture(picture, side)) is None:
        return None
    image.save(saved := io.BytesIO(), "JPEG", quality=88)
    return saved.getvalue()


def blank_picture() -> Any:
    from PIL import Image

    return Image.new("RGB", (32, 32))


def pictures_in(folder: Path) -> list[Path]:
    """In order, also from its subfolders, and without what is hidden."""
    found = []
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__MACOSX"))]
        found += [Path(parent, name) for name in names if re.search(PICTURE_NAME, name) and not name.startswith(".")]
    return sorted(found)
