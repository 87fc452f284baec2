"""Reading users' text files however they were saved, and writing ours without risk."""

import codecs
import contextlib
import os
import re
import stat

from clicknet.errors import InputError, Place, Problem, cause_of

MAX_FILE_BYTES = 256 << 20
# These bound the memory that parsing takes. Words lie between spaces or commas, and each [, { or < is one.
MAX_LINES = MAX_WORDS = 20_000_000
_PIECE = 1 << 20

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def input_error(file: str, line: int, message: str) -> InputError:
    return InputError([Problem(Place(file, line), message)])


def read_text(path: str) -> str:
    """The file's text, with `\\n` for every line end. Raises ValueError with the cause."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ValueError(cause_of(error)) from None
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
    text = _decode(data)
    if "\0" in text:
        raise ValueError("it is not a text file")
    text = text.lstrip("\N{BYTE ORDER MARK}").rstrip("\x1a")
    return re.sub(r"\r\r?\n|\r", "\n", text) if "\r" in text else text


def check_length(text: str) -> None:
    """Raises ValueError for a topology that is too long to parse."""
    if text.count("\n") > MAX_LINES:
        raise ValueError(f"it has more than {MAX_LINES:,} lines")
    words = 0
    for start in range(0, len(text), _PIECE) if len(text) > MAX_WORDS else ():
        piece = text[start : start + _PIECE]
        words += len(piece.replace(",", " ").split()) + sum(map(piece.count, "[{<"))
        if words > MAX_WORDS:
            raise ValueError(f"it has more than {MAX_WORDS:,} words")


def siblings(path: str) -> list[str]:
    """The paths that a mistyped `path` may have meant."""
    folder = os.path.dirname(path)
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder or "."))]
    except (OSError, ValueError):
        return []


def absolute(path: str) -> str:
    """An absolute path without `..`. A symbolic link keeps its own name, and so its neighbours."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def write_atomically(path: str, text: str) -> None:
    """Replaces the file with `text`, or leaves it as it was."""
    target = os.path.realpath(path)
    if path.endswith("/") or (os.path.exists(target) and not os.path.isfile(target)):
        raise ValueError("it is not a regular file")
    draft = os.path.join(os.path.dirname(target), f".clicknet-{os.urandom(8).hex()}")
    try:
        with open(draft, "x", encoding="utf-8") as file:
            with contextlib.suppress(FileNotFoundError):
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)


def _decode(data: bytes) -> str:
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS if data.startswith(mark)), "")
    if not encoding and data[:2].count(0) == 1:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        return data.decode(encoding or "utf-8")
    except UnicodeDecodeError:
        if encoding:
            raise ValueError("it is not a text file") from None
    if declared := re.match(rb"""\s*<\?xml[^>]*encoding=["']([\w-]+)""", data):
        with contextlib.suppress(LookupError, ValueError):
            return data.decode(declared[1].decode())
    # What Windows editors write, and a superset of the Latin-1 that GML prescribes.
    return data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
