"""A stock ResNet's weights as a JAX function, with its batch norms folded and in 16 bits."""

import jax
import jax.numpy as jnp
from torch.nn.utils import fuse_conv_bn_eval

from bench.peers.mctx import Model
from quickwood.nn import ResNet


def translated(network: ResNet) -> Model:
    dtype = jnp.float16 if jax.default_backend() == "gpu" else jnp.float32

    def array(tensor):
        return jnp.asarray(tensor.numpy(force=True), dtype)

    def convolution(layers):
        folded = fuse_conv_bn_eval(*layers[:2])
        weight, bias = array(folded.weight.permute(2, 3, 1, 0)), array(folded.bias)
        axes = ("NHWC", "HWIO", "NHWC")
        return lambda x: (
            jax.lax.conv_general_dilated(x, weight, (1, 1), "SAME", None, None, axes) + bias
        )

    def dense(layer):
        weight, bias = array(layer.weight.T), array(layer.bias)
        return lambda x: x @ weight + bias

    def head(layers):
        reduce, last = convolution(layers), dense(layers[4])
        return lambda x: last(jax.nn.relu(reduce(x)).transpose(0, 3, 1, 2).reshape(len(x), -1))

    stem = convolution(network.stem)
    blocks = [(convolution(each.layers), convolution(each.layers[3:])) for each in network.blocks]
    policy, hidden = head(network.policy_head), head(network.value_head)
    value = dense(network.value_head[6])

    def model(boards):
        x = jax.nn.relu(stem(boards.astype(dtype)))
        for first, second in blocks:
            x = jax.nn.relu(x + second(jax.nn.relu(first(x))))
        values = jnp.tanh(value(jax.nn.relu(hidden(x)))[:, 0])
        return policy(x).astype(jnp.float32), values.astype(jnp.float32)

    return model
