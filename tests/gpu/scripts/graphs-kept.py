# === copies_on_the_host_keep_the_graph
model = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1)).cuda()
outputs = []
for step in range(40):
    outputs.append(model(torch.randn(8, 4).cuda()).cpu())  # !-
    #+ outputs.append(model(torch.randn(8, 4).cuda()).detach().cpu())
