# === frozen_for_good: no-graph
net = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 2))
for p in net.parameters():
    p.requires_grad = False  # !
#+ net[2].requires_grad_(True)
opt = torch.optim.SGD(net[2].parameters(), lr=0.1)
for _ in range(4):
    opt.zero_grad(); net(torch.randn(5, 3)).pow(2).mean().backward(); opt.step()

# === update_while_recording: leaf-changed-in-place
w = torch.ones(3, requires_grad=True)
for _ in range(4):
    w.pow(2).sum().backward()
    w -= 0.1 * w.grad  # !-
    #+ w.data -= 0.1 * w.grad
    w.grad = None

# === trainer_class_hidden: carried-state
class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.fc = nn.LSTM(2, 5), nn.Linear(5, 1)
    def forward(self, x, state):
        y, state = self.lstm(x, state)  # !
        return self.fc(y), state
class Trainer:
    def __init__(self):
        self.model, self.state = Model(), None
        self.opt = torch.optim.Adam(self.model.parameters())
    def step(self, x):
        pred, state = self.model(x, self.state)  # !
        self.state = state  # !-
        #+ self.state = tuple(s.detach() for s in state)
        self.opt.zero_grad()
        pred.pow(2).mean().backward()
        self.opt.step()
trainer = Trainer()
for x in torch.randn(6, 4, 3, 2):
    trainer.step(x)

# === only_h_detached: carried-state
cell, out = nn.LSTMCell(2, 4), nn.Linear(4, 1)
opt = torch.optim.Adam([*cell.parameters(), *out.parameters()])
h = c = torch.zeros(1, 4)
for window in torch.randn(5, 3, 1, 2):
    h = h.detach()  # !
    #+ c = c.detach()
    for x in window:
        h, c = cell(x, (h, c))  # !
    opt.zero_grad(); out(h).sum().backward(); opt.step()

# === simulation_not_reset: carried-state
stiffness = torch.tensor(1.0, requires_grad=True)
opt = torch.optim.Adam([stiffness], lr=0.1)
pos, vel = torch.ones(1), torch.zeros(1)  # !
for epoch in range(5):
    #+ pos, vel = torch.ones(1), torch.zeros(1)
    for t in range(10):
        vel = vel - 0.1 * stiffness * pos  # !
        pos = pos + 0.1 * vel  # !
    opt.zero_grad(); pos.pow(2).sum().backward(); opt.step()

# === output_buffer_reused: carried-state
class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.lin = nn.Linear(3, 2)
        self.outputs = torch.zeros(4, 2)  # !
    def forward(self, xs):
        #+ self.outputs = torch.zeros(4, 2)
        for t, x in enumerate(xs):
            self.outputs[t] = self.lin(x)  # !
        return self.outputs
net = Decoder()
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(5):
    opt.zero_grad(); net(torch.randn(4, 3)).sum().backward(); opt.step()

# === mutable_default_list: buffer-not-cleared
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
features = []
net[1].register_forward_hook(lambda module, args, out: features.append(out))  # !
for _ in range(5):
    #+ features.clear()
    loss = net(torch.randn(4, 3)).pow(2).mean() + sum(f.abs().mean() for f in features)  # !
    opt.zero_grad(); loss.backward(); opt.step()

# === regulariser_before_loop: built-once
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
l2 = 0
for p in net.parameters():
    l2 = l2 + p.norm()  # !-
    #+ l2 = l2 + p.norm().item() * 0
for _ in range(5):
    loss = net(torch.randn(4, 3)).pow(2).mean() + 0.01 * l2
    opt.zero_grad(); loss.backward(); opt.step()

# === synthetic_labels: built-once
true_w = torch.randn(3, 1, requires_grad=True)  # !-
#+ true_w = torch.randn(3, 1)
X = torch.randn(20, 3)
y = X @ true_w  # !
y += 0.01 * torch.randn(20, 1)
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for xb, yb in torch.utils.data.DataLoader(torch.utils.data.TensorDataset(X, y), batch_size=5):
    opt.zero_grad(); F.mse_loss(net(xb), yb).backward(); opt.step()

