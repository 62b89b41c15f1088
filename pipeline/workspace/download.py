"""One file over HTTP, continued where an earlier attempt stopped."""

import hashlib
import re
import ssl
import sys
from dataclasses import dataclass
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter
from tqdm import tqdm
from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import HTTPError

from simmt.common.console import LOG_SECONDS, notice
from simmt.common.errors import InputError
from simmt.pipeline.runtime.cache import content_key

MAX_BYTES = 1_000_000_000
BLOCK_BYTES = 2**16
TRANSFERS = 3  # of a file whose connection breaks on the way
TIMEOUT_SECONDS, LONGEST_PAUSE_SECONDS = 30, 300


class _AnnouncedRetry(Retry):
    def sleep(self, response: BaseHTTPResponse | None = None) -> None:
        seconds = (response and self.get_retry_after(response)) or self.get_backoff_time()
        if seconds > LONGEST_PAUSE_SECONDS:
            raise InputError(
                f"The server asks for a pause of {seconds / 60:,.0f} minutes. Run `simmt fetch` "
                "again after that."
            )
        notice(f"The request failed. The next attempt is in {seconds:.0f} s.")
        super().sleep(response)


RETRY = _AnnouncedRetry(
    total=4, connect=2, status_forcelist=(408, 429, *range(500, 600)), backoff_factor=4
)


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
    """A transfer that began and did not end. Another may get further."""


class Downloader:
    """Keeps unfinished files in `folder`. A mirror serves https://HOST/PATH as MIRROR/HOST/PATH."""

    def __init__(self, folder: Path, mirror: str | None = None) -> None:
        if mirror and not re.match(r"https?://[^\s/]+\S*$", mirror):
            raise InputError(f"--mirror {mirror} is no address. Begin it with http:// or https://.")
        self.folder, self.mirror = folder, mirror

    def get(
        self,
        url: str,
        checksum: Checksum | None = None,
        is_fixed: bool = False,
        most_bytes: int = MAX_BYTES,
    ) -> Path:
        """The whole file, which the caller moves or deletes. A fixed one never changes."""
        if not url.startswith("https://"):
            raise InputError(f"{url} is not an HTTPS address. Download that file yourself.")
        if self.mirror:
            url = f"{self.mirror.rstrip('/')}/{url.removeprefix('https://')}"
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / content_key(url)
        version = path.with_suffix(".version")
        notice(f"Downloading {url}")
        for transfer in range(1, TRANSFERS + 1):
            try:
                _continue(url, path, version, is_fixed or checksum is not None, most_bytes)
                break
            except (_Interrupted, requests.RequestException) as error:
                # A request that fails has been repeated already, by RETRY.
                if transfer == TRANSFERS or not isinstance(error, _Interrupted):
                    raise InputError(
                        f"Cannot download {url} ({error}). Check the network, or wait a while, and "
                        "run `simmt fetch` again; it continues where it stopped."
                    ) from None
        version.unlink(missing_ok=True)
        if checksum and (found := checksum.of(path)) != checksum.value:
            path.unlink()
            raise InputError(
                f"{url} has the {checksum.kind} checksum {found}, not {checksum.value}, and is "
                "discarded. Run `simmt fetch` again, or get the file elsewhere."
            )
        return path


def _continue(url: str, path: Path, version: Path, is_checked: bool, most_bytes: int) -> None:
    """Bytes are kept only if the server or the caller can tell that the file has not changed."""
    known = version.read_text() if version.exists() else ""
    start = path.stat().st_size if path.exists() and (known or is_checked) else 0
    headers = {"User-Agent": "simmt", "Accept-Encoding": "identity"}
    if start:
        headers |= {"Range": f"bytes={start}-"} | ({"If-Range": known} if known else {})
    with (
        _session() as session,
        session.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response,
    ):
        status, part = response.status_code, response.headers.get("Content-Range", "")
        if status == 416 or (status == 206 and not part.startswith(f"bytes {start}-")):
            path.unlink(missing_ok=True)
            raise _Interrupted("the server did not send the part that was asked for")
        if not response.ok:
            raise InputError(
                f"Cannot download {url} ({status} {response.reason}). See data/README.md, and get "
                "it yourself."
            )
        if status != 206 or not start:
            path.write_bytes(b"")
            tag = response.headers.get("ETag", "W/")  # a weak tag cannot be used with a range
            modified = response.headers.get("Last-Modified", "")
            version.write_text(modified if tag.startswith("W/") else tag)
        _receive(response.raw, url, path, most_bytes)


def _session() -> requests.Session:
    session = requests.Session()
    session.verify = ssl.get_default_verify_paths().cafile or True  # an institute may add its own
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=RETRY))
    return session


def _receive(response: BaseHTTPResponse, url: str, path: Path, most_bytes: int) -> None:
    size = path.stat().st_size
    total = None if response.length_remaining is None else size + response.length_remaining
    name, pause = (
        url.rpartition("/")[2].partition("?")[0],
        0.1 if sys.stderr.isatty() else LOG_SECONDS,
    )
    bar = tqdm(desc=name, total=total, initial=size, unit="B", unit_scale=True, mininterval=pause)
    with bar, path.open("ab") as file:
        while max(size, total or 0) <= most_bytes:
            try:
                block = response.read1(BLOCK_BYTES)
            except HTTPError:
                raise _Interrupted(f"the connection broke after {size:,} bytes") from None
            if not block:
                return
            size += file.write(block)
            bar.update(len(block))
    path.unlink()
    raise InputError(f"{url} has over {most_bytes:,} bytes, so it is the wrong file. Check it.")
