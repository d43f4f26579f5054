"""Mail: one message in an .eml file, or many in an mbox file."""

import html
import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from fastncd._base.texts import MAX_TEXT_BYTES
from fastncd.io.tables.layout import RawTable, in_chunks
from fastncd.io.tables.source import Source

_HEADERS = ("Subject", "From", "Date", "Message-ID")
_TRANSFER = "Content-Transfer-Encoding"
_MARKUP = re.compile(r"<(?:style|script)\b[^<]*|<[^<>]*>", re.IGNORECASE)


def open_mail(source: Source, format: str) -> RawTable:
    """Open mail as one row a message, with its text and the headers that tell it from others."""

    def rows() -> Iterator[list[str] | str]:
        for data in _mailbox(source) if format == "mbox" else [b"".join(source.byte_blocks())]:
            try:
                yield mail_row(data)
            except ValueError as error:
                yield str(error)

    hint = "mail has none. Put each class's .eml files in a folder of its own"
    columns = ["text", *_HEADERS]
    return RawTable(format, columns, lambda used: in_chunks(rows(), used), fixed=True, hint=hint)


def _mailbox(source: Source) -> Iterator[bytes]:
    import mailbox

    with source.seekable() as file, closing(mailbox.mbox(file.name, create=False)) as messages:
        # The library passes over whatever stands before the first message.
        if file.read(5) != b"From ":
            raise ValueError(f"{source.name}, line 1: an mbox file starts with 'From '")
        source.position = 0
        for data in map(messages.get_bytes, messages.iterkeys()):
            source.position += len(data)
            yield re.sub(rb"\n>(>*From )", rb"\n\1", data)


def mail_row(data: bytes) -> list[str]:
    """A message's text, which is its subject and its decoded body, and then its `_HEADERS`."""
    from email import header, message_from_bytes

    if len(data) > MAX_TEXT_BYTES:
        raise ValueError(f"the message is over {MAX_TEXT_BYTES >> 20} MiB, the limit")
    try:
        message = message_from_bytes(data.removeprefix(b"\xef\xbb\xbf"))
        headers = []
        for name in _HEADERS:
            words = header.decode_header(message.get(name, ""))
            headers.append(" ".join("".join(_decoded(*word) for word in words).split()))
        parts = [part for part in message.walk() if part.get_content_disposition() != "attachment"]
    except Exception as error:  # The parser's errors on hostile mail have many types.
        raise ValueError(f"the message cannot be parsed ({error!r:.80})") from None
    if not message.keys():
        raise ValueError("the message does not start with headers, as mail does")
    if not (body := _body(parts, "text/plain")):
        body = " ".join(html.unescape(_MARKUP.sub(" ", _body(parts, "text/html"))).split())
    return [f"{headers[0]}\n\n{body}".strip(), *headers]


def _body(parts: list[Any], kind: str) -> str:
    texts = []
    for part in (part for part in parts if part.get_content_type() == kind):
        # With a space after its name, the library would leave base64 undecoded.
        if transfer := part[_TRANSFER]:
            part.replace_header(_TRANSFER, str(transfer).strip())
        texts.append(_decoded(part.get_payload(decode=True), part.get_content_charset()))
    return "\n".join(texts).replace("\r\n", "\n").strip()


def _decoded(data: bytes | str, charset: str | None) -> str:
    """Senders often name no character set, a wrong one or an unknown one, and then mean UTF-8."""
    if isinstance(data, str):
        return data
    try:
        return data.decode(charset or "utf-8")
    except (LookupError, ValueError):
        return data.decode(errors="replace")
