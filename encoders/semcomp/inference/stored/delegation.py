"""The methods of `nn.Module` that a `Model` passes on to its network."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any


def _of_network(name: str) -> Callable[..., Any]:
    def method(self: "ModuleMethods", *arguments: Any, **options: Any) -> Any:
        result = getattr(self.network, name)(*arguments, **options)
        return self if result is self.network else result

    method.__name__, method.__doc__ = name, f"`nn.Module.{name}`, of the model's `network`."
    return method


class ModuleMethods(ABC):
    """They are listed, so that asking a model for an attribute which it lacks does not import PyTorch."""

    @property
    @abstractmethod
    def network(self) -> Any: ...

    cuda, float, double, half, bfloat16 = map(_of_network, ("cuda", "float", "double", "half", "bfloat16"))
    parameters, named_parameters = map(_of_network, ("parameters", "named_parameters"))
    buffers, named_buffers = map(_of_network, ("buffers", "named_buffers"))
    modules, named_modules = map(_of_network, ("modules", "named_modules"))
    children, named_children = map(_of_network, ("children", "named_children"))
    get_parameter, get_buffer, get_submodule = map(_of_network, ("get_parameter", "get_buffer", "get_submodule"))
    state_dict, load_state_dict = map(_of_network, ("state_dict", "load_state_dict"))
    requires_grad_, zero_grad = map(_of_network, ("requires_grad_", "zero_grad"))
    apply, share_memory = map(_of_network, ("apply", "share_memory"))
