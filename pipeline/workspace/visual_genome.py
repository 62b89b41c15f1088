"""Downloading the Visual Genome weights from the first of their addresses that has them."""

import importlib.util
import shutil
from pathlib import Path

from simmt.common.atomic import atomic_file
from simmt.common.console import notice
from simmt.common.errors import InputError
from simmt.features.butd.published import ADDRESSES, CAFFE_FILE, VISUAL_GENOME, addresses_of, listed
from simmt.features.store import FeatureStore
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.runtime.dvc_files import recorded_file
from simmt.pipeline.workspace.download import Downloader


def addresses_for(plan: Plan) -> list[str]:
    """A workspace with finished features gets their weights, as the others would replace them."""
    for name, settings in plan.params.features.items():
        path = plan.root / paths.store(name, "detected")
        if settings.weights_name != VISUAL_GENOME:
            continue
        # DVC removes the store before its stage runs, and a failure leaves it in the cache alone.
        found = path if path.exists() else recorded_file(plan.root, path)
        if found and found.exists():
            with FeatureStore(found) as store:
                is_caffe = str(store.provenance["settings"].get("weights")).endswith(CAFFE_FILE)
            return addresses_of(is_caffe)
    return addresses_of()


def install_visual_genome(addresses: list[str], folder: Path, web: Downloader) -> None:
    if not importlib.util.find_spec("detectron2"):
        raise InputError(
            "Checking and running the Visual Genome weights needs detectron2. Use `./run` from a "
            "clone of simmt, or install it from conda-forge."
        )
    for url in addresses:
        try:
            download = web.get(url)
        except InputError as error:
            notice(str(error))
            continue
        if fault := _fault(download):
            download.unlink()
            notice(f"{url} did not send the weights: {fault}.")
            continue
        with atomic_file(folder / ADDRESSES[url]) as partial:
            shutil.move(download, partial)
        kind = "the paper's own file" if ADDRESSES[url] == CAFFE_FILE else "the PyTorch port"
        notice(f"{url} answered with the Visual Genome weights, as {kind}.")
        return
    raise InputError(
        "No address gave the Visual Genome weights. Get one of these files elsewhere, and put it "
        f"in {folder} under the same name:{listed(addresses)}\n"
        "resnet101_faster_rcnn_final.caffemodel and faster_rcnn_from_caffe_attr_original.pkl will "
        "not do, as they are another model, of 10 to 100 boxes."
    )


def _fault(download: Path) -> str | None:
    """No checksum was published, so the tensors are checked against the network's."""
    from simmt.features.butd.checkpoint import misfits, read_checkpoint  # these load torch

    try:
        checkpoint = read_checkpoint(str(download))
    except InputError:
        return "what came is damaged, or is another kind of file"
    from simmt.features.butd.network import published_tensors

    return misfits(checkpoint.tensors, published_tensors())
