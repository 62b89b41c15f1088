import pytest

from simmt.common.errors import InputError
from simmt.common.textfiles import write_lines
from tests.whole_workspace import plan_in, run, scenes_in


@pytest.mark.parametrize("split", ["train", "val"])
def test_a_describer_without_pictures_says_that(tmp_path, split):
    scenes_in(tmp_path, train=2, val=2, test=1)
    write_lines(tmp_path / f"in/multi30k/data/task2/image_splits/{split}_images.txt", "ab")
    plan = plan_in(
        tmp_path,
        images={"missing": "drop"},
        features={"f": {"detector": "noise", "width": 4}},
        image_systems={"plain": {"describes": "target", "fusion": {"name": "decoder-sum"}}},
    )
    run(plan, "text", "sentences", "vocabulary", "detected_features@f")
    with pytest.raises(InputError, match=f"No picture of the split descriptions-{split} is there"):
        run(plan, "train_image@plain-f-de-1")