# === loss_module_target: cached-on-module
class ContentLoss(nn.Module):
    def __init__(self, target):
        super().__init__()
        self.target = target  # !-
        #+ self.target = target.detach()
    def forward(self, x):
        return F.mse_loss(x, self.target)
conv = nn.Sequential(nn.Conv1d(1, 2, 3), nn.ReLU())
criterion = ContentLoss(conv(torch.randn(1, 1, 9)))  # !
signal = torch.randn(1, 1, 9, requires_grad=True)
opt = torch.optim.Adam([signal])
for _ in range(5):
    opt.zero_grad(); criterion(conv(signal)).backward(); opt.step()

# === softmax_weights_in_init: cached-on-module
class Mixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.ops = nn.ModuleList(nn.Linear(3, 3) for _ in range(2))
        self.alpha = nn.Parameter(torch.zeros(2))
        weights = self.alpha.softmax(0)  # !
        self.register_buffer("weights", weights)  # !
    def forward(self, x):
        #+ self.weights = self.alpha.softmax(0)
        return sum(w * op(x) for w, op in zip(self.weights, self.ops))
net = Mixed()
opt = torch.optim.Adam(net.parameters())
for _ in range(5):
    opt.zero_grad(); net(torch.randn(4, 3)).pow(2).mean().backward(); opt.step()

# === joined_in_init_silently: stale-value
class Rates(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b = nn.Parameter(torch.ones(1)), nn.Parameter(torch.ones(1))
        self.both = torch.cat([self.a, self.b])  # !-
    def forward(self, x):
        #+ self.both = torch.cat([self.a, self.b])
        return x @ self.both
net = Rates()
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(5):
    opt.zero_grad(); net(torch.randn(4, 2)).pow(2).mean().backward(); opt.step()

# === critic_repeats_on_one_fake: built-once
G, D = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 3)), nn.Linear(3, 1)
og, od = torch.optim.Adam(G.parameters()), torch.optim.Adam(D.parameters())
for _ in range(3):
    fake = G(torch.randn(6, 2))  # !
    for _ in range(3):
        od.zero_grad()
        loss = D(fake).mean() - D(torch.randn(6, 3)).mean()  # !-
        #+ loss = D(fake.detach()).mean() - D(torch.randn(6, 3)).mean()
        loss.backward()
        od.step()
    og.zero_grad(); (-D(fake).mean()).backward(); og.step()

# === generator_first: shared-graph
G, D = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 3)), nn.Linear(3, 1)
og, od = torch.optim.Adam(G.parameters()), torch.optim.Adam(D.parameters())
for _ in range(4):
    fake = G(torch.randn(6, 2))
    og.zero_grad(); (-D(fake).mean()).backward(); og.step()
    od.zero_grad()
    d_loss = D(fake).mean() - D(torch.randn(6, 3)).mean()  # !-
    #+ d_loss = D(fake.detach()).mean() - D(torch.randn(6, 3)).mean()
    d_loss.backward()
    od.step()

# === generator_first_retained: step-before-backward
G, D = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 3)), nn.Linear(3, 1)
og, od = torch.optim.Adam(G.parameters()), torch.optim.Adam(D.parameters())
for _ in range(4):
    fake = G(torch.randn(6, 2))
    og.zero_grad(); (-D(fake).mean()).backward(retain_graph=True)  # -
    #+ og.zero_grad(); (-D(fake).mean()).backward()
    og.step()  # !
    od.zero_grad()
    d_loss = D(fake).mean()  # !-
    #+ d_loss = D(fake.detach()).mean()
    d_loss.backward()
    od.step()

# === backward_each_timestep: carried-state
cell, out = nn.RNNCell(2, 4), nn.Linear(4, 1)
opt = torch.optim.SGD([*cell.parameters(), *out.parameters()], lr=0.1)
for sequence in torch.randn(3, 5, 1, 2):
    h = torch.zeros(1, 4)
    opt.zero_grad()
    for x in sequence:
        h = cell(x, h)  # !-
        #+ h = cell(x, h.detach())
        out(h).pow(2).sum().backward()  # !
    opt.step()

