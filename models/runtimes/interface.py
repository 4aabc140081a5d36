"""What the crack finder needs from a runtime, and what a scanner can make of knowing the cameras."""

from collections.abc import Iterable
from typing import Any, Protocol, runtime_checkable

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


@runtime_checkable
class FrameScanner(Protocol):
    """A scanner that is quicker if it is told what frames will come, and where they will lie."""

    def expect(self, sizes: Iterable[tuple[int, int]]) -> None:
        """Gets ready for frames of these heights and widths, which can take minutes. Its `batch` may grow."""

    def page_lock(self, memory: NDArray[Any]) -> bool:
        """Whether frames in that memory will be read where they lie, from now on. Others are copied first."""
