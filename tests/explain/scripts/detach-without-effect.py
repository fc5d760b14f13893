# === stop_gradient_not_assigned
# advice: Assign the result
encoder, head = nn.Linear(3, 4), nn.Linear(4, 4)
opt = torch.optim.SGD([*encoder.parameters(), *head.parameters()], lr=0.1)
for x in torch.randn(5, 4, 3):
    aim = encoder(x + 0.1)
    aim.detach()  # !-
    #+ aim = aim.detach()
    opt.zero_grad()
    (-F.cosine_similarity(head(encoder(x)), aim).mean()).backward()
    opt.step()
# === detach_of_the_loop_variable
first, second, probe = nn.Linear(3, 3), nn.Linear(3, 3), nn.Linear(6, 1)
opt = torch.optim.SGD([*first.parameters(), *second.parameters(), *probe.parameters()], lr=0.1)
for x in torch.randn(4, 4, 3):
    features = [first(x), second(x)]
    loss = (features[0] * features[1]).pow(2).mean()
    for feature in features:  # -
        feature = feature.detach()  # !-
    #+ features = [feature.detach() for feature in features]
    opt.zero_grad(); (loss + probe(torch.cat(features, 1)).pow(2).mean()).backward(); opt.step()