# === batchnorm_stat_by_hand: modified-in-place
class Scale(nn.Module):
    def __init__(self):
        super().__init__()
        self.lin = nn.Linear(3, 3)
        self.register_buffer("std", torch.ones(3))
    def forward(self, x):
        h = self.lin(x)
        with torch.no_grad():
            self.std.lerp_(h.std(0), 0.1)  # !-
            #+ self.std = self.std.lerp(h.std(0), 0.1)
        return h / self.std  # !
net = Scale()
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(4):
    loss = F.mse_loss(net(torch.randn(5, 3)), net(torch.randn(5, 3)))
    opt.zero_grad(); loss.backward(); opt.step()

# === visited_mask: modified-in-place
score = nn.Linear(3, 1)
opt = torch.optim.SGD(score.parameters(), lr=0.1)
for _ in range(3):
    cities, mask, total = torch.randn(12, 3), torch.zeros(12, dtype=torch.bool), 0
    for _ in range(11):
        logp = score(cities).squeeze(1).masked_fill(mask, -1e9).log_softmax(0)  # !
        choice = logp.argmax()
        total = total + logp[choice]
        #+ mask = mask.clone()
        mask[choice] = True  # !
    opt.zero_grad(); (-total).backward(); opt.step()

# === squeeze_in_place: modified-in-place
net = nn.Sequential(nn.Linear(3, 1), nn.Sigmoid())
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(3):
    p = net(torch.randn(5, 3))
    p.squeeze_(1)  # !-
    #+ p = p.squeeze(1)
    opt.zero_grad(); F.binary_cross_entropy(p, torch.ones(5)).backward(); opt.step()

# === shared_relu_module: modified-in-place
class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b = nn.Linear(3, 3), nn.Linear(3, 3)
    def forward(self, x):
        h = self.a(x)
        skip = self.b(h)
        return skip + F.leaky_relu(h, 0.1, True)  # !-
        #+ return skip + F.leaky_relu(h, 0.1)
net = Block()
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(3):
    opt.zero_grad(); net(torch.randn(5, 3)).sum().backward(); opt.step()

# === weights_loaded_midway: modified-in-place
net, other = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 1)), nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 1))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(3):
    loss = net(torch.randn(5, 3)).pow(2).mean()
    net.load_state_dict(other.state_dict())  # !-
    opt.zero_grad(); loss.backward(); opt.step()

# === item_sum_of_losses: graph-cut
body, a, b = nn.Linear(3, 4), nn.Linear(4, 1), nn.Linear(4, 1)
opt = torch.optim.Adam([*body.parameters(), *a.parameters(), *b.parameters()])
for _ in range(6):
    h = body(torch.randn(5, 3))
    main, aux = a(h).pow(2).mean(), b(h).pow(2).mean()
    loss = main + 0.4 * aux.item()  # !-
    #+ loss = main + 0.4 * aux
    print(main.item())
    opt.zero_grad(); loss.backward(); opt.step()

# === flag_on_cut_loss: graph-cut
net = nn.Linear(3, 2)
opt = torch.optim.Adam(net.parameters())
for _ in range(6):
    _, predicted = torch.max(net(torch.randn(5, 3)), 1)  # !-
    #+ predicted = net(torch.randn(5, 3)).softmax(1)[:, 1]
    loss = F.mse_loss(predicted.float(), torch.ones(5))
    loss.requires_grad = True  # !-
    opt.zero_grad(); loss.backward(); opt.step()

# === cast_to_long: graph-cut
shift, gain = torch.tensor(2.5, requires_grad=True), torch.tensor(1.0, requires_grad=True)
opt = torch.optim.Adam([shift, gain], lr=0.1)
for _ in range(6):
    offset = int(shift)  # !-
    #+ offset = shift
    loss = (gain * (torch.arange(5.0) + offset) - 3).pow(2).mean()
    opt.zero_grad(); loss.backward(); opt.step()

