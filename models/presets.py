"""A preset: the models that analyse an image together. A single model is a preset of one."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from models.errors import ModelInputError
from models.manifest import SHIPPED, Decision, Model, load_model, shipped_names
from models.settings import read_settings


class _PresetFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    cracks: Annotated[list[str], msgspec.Meta(min_length=1)]
    judge: str | None = None
    context: str | None = None
    turns: Literal[1, 2, 4, 8] = 1
    decision: Decision | None = None


class Preset(msgspec.Struct, frozen=True):
    """The `cracks` models' logits are averaged, each over `turns` mirrorings of the image.

    The `judge` has a say on each line that they mark.
    """

    name: str
    cracks: list[Model]
    context: Model | None
    decision: Decision
    turns: int = 1
    judge: Model | None = None


def preset_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load_preset(choice: str) -> Preset:
    """`choice` is a shipped preset or model, or the path of a preset's file or a model's folder."""
    path = SHIPPED / f"{choice}.toml" if choice in preset_names() else Path(choice)
    if path.suffix.lower() != ".toml" or (path.name == "recipe.toml" and (path.parent / "manifest.json").exists()):
        if choice not in shipped_names() and not path.exists():
            names = ", ".join([*preset_names(), *shipped_names()])
            raise ModelInputError(f"No model {choice!r}. Give one of {names}, or the path of a model's folder.")
        model = load_model(choice)
        if _key(model) == "judge":
            raise ModelInputError(f"{choice} only judges the lines that a crack model marks. Name both in a preset.")
        boxes = _key(model) == "context"
        return Preset(model.manifest.name, [] if boxes else [model], model if boxes else None, model.manifest.decision)
    listed = read_settings(path, _PresetFile)

    def member(name: str, key: str) -> Model:
        model = load_model(name if name in shipped_names() else str(path.parent.absolute() / name.replace("\\", "/")))
        if _key(model) != key:
            raise ModelInputError(f"{path}: {name} belongs under {_key(model)}. Move it there.")
        return model

    cracks = [member(name, "cracks") for name in listed.cracks]
    context = member(listed.context, "context") if listed.context else None
    judge = member(listed.judge, "judge") if listed.judge else None
    return Preset(path.stem, cracks, context, listed.decision or cracks[0].manifest.decision, listed.turns, judge)


def _key(model: Model) -> str:
    """Where a preset's file lists it."""
    return {"boxes": "context", "verdicts": "judge"}.get(model.manifest.output, "cracks")
