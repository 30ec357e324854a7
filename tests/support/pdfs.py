"""Small PDFs, written by hand for what Pillow cannot save."""

import zlib


def pdf(*objects, trailer=""):
    """Number the objects from 1, the catalog. One that is None is left out."""
    text, places = "%PDF-1.7\n", "0000000000 65535 f \n"
    for n, content in enumerate(objects, 1):
        places += f"{len(text):010} 00000 n \n" if content else "0000000000 00000 f \n"
        text += f"{n} 0 obj\n{content}\nendobj\n" if content else ""
    count = len(objects) + 1
    end = f"trailer\n<</Size {count}/Root 1 0 R{trailer}>>\nstartxref\n{len(text)}\n%%EOF\n"
    return f"{text}xref\n0 {count}\n{places}{end}".encode("latin-1")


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
