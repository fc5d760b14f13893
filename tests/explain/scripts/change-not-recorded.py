# === normalised_through_data
# advice: compute a new tensor
net = nn.Linear(3, 3)
optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
for x in torch.rand(3, 4, 3):
    image = net(x)
    image.data /= 255  # !-
    #+ image = image / 255
    optimizer.zero_grad()
    (image - 0.5).square().mean().backward()
    optimizer.step()
