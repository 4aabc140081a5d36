import cv2
import msgspec
import numpy as np

from models.datasets.example import Thing
from models.datasets.names import CLASSES, Kind
from models.training.boxes.albums import Album, Picture
from models.training.boxes.batches import IN_BOX, ON_THING, Batch, Batches
from models.training.boxes.recipe import Augmentation, BoxRecipe, BoxSource


def album(kind: Kind) -> Album:
    """A dark slanting line on a pale ground."""
    line = cv2.line(np.zeros((128, 160), np.uint8), (30, 25), (120, 100), (1,), 7).astype(np.uint8)
    thing = Thing.within(kind, line)
    assert thing
    return Album(BoxSource(kind), [Picture(np.where(line, 0, 200).astype(np.uint8), [thing])], frozenset({kind}))


def batch(augmentation: Augmentation, plain: bool = False, seed: int = 0) -> Batch:
    albums = [album("crack"), album("cable")]
    sets = tuple(each.source for each in albums)
    recipe = BoxRecipe(name="test", sets=sets, batch=40, crops_px=((128, 96),), augmentation=augmentation)
    return Batches(recipe, albums, seed).batch(recipe.steps - 1 if plain else 0)


def test_boxes_stay_tight_on_their_things_through_mosaics_and_warps() -> None:
    made = batch(Augmentation(mixup=0))
    assert np.bincount(made.crops).max() == 4
    for crop, box in zip(made.crops, made.boxes_px.astype(int), strict=True):
        # The outermost pixels of a line are only half dark.
        grey = made.images[crop].astype(int) + 128
        dark = grey[box[1] : box[3], box[0] : box[2]] < 0.6 * np.median(grey)
        assert all(edge.any() for edge in (dark[:2], dark[-2:], dark[:, :2], dark[:, -2:]))
    boxed = np.zeros(made.images.shape, np.bool_)
    for crop, box in zip(made.crops, made.boxes_px.astype(int), strict=True):
        boxed[crop, box[1] : box[3], box[0] : box[2]] = True
    assert boxed[made.images < -100].mean() > 0.98


def test_the_final_phase_has_one_whole_picture_in_each_crop() -> None:
    made = batch(Augmentation(mixup=1), plain=True)
    assert made.crops.tolist() == list(range(40))
    assert made.labelled[made.crops, made.kinds].all()
    assert np.count_nonzero(made.kinds == CLASSES.index("crack")) == 20


def test_a_mixup_vouches_only_for_classes_that_both_sets_label() -> None:
    made = batch(Augmentation(mosaic=0, mixup=1))
    kinds = [set(made.kinds[made.crops == crop]) for crop in range(40)]
    assert {len(each) for each in kinds} == {1, 2}
    assert made.labelled.sum(axis=1).tolist() == [2 - len(each) for each in kinds]


def test_a_seed_fixes_the_batches() -> None:
    first, again, other = (batch(Augmentation(), seed=seed).images for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_cover_follows_the_thing_and_not_its_box() -> None:
    made = batch(Augmentation(), plain=True)
    darkest = made.images.reshape(40, 16, 8, 12, 8).min(axis=(2, 4))
    cover = made.cover[made.crops, made.kinds]
    assert (darkest[cover == ON_THING] < -70).mean() > 0.95
    assert (darkest[cover == IN_BOX] < -100).mean() < 0.02


def test_a_late_set_waits_for_its_step() -> None:
    albums = [album("crack"), msgspec.structs.replace(album("cable"), source=BoxSource("cable", from_step=5))]
    batches = Batches(BoxRecipe(name="test", sets=(albums[0].source,), crops_px=((64, 64),)), albums, 0)
    assert [len(set(batches.batch(step).kinds)) for step in (4, 5)] == [1, 2]
