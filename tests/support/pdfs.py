"""Small PDFs, written by hand for what Pillow cannot save."""

import zlib


def pdf(*objects, trailer=""):
    """Number the objects from 1, the catalog. PDFium rebuilds the table of their places."""
    numbered = (f"{n} 0 obj\n{text}\nendobj\n" for n, text in enumerate(objects, 1) if text)
    return f"%PDF-1.7\n{''.join(numbered)}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF\n".encode(
        "latin-1"
    )


def stream(content, entries=""):
    return f"<<{entries}/Length {len(content)}>>\nstream\n{content}\nendstream"


def blank_pages(*sides, trailer=""):
    """Square pages, with their sides in points. A side of None is a page that is missing."""
    kids = " ".join(f"{n + 3} 0 R" for n in range(len(sides)))
    pages = [side and f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 {side} {side}]>>" for side in sides]
    tree = f"<</Type/Pages/Count {len(sides)}/Kids[{kids}]>>"
    return pdf("<</Type/Catalog/Pages 2 0 R>>", tree, *pages, trailer=trailer)


def one_page(size, entries, *objects):
    """The page is object 3, and `objects` follow it."""
    page = f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 {size[0]} {size[1]}]{entries}>>"
    tree = "<</Type/Pages/Count 1/Kids[3 0 R]>>"
    return pdf("<</Type/Catalog/Pages 2 0 R>>", tree, page, *objects)


def scan(image, size, entries="", declared=None):
    """A page that a grey or 1-bit picture fills. It may claim the `declared` size in pixels."""
    (width, height), bits = declared or image.size, 1 if image.mode == "1" else 8
    kind = f"/Subtype/Image/Width {width}/Height {height}/ColorSpace/DeviceGray"
    pixels = zlib.compress(image.tobytes(), 1).decode("latin-1")
    return one_page(
        size,
        f"/Contents 4 0 R/Resources<</XObject<</Scan 5 0 R>>>>{entries}",
        stream(f"{size[0]} 0 0 {size[1]} 0 0 cm /Scan Do"),
        stream(pixels, f"{kind}/BitsPerComponent {bits}/Filter/FlateDecode"),
    )
