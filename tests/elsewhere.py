"""A simulated second device. It computes on the CPU, and refuses what a GPU refuses:
mixing its tensors with the host's, and reading them with NumPy."""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE, HOST = torch.device("meta"), torch.device("cpu")
aten = torch.ops.aten
_TAKE_HOST_INDICES = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        made = cls._make_wrapper_subclass(
            cls, held.shape, held.stride(), dtype=held.dtype, device=DEVICE
        )
        made.held = held
        return made

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _compute(operation, args, kwargs or {})

    def __repr__(self):
        return f"Remote({self.held})"


def _compute(operation, args, kwargs):
    kind = operation.overloadpacket
    operands = (args[0], args[2:]) if kind in _TAKE_HOST_INDICES else (args, kwargs)
    tensors = [part for part in tree_leaves(operands) if isinstance(part, torch.Tensor)]
    remote = any(isinstance(part, Remote) for part in tensors)
    if remote and kind is not aten.copy_ and any(t.device == HOST and t.ndim for t in tensors):
        raise RuntimeError(f"{operation} was given tensors on both devices")
    if kind in _TAKE_HOST_INDICES and not remote and any(isinstance(i, Remote) for i in args[1]):
        raise RuntimeError("A tensor on the host was given indices from the device")
    if kwargs.get("device") is not None:
        remote, kwargs = kwargs["device"] == DEVICE, kwargs | {"device": HOST}
    held_args, held_kwargs = tree_map_only(Remote, lambda one: one.held, (args, kwargs))
    result = operation(*held_args, **held_kwargs)
    if args and result is held_args[0] and operation._schema.is_mutable:
        return args[0]
    return tree_map_only(torch.Tensor, Remote, result) if remote else result


class _Operations(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return _compute(operation, args, kwargs or {})


class _Calls(TorchFunctionMode):
    """Those that torch handles before they become operations."""

    def __torch_function__(self, call, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if call in (torch.tensor, torch.as_tensor) and kwargs.get("device") == DEVICE:
            if isinstance(args[0], Remote):
                return args[0]
            return Remote(call(*args, **kwargs | {"device": HOST}).clone())
        if args and isinstance(args[0], Remote):
            if call is torch.Tensor.tolist or (call is torch.Tensor.numpy and kwargs.get("force")):
                return call(args[0].held.detach())
            if call == torch.Tensor.data.__set__:
                args[0].held = args[1].held
        return call(*args, **kwargs)


@contextmanager
def elsewhere():
    with _Operations(), _Calls(), DEVICE:
        yield
