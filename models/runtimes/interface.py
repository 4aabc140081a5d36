"""What the crack finder needs from a runtime."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray


class Runtime(Protocol):
    """A loaded network, used by one thread. Both arrays are its own, and last until the next `input`."""

    @property
    def name(self) -> str: ...

    def input(self, height: int, width: int) -> NDArray[np.int8]:
        """The array to fill before `run`."""

    def run(self) -> NDArray[Any]:
        """The network's output, without the batch axis."""

    def close(self) -> None: ...
