import torch

from instil.nn.affine import affine


def test_a_wide_product_keeps_float32s_precision_and_leaves_torchs_settings_alone():
    before = torch.backends.mkldnn.matmul.fp32_precision
    operands = [
        torch.randn(64, *shape, requires_grad=True) for shape in [(32, 60), (32, 1), (60, 32)]
    ]
    weight, bias, columns = (each.detach().double().requires_grad_() for each in operands)
    found, expected = affine(*operands), weight @ columns + bias
    found.square().sum().backward()
    expected.square().sum().backward()
    torch.testing.assert_close(found, expected.float(), atol=1e-4, rtol=1e-5)
    for given, exact in zip(operands, (weight, bias, columns), strict=True):
        torch.testing.assert_close(given.grad, exact.grad.float(), atol=2e-3, rtol=1e-4)
    assert torch.backends.mkldnn.matmul.fp32_precision == before
