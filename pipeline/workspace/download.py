"""One file over HTTP, continued where an earlier attempt stopped."""

import hashlib
import http.client
import re
import sys
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from time import sleep

from tqdm import tqdm
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from simmt.common.console import LOG_SECONDS, notice
from simmt.common.errors import InputError
from simmt.pipeline.runtime.cache import content_key

MAX_BYTES = 1_000_000_000
BLOCK_BYTES = 2**16
ATTEMPTS, TIMEOUT_SECONDS = 3, 30
# The first pause after a broken connection, and after a server said that it is busy.
BROKEN_SECONDS, BUSY_SECONDS = 1, 15
BACKOFF, LONGEST_PAUSE_SECONDS = 3, 300


@dataclass(frozen=True)
class Checksum:
    kind: str  # a name in hashlib, or "git" for that of `git hash-object`
    value: str

    def of(self, path: Path) -> str:
        is_git = self.kind == "git"
        start = f"blob {path.stat().st_size}\0".encode() if is_git else b""
        digest = hashlib.new("sha1" if is_git else self.kind, start, usedforsecurity=False)
        with path.open("rb") as file:
            return hashlib.file_digest(file, lambda: digest).hexdigest()


class _Interrupted(Exception):
    """A failure that another attempt may get past."""

    def __init__(self, reason: object, first_pause: float = BROKEN_SECONDS, asked: float = 0):
        super().__init__(reason)
        self.first_pause, self.asked = first_pause, asked  # seconds; `asked` is the server's wish


def _pause(url: str, error: _Interrupted, attempt: int) -> None:
    if error.asked > LONGEST_PAUSE_SECONDS:
        raise InputError(
            f"Cannot download {url} now ({error}). The server asks for a pause of "
            f"{error.asked / 60:,.0f} minutes. Run `simmt fetch` again after that."
        ) from None
    if attempt == ATTEMPTS:
        raise InputError(
            f"Cannot download {url} ({error}). Check the network, or wait a while, and run "
            "`simmt fetch` again; it continues where it stopped."
        ) from None
    seconds = error.asked or error.first_pause * BACKOFF ** (attempt - 1)
    notice(f"The download failed ({error}). The next attempt is in {seconds:.0f} s.")
    sleep(seconds)


def _retry_after(error: urllib.error.HTTPError) -> float:
    try:
        return Retry().parse_retry_after(error.headers.get("Retry-After", "0"))
    except (InvalidHeader, ValueError, OverflowError):
        return 0


class Downloader:
    """Keeps unfinished files in `folder`. A mirror serves https://HOST/PATH as MIRROR/HOST/PATH."""

    def __init__(self, folder: Path, mirror: str | None = None) -> None:
        if mirror and not re.match(r"https?://[^\s/]+\S*$", mirror):
            raise InputError(f"--mirror {mirror} is no address. Begin it with http:// or https://.")
        self.folder, self.mirror = folder, mirror

    def get(self, url: str, checksum: Checksum | None = None) -> Path:
        """The whole file, which the caller moves or deletes."""
        if not url.startswith("https://"):
            raise InputError(f"{url} is not an HTTPS address. Download that file yourself.")
        if self.mirror:
            url = f"{self.mirror.rstrip('/')}/{url.removeprefix('https://')}"
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / content_key(url)
        version = path.with_suffix(".version")
        notice(f"Downloading {url}")
        for attempt in range(1, ATTEMPTS + 1):
            try:
                _continue(url, path, version, is_checked=checksum is not None)
                break
            except _Interrupted as error:
                _pause(url, error, attempt)
        version.unlink(missing_ok=True)
        if checksum and (found := checksum.of(path)) != checksum.value:
            path.unlink()
            raise InputError(
                f"{url} has the {checksum.kind} checksum {found}, not {checksum.value}, and is "
                "discarded. Run `simmt fetch` again, or get the file elsewhere."
            )
        return path


def _continue(url: str, path: Path, version: Path, is_checked: bool) -> None:
    """Bytes are kept only if the server or a checksum can tell that the file has not changed."""
    known = version.read_text() if version.exists() else ""
    start = path.stat().st_size if path.exists() and (known or is_checked) else 0
    headers = {"User-Agent": "simmt"}
    if start:
        headers |= {"Range": f"bytes={start}-"} | ({"If-Range": known} if known else {})
    try:
        request = urllib.request.Request(url, headers=headers)
        response = urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS)
    except urllib.error.HTTPError as error:
        error.close()
        if error.code == 416:  # the file has no such byte
            path.unlink(missing_ok=True)
            raise _Interrupted(error) from None
        if error.code in (408, 429) or error.code >= 500:
            raise _Interrupted(error, BUSY_SECONDS, _retry_after(error)) from None
        raise InputError(
            f"Cannot download {url} ({error}). See data/README.md, and get it yourself."
        ) from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise _Interrupted(getattr(error, "reason", error)) from None

    with response:
        if response.status != 206:
            start = 0
        elif not response.headers.get("Content-Range", "").startswith(f"bytes {start}-"):
            path.unlink(missing_ok=True)
            raise _Interrupted("the server sent another part than was asked for")
        if not start:
            path.write_bytes(b"")
            tag = response.headers.get("ETag", "W/")  # a weak tag cannot be used with a range
            modified = response.headers.get("Last-Modified", "")
            version.write_text(modified if tag.startswith("W/") else tag)
        _receive(response, url, path, start)


def _receive(response: http.client.HTTPResponse, url: str, path: Path, size: int) -> None:
    total = None if response.length is None else size + response.length
    name, pause = url.rpartition("/")[2], 0.1 if sys.stderr.isatty() else LOG_SECONDS
    bar = tqdm(desc=name, total=total, initial=size, unit="B", unit_scale=True, mininterval=pause)
    with bar, path.open("ab") as file:
        while max(size, total or 0) <= MAX_BYTES:
            try:
                block = response.read1(BLOCK_BYTES)
            except (OSError, http.client.HTTPException) as error:
                raise _Interrupted(error) from None
            if not block and size < (total or 0):
                raise _Interrupted(f"the connection closed after {size:,} of {total:,} bytes")
            if not block:
                return
            size += file.write(block)
            bar.update(len(block))
    path.unlink()
    raise InputError(f"{url} has over {MAX_BYTES:,} bytes, so it is the wrong file. Check it.")
