# === moved_to_the_host_but_not_detached
model = nn.Linear(4, 1).cuda()
print(model(torch.ones(4).cuda()).cpu().numpy().shape)  # !-
#+ print(model(torch.ones(4).cuda()).detach().cpu().numpy().shape)
