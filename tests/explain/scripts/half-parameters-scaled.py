# === model_halved_for_mixed_precision
# advice: in float32
net = nn.Linear(3, 1)
net.half()  # !-
opt, scaler = torch.optim.SGD(net.parameters(), lr=0.1), torch.amp.GradScaler("cpu")
for x in torch.randn(3, 4, 3):
    with torch.autocast("cpu", torch.float16):
        loss = net(x).float().pow(2).mean()
    opt.zero_grad(); scaler.scale(loss).backward(); scaler.step(opt); scaler.update()

# === one_layer_built_in_half
body = nn.Linear(3, 3, dtype=torch.float16).requires_grad_(False)
head = nn.Linear(3, 1, dtype=torch.float16)  # !-
#+ head = nn.Linear(3, 1)
opt, scaler = torch.optim.SGD(head.parameters(), lr=0.1), torch.amp.GradScaler("cpu")
for x in torch.randn(3, 4, 3):
    with torch.autocast("cpu", torch.float16):
        loss = head(body(x)).float().pow(2).mean()
    opt.zero_grad(); scaler.scale(loss).backward(); scaler.unscale_(opt); scaler.step(opt); scaler.update()
