import pytest
import torch

from quickwood.nn import ResidualMLP, ResNet


@pytest.mark.parametrize("network", [ResNet, ResidualMLP])
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_outputs_have_a_row_for_each_position_and_bounded_values(network, dtype):
    torch.manual_seed(0)
    module = network((3, 4, 5), 11, blocks=1, num_values=3).eval()
    logits, values = module(torch.randint(1000, (6, 3, 4, 5)).to(dtype))
    assert logits.shape == (6, 11)
    assert values.shape == (6, 3)
    assert values.abs().max() <= 1


@pytest.mark.parametrize("network", [ResNet, ResidualMLP])
def test_every_parameter_gets_a_gradient(network):
    torch.manual_seed(0)
    module = network((2, 6, 7), 7, blocks=2)
    logits, values = module(torch.rand(8, 2, 6, 7))
    (logits.square().sum() + values.square().sum()).backward()
    assert all(weight.grad.any() for weight in module.parameters())


def test_resnet_refuses_observations_that_are_not_planes():
    with pytest.raises(ValueError, match=r"\(9,\).*ResidualMLP"):
        ResNet((9,), 9)
