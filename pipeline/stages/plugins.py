"""Note which of the user's own code each system uses, so that an edit reruns only those."""

from simmt.common.atomic import atomic_folder, write_json
from simmt.common.plugins import plugin_digests
from simmt.pipeline.common import paths
from simmt.pipeline.common.declaration import value_at
from simmt.pipeline.common.params import read_params
from simmt.pipeline.common.stage import run_stage

TRAINED = ("pretrained", "text_systems", "image_systems", "fine_tune.recipes")


def main() -> None:
    params = read_params()
    used = {"evaluate": params.get("evaluate")}
    used |= {f"features.{name}": each for name, each in params["features"].items()}
    for block in TRAINED:
        for name, entry in (value_at(params, block) or {}).items():
            # As the entry and the shared blocks are merged for training.
            shared = ("train", "fusion") if block == "image_systems" else ("train",)
            used[f"{block}.{name}"] = [
                params.get(key, {}) | (value_at(entry, key) or {}) for key in shared
            ]
    with atomic_folder(paths.PLUGIN_USES) as folder:
        for key, values in used.items():
            write_json(folder / f"{key}.json", plugin_digests(values))


if __name__ == "__main__":
    run_stage(main)
