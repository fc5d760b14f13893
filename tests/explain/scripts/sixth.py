# === style_transfer_targets: built-once
vgg = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Conv2d(4, 4, 3))
def gram(f):
    flat = f.flatten(2)
    return flat @ flat.transpose(1, 2) / flat.shape[-1]
style = torch.rand(1, 3, 10, 10)
style_gram = gram(vgg(style))  # !
#+ style_gram = style_gram.detach()
canvas = torch.rand(1, 3, 10, 10, requires_grad=True)
opt = torch.optim.LBFGS([canvas], max_iter=3)
for _ in range(3):
    def closure():
        opt.zero_grad()
        loss = 1e4 * F.mse_loss(gram(vgg(canvas)), style_gram)
        loss.backward()
        return loss
    opt.step(closure)

# === replay_buffer_of_encoded_states: buffer-not-cleared
import collections, random
random.seed(0)
encoder, q = nn.Linear(4, 6), nn.Linear(6, 2)
opt = torch.optim.Adam(q.parameters())
memory = collections.deque(maxlen=20)
for t in range(12):
    state = torch.tanh(encoder(torch.randn(4)))  # !
    #+ state = state.detach()
    memory.append((state, random.randrange(2), random.random()))  # !
    if len(memory) >= 4:
        states, actions, rewards = zip(*random.sample(list(memory), 4))
        values = q(torch.stack(states))[range(4), list(actions)]
        opt.zero_grad(); F.smooth_l1_loss(values, torch.tensor(rewards)).backward(); opt.step()

# === vae_prior_std_in_init: cached-on-module
class Prior(nn.Module):
    def __init__(self):
        super().__init__()
        self.rho = nn.Parameter(torch.zeros(3))
        self.dist = torch.distributions.Normal(torch.zeros(3), F.softplus(self.rho))  # !-
    def forward(self, z):
        #+ self.dist = torch.distributions.Normal(torch.zeros(3), F.softplus(self.rho))
        return -self.dist.log_prob(z).mean()
prior = Prior()
opt = torch.optim.Adam(prior.parameters(), lr=0.1)
for _ in range(6):
    opt.zero_grad(); prior(2 * torch.randn(16, 3)).backward(); opt.step()

# === transformer_memory: carried-state
class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.attn, self.mem = nn.MultiheadAttention(8, 2), None
    def forward(self, x):
        keys = x if self.mem is None else torch.cat([self.mem, x])
        out, _ = self.attn(x, keys, keys)
        self.mem = out[-2:]  # !-
        #+ self.mem = out[-2:].detach()
        return out
block = Block()
opt = torch.optim.AdamW(block.parameters())
for segment in torch.randn(6, 4, 2, 8):
    loss = block(segment).square().mean()
    loss.backward(); opt.step(); opt.zero_grad()

# === centre_bank_written_in_place: carried-state
net = nn.Linear(5, 3)
centres = torch.zeros(4, 3)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(8):
    z = F.normalize(net(torch.randn(6, 5)))
    loss = F.cross_entropy(z @ centres.clone().T + z[:, :1], torch.full((6,), step % 4))
    opt.zero_grad(); loss.backward(); opt.step()
    centres[step % 4] = 0.5 * centres[step % 4] + 0.5 * z.mean(0)  # !-
    #+ centres[step % 4] = 0.5 * centres[step % 4] + 0.5 * z.detach().mean(0)

# === seq2seq_loss_outside: accumulator-not-reset
class Trainer:
    def __init__(self):
        self.cell, self.out = nn.GRUCell(3, 5), nn.Linear(5, 3)
        self.opt = torch.optim.Adam([*self.cell.parameters(), *self.out.parameters()])
        self.loss = 0  # !
    def run(self, seq):
        #+ self.loss = 0
        h = None
        for a, b in zip(seq, seq[1:]):
            h = self.cell(a, h)
            self.loss += F.mse_loss(self.out(h), b)  # !
        self.opt.zero_grad(); self.loss.backward(); self.opt.step()
trainer = Trainer()
for seq in torch.randn(5, 4, 2, 3):
    trainer.run(seq)

