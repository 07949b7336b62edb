"""A CUDA device for a machine with none. The CPU computes, under CUDA's rules.

A tensor is on the GPU if its storage is marked so. Calls that mix devices raise, autocast follows
CUDA's lists, and a graph replays the very operations that it recorded. Launches and host syncs are
counted. It knows nothing of streams, memory, speed, or which kernels a real GPU lacks.
"""

import inspect
import sys
import threading
from collections import Counter
from contextlib import ExitStack, contextmanager, nullcontext
from unittest.mock import Mock, patch

import torch
from torch import Tag, Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

GPU, CPU = torch.device("cuda", 0), torch.device("cpu")


def autocast_list(key):
    names = torch._C._dispatch_get_registrations_for_dispatch_key(key)
    return {name.removeprefix("aten::").partition(".")[0] for name in names}


WIDENED = autocast_list("AutocastCUDA") - autocast_list("AutocastCPU") | {"interpolate", "rpow"}
"""CUDA's autocast gives these float32, and the CPU's does not."""
LEFT_ALONE = autocast_list("AutocastCPU") - autocast_list("AutocastCUDA")

PLACE = {"device": GPU, "is_cuda": True, "is_cpu": False}
FOLLOW_THE_FIRST = {"copy_", "expand_as", "view_as", "getitem", "setitem", "new_tensor"}
"""Their other tensors may be anywhere."""
COMPUTE_NOTHING = {"set", "device", "_parse_to", "_has_compatible_shallow_copy_type"}


def tensors_in(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, Tensor)]


def storage(tensor):
    with torch._C.DisableTorchFunction():
        return tensor.untyped_storage()


def on_gpu(tensor):
    return hasattr(storage(tensor), "on_gpu")


