"""A small EPUB, as publishers lay them out."""

import zipfile

XHTML = """<?xml version="1.0"?><!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml" xmlns:epub="http://www.idpf.org/2007/ops">
<head><title>Unspoken</title><style>p {{ margin: 0 }}</style></head><body>{}</body></html>"""

CONTAINER = """<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>
<rootfile full-path="OEBPS/book.opf" media-type="application/oebps-package+xml"/>
</rootfiles></container>"""

PACKAGE = """<package xmlns="http://www.idpf.org/2007/opf" version="3.0">
<metadata xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>A Tale</dc:title></metadata>
<manifest><item id="nav" href="nav.xhtml" media-type="application/xhtml+xml" properties="nav"/>
{}</manifest><spine><itemref idref="nav"/>{}</spine></package>"""


def write_epub(path, bodies, others=None):
    """The files' names sort against the spine's order, and only the first is in the contents."""
    numbers = range(len(bodies), 0, -1)
    items = "".join(
        f'<item id="c{n}" href="text/c%20{n}.xhtml" media-type="application/xhtml+xml"/>'
        for n in sorted(numbers)
    )
    contents = (
        f'<nav><ol><li><a href="text/c%20{len(bodies)}.xhtml#a">The Start</a></li></ol></nav>'
    )
    members = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": CONTAINER,
        "OEBPS/book.opf": PACKAGE.format(
            items, "".join(f'<itemref idref="c{n}"/>' for n in numbers)
        ),
        "OEBPS/nav.xhtml": XHTML.format(contents),
    }
    for number, body in zip(numbers, bodies, strict=True):
        members[f"OEBPS/text/c {number}.xhtml"] = XHTML.format(body)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | (others or {})).items():
            archive.writestr(name, content)
    return path