# === grad_cam_for_each_class: shared-graph
body, head = nn.Sequential(nn.Conv2d(1, 3, 3), nn.ReLU()), nn.Linear(3, 4)
maps = body(torch.randn(1, 1, 6, 6))  # !
maps.retain_grad()
scores = head(maps.mean((2, 3)))  # !
for k in range(4):
    maps.grad = None
    scores[0, k].backward()  # !-
    #+ scores[0, k].backward(retain_graph=k < 3)
    print((maps.grad.mean((2, 3), keepdim=True) * maps).sum().item())

# === attention_mask_in_place: modified-in-place
proj = nn.Linear(4, 4)
def attend(x, mask):
    weights = (proj(x) @ x.T).softmax(-1)
    weights.masked_fill_(mask, 0)  # !-
    #+ weights = weights.masked_fill(mask, 0)
    return weights @ x
opt = torch.optim.SGD(proj.parameters(), lr=0.1)
for _ in range(3):
    opt.zero_grad(); attend(torch.randn(5, 4), torch.eye(5).bool()).sum().backward(); opt.step()

# === box_decoding_by_slices: modified-in-place
net = nn.Linear(6, 4)
def decode(raw):
    boxes = raw.sigmoid()
    boxes[:, 2:] *= 2  # !-
    #+ boxes = torch.cat([boxes[:, :2], 2 * boxes[:, 2:]], 1)
    return boxes
F.l1_loss(decode(net(torch.randn(3, 6))), torch.rand(3, 4)).backward()

# === trajectory_in_a_preallocated_tensor: modified-in-place
k = torch.tensor(0.3, requires_grad=True)
def simulate():
    x = torch.ones(5, 2)
    for t in range(4):
        x[t + 1] = x[t] - k * x[t] ** 2  # !-
        #+ x[t + 1] = x[t].clone() - k * x[t].clone() ** 2
    return x
opt = torch.optim.SGD([k], lr=0.01)
for _ in range(3):
    opt.zero_grad(); simulate().sum().backward(); opt.step()

# === sac_losses_first: step-before-backward
actor, critic = nn.Linear(3, 1), nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1))
a_opt, c_opt = torch.optim.Adam(actor.parameters()), torch.optim.Adam(critic.parameters())
def update(opt, loss):
    opt.zero_grad()
    loss.backward()
    opt.step()  # !
for _ in range(4):
    s, a, r = torch.randn(8, 3), torch.randn(8, 1), torch.randn(8, 1)
    critic_loss = F.mse_loss(critic(torch.cat([s, a], 1)), r)
    actor_loss = -critic(torch.cat([s, actor(s).tanh()], 1)).mean()  # !-
    update(c_opt, critic_loss)  # !
    #+ actor_loss = -critic(torch.cat([s, actor(s).tanh()], 1)).mean()
    update(a_opt, actor_loss)

# === weight_clipping_before_backward: modified-in-place
critic = nn.Sequential(nn.Linear(3, 5), nn.ReLU(), nn.Linear(5, 1))
opt = torch.optim.RMSprop(critic.parameters())
def clip():
    with torch.no_grad():
        for p in critic.parameters():
            p.clamp_(-0.1, 0.1)  # !
for _ in range(3):
    #+ clip()
    loss = critic(torch.randn(4, 3)).mean()
    clip()  # !-
    opt.zero_grad(); loss.backward(); opt.step()

# === dice_through_numpy: graph-cut
net = nn.Conv2d(1, 1, 3, padding=1)
opt = torch.optim.Adam(net.parameters())
def dice(p, y):
    p, y = p.detach().numpy(), y.numpy()  # !-
    return torch.tensor(1 - 2 * (p * y).sum() / (p.sum() + y.sum()), requires_grad=True)  # !-
    #+ return 1 - 2 * (p * y).sum() / (p.sum() + y.sum())
for _ in range(5):
    opt.zero_grad()
    dice(net(torch.randn(2, 1, 5, 5)).sigmoid(), torch.rand(2, 1, 5, 5).round()).backward()
    opt.step()

# === auxiliary_losses_as_items: graph-cut
trunk, main, aux = nn.Linear(4, 6), nn.Linear(6, 1), nn.Linear(6, 2)
opt = torch.optim.Adam([*trunk.parameters(), *main.parameters(), *aux.parameters()])
for _ in range(5):
    h = trunk(torch.randn(8, 4)).relu()
    parts = {"main": main(h).square().mean()}
    parts["aux"] = F.cross_entropy(aux(h), torch.randint(2, (8,))).item()  # !-
    #+ parts["aux"] = F.cross_entropy(aux(h), torch.randint(2, (8,)))
    opt.zero_grad(); sum(parts.values()).backward(); opt.step()