def names_gpu(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


class Generator(torch.Generator):
    device = CPU

    def __new__(cls, device=CPU):
        return super().__new__(cls)

    def __init__(self, device=CPU):
        self.device = GPU if names_gpu(device) else CPU


class Graph:
    def __init__(self, device):
        self.device, self.operations, self.overwritten = device, [], []

    @torch.inference_mode()
    def replay(self):
        self.device.launches["a graph"] += 1
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
            for operation, args, kwargs, results in self.operations:
                again = tensors_in(operation(*args, **kwargs))
                for result, value in zip(results, again, strict=True):
                    result.copy_(value)


class Kernels(TorchDispatchMode):
    """Sees each operation that a call or a backward pass comes to."""

    def __init__(self, device):
        super().__init__()
        self.device, self.active, self.graph = device, False, None

    def sync(self):
        if self.graph:
            raise RuntimeError("CUDA error: operation not permitted when stream is capturing")
        self.device.syncs[self.device.caller()] += 1

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, operation.overloadpacket.__name__
        if not self.active:
            return operation(*args, **kwargs)
        inputs, writes = tensors_in(args, kwargs), operation._schema.is_mutable
        if name in ("index", "index_put", "index_put_", "_index_put_impl_"):
            waits = any(index.dtype == torch.bool for index in tensors_in(args[1]))
        else:
            asks = {Tag.data_dependent_output, Tag.dynamic_output_shape} & {*operation.tags}
            waits = name != "one_hot" and (asks or name in ("item", "is_nonzero"))
        if waits and any(map(on_gpu, inputs)):
            self.sync()
        if self.graph and writes:
            self.graph.overwritten += [(old, old.clone()) for old in tensors_in(args[0])]
        output = operation(*args, **kwargs)
        known, results = [storage(tensor) for tensor in inputs], tensors_in(output)
        fresh = [storage(r) for r in results if not any(storage(r) is old for old in known)]
        for made in fresh:
            made.on_gpu = True
        if (fresh or writes) and "empty" not in name:
            if self.graph:
                self.graph.operations.append((operation, args, kwargs, results))
            else:
                self.device.launches[self.device.caller()] += 1
        return output


class Calls(TorchFunctionMode):
    """Sees each call of torch's, and says on which device it runs."""

    def __init__(self, kernels):
        super().__init__()
        self.kernels = kernels

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        name = name.strip("_") if name.endswith("__") else name
        if name == "get" and function.__self__.__name__ in PLACE and on_gpu(args[0]):
            return PLACE[function.__self__.__name__]
        if name in COMPUTE_NOTHING:
            return function(*args, **kwargs)
        if name in ("to", "cpu", "cuda", "type_as"):
            return self.move(name, *args, **kwargs)
        gpu = self.place(name, args, kwargs)
        if names_gpu(kwargs.get("device")):
            kwargs = kwargs | {"device": CPU}
        if not gpu:
            return function(*args, **kwargs)
        if name in ("tensor", "as_tensor", "new_tensor") and not tensors_in(args[-1]):
            return self.move("cuda", function(*args, **kwargs))
        if name == "tolist":
            self.kernels.sync()
        narrow = torch.is_autocast_enabled("cuda") and name not in LEFT_ALONE
        if narrow and name in WIDENED:
            args = tree_map(lambda x: x.float() if is_narrow(x) else x, args)
        with self.running(narrow):
            return function(*args, **kwargs)

    @contextmanager
    def running(self, narrow=False):
        self.kernels.active = True
        try:
            with torch.autocast("cpu", torch.get_autocast_dtype("cuda"), enabled=narrow):
                yield
        finally:
            self.kernels.active = False

    def move(self, name, tensor, *args, **kwargs):
        gpu = on_gpu(tensor) if name in ("to", "type_as") else name == "cuda"
        dtype = tensor.dtype
        for goal in (*args, *kwargs.values()):
            if isinstance(goal, Tensor):
                gpu, dtype = on_gpu(goal), goal.dtype
            elif isinstance(goal, str | torch.device):
                gpu = names_gpu(goal)
            elif isinstance(goal, torch.dtype):
                dtype = goal
        crosses = gpu != on_gpu(tensor)
        if crosses and not kwargs.get("non_blocking"):
            self.kernels.sync()
        with self.running() if gpu else nullcontext():
            return tensor.to(dtype, copy=crosses or kwargs.get("copy", False))

    def place(self, name, args, kwargs):
        """Return whether a call runs on the GPU, or raise what CUDA would."""
        tensors = tensors_in(args, kwargs)
        gpu = any(map(on_gpu, tensors))
        strays = gpu and any(not on_gpu(tensor) and tensor.ndim for tensor in tensors)
        if gpu and name in ("numpy", "array"):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if name in FOLLOW_THE_FIRST:
            gpu, indices = on_gpu(args[0]), tensors_in(args[1]) if "item" in name else []
            if not gpu and any(on_gpu(index) and index.ndim for index in indices):
                raise RuntimeError("indices should be either on cpu or on the same device")
            if name == "setitem" and any(index.ndim for index in indices):
                self.place("index_put_", (args[0], args[2]), {})
            if strays and not name.endswith("_as"):
                self.kernels.sync()
        elif strays:
            raise RuntimeError(f"Expected all tensors to be on the same device, in {name}")
        if kwargs.get("device") is not None:
            gpu = names_gpu(kwargs["device"])
        if (generator := kwargs.get("generator")) and names_gpu(generator.device) != gpu:
            raise RuntimeError(f"Expected a generator of the tensor's device type, in {name}")
        return gpu


def is_narrow(value):
    return isinstance(value, Tensor) and value.dtype == torch.bfloat16


class SimulatedCuda:
    """`launches` and `syncs` count by the line that caused them: ours, or else the trainer's."""

    def __init__(self):
        self.launches, self.syncs, self.capability = Counter(), Counter(), (9, 0)
        self.thread, self.capturing, self.captures = threading.local(), threading.Lock(), 0

    @staticmethod
    def caller():
        frame = inspect.currentframe()
        while frame := frame.f_back:
            file, function = frame.f_code.co_filename, frame.f_code.co_name
            if ("/espnet_pgpt/" in file or "/espnet2/train/" in file) and "torch_" not in function:
                return f"{'/'.join(file.split('/')[-2:])}:{frame.f_lineno}"
        return "elsewhere"

    @contextmanager
    def capture(self, graph, **_):
        if not self.capturing.acquire(blocking=False):
            raise RuntimeError("CUDA error: another capture is under way")
        self.thread.kernels.graph, self.captures = graph, self.captures + 1
        try:
            yield
        finally:
            self.thread.kernels.graph = None
            for tensor, old in reversed(graph.overwritten):  # a real capture computes nothing
                with torch._C.DisableTorchFunction():
                    tensor.copy_(old)
            self.capturing.release()

    @contextmanager
    def in_this_thread(self):
        self.thread.kernels = Kernels(self)
        with self.thread.kernels, Calls(self.thread.kernels):
            yield

    @contextmanager
    def present(self):
        answers = {"is_available": True, "is_bf16_supported": True, "device_count": 1}
        answers |= {"current_device": 0, "is_current_stream_capturing": False}
        answers |= dict.fromkeys(["synchronize", "get_rng_state", "set_rng_state"])
        answers |= dict.fromkeys(["reset_peak_memory_stats", "max_memory_allocated"], 0)
        answers |= dict.fromkeys(["stream", "device_of"], nullcontext())
        answers |= dict.fromkeys(["Stream", "current_stream"], Mock())
        stand_ins = {name: lambda *_, own=own, **__: own for name, own in answers.items()}
        stand_ins |= {"get_device_capability": lambda _=None: self.capability}
        stand_ins |= {"CUDAGraph": lambda: Graph(self), "graph": self.capture}
        stand_ins |= {"get_arch_list": lambda: ["sm_75", "sm_90"]}
        ours = [module for name, module in sys.modules.items() if name.startswith("espnet_pgpt")]
        with ExitStack() as stack:
            stack.enter_context(patch.multiple(torch.cuda, **stand_ins))
            for module in [*ours, torch]:
                if vars(module).get("Generator") is torch.Generator:
                    stack.enter_context(patch.object(module, "Generator", Generator))
            run = self.in_this_thread()(threading.Thread.run)
            stack.enter_context(patch("threading.Thread.run", run))
            stack.enter_context(self.in_this_thread())
            yield self
