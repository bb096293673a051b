"""A stand-in for a GPU: the CPU, under another name, with CUDA's rules on what may meet what."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("cpu", 1)
MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "view_as", "expand_as", "backward"}


def is_there(tensor):
    return getattr(tensor.untyped_storage(), "is_there", False)


def tensors(values):
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor)]


class OtherDevice(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        if function == torch.Tensor.device.__get__ and is_there(args[0]):
            return DEVICE
        given = tensors((args, kwargs))
        there = any(map(is_there, given))
        named = [value for value in (*args, kwargs.get("device")) if isinstance(value, torch.device)]
        if name in ("to", "cpu"):
            there = named[0] == DEVICE if named else name == "to" and is_there(given[-1])
            result = function(*args, **kwargs)
            result = result.clone() if is_there(result) != there else result
        else:
            if there:
                self.check(name, args, given)
            there = named[0] == DEVICE if named else there and name not in MAY_MIX
            result = function(*args, **kwargs)
        for tensor in tensors(result) if there else ():
            if name in ("to", "__get__") or not any(tensor.untyped_storage() is t.untyped_storage() for t in given):
                tensor.untyped_storage().is_there = True
        return result

    def check(self, name, args, given):
        assert name not in ("numpy", "__array__"), "NumPy cannot read a GPU's tensor"
        if name in ("__getitem__", "__setitem__"):
            assert is_there(args[0]) or not any(is_there(t) and t.ndim for t in tensors(args[1])), "a GPU's indices"
            if name == "__setitem__" and tensors(args[1]):
                self.check("index_put", (), tensors((args[0], args[2])))
        elif name not in MAY_MIX:
            assert len({is_there(tensor) for tensor in given if tensor.ndim}) < 2, f"{name} mixes devices"
