"""Where the Visual Genome weights were published, and where a workspace keeps them.

All of these are the model of 36 boxes. The one of 10 to 100 boxes has tensors of the same shapes,
so only its address and its file's name tell it apart, and neither is listed here.
"""

from collections.abc import Iterable
from pathlib import Path

from simmt.common.errors import InputError
from simmt.features.hub import can_fetch, is_downloaded, locate_weights
from simmt.features.settings import DEFAULT_WEIGHTS

VISUAL_GENOME = DEFAULT_WEIGHTS["butd"]
FOLDER = Path("data/weights/visual-genome")
CAFFE_FILE = "resnet101_faster_rcnn_final_iter_320000.caffemodel"
PORT_FILE = "faster_rcnn_from_caffe_attr.pkl"
HUB_FILE = "pytorch_model.bin"
# Each address with its file. The paper's own comes first, since the port's features differ from it.
ADDRESSES = {
    f"https://storage.googleapis.com/bottom-up-attention/{CAFFE_FILE}": CAFFE_FILE,
    f"https://www.dropbox.com/s/nu6jwhc88ujbw1v/{CAFFE_FILE}?dl=1": CAFFE_FILE,
    f"https://www.dropbox.com/s/2h4hmgcvpaewizu/{CAFFE_FILE}?dl=1": CAFFE_FILE,
    f"https://nlp.cs.unc.edu/models/{PORT_FILE}": PORT_FILE,
    f"https://s3.amazonaws.com/models.huggingface.co/bert/{VISUAL_GENOME}/{HUB_FILE}": HUB_FILE,
    f"https://huggingface.co/{VISUAL_GENOME}/resolve/main/{HUB_FILE}": HUB_FILE,
}


def addresses_of(is_caffe: bool | None = None) -> list[str]:
    """Of the original, of the port, or with None of both."""
    return [url for url, file in ADDRESSES.items() if is_caffe in (None, file == CAFFE_FILE)]


def find_visual_genome(workspace: Path, is_caffe: bool | None = None) -> Path | None:
    """The workspace's own file, or else the one in the hub's cache. No host is asked."""
    for url in addresses_of(is_caffe):
        if (path := workspace / FOLDER / ADDRESSES[url]).is_file():
            return path
    if not is_caffe and is_downloaded(VISUAL_GENOME, [HUB_FILE]):
        return locate_weights(VISUAL_GENOME, [HUB_FILE]) / HUB_FILE
    return None


def locate_visual_genome(workspace: Path, is_caffe: bool | None = None) -> Path:
    if path := find_visual_genome(workspace, is_caffe):
        return path
    remedy = (
        f"Run `simmt fetch weights`, or put one of these files in {FOLDER}"
        if can_fetch()
        else "Download one of these files, and give its path as the weights"
    )
    files = listed(addresses_of(is_caffe))
    raise InputError(f"The Visual Genome weights are not here. {remedy}:{files}")


def listed(addresses: Iterable[str]) -> str:
    return "".join(f"\n  {address}" for address in addresses)