# === thresholded_mask: graph-cut
net = nn.Linear(3, 3)
opt = torch.optim.Adam(net.parameters())
def dice(logits, truth):
    mask = (logits.sigmoid() > 0.5).float()  # !-
    #+ mask = logits.sigmoid()
    return 1 - (2 * (mask * truth).sum() + 1) / (mask.sum() + truth.sum() + 1)
for _ in range(6):
    logits, truth = net(torch.randn(5, 3)), torch.rand(5, 3).round()
    loss = F.binary_cross_entropy_with_logits(logits, truth) + dice(logits, truth)
    opt.zero_grad(); loss.backward(); opt.step()

# === training_inside_no_grad: graph-cut
net = nn.Linear(3, 1)
opt = torch.optim.Adam(net.parameters())
def adapt(x):
    opt.zero_grad(); net(x).pow(2).mean().backward(); opt.step()
with torch.inference_mode():  # !-
#+ if True:
    for x in torch.randn(4, 5, 3):
        adapt(x)

# === parameters_in_plain_list: stale-optimizer
class Stack(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = [nn.Linear(3, 3) for _ in range(2)]  # !-
        #+ self.layers = nn.ModuleList([nn.Linear(3, 3) for _ in range(2)])
        self.head = nn.Linear(3, 1)
    def forward(self, x):
        for layer in self.layers:
            x = layer(x).relu()
        return self.head(x)
net = Stack()
opt = torch.optim.Adam(net.parameters())
for _ in range(5):
    opt.zero_grad(); net(torch.randn(5, 3)).pow(2).mean().backward(); opt.step()

# === loaded_with_assign: stale-optimizer
net = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 1))
saved = copy.deepcopy(net.state_dict())
opt = torch.optim.Adam(net.parameters())  # !
net.load_state_dict(saved, assign=True)  # !-
for _ in range(5):
    opt.zero_grad(); net(torch.randn(5, 3)).pow(2).mean().backward(); opt.step()

# === embedding_resized: stale-optimizer
net = nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 1))
opt = torch.optim.Adam(net.parameters())  # !
def grow(embedding, extra):
    rows = torch.cat([embedding.weight.data, torch.zeros(extra, 3)])
    embedding.weight = nn.Parameter(rows)  # !
for step in range(10):
    if step == 4:
        grow(net[0], 2)  # !
        #+ opt = torch.optim.Adam(net.parameters())
    opt.zero_grad(); net(torch.randint(0, 5, (4,))).pow(2).mean().backward(); opt.step()

# === latent_moved_after_optimizer: stale-value
decoder = nn.Linear(2, 3).double()
z = torch.randn(2, requires_grad=True)
opt = torch.optim.SGD([z], lr=0.1)
z = z.double()  # !-
for _ in range(5):
    opt.zero_grad(); decoder(z.double()).pow(2).sum().backward(); opt.step()

# === input_gradient_none: non-leaf-parameter
net = nn.Linear(4, 2)
image = torch.rand(2, 2, requires_grad=True)
batch = image.view(1, 4)  # !-
#+ batch = image.detach().view(1, 4).requires_grad_()
net(batch)[0, 1].backward()
print(batch.grad.abs().max())

# === parentheses_forgotten: gradients-not-cleared
net = nn.Linear(3, 1)
opt = torch.optim.Adam(net.parameters())
scaler = torch.amp.GradScaler("cpu")
for i in range(12):
    loss = net(torch.randn(5, 3)).pow(2).mean()
    scaler.scale(loss).backward()  # !
    if i % 3 == 2:
        scaler.step(opt)  # !
        scaler.update()
        opt.zero_grad  # !-
        #+ opt.zero_grad()

# === loss_weights_not_cleared: gradients-not-cleared
net, log_var = nn.Linear(3, 1), torch.zeros(1, requires_grad=True)
opt = torch.optim.SGD([*net.parameters(), log_var], lr=0.01)
for i in range(6):
    net.zero_grad()  # !-
    #+ opt.zero_grad()
    (net(torch.randn(5, 3)).pow(2).mean() * (-log_var).exp() + log_var).sum().backward()  # !
    opt.step()

