"""The model format: a folder with `model.onnx` and `manifest.json`."""

import hashlib
import re
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from models.errors import ModelInputError
from models.reading import read_bytes, read_text, require_inside

VERSION = 1
SHIPPED = Path(__file__).parent / "shipped"
MAX_MANIFEST_MIB = 1
MAX_ONNX_MIB = 2047  # protobuf's own

_ONNX_START = b"\x08"  # the tag of ir_version
# The key that names a tensor's file, after the last byte of its length, however protobuf may spell that.
_EXTERNAL_DATA = re.compile(rb"location(?<=[\x00\x08]location)")
_LEAST_TILE_PX = 32

Probability = Annotated[float, msgspec.Meta(gt=0, lt=1)]
Pixels = Annotated[int, msgspec.Meta(ge=0, le=8192)]
Scores = dict[str, dict[str, float]]  # by set, then by score


class Decision(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Pixels above `threshold` form candidates. One is a crack if, summed along its centreline,
    probability in excess of `doubt` reaches `evidence_px`: a faint crack has to be long.
    In a preset, one that is smooth or lies along a joint or cable also needs a mean probability of `sure`."""

    threshold: Probability = 0.4
    doubt: Probability = 0.6
    evidence_px: Annotated[float, msgspec.Meta(ge=0)] = 8.0
    sure: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0


class Tiling(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Sides are padded to a `multiple`. Beyond `max_px` the image is cut up, with `margin_px` of context.

    A network that pools over its whole input must always see the same size, and is `fixed` at `max_px`.
    """

    multiple: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 32
    max_px: Pixels = 4096
    margin_px: Pixels = 192
    fixed: bool = False

    def __post_init__(self) -> None:
        if self.max_px % self.multiple or self.margin_px % self.multiple or self.max_px <= 2 * self.margin_px:
            raise ValueError("max_px and margin_px must be multiples, with max_px above twice margin_px")
        if self.max_px - 2 * self.margin_px < max(_LEAST_TILE_PX, self.max_px / 4):  # or tiles would be countless
            raise ValueError(f"the margins must leave a quarter of max_px, and at least {_LEAST_TILE_PX} px")


class Scaling(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Each channel is (grey / 255 - mean) / std."""

    mean: Annotated[tuple[float, ...], msgspec.Meta(min_length=1, max_length=4)] = (0.0,)
    std: tuple[Annotated[float, msgspec.Meta(gt=0)], ...] = (1.0,)

    def __post_init__(self) -> None:
        if len(self.mean) != len(self.std):
            raise ValueError("mean and std need one number for each channel")


class Manifest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What a network takes and gives. docs/models.md describes each field."""

    version: int
    name: Annotated[str, msgspec.Meta(pattern=r"^[^\x00-\x1f]{0,200}\Z")]
    input: Literal["local-contrast", "grey", "scaled", "strips"]
    output: Literal["cells", "logits", "probabilities", "boxes", "verdicts"]
    precision: Literal["int8", "fp32"] = "fp32"
    scaling: Scaling = Scaling()
    cell: Annotated[int, msgspec.Meta(ge=1, le=32)] = 1
    logit_step: Annotated[float, msgspec.Meta(gt=0)] = 1.0
    split_from: str | None = None
    classes: tuple[str, ...] = ("crack",)
    tiling: Tiling = Tiling()
    decision: Decision = Decision()
    class_thresholds: dict[str, Probability] = {}
    training_data: tuple[str, ...] = ()
    scores: Scores = {}

    def input_shape(self, height: int, width: int) -> tuple[int, ...]:
        return (1, len(self.scaling.mean), height, width) if self.input == "scaled" else (1, height, width)


class Parts(msgspec.Struct, frozen=True):
    """The same network in two ONNX files, each named as its field is, for models/sparse.py."""

    trunk: bytes
    tail: bytes


class Model(msgspec.Struct, frozen=True):
    manifest: Manifest
    onnx: bytes
    parts: Parts | None = None

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.onnx).hexdigest()

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "model.onnx").write_bytes(self.onnx)
        for name, part in msgspec.structs.asdict(self.parts).items() if self.parts else ():
            (folder / f"{name}.onnx").write_bytes(part)
        (folder / "manifest.json").write_bytes(msgspec.json.format(msgspec.json.encode(self.manifest)) + b"\n")


class _Versioned(msgspec.Struct):
    version: int


def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob("*/manifest.json"))


def model_folder(choice: str) -> Path:
    """`choice` is a shipped model's name, or the path of a model's folder or of a file in it."""
    if choice in shipped_names():
        return SHIPPED / choice
    path = Path(choice)
    if not path.exists():
        names = ", ".join(shipped_names())
        raise ModelInputError(f"No model {choice!r}. Give one of {names}, or the path of a model's folder.")
    folder = path if path.is_dir() else path.parent
    require_inside(folder, "*.onnx", "manifest.json", "recipe.toml", "weights.safetensors")
    return folder


def load_model(choice: str) -> Model:
    folder = model_folder(choice)
    if not (path := folder / "manifest.json").exists():
        raise ModelInputError(f"{path}: No such file. A model's folder holds manifest.json and model.onnx.")
    text = read_text(path, MAX_MANIFEST_MIB)
    try:
        if (version := msgspec.json.decode(text, type=_Versioned).version) > VERSION:
            raise ModelInputError(f"{path}: model format {version} is newer than {VERSION}. Upgrade tunnelrig.")
        manifest = msgspec.json.decode(text, type=Manifest)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ModelInputError(f"{path}: {error}. Correct it, or export the model again.") from error
    model = Model(manifest, _read_onnx(folder / "model.onnx"))
    # Parts are left over from another network if model.onnx has been replaced.
    if manifest.split_from != model.digest:
        return model
    parts = Parts(*(_read_onnx(folder / f"{name}.onnx") for name in Parts.__struct_fields__))
    return msgspec.structs.replace(model, parts=parts)


def _read_onnx(path: Path) -> bytes:
    """Every runtime gets its graph from here. They would read a file that a tensor names as its data."""
    onnx = read_bytes(path, MAX_ONNX_MIB)
    if not onnx.startswith(_ONNX_START):  # OpenVINO would try it as each of its other formats
        raise ModelInputError(f"{path} is damaged, or isn't ONNX. Export it again.")
    if _EXTERNAL_DATA.search(onnx):
        raise ModelInputError(
            f"{path} keeps tensors in other files, or names something 'location'. Export it without external data."
        )
    return onnx
