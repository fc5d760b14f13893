# === scaler_never_updated
# advice: Call `scaler.update()` once in each iteration
net = nn.Linear(3, 1)
opt, scaler = torch.optim.SGD(net.parameters(), lr=0.1), torch.amp.GradScaler("cpu")
for x in torch.randn(3, 4, 3):
    opt.zero_grad(); scaler.scale(net(x).pow(2).mean()).backward()
    scaler.step(opt)  # !
    #+ scaler.update()

# === unscaled_after_each_micro_batch
# advice: after its last backward call
net = nn.Linear(3, 1)
opt, scaler = torch.optim.SGD(net.parameters(), lr=0.1), torch.amp.GradScaler("cpu")
for batch in torch.randn(3, 2, 4, 3):
    for half in batch:
        scaler.scale(net(half).pow(2).mean()).backward()
        scaler.unscale_(opt)  # !-
    #+ scaler.unscale_(opt)
    scaler.step(opt); scaler.update(); opt.zero_grad()

# === update_missing_before_the_next_unscaling
net, scaler = nn.Linear(3, 1), torch.amp.GradScaler("cpu", init_scale=2.0)
optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
for x in torch.rand(3, 4, 3):
    optimizer.zero_grad()
    scaler.scale(net(x).square().mean()).backward()
    scaler.unscale_(optimizer)
    scaler.step(optimizer)  # !
    #+ scaler.update()
