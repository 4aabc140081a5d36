import cv2
import numpy as np
import pytest
from PIL import Image

from models.errors import ModelInputError
from models.images import read_grey

GREY = np.random.default_rng(0).integers(0, 256, (20, 30), np.uint8)


@pytest.mark.parametrize(
    "saved",
    [GREY, np.dstack([GREY] * 3), GREY.astype(np.uint16) << 4, GREY.astype(np.uint16) * 257],
    ids=["grey", "colour", "12 bits in 16", "16 bits"],
)
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_every_depth_reads_as_the_same_grey(tmp_path, saved, suffix):
    path = tmp_path / f"隧道{suffix}"
    path.write_bytes(cv2.imencode(suffix, saved)[1].data)
    assert np.array_equal(read_grey(path), GREY)


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(GREY).save(tmp_path / "a.jpg", exif=exif, quality=100)
    assert read_grey(tmp_path / "a.jpg") == pytest.approx(np.rot90(GREY, -1).astype(int), abs=3)


def test_a_jpeg_that_is_padded_after_its_end_is_read(tmp_path):
    whole = cv2.imencode(".jpg", GREY)[1]
    (tmp_path / "a.jpg").write_bytes(whole.tobytes() + bytes(4096))
    assert np.array_equal(read_grey(tmp_path / "a.jpg"), cv2.imdecode(whole, cv2.IMREAD_GRAYSCALE))


@pytest.mark.parametrize("rest", [b"", b"\0"], ids=["cut short", "filled with zeros"])
@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_a_partial_copy_is_refused(tmp_path, suffix, kept, rest):
    whole = cv2.imencode(suffix, np.tile(GREY, (10, 10)))[1].tobytes()
    (tmp_path / f"cut{suffix}").write_bytes(whole[: int(len(whole) * kept)] + rest * (len(whole) // 2))
    with pytest.raises(ModelInputError, match=f"cut{suffix}: not a readable image"):
        read_grey(tmp_path / f"cut{suffix}")
