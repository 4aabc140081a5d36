"""Parts that have been found to belong together."""

PartKey = tuple[int, int, int]  # trigger, camera, and the part's place in that frame


class Groups:
    """A group goes by its first part, so its name doesn't depend on the order of joining."""

    def __init__(self) -> None:
        self._group_of: dict[PartKey, PartKey] = {}
        self._parts_of: dict[PartKey, list[PartKey]] = {}
        self._changed: set[PartKey] = set()

    def add(self, part: PartKey) -> None:
        self._group_of[part], self._parts_of[part] = part, [part]
        self._changed.add(part)

    def join(self, a: PartKey, b: PartKey) -> None:
        kept, gone = sorted((self._group_of[a], self._group_of[b]))
        if kept != gone:
            self._group_of.update(dict.fromkeys(self._parts_of[gone], kept))
            self._parts_of[kept] += self._parts_of.pop(gone)
            self._changed.update((kept, gone))

    def touch(self, part: PartKey) -> None:
        self._changed.add(self._group_of[part])

    def take_changes(self) -> dict[PartKey, list[PartKey]]:
        """The parts of each group that has changed since the last call. A group that has gone has none."""
        changed, self._changed = self._changed, set()
        return {group: sorted(self._parts_of.get(group, ())) for group in sorted(changed)}