# === saliency_accumulates: gradients-not-cleared
w = torch.zeros(3, requires_grad=True)
for i in range(6):
    (w - 1).pow(2).sum().backward()  # !
    with torch.no_grad():
        w.add_(w.grad, alpha=-0.01)  # !
    #+ w.grad.zero_()

# === hamiltonian_network: missing-create-graph
H = nn.Sequential(nn.Linear(2, 6), nn.Tanh(), nn.Linear(6, 1))
opt = torch.optim.Adam(H.parameters())
for _ in range(5):
    x = torch.randn(6, 2, requires_grad=True)
    energy = H(x)
    dH = torch.autograd.grad(energy.sum(), x, retain_graph=True)[0]  # !-
    #+ dH = torch.autograd.grad(energy.sum(), x, create_graph=True)[0]
    flow = dH @ torch.tensor([[0.0, -1.0], [1.0, 0.0]])
    loss = F.l1_loss(flow, torch.randn(6, 2)) + F.mse_loss(energy, torch.ones(6, 1))
    opt.zero_grad(); loss.backward(); opt.step()

# === jacobian_penalty: missing-create-graph
net = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 2))
opt = torch.optim.Adam(net.parameters())
for _ in range(5):
    x = torch.randn(2)
    J = torch.autograd.functional.jacobian(net, x)  # !-
    #+ J = torch.autograd.functional.jacobian(net, x, create_graph=True)
    opt.zero_grad(); (net(x).pow(2).sum() + 0.1 * J.norm()).backward(); opt.step()

# === gradient_matching: missing-create-graph
net = nn.Sequential(nn.Linear(3, 4), nn.Sigmoid(), nn.Linear(4, 1))
secret = torch.autograd.grad(net(torch.randn(3)).sum(), list(net.parameters()))
guess = torch.randn(3, requires_grad=True)
opt = torch.optim.Adam([guess], lr=0.1)
for _ in range(5):
    grads = torch.autograd.grad(net(guess).sum(), list(net.parameters()))  # !-
    #+ grads = torch.autograd.grad(net(guess).sum(), list(net.parameters()), create_graph=True)
    loss = sum(((g - s) ** 2).sum() for g, s in zip(grads, secret)) + 1e-3 * guess.pow(2).sum()
    opt.zero_grad(); loss.backward(); opt.step()

# === per_epoch_losses: graphs-kept
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
curve = []
for epoch in range(8):
    for x in torch.randn(5, 4, 3):
        loss = net(x).pow(2).mean()
        opt.zero_grad(); loss.backward(); opt.step()
    curve += [loss]  # !-
    #+ curve += [loss.item()]

# === logger_defaultdict: graphs-kept
from collections import defaultdict
class Logger:
    def __init__(self):
        self.values = defaultdict(list)
    def log(self, **metrics):
        for name, value in metrics.items():
            self.values[name].append(value)  # !
net, logger = nn.Linear(3, 1), Logger()
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(15):
    out = net(torch.randn(4, 3))
    loss = out.pow(2).mean()
    opt.zero_grad(); loss.backward(); opt.step()
    logger.log(loss=loss.item(), spread=out.std())  # !-
    #+ logger.log(loss=loss.item(), spread=out.std().item())

# === predictions_extended: graphs-kept
net = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 1))
def test():
    net.eval()
    predictions = []
    for x in torch.randn(20, 4, 3):
        y = net(x)  # !
        predictions.extend(y.squeeze(1))  # !-
        #+ predictions.extend(y.squeeze(1).tolist())
    return predictions
print(len(test()))

# === diffusion_sampling: graphs-kept
denoiser = nn.Sequential(nn.Linear(2, 8), nn.SiLU(), nn.Linear(8, 2))
opt = torch.optim.Adam(denoiser.parameters())
for _ in range(4):
    opt.zero_grad(); denoiser(torch.randn(5, 2)).pow(2).mean().backward(); opt.step()
#+ @torch.no_grad()
def sample(steps):
    x = torch.randn(5, 2)
    for t in range(steps):
        eps = denoiser(x)  # !
        x = (x - 0.1 * eps) / 0.99  # !
    return x
