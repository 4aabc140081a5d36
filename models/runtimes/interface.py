"""What the crack finder needs from a runtime."""

from typing import Any, Protocol

from numpy.typing import NDArray


class Runtime(Protocol):
    """A loaded network, used by one thread. Both arrays are its own, and last until the next `input`."""

    @property
    def name(self) -> str: ...

    def input(self, shape: tuple[int, ...]) -> NDArray[Any]:
        """The array to fill before `run`."""

    def run(self) -> NDArray[Any]:
        """The network's output."""

    def close(self) -> None: ...
