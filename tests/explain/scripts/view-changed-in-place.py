# === rows_scaled_in_a_loop
# advice: Make a new tensor instead
rows = []
for row in nn.Linear(2, 2)(torch.ones(3, 2)):
    row *= 2  # !-
    #+ row = row * 2
    rows.append(row)
torch.stack(rows).sum().backward()

# === base_changed_after_a_split
h = nn.Linear(2, 4)(torch.ones(3, 2))
left, right = h.split(2, dim=1)
h += 1  # !-
#+ h = h + 1
(left * right + h[:, :2]).sum().backward()

# === relu_after_a_backward_hook
# advice: Drop `inplace=True`
net = nn.Sequential(
    nn.Linear(2, 2),
    nn.ReLU(inplace=True),  # !-
    #+ nn.ReLU(),
)
net[0].register_full_backward_hook(lambda *_: None)
net(torch.ones(3, 2, requires_grad=True)).sum().backward()

# === the_last_output_is_detached_in_place
# advice: Keep its `.detach()`
net, state = nn.Linear(3, 3), torch.zeros(3)
for x in torch.randn(3, 4, 3):
    out = net(x + state)
    out.sum().backward()
    state = out[-1]
    state.detach_()  # !-
    #+ state = state.detach()
