# === warm_up_never_stepped
# advice: call `scheduler.step()` after this line
net = nn.Linear(3, 1)
opt = torch.optim.Adam(net.parameters(), lr=0.01)
warm_up = torch.optim.lr_scheduler.LambdaLR(opt, lambda n: min(n / 5, 1))
for x in torch.randn(8, 4, 3):
    opt.zero_grad()
    net(x).pow(2).mean().backward()
    opt.step()  # !
    #+ warm_up.step()

# === rate_rounded_down
# advice: Give it a learning rate above 0
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=1 // 100)  # -
#+ opt = torch.optim.SGD(net.parameters(), lr=1 / 100)
for x in torch.randn(8, 4, 3):
    opt.zero_grad()
    net(x).pow(2).mean().backward()
    opt.step()  # !
