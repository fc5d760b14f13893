# === adam_for_each_step
# advice: Build it once
net = nn.Linear(3, 1)
#+ opt = torch.optim.Adam(net.parameters())
for x in torch.randn(6, 4, 3):
    opt = torch.optim.Adam(net.parameters())  # !-
    opt.zero_grad()
    net(x).pow(2).mean().backward()
    opt.step()

# === momentum_in_a_helper
net = nn.Linear(3, 1)
#+ opt = torch.optim.SGD(net.parameters(), lr=0.1, momentum=0.9)
def learn(x):
    opt = torch.optim.SGD(net.parameters(), lr=0.1, momentum=0.9)  # !-
    net(x).pow(2).mean().backward()
    opt.step()
    opt.zero_grad()
for x in torch.randn(40, 4, 3):
    learn(x)

# === rebuilt_beside_a_decay_by_hand
net = nn.Linear(3, 1)
#+ opt = torch.optim.Adam(net.parameters())
for x in torch.randn(6, 4, 3):
    opt = torch.optim.Adam(net.parameters())  # !-
    opt.zero_grad()
    net(x).pow(2).mean().backward()
    opt.step()
    net.weight.data.mul_(0.99)
