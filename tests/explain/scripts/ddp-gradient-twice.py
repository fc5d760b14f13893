# === one_layer_in_two_reentrant_checkpoints
# advice: `use_reentrant=False`
from torch.utils.checkpoint import checkpoint
import torch.distributed as dist
dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.block = nn.Linear(3, 2), nn.Linear(2, 2)
    def forward(self, x):
        x = self.embed(x)
        for _ in range(2):
            x = checkpoint(self.block, x, use_reentrant=True)  # !-
            #+ x = checkpoint(self.block, x, use_reentrant=False)
        return x
net = nn.parallel.DistributedDataParallel(Net())
opt = torch.optim.SGD(net.parameters(), lr=0.1)
try:
    for step, x in enumerate(torch.randn(3, 4, 3)):
        loss = net(x).pow(2).mean()
        opt.zero_grad(); loss.backward(); opt.step()
finally:
    dist.destroy_process_group()