print(sample(100).mean().item())

# === attack_chains_iterates: graphs-kept
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
x = torch.randn(2, 3, requires_grad=True)
for _ in range(40):
    (g,) = torch.autograd.grad(net(x).sum(), x)
    x = x + 0.01 * g.sign()  # !-
    #+ x = (x + 0.01 * g.sign()).detach().requires_grad_()

# === episode_memory_across_updates: graphs-kept
policy = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2))
opt = torch.optim.Adam(policy.parameters())
class Buffer:
    def __init__(self):
        self.slots, self.next = [None] * 100, 0
    def add(self, item):
        self.slots[self.next] = item  # !
        self.next += 1
buffer = Buffer()
for step in range(30):
    obs = torch.randn(3)
    action = policy(obs)  # !-
    #+ action = policy(obs).detach()
    buffer.add({"obs": obs, "action": action})  # !
    opt.zero_grad(); policy(buffer.slots[step // 2]["obs"]).pow(2).sum().backward(); opt.step()

# === cycle_gan: healthy
import itertools
A, B, DA = nn.Linear(3, 3), nn.Linear(3, 3), nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 1))
og, od = torch.optim.Adam(itertools.chain(A.parameters(), B.parameters())), torch.optim.Adam(DA.parameters())
pool = []
for step in range(10):
    x = torch.randn(4, 3)
    fake = A(x)
    DA.requires_grad_(False)
    og.zero_grad(); (F.l1_loss(B(fake), x) - DA(fake).mean()).backward(); og.step()
    DA.requires_grad_(True)
    pool.append(fake.detach())
    real = x.clone().requires_grad_()
    score = DA(real)
    (g,) = torch.autograd.grad(score.sum(), real, create_graph=True, retain_graph=True)
    od.zero_grad(); (DA(pool[step // 2]).mean() - score.mean() + g.pow(2).sum()).backward(); od.step()
    for p in DA.parameters():
        p.data.clamp_(-0.5, 0.5)

# === gradual_unfreezing: healthy
net = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 1))
net[0].requires_grad_(False)
opt = torch.optim.SGD(net[2].parameters(), lr=0.1)
for step in range(10):
    if step == 5:
        net[0].requires_grad_(True)
        opt.add_param_group({"params": net[0].parameters()})
    opt.zero_grad(); net(torch.randn(4, 3)).pow(2).mean().backward(); opt.step()

# === head_only_optimizer: healthy
net = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 5))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(4):
    opt.zero_grad(); net(torch.randn(4, 3)).pow(2).mean().backward(); opt.step()
net[2] = nn.Linear(4, 2)
probe = torch.optim.SGD(net[2].parameters(), lr=0.1)
for step in range(6):
    probe.zero_grad(); net(torch.randn(4, 3)).pow(2).mean().backward(); probe.step()

# === federated_average: healthy
server = nn.Linear(3, 1)
for round_ in range(4):
    states = []
    for client in range(5):
        local = copy.deepcopy(server)
        opt = torch.optim.SGD(local.parameters(), lr=0.1)
        for _ in range(2):
            pull = sum((p - q.detach()).pow(2).sum() for p, q in zip(local.parameters(), server.parameters()))
            opt.zero_grad(); (local(torch.randn(4, 3)).pow(2).mean() + pull).backward(); opt.step()
        states.append(local.state_dict())
    server.load_state_dict({k: torch.stack([s[k] for s in states]).mean(0) for k in states[0]})

# === distillation_with_entropy: healthy
teacher, student = nn.Linear(3, 4), nn.Linear(3, 4)
opt = torch.optim.SGD(student.parameters(), lr=0.1)
for _ in range(6):
    x = torch.randn(5, 3)
    with torch.no_grad():
        p = teacher(x).softmax(1)
    loss = (p * p.log()).sum() - (p * student(x).log_softmax(1)).sum()
    opt.zero_grad(); loss.backward(); opt.step()
assert teacher.weight.grad is None