# === forward_decorated_with_no_grad: graph-cut
class Encoder(nn.Linear):
    @torch.no_grad()  # !-
    def forward(self, x):  # !
        return super().forward(x)  # !
model = nn.Sequential(Encoder(4, 4), nn.Tanh(), nn.Linear(4, 1))
opt = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(5):
    opt.zero_grad(); model(torch.randn(6, 4)).square().mean().backward(); opt.step()

# === latent_scaled_after_requires_grad: non-leaf-parameter
decoder = nn.Linear(3, 5).requires_grad_(False)
z = torch.randn(3, requires_grad=True) * 0.1  # !-
#+ z = (torch.randn(3) * 0.1).requires_grad_()
for _ in range(4):
    decoder(z).square().sum().backward()
    z.data -= 0.1 * z.grad
    z.grad.zero_()

# === mask_reassigned_after_clamp: stale-optimizer
class Gate(nn.Module):
    def __init__(self):
        super().__init__()
        self.alpha, self.fc = nn.Parameter(torch.full((4,), 0.5)), nn.Linear(4, 1)
    def forward(self, x):
        return self.fc(x * self.alpha)
gate = Gate()
opt = torch.optim.SGD(gate.parameters(), lr=0.1)
for _ in range(6):
    gate.zero_grad(); gate(torch.randn(8, 4)).square().mean().backward(); opt.step()
    gate.alpha = nn.Parameter(gate.alpha.clamp(0, 1))  # !-
    #+ gate.alpha.data.clamp_(0, 1)

# === cross_validation_with_one_optimizer: stale-optimizer
def make():
    return nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 1))  # !
model = make()
opt = torch.optim.Adam(model.parameters())  # !
for fold in range(2):
    model = make()  # !
    #+ opt = torch.optim.Adam(model.parameters())
    for _ in range(4):
        opt.zero_grad(); model(torch.randn(6, 3)).square().mean().backward(); opt.step()

# === zero_grad_never_called: gradients-not-cleared
model = nn.Linear(3, 1)
opt = torch.optim.SGD(model.parameters(), lr=0.01)
scaler = torch.amp.GradScaler("cpu")
for _ in range(6):
    opt.zero_grad  # !-
    #+ opt.zero_grad()
    with torch.autocast("cpu"):
        loss = model(torch.randn(4, 3)).float().square().mean()
    scaler.scale(loss).backward()  # !
    scaler.step(opt)  # !
    scaler.update()

# === wrong_optimizer_cleared: gradients-not-cleared
enc, dec = nn.Linear(4, 2), nn.Linear(2, 4)
e_opt, d_opt = torch.optim.Adam(enc.parameters()), torch.optim.Adam(dec.parameters())
for x in torch.randn(5, 6, 4):
    e_opt.zero_grad()  # !
    e_opt.zero_grad()  # !-
    #+ d_opt.zero_grad()
    F.mse_loss(dec(enc(x)), x).backward()  # !
    e_opt.step()
    d_opt.step()  # !

# === eikonal_term: missing-create-graph
sdf = nn.Sequential(nn.Linear(3, 8), nn.Softplus(), nn.Linear(8, 1))
def normals(points):
    points.requires_grad_()
    d = sdf(points)
    return torch.autograd.grad(d, points, torch.ones_like(d))[0]  # !-
    #+ return torch.autograd.grad(d, points, torch.ones_like(d), create_graph=True)[0]
opt = torch.optim.Adam(sdf.parameters())
for _ in range(5):
    loss = sdf(F.normalize(torch.randn(8, 3))).abs().mean()
    loss = loss + 0.1 * (normals(torch.randn(8, 3)).norm(dim=1) - 1).square().mean()
    opt.zero_grad(); loss.backward(); opt.step()

# === average_meter: graphs-kept
class Meter:
    def __init__(self):
        self.sum, self.count = 0, 0
    def update(self, value, n):
        self.sum += value * n  # !
        self.count += n
