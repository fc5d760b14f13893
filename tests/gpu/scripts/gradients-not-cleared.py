# === fused_step_with_no_clearing
model = nn.Linear(8, 4).cuda()
opt, scaler = torch.optim.Adam(model.parameters(), fused=True), torch.amp.GradScaler(init_scale=128.0)
for step in range(10):
    with torch.autocast("cuda"):
        loss = model(torch.randn(8, 8, device="cuda")).pow(2).mean()
    #+ opt.zero_grad()
    scaler.scale(loss).backward()  # !
    scaler.step(opt)
    scaler.update()