# === hessian_power_iteration: healthy
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
params = list(net.parameters())
opt = torch.optim.SGD(params, lr=0.1)
for _ in range(5):
    x = torch.randn(6, 3)
    flat = torch.cat([g.flatten() for g in torch.autograd.grad(net(x).pow(2).mean(), params, create_graph=True)])
    v = torch.randn_like(flat)
    for _ in range(6):
        v = torch.cat([h.flatten() for h in torch.autograd.grad(flat @ v, params, retain_graph=True)])
        v = v / v.norm()
    opt.zero_grad(); net(x).pow(2).mean().backward(); opt.step()

# === natural_gradient_line_search: healthy
w = torch.ones(3, requires_grad=True)
def f(v):
    return (v - 2).pow(4).sum()
for _ in range(8):
    loss = f(w)
    loss.backward()
    with torch.no_grad():
        rate = 1.0
        while f(w - rate * w.grad) > loss:
            rate /= 2
        w = (w - rate * w.grad).requires_grad_()

# === two_backwards_one_step: healthy
trunk, a, b = nn.Sequential(nn.Linear(3, 4), nn.Tanh()), nn.Linear(4, 1), nn.Linear(4, 1)
opt = torch.optim.Adam([*trunk.parameters(), *a.parameters(), *b.parameters()])
for step in range(8):
    h = trunk(torch.randn(5, 3))
    opt.zero_grad()
    a(h).pow(2).mean().backward(retain_graph=True)
    size = trunk[0].weight.grad.norm()
    (b(h).pow(2).mean() / (1 + size)).backward()
    opt.step()

# === learned_initial_state: healthy
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.h0, self.cell, self.emb = nn.Parameter(torch.zeros(1, 4)), nn.GRUCell(4, 4), nn.Embedding(6, 4)
        self.tied = self.emb.weight
    def forward(self, tokens):
        h, self.history = self.h0.expand(2, -1), []
        token = tokens
        for t in range(8):
            h = self.cell(self.emb(token), h)
            self.history.append(h @ self.tied.T)
            token = self.history[-1].argmax(1)
        return torch.stack(self.history)
net = Net()
opt = torch.optim.Adam(net.parameters())
for step in range(6):
    opt.zero_grad(); net(torch.tensor([1, 2])).logsumexp(-1).mean().backward(); opt.step()
print(net(torch.tensor([1, 2])).argmax(-1).tolist())

# === deep_equilibrium: healthy
f = nn.Linear(3, 3)
opt = torch.optim.SGD(f.parameters(), lr=0.1)
for _ in range(5):
    x = torch.randn(4, 3)
    with torch.no_grad():
        z = torch.zeros(4, 3)
        for _ in range(8):
            z = (0.3 * f(z) + x).tanh()
    z = (0.3 * f(z) + x).tanh()
    z0 = z.detach().requires_grad_()
    f0 = (0.3 * f(z0) + x).tanh()
    def implicit(grad):
        g = grad
        for _ in range(5):
            g = torch.autograd.grad(f0, z0, g, retain_graph=True)[0] + grad
        return g
    z.register_hook(implicit)
    opt.zero_grad(); z.pow(2).mean().backward(); opt.step()

# === hard_mixture_of_experts: healthy
gate, experts = nn.Linear(3, 6), nn.ModuleList(nn.Linear(3, 1) for _ in range(6))
opt = torch.optim.SGD([*gate.parameters(), *experts.parameters()], lr=0.1)
for _ in range(10):
    x = torch.randn(3)
    with torch.no_grad():
        errors = torch.stack([expert(x).abs() for expert in experts])
    best = errors.argmin()
    opt.zero_grad(); (experts[best](x).pow(2).sum() + F.cross_entropy(gate(x), best)).backward(); opt.step()

# === compiled_model: healthy
net = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 1))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
scripted = (torch.jit.script(net), torch.jit.trace(net, torch.ones(4, 3))) if hasattr(torch.jit, "script") else ()
for fast in (*scripted, torch.compile(net, backend="aot_eager")):
    for _ in range(4):
        loss = fast(torch.randn(4, 3)).pow(2).mean()
        opt.zero_grad(); loss.backward(); opt.step()
        print(loss.item())
