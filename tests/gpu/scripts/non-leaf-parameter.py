# === moved_after_it_was_marked
w = torch.zeros(4, requires_grad=True).cuda()  # !-
#+ w = torch.zeros(4, device="cuda", requires_grad=True)
opt = torch.optim.SGD([w], 0.1)
for step in range(5):
    opt.zero_grad()
    (w - 1).pow(2).sum().backward()
    opt.step()
# === parameter_moved_in_the_constructor
class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(4, 1)
        self.scale = nn.Parameter(torch.ones(1)).to("cuda")  # !-
        #+ self.scale = nn.Parameter(torch.ones(1))
    def forward(self, x):
        return self.layer(x) + self.scale
model = Scaled().cuda()
opt = torch.optim.SGD(model.parameters(), 0.1)
for step in range(20):
    opt.zero_grad()
    model(torch.randn(8, 4).cuda()).pow(2).mean().backward()
    opt.step()
