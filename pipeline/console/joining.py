"""Joins the page's modules into one script, as asking for each costs a browser more than running it."""

import re
from pathlib import Path

_IMPORT = re.compile(r'^import (\{[\w$\s,]*\}) from "(\.[^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:const|class|function|async function) ([\w$]+))", re.MULTILINE)
_OTHER = re.compile(r"^(?:import|export)\b.*", re.MULTILINE)


def joined(entry: Path) -> str:
    """Each module has a scope of its own, and runs once, after those that it imports. They must form no cycle."""
    numbers: dict[Path, int] = {}
    parts: list[str] = []

    def add(path: Path) -> int:
        if path not in numbers:
            source = path.read_text(encoding="utf-8")
            body = _IMPORT.sub(lambda it: f"const {it[1]} = module{add((path.parent / it[2]).resolve())};", source)
            names, body = ", ".join(_EXPORT.findall(body)), _EXPORT.sub("", body)
            if other := _OTHER.search(body):
                raise ValueError(f"{path.name}: only named imports and exported declarations are joined: {other[0]}")
            numbers[path] = len(parts)
            parts.append(f"// {path.name}\nconst module{len(parts)} = (() => {{\n{body}return {{ {names} }};\n}})();\n")
        return numbers[path]

    add(entry.resolve())
    return "\n".join(parts)
