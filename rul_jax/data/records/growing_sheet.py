"""Reading only what a table has gained since the last look."""

import codecs
from pathlib import Path

from rul_jax.data.formats.snapshot import BadFileError
from rul_jax.data.text import sheets, tables
from rul_jax.errors import InputError

_SEAM_BYTES = 4096


class GrowingSheet:
    """A file that is appended to, or saved anew."""

    def __init__(self, path: Path, required: sheets.Required) -> None:
        self.path, self._required = path, required
        self._seen: tuple[int, int, bool] | None = None
        self._header = ""  # Empty until the file can be followed by its bytes.
        self._offset, self._seam = 0, b""

    def gained(self, final: bool) -> tuple[sheets.Sheet, bool] | None:
        """Return the new rows and whether they are the whole file, or None if nothing has changed.

        An unfinished last line waits, unless this look is `final`.
        """
        found: tuple[sheets.Sheet, bool] | None
        try:
            status = self.path.stat()
            version = (status.st_size, status.st_mtime_ns, final)
            if version == self._seen:
                return None
            if sheets.is_workbook(self.path):
                found = sheets.read(self.path, self._required), True
            else:
                tables.check_size(self.path)
                found = self._gained_text(final)
        except (BadFileError, OSError) as error:
            raise InputError(f"Cannot read {self.path}: {error}.") from None
        self._seen = version
        return found

    def forget(self) -> None:
        """Make the next look return the whole file."""
        self._seen, self._header = None, ""

    def _gained_text(self, final: bool) -> tuple[sheets.Sheet, bool] | None:
        with self.path.open("rb") as file:
            file.seek(self._offset - len(self._seam))
            is_whole = not self._header or file.read(len(self._seam)) != self._seam
            start = file.seek(0 if is_whole else self._offset)
            content = file.read()
        is_utf_16 = b"\0" in content[:200] or content.startswith(codecs.BOM_UTF16)
        if not (final or is_utf_16):
            content = content[: max(content.rfind(b"\n"), content.rfind(b"\r")) + 1]
        if not content and not (final and is_whole):
            return None
        text = tables.decode(content)
        text = text if final else text[: text.rfind("\n") + 1]
        above = "" if is_whole else self._header + "\n"
        sheet = sheets.parse(above + text, self.path, self._required)
        self._header = "" if is_utf_16 else sheet.header
        self._offset = start + len(content)
        self._seam = ((b"" if is_whole else self._seam) + content[-_SEAM_BYTES:])[-_SEAM_BYTES:]
        return sheet, is_whole
