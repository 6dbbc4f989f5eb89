import torch

from sdsp.training.optimizer import Adam


def test_steps_are_those_of_torchs_plain_adam():
    torch.manual_seed(0)
    x, start = torch.randn(7, 5), torch.randn(7, 5)
    ours, theirs = (start.clone().requires_grad_() for _ in range(2))
    fused, plain = Adam([ours], 0.1, 0.01), torch.optim.Adam([theirs], 0.1, weight_decay=0.01)

    def loss(weights):  # its gradient comes back transposed
        return (weights.T @ x).square().sum()

    for _ in range(20):
        fused.descend(loss(ours))
        plain.zero_grad()
        loss(theirs).backward()
        plain.step()
    torch.testing.assert_close(ours, theirs)
