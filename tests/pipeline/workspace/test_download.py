import hashlib
import random
import subprocess

import pytest

from simmt.common.errors import InputError
from simmt.pipeline.workspace import download
from simmt.pipeline.workspace.download import Checksum, Downloader

URL, PATH = "https://host.invalid/file", "/host.invalid/file"
DATA, OTHER = (random.Random(seed).randbytes(1000) for seed in (0, 1))
SHA256 = Checksum("sha256", hashlib.sha256(DATA).hexdigest())


@pytest.fixture
def web(site, tmp_path):
    site.files[PATH] = DATA
    return Downloader(tmp_path, site.url)


def interrupt(web, site, checksum=None):
    site.breaks_after = 100
    with pytest.raises(InputError, match="continues where it stopped"):
        web.get(URL, checksum)
    site.breaks_after, site.requests = None, []


def test_a_broken_connection_is_continued(web, site, pauses):
    site.breaks_after = 400
    assert web.get(URL).read_bytes() == DATA
    assert [asked for _, asked in site.requests] == [None, "bytes=400-", "bytes=800-"]
    assert not pauses


@pytest.mark.parametrize(
    ("refusals", "expected"),
    [
        ([(429, None), (408, None), (500, None)], [8, 16]),
        ([(429, "7"), (503, "120")], [7, 120]),
        ([(502, None), (429, "Wed, 21 Oct 2015 07:28:00 GMT")], [8]),
    ],
)
def test_a_busy_server_is_given_time(web, site, pauses, refusals, expected):
    site.refusals = list(refusals)
    assert web.get(URL).read_bytes() == DATA
    assert pauses == expected


def test_a_server_that_stays_busy_is_left_alone(web, site, pauses):
    site.refusals = [(429, "3600")]
    with pytest.raises(InputError, match="a pause of 60 minutes"):
        web.get(URL)
    assert not pauses
    site.refusals = [(429, None)] * 9
    with pytest.raises(InputError, match=r"429.*wait a while"):
        web.get(URL)
    assert len(site.requests) == 1 + 1 + download.RETRY.total


def test_a_pause_that_cannot_be_read_is_explained(web, site):
    site.refusals = [(502, "soon")]
    with pytest.raises(InputError, match=r"Retry-After.*wait a while"):
        web.get(URL)


def test_a_proxy_is_used(site, tmp_path, monkeypatch):
    monkeypatch.setenv("http_proxy", site.url)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.delenv("NO_PROXY", raising=False)
    site.files[site.url + PATH] = DATA  # only a proxy is asked for a whole address
    assert Downloader(tmp_path, site.url).get(URL).read_bytes() == DATA


def test_a_later_run_continues(web, site):
    interrupt(web, site)
    assert web.get(URL).read_bytes() == DATA
    assert site.requests == [(PATH, "bytes=300-")]


def test_a_file_that_changed_meanwhile_is_not_mixed_with_the_old(web, site):
    interrupt(web, site)
    site.files[PATH] = OTHER
    assert web.get(URL).read_bytes() == OTHER


@pytest.mark.parametrize(("checksum", "asked"), [(None, None), (SHA256, "bytes=300-")])
def test_without_a_tag_only_a_checksum_allows_continuing(web, site, checksum, asked):
    site.without = {"ETag"}
    interrupt(web, site, checksum)
    assert web.get(URL, checksum).read_bytes() == DATA
    assert site.requests == [(PATH, asked)]


def test_a_server_without_ranges_sends_all_again(web, site):
    interrupt(web, site)
    site.has_ranges = False
    assert web.get(URL).read_bytes() == DATA


def test_a_whole_file_that_was_never_moved_is_no_obstacle(web):
    web.get(URL, SHA256)
    assert web.get(URL, SHA256).read_bytes() == DATA


def test_a_wrong_checksum_discards_the_file(web, site, tmp_path):
    site.files[PATH] = OTHER
    with pytest.raises(InputError, match=f"not {SHA256.value}"):
        web.get(URL, SHA256)
    assert not list(tmp_path.iterdir())


def test_the_git_checksum_is_gits(web):
    theirs = subprocess.check_output(["git", "hash-object", path := web.get(URL)], text=True)
    assert Checksum("git", "").of(path) == theirs.strip()


@pytest.mark.parametrize("without", [set(), {"Content-Length"}])
def test_a_file_over_the_limit_is_refused(web, site, without):
    site.without = without
    with pytest.raises(InputError, match="has over 999 bytes"):
        web.get(URL, most_bytes=999)


def test_bad_addresses_are_explained(web, tmp_path):
    with pytest.raises(InputError, match="404"):
        web.get(f"{URL}-gone")
    with pytest.raises(InputError, match="not an HTTPS address"):
        web.get((tmp_path / "file").as_uri())
    with pytest.raises(InputError, match="--mirror"):
        Downloader(tmp_path, "somewhere")
