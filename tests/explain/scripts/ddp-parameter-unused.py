# === a_head_that_the_forward_pass_never_uses
# advice: remove them
import torch.distributed as dist
dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(3, 2)
        self.spare = nn.Linear(2, 1)  # !-
    def forward(self, x):
        return self.body(x)
net = nn.parallel.DistributedDataParallel(Net())
opt = torch.optim.SGD(net.parameters(), lr=0.1)
try:
    for step, x in enumerate(torch.randn(3, 4, 3)):
        loss = net(x).pow(2).mean()
        opt.zero_grad(); loss.backward(); opt.step()
finally:
    dist.destroy_process_group()

# === a_layer_that_a_late_step_skips
# advice: `find_unused_parameters=True`
import torch.distributed as dist
dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.extra = nn.Linear(3, 2), nn.Linear(2, 2)
    def forward(self, x, skips):
        return self.body(x) if skips else self.extra(self.body(x))
net = nn.parallel.DistributedDataParallel(Net())  # -
#+ net = nn.parallel.DistributedDataParallel(Net(), find_unused_parameters=True)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
try:
    for step, x in enumerate(torch.randn(30, 4, 3)):
        loss = net(x, step == 25).pow(2).mean()
        opt.zero_grad(); loss.backward(); opt.step()  # !
finally:
    dist.destroy_process_group()
