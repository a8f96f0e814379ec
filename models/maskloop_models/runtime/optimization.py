"""Inference-time optimization of frozen convolutional networks."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights
from torch.utils._pytree import tree_map_only


def fuse_batch_norms(network: nn.Module, run_network: Callable[[], object]) -> None:
    """Fuse each batch norm of `network` into the convolution that precedes it, in place.

    `run_network` must call `network` once, so that forward hooks can find the pairs.
    """
    module_names = {module: name for name, module in network.named_modules()}
    last_convolution_call: list[Any] = [None, None]
    convolution_by_norm: dict[Any, nn.Conv2d] = {}

    def record_call(module: nn.Module, inputs: tuple[Any, ...], output: Any) -> None:
        if isinstance(module, nn.Conv2d):
            last_convolution_call[:] = module, output
        elif inputs[0] is last_convolution_call[1]:
            convolution_by_norm[module] = last_convolution_call[0]

    hooked_modules = [
        module
        for module in module_names
        if isinstance(module, nn.Conv2d) or type(module).__name__.endswith("BatchNorm2d")
    ]
    hooks = [module.register_forward_hook(record_call) for module in hooked_modules]
    with torch.no_grad():
        run_network()
    for hook in hooks:
        hook.remove()
    for norm, convolution in convolution_by_norm.items():
        statistics = norm.running_mean, norm.running_var, getattr(norm, "eps", 1e-5)
        convolution.weight, convolution.bias = fuse_conv_bn_weights(
            convolution.weight, convolution.bias, *statistics, norm.weight, norm.bias
        )
        network.set_submodule(module_names[norm], nn.Identity())


def set_module_precision(module: nn.Module, dtype: torch.dtype) -> None:
    """Run `module`, a submodule of a float32 network, in `dtype`.

    The other submodules stay in float32, because box coordinates need more precision than bfloat16 has.
    """
    module.to(dtype=dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
    module.register_forward_pre_hook(lambda _, inputs: cast_floats(inputs, dtype))
    module.register_forward_hook(lambda _, __, output: cast_floats(output, torch.float32))


def cast_floats(values: Any, dtype: torch.dtype) -> Any:
    """Return the nested container `values` with every floating-point tensor cast to `dtype`."""
    return tree_map_only(Tensor, lambda tensor: tensor.to(dtype) if tensor.is_floating_point() else tensor, values)
