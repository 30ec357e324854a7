"""A page in, layouts out. A locator gives geometry and reads nothing.

It offers layouts lazily, a search at a time. It offers none for a field that is not of its kind,
and raises `NotFoundError` to say what the page has instead. The first whose offer is taken wins.
"""

from eigendigits.reading.locate import boxes, lines, phrases, ruled, stroke, unruled

LOCATORS = [boxes.locate, ruled.locate, unruled.locate, phrases.locate, lines.locate, stroke.locate]