model, meter = nn.Linear(4, 1), Meter()
opt = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(30):
    loss = model(torch.randn(8, 4)).square().mean()
    opt.zero_grad(); loss.backward(); opt.step()
    meter.update(loss, 8)  # !-
    #+ meter.update(loss.item(), 8)

# === activations_from_a_hook: graphs-kept
model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1)).eval()
seen = {"relu": []}
def hook(module, inputs, output):
    seen["relu"].append(output.cpu())  # !-
    #+ seen["relu"].append(output.detach().cpu())
model[1].register_forward_hook(hook)
for x in torch.randn(30, 8, 4):
    model(x)  # !
print(torch.cat(seen["relu"]).mean().item())

# === embeddings_into_a_preallocated_matrix: graphs-kept
net = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 2)).eval()
table = torch.zeros(30, 8, 2)
for i, x in enumerate(torch.randn(30, 8, 4)):
    out = net(x)  # !
    table[i] = out  # !-
    #+ table[i] = out.detach()
print(table.mean().item())

# === ema_of_weights_with_history: graphs-kept
model = nn.Linear(4, 1)
shadow = {name: p.detach().clone() for name, p in model.named_parameters()}
opt = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(30):
    opt.zero_grad(); model(torch.randn(8, 4)).square().mean().backward(); opt.step()
    for name, p in model.named_parameters():
        shadow[name] = 0.99 * shadow[name] + 0.01 * p  # !-
        #+ shadow[name] = 0.99 * shadow[name] + 0.01 * p.detach()

# === rollout_inference_with_history: graphs-kept
cell = nn.GRUCell(3, 8)
h = torch.zeros(1, 8)
for x in torch.randn(60, 1, 3):
    h = cell(x, h)  # !
    #+ h = h.detach()
    print(h.argmax().item())

# === flag_left_from_a_tutorial: needless-retain-graph
model = nn.Sequential(nn.Linear(4, 4), nn.ReLU(), nn.Linear(4, 2))
opt = torch.optim.Adam(model.parameters())
for _ in range(6):
    opt.zero_grad()
    loss = F.cross_entropy(model(torch.randn(8, 4)), torch.randint(2, (8,)))
    loss.backward(retain_graph=True)  # !-
    #+ loss.backward()
    opt.step()

# === mixture_weights_kept_by_the_flag: stale-value
logits = torch.zeros(3, requires_grad=True)
mix = logits.softmax(0)  # !-
opt = torch.optim.Adam([logits], lr=0.1)
for _ in range(6):
    #+ mix = logits.softmax(0)
    loss = (torch.randn(10, 3) @ mix - 1).square().mean()
    opt.zero_grad()
    loss.backward(retain_graph=True)  # !-
    #+ loss.backward()
    opt.step()

# === pgd_adversarial_training: healthy
model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2))
opt = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(6):
    x, y = torch.randn(8, 4), torch.randint(2, (8,))
    delta = torch.zeros_like(x, requires_grad=True)
    for _ in range(3):
        F.cross_entropy(model(x + delta), y).backward()
        delta.data = (delta + 0.1 * delta.grad.sign()).clamp(-0.2, 0.2)
        delta.grad.zero_()
    opt.zero_grad(); F.cross_entropy(model(x + delta.detach()), y).backward(); opt.step()

# === vq_vae_straight_through: healthy
enc, book, dec = nn.Linear(4, 2), nn.Embedding(5, 2), nn.Linear(2, 4)
opt = torch.optim.Adam([*enc.parameters(), *book.parameters(), *dec.parameters()])
for x in torch.randn(8, 6, 4):
    z = enc(x)
    q = book(torch.cdist(z, book.weight).argmin(1))
    loss = F.mse_loss(dec(z + (q - z).detach()), x) + F.mse_loss(q, z.detach()) + F.mse_loss(z, q.detach())
    opt.zero_grad(); loss.backward(); opt.step()

# === loss_with_an_adaptive_weight: healthy
trunk, last = nn.Linear(4, 4), nn.Linear(4, 4)
opt = torch.optim.Adam([*trunk.parameters(), *last.parameters()])
for x in torch.randn(6, 5, 4):
    out = last(trunk(x).tanh())
    a, b = F.l1_loss(out, x), out.square().mean()
    ga = torch.autograd.grad(a, last.weight, retain_graph=True)[0]
    gb = torch.autograd.grad(b, last.weight, retain_graph=True)[0]
    weight = (ga.norm() / (gb.norm() + 1e-4)).clamp(0, 10).detach()
    opt.zero_grad(); (a + weight * b).backward(); opt.step()

