"""An accelerator for machines without one. It computes on the CPU, but mixes with it no more than a GPU does.

So it finds a tensor that was left on the wrong device, and says nothing of CUDA's kernels, streams or speed.
"""

import safetensors.torch
import torch
from torch.utils import backend_registration
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from improv_train.device import PEAK_TFLOPS

NAME = "pretend"
aten = torch.ops.aten
COPIES = {aten.copy_, aten._to_copy, aten.to}
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        tensor = torch.Tensor._make_wrapper_subclass(
            cls, held.shape, held.stride(), held.storage_offset(), dtype=held.dtype, device=f"{NAME}:0"
        )
        tensor.held = held
        return tensor

    def __tensor_flatten__(self):
        return ["held"], None

    @staticmethod
    def __tensor_unflatten__(parts, *_):
        return OnDevice(parts["held"])

    def tolist(self):
        return self.held.tolist()

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        return _run(op, args, kwargs or {})


class _Everything(TorchDispatchMode):
    """Also sees the operations that take no tensor of the device, and make one."""

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        return _run(op, args, kwargs or {})


def _run(op, args, kwargs):
    leaves = tree_leaves((args, kwargs))
    from_device = any(isinstance(leaf, OnDevice) for leaf in leaves)
    target = next((leaf for leaf in leaves if isinstance(leaf, torch.device)), None)
    to_device = target.type == NAME if target else from_device
    if not from_device and not to_device:
        return op(*args, **kwargs)

    # As with a GPU, indices and single numbers may come from the CPU.
    operands = [args[0], *args[2:3]] if op.overloadpacket in INDEXING else leaves
    if from_device and op.overloadpacket not in COPIES and any(_on_cpu(t) and t.ndim for t in operands):
        raise RuntimeError(f"{op} was given tensors on two devices")

    plain = tree_map_only(OnDevice, lambda tensor: tensor.held, (args, kwargs))
    plain_args, plain_kwargs = tree_map_only(torch.device, lambda _: torch.device("cpu"), plain)
    result = op(*plain_args, **plain_kwargs)
    if op._schema.is_mutable and result is not None:
        return kwargs.get("out", args[0])
    with torch.inference_mode(False):
        return tree_map_only(torch.Tensor, OnDevice, result) if to_device else result


def _on_cpu(leaf):
    return isinstance(leaf, torch.Tensor) and not isinstance(leaf, OnDevice)


class _Module(backend_registration._DummyBackendModule):
    def get_amp_supported_dtype(self):
        return [torch.float16, torch.bfloat16]


def install():
    """For the rest of the process. The result has to be kept."""
    backend_registration._setup_privateuseone_for_python_backend(NAME, _Module())
    # `torch.tensor` calls these past every mode.
    kernels = torch.library.Library("aten", "IMPL", "PrivateUse1")
    for op in aten.empty.memory_format, aten.empty_strided.default:
        kernels.impl(op, lambda *args, op=op, **kwargs: _run(op, args, kwargs))
    kernels.impl("_copy_from", lambda source, target, *_: target.held.copy_(source))

    torch.accelerator.current_accelerator = lambda check_available=False: torch.device(NAME)
    torch.accelerator.synchronize = lambda device: None
    PEAK_TFLOPS[NAME] = 1  # timing it as a GPU would take a quarter of a minute
    torch.autograd.set_multithreading_enabled(False)
    save = safetensors.torch.save_file  # it asks for addresses, which these tensors do not have
    safetensors.torch.save_file = lambda tensors, *rest: save({n: t.cpu() for n, t in tensors.items()}, *rest)
    _Everything().__enter__()
    return kernels
