"""Computes the gradients of depthwise convolutions in a way that stays on oneDNN's fast CPU kernels.

oneDNN has none for the weights of a kernel over three wide, nor in bfloat16 for the input of a strided one. Its
fallbacks took over half of each step.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional, grad

_STRIP_WIDTH = 3  # the widest kernel whose weights oneDNN differentiates quickly


class FastDepthwiseConv(nn.Conv2d):
    """A depthwise `Conv2d` with the same weights and output, and a faster backward pass."""

    @staticmethod
    def can_replace(conv: nn.Conv2d) -> bool:
        is_depthwise = conv.groups == conv.in_channels == conv.out_channels > 1
        has_same_padding = conv.padding == (conv.kernel_size[0] // 2,) * 2
        is_plain = conv.bias is None and conv.dilation == (1, 1) and has_same_padding
        is_strided_3x3 = conv.kernel_size == (3, 3) and conv.stride == (2, 2)
        is_slow = conv.kernel_size == (5, 5) or is_strided_3x3
        return is_depthwise and is_plain and is_slow

    def forward(self, input: Tensor) -> Tensor:
        output: Tensor = _DepthwiseFunction.apply(input, self.weight.to(input.dtype), self.stride[0])
        return output


class _DepthwiseFunction(torch.autograd.Function):
    """The convolution, with its gradients written out."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, stride: int) -> Tensor:
        context.save_for_backward(inputs, weight)
        context.stride = stride
        return functional.conv2d(inputs, weight, None, stride, weight.shape[3] // 2, groups=len(weight))

    @staticmethod
    def backward(context: Any, output_grad: Tensor) -> tuple[Tensor, Tensor, None]:
        inputs, weight = context.saved_tensors
        input_grad = _input_grad(output_grad, inputs, weight, context.stride)
        weight_grad = _weight_grad(output_grad, inputs, weight, context.stride)
        return input_grad, weight_grad, None


def _input_grad(output_grad: Tensor, inputs: Tensor, weight: Tensor, stride: int) -> Tensor:
    channels, _, side, _ = weight.shape
    dtype = torch.float32 if stride > 1 else output_grad.dtype
    input_grad: Tensor = torch.ops.aten.convolution_backward(
        output_grad.to(dtype),
        inputs.to(dtype),
        weight.to(dtype),
        bias_sizes=None,
        stride=(stride, stride),
        padding=(side // 2, side // 2),
        dilation=(1, 1),
        transposed=False,
        output_padding=(0, 0),
        groups=channels,
        output_mask=(True, False, False),
    )[0]
    return input_grad.to(inputs.dtype)


def _weight_grad(output_grad: Tensor, inputs: Tensor, weight: Tensor, stride: int) -> Tensor:
    """Works in strips: a kernel that is five wide is two that are three wide and share a column."""
    channels, _, side, _ = weight.shape
    padded = functional.pad(inputs, (side // 2,) * 4)
    strip_shape = (channels, 1, side, _STRIP_WIDTH)
    step = _STRIP_WIDTH - 1
    strip_grads = []
    for left in range(0, side - step, step):
        strip = padded[..., left : left + inputs.shape[3] + step]
        strip_grads.append(grad.conv2d_weight(strip, strip_shape, output_grad, stride, groups=channels))  # type: ignore[no-untyped-call]
    first, *later = strip_grads
    return torch.cat([first, *(strip_grad[..., 1:] for strip_grad in later)], 3)