# === reinforce_over_long_episodes: healthy
policy = nn.Linear(3, 2)
opt = torch.optim.Adam(policy.parameters())
saved, rewards = [], []
for episode in range(4):
    for t in range(25):
        dist = torch.distributions.Categorical(logits=policy(torch.randn(3)))
        action = dist.sample()
        saved.append(dist.log_prob(action)); rewards.append(float(action.item()))
    returns = torch.tensor(rewards).flip(0).cumsum(0).flip(0)
    opt.zero_grad(); (-(torch.stack(saved) * returns).sum()).backward(); opt.step()
    del saved[:], rewards[:]

# === best_loss_and_a_scheduler: healthy
model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Linear(4, 1))
opt = torch.optim.Adam(model.parameters(), lr=0.05)
plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(opt)
x, best, state = torch.randn(16, 3), math.inf, None
for epoch in range(20):
    loss = model(x).square().mean()
    opt.zero_grad(); loss.backward(); opt.step(); plateau.step(loss.item())
    if loss < best:
        best, state = loss, copy.deepcopy(model.state_dict())
model.load_state_dict(state)

# === linear_probe_then_unfreeze: healthy
body, head = nn.Linear(4, 4), nn.Linear(4, 2)
opt = torch.optim.SGD([*body.parameters(), *head.parameters()], lr=0.1)
for epoch in range(10):
    with torch.set_grad_enabled(epoch >= 5):
        h = body(torch.randn(8, 4)).relu()
    opt.zero_grad(); F.cross_entropy(head(h), torch.randint(2, (8,))).backward(); opt.step()

# === pseudo_labels_and_a_loss_term_for_the_log: healthy
model = nn.Linear(4, 3)
opt = torch.optim.SGD(model.parameters(), lr=0.1)
history = []
for x in torch.randn(10, 8, 4):
    with torch.no_grad():
        confidence, labels = model(x).softmax(1).max(1)
    each = F.cross_entropy(model(x + 0.1 * torch.randn_like(x)), labels, reduction="none")
    loss = (each * (confidence > 0.4)).mean()
    opt.zero_grad(); loss.backward(); opt.step()
    history.append({"loss": loss.detach(), "worst": float(each.detach().max())})

# === reptile_outer_update: healthy
meta = nn.Linear(2, 1)
outer = torch.optim.SGD(meta.parameters(), lr=0.5)
for task in range(5):
    fast = copy.deepcopy(meta)
    inner = torch.optim.SGD(fast.parameters(), lr=0.1)
    for _ in range(3):
        inner.zero_grad(); (fast(torch.randn(4, 2)) - task).square().mean().backward(); inner.step()
    for p, q in zip(meta.parameters(), fast.parameters()):
        p.grad = p.data - q.data
    outer.step()

# === fisher_information_then_a_penalty: healthy
model = nn.Linear(3, 2)
fisher = [torch.zeros_like(p) for p in model.parameters()]
for x in torch.randn(8, 1, 3):
    model.zero_grad(); model(x).log_softmax(1)[0, 0].backward()
    for f, p in zip(fisher, model.parameters()):
        f += p.grad.data ** 2 / 8
anchor = [p.data.clone() for p in model.parameters()]
opt = torch.optim.SGD(model.parameters(), lr=0.1)
for x in torch.randn(6, 4, 3):
    penalty = sum((f * (p - a) ** 2).sum() for f, p, a in zip(fisher, model.parameters(), anchor))
    opt.zero_grad(); (model(x).square().mean() + penalty).backward(); opt.step()

# === power_iteration_on_the_hessian: healthy
model = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
params = list(model.parameters())
first = torch.autograd.grad(model(torch.randn(8, 3)).square().mean(), params, create_graph=True)
flat = torch.cat([g.flatten() for g in first])
v = torch.randn_like(flat)
for i in range(10):
    hv = torch.autograd.grad(flat @ v, params, retain_graph=True)
    v = F.normalize(torch.cat([h.flatten() for h in hv]), dim=0)
