"""Commands on features made by, or for, other tools."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option


def import_(
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...",
            help="TSV, .npz, .npy or .pth files, or folders with a .npz or .npy for each image.",
        ),
    ],
    out: Annotated[Path, Option("--out", "-o", help="The HDF5 store to write.")],
    images: Annotated[
        list[Path] | None,
        Option(
            metavar="LIST",
            help="The image of each row of an array. For a TSV or a folder, the images to keep.",
        ),
    ] = None,
    channels: Annotated[
        Literal["first", "last"] | None, Option(help="The axis of an array that holds the vectors.")
    ] = None,
    keep_zeros: Annotated[
        bool,
        Option(
            "--keep-zeros",
            help="Keep an array's all-zero regions, which are otherwise taken for padding.",
        ),
    ] = False,
    dtype: Annotated[
        Literal["float16", "float32"] | None,
        Option(help="The type to store features in. Default: float16 if all the files are."),
    ] = None,
    detector: Annotated[
        str | None,
        Option(help="A name for their detector. A model accepts only stores with its own name."),
    ] = None,
    labels: Annotated[Path | None, Option(help="Object names, such as objects_vocab.txt.")] = None,
) -> None:
    """Import features that another tool made, into one store.

    \b
    Example:
      simmt import flickr30k.tsv -o butd.h5 --dtype float16
      simmt import features/ -o butd.h5
      simmt import train.npz val.npz --images train.txt --images val.txt -o butd.h5
    """
    from simmt.common.atomic import refuse_overwriting
    from simmt.features.store import FeatureStore
    from simmt.pipeline.extraction.exchange.importing import Options, import_features

    refuse_overwriting(out, [*files, *(images or []), *filter(None, [labels])])
    import_features(
        files, out, Options(images or [], channels, keep_zeros, dtype, detector, labels)
    )
    with FeatureStore(out) as store:
        print(f"{out}: {len(store):,} images, features of width {store.width:,}")


def export(
    store: Annotated[Path, Argument(help="A feature store.")],
    out: Annotated[
        Path, Option("--out", "-o", help="The file to write. It ends in .tsv, .npz, .npy or .pth.")
    ],
    images: Annotated[
        Path | None, Option(metavar="LIST", help="The image of each row. Default: all.")
    ] = None,
    layout: Annotated[
        Literal["lxmert", "caffe"], Option(help="Whose order of columns a TSV has.")
    ] = "lxmert",
    channels: Annotated[
        Literal["first", "last"],
        Option(help="The axis of a .npy or .pth array that holds the vectors."),
    ] = "last",
) -> None:
    """Export a store for other tools.

    \b
    Example:
      simmt export butd.h5 -o butd.tsv
      simmt export butd.h5 -o val.npz --images image_splits/val.txt
    """
    from simmt.common.atomic import refuse_overwriting
    from simmt.features.store import FeatureStore
    from simmt.pipeline.extraction.exchange.exporting import export_features

    refuse_overwriting(out, [store, *filter(None, [images])])
    with FeatureStore(store) as features:
        count = export_features(features, out, images, layout, channels)
    print(f"{out}: {count:,} images")
