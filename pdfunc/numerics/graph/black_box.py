"""What a `call` node holds: a function of one vector that the graph cannot look into."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from pdfunc.arrays import Array


class BlackBox(ABC):
    """Its `repr` tells it from others. It may raise any exception, which stops the caller."""

    name: str
    size: int
    seconds: float
    """A rough cost of one call. It is the same on any machine."""
    noise: float
    """The relative scatter of its values about a smooth function."""

    @abstractmethod
    def __call__(self, point: Array) -> Array: ...

    @abstractmethod
    def along(self, point: Array, directions: Array, *, precise: bool) -> tuple[Array, Array]:
        """The values, and their derivatives[direction, entry] along directions[direction, input].

        Unless `precise`, they need only be good enough to steer a fit.
        """

    @abstractmethod
    def follower(self) -> Callable[[Array], tuple[Array, Array]]:
        """For one path of gradient descent: point -> values, and a rough Jacobian[entry, input]."""
