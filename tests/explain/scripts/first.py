# === tbptt_returned_hidden: carried-state
class LM(nn.Module):
    def __init__(self):
        super().__init__()
        self.emb, self.gru, self.out = nn.Embedding(9, 6), nn.GRU(6, 8, batch_first=True), nn.Linear(8, 9)
    def forward(self, tokens, hidden):
        seq, hidden = self.gru(self.emb(tokens), hidden)
        return self.out(seq), hidden
def run_epoch(model, opt, data):
    hidden = None
    for chunk in data.split(5, dim=1):
        logits, hidden = model(chunk, hidden)  # !
        #+ hidden = hidden.detach()
        opt.zero_grad()
        F.cross_entropy(logits.flatten(0, 1), chunk.flatten()).backward()
        opt.step()
model = LM()
run_epoch(model, torch.optim.Adam(model.parameters()), torch.randint(0, 9, (3, 30)))

# === gan_missing_detach: missing-detach
G, D = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 3)), nn.Sequential(nn.Linear(3, 8), nn.LeakyReLU(0.2, True), nn.Linear(8, 1))
og, od = torch.optim.Adam(G.parameters()), torch.optim.Adam(D.parameters())
for i in range(6):
    D.zero_grad()
    F.softplus(-D(torch.randn(8, 3))).mean().backward()
    fake = G(torch.randn(8, 2))
    score = D(fake)  # !-
    #+ score = D(fake.detach())
    F.softplus(score).mean().backward()
    od.step()
    G.zero_grad()
    F.softplus(-D(fake)).mean().backward()
    og.step()

# === reinforce_buffer: buffer-not-cleared
class Agent:
    def __init__(self):
        self.net = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2))
        self.opt = torch.optim.Adam(self.net.parameters())
        self.logps = []
    def act(self, obs):
        dist = torch.distributions.Categorical(logits=self.net(obs))
        action = dist.sample()
        self.logps.append(dist.log_prob(action))  # !
        return action.item()
    def learn(self):
        loss = -torch.stack(self.logps).sum() * 0.3
        self.opt.zero_grad()
        loss.backward()
        self.opt.step()
        #+ self.logps.clear()
agent = Agent()
for episode in range(6):
    for t in range(7 + episode):
        agent.act(torch.randn(4))
    agent.learn()

# === style_targets: built-once
vgg = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Conv2d(4, 4, 3)).eval()
def gram(f):
    f = f.flatten(2)
    return f @ f.transpose(1, 2) / f.numel()
target = gram(vgg(torch.rand(1, 3, 9, 9)))  # !-
#+ target = gram(vgg(torch.rand(1, 3, 9, 9))).detach()
image = torch.rand(1, 3, 9, 9, requires_grad=True)
opt = torch.optim.LBFGS([image], max_iter=4)
def closure():
    opt.zero_grad()
    loss = F.mse_loss(gram(vgg(image)), target) * 1e6
    loss.backward()
    return loss
for _ in range(4):
    opt.step(closure)

# === lazy_cache: cached-on-module
class Positions(nn.Module):
    def __init__(self):
        super().__init__()
        self.freq = nn.Parameter(torch.rand(4))
        self.table = None
    def forward(self, x):
        if self.table is None:  # !-
        #+ if True:
            self.table = torch.sin(torch.arange(5.0)[:, None] * self.freq)  # !
        return x + self.table
net = nn.Sequential(Positions(), nn.Linear(4, 1))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(6):
    opt.zero_grad()
    net(torch.randn(5, 4)).square().mean().backward()
    opt.step()

# === epoch_total: accumulator-not-reset
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
total = 0  # !
for epoch in range(6):
    #+ total = 0
    for x in torch.randn(5, 4, 3):
        total = total + net(x).pow(2).mean()  # !
    opt.zero_grad()
    (total / 5).backward()
    opt.step()

# === ema_center: carried-state
class Centering(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("center", torch.zeros(6))
    def forward(self, h):
        batch_mean = h.mean(0)  # !
        self.center = 0.9 * self.center + 0.1 * batch_mean  # !-
        #+ self.center = 0.9 * self.center + 0.1 * batch_mean.detach()
        return h - self.center
net = nn.Sequential(nn.Linear(3, 6), Centering(), nn.Tanh(), nn.Linear(6, 1))
opt = torch.optim.AdamW(net.parameters())
for _ in range(8):
    net(torch.randn(8, 3)).abs().mean().backward()
    opt.step()
    opt.zero_grad()

# === ppo_old_logprobs: built-once
actor = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 3))
opt = torch.optim.Adam(actor.parameters())
def log_probs(obs, act):
    return actor(obs).log_softmax(-1).gather(1, act[:, None]).squeeze(1)
for rollout in range(3):
    obs, act, adv = torch.randn(16, 4), torch.randint(0, 3, (16,)), torch.randn(16)
    old = log_probs(obs, act)  # !-
    #+ old = log_probs(obs, act).detach()
    for epoch in range(3):
        ratio = (log_probs(obs, act) - old).exp()
        loss = -torch.min(ratio * adv, ratio.clamp(0.8, 1.2) * adv).mean()
        opt.zero_grad()
        loss.backward(retain_graph=True)  # -
        #+ loss.backward()
        opt.step()

# === rnn_retained: carried-state
cell, head = nn.GRUCell(3, 5), nn.Linear(5, 1)
opt = torch.optim.SGD([*cell.parameters(), *head.parameters()], lr=0.1)
h = torch.zeros(2, 5)
for chunk in torch.randn(6, 4, 2, 3):
    #+ h = h.detach()
    for x in chunk:
        h = cell(x, h)  # !
    opt.zero_grad()
    head(h).pow(2).mean().backward(retain_graph=True)  # -
    #+ head(h).pow(2).mean().backward()
    opt.step()

# === inplace_dropout: modified-in-place
net = nn.Sequential(
    nn.Linear(4, 8),
    nn.Sigmoid(),
    nn.Dropout(0.2, inplace=True),  # !-
    #+ nn.Dropout(0.2),
    nn.Linear(8, 1),
)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(5):
    opt.zero_grad()
    net(torch.randn(6, 4)).sum().backward()
    opt.step()

# === attention_mask_after_softmax: modified-in-place
def attend(q, k, mask):
    weights = (q @ k.T).softmax(-1)
    weights[mask] = 0  # !-
    #+ weights = weights.masked_fill(mask, 0)
    return weights @ k
proj = nn.Linear(4, 4)
opt = torch.optim.SGD(proj.parameters(), lr=0.1)
for _ in range(5):
    x = torch.randn(5, 4)
    with torch.autocast("cpu"):
        out = attend(proj(x), proj(x), torch.eye(5, dtype=torch.bool))
    opt.zero_grad()
    out.float().pow(2).sum().backward()
    opt.step()

# === custom_function_input_changed: modified-in-place
class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return torch.from_numpy(x.detach().numpy() ** 3)
    @staticmethod
    def backward(ctx, g):
        (x,) = ctx.saved_tensors
        return 3 * g * x * x
lin = nn.Linear(3, 3)
opt = torch.optim.SGD(lin.parameters(), lr=0.01)
for _ in range(5):
    h = lin(torch.randn(4, 3))
    y = Cube.apply(h)
    h.clamp_(min=0)  # !-
    #+ h = h.clamp(min=0)
    opt.zero_grad()
    (y + h).mean().backward()
    opt.step()

# === ddpg_order: step-before-backward
actor, critic = nn.Linear(3, 2), nn.Sequential(nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, 1))
oa, oc = torch.optim.Adam(actor.parameters()), torch.optim.Adam(critic.parameters())
def update(opt, loss):
    opt.zero_grad()
    loss.backward()
    opt.step()  # !
for _ in range(5):
    s, a = torch.randn(8, 3), torch.randn(8, 2)
    actor_loss = -critic(torch.cat([s, actor(s)], 1)).mean()  # !-
    update(oc, critic(torch.cat([s, a], 1)).pow(2).mean())  # !
    #+ actor_loss = -critic(torch.cat([s, actor(s)], 1)).mean()
    update(oa, actor_loss)

# === item_regulariser: graph-cut
net = nn.Linear(5, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
def l1(model):
    return sum(p.abs().sum().item() for p in model.parameters())  # !-
    #+ return sum(p.abs().sum() for p in model.parameters())
for _ in range(8):
    loss = net(torch.randn(8, 5)).pow(2).mean() + 0.01 * l1(net)
    opt.zero_grad()
    loss.backward()
    opt.step()

# === numpy_in_forward: graph-cut
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.enc, self.dec = nn.Linear(4, 6), nn.Linear(6, 4)
    def forward(self, x):
        z = self.enc(x)
        z = torch.from_numpy(np.tanh(z.detach().numpy()))  # !-
        #+ z = z.tanh()
        return self.dec(z)
net = Net()
opt = torch.optim.Adam(net.parameters())
for _ in range(6):
    x = torch.randn(8, 4)
    loss = F.mse_loss(net(x), x)
    opt.zero_grad(); loss.backward(); opt.step()

# === data_in_forward: graph-cut
class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.lin, self.temperature = nn.Linear(4, 3), nn.Parameter(torch.ones(1))
    def forward(self, x):
        return self.lin(x) / self.temperature.data  # !-
        #+ return self.lin(x) / self.temperature
net = Scaled()
opt = torch.optim.Adam(net.parameters())
for _ in range(6):
    loss = F.cross_entropy(net(torch.randn(8, 4)), torch.randint(0, 3, (8,)))
    opt.zero_grad(); loss.backward(); opt.step()

# === no_grad_decorator: graph-cut
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.head = nn.Sequential(nn.Linear(4, 6), nn.ReLU()), nn.Linear(6, 1)
    @torch.no_grad()  # !-
    def embed(self, x):
        return self.body(x)
    def forward(self, x):
        return self.head(self.embed(x))
net = Net()
opt = torch.optim.Adam(net.parameters())
for _ in range(6):
    opt.zero_grad(); net(torch.randn(8, 4)).pow(2).mean().backward(); opt.step()

# === grad_left_off: graph-cut
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
def validate():
    torch.set_grad_enabled(False)  # !
    value = net(torch.randn(4, 3)).mean().item()
    #+ torch.set_grad_enabled(True)
    return value
for epoch in range(3):
    for _ in range(3):
        opt.zero_grad(); net(torch.randn(4, 3)).pow(2).mean().backward(); opt.step()
    print(validate())

# === argmax_loss: graph-cut
net = nn.Linear(3, 4)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(4):
    logits = net(torch.randn(6, 3))
    guess = logits.argmax(1).float()  # !-
    #+ guess = logits.softmax(1) @ torch.arange(4.0)
    loss = F.mse_loss(guess, torch.ones(6))
    opt.zero_grad(); loss.backward(); opt.step()

# === rewrapped_losses: graph-cut
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(5):
    parts = [net(x).pow(2).sum() for x in torch.randn(6, 3)]
    loss = torch.tensor(parts, requires_grad=True).mean()  # !-
    #+ loss = torch.stack(parts).mean()
    opt.zero_grad(); loss.backward(); opt.step()

# === scaled_init: non-leaf-parameter
w = torch.randn(3, 1, requires_grad=True) * 0.01  # !-
#+ w = (torch.randn(3, 1) * 0.01).requires_grad_()
x = torch.randn(10, 3)
for _ in range(5):
    (x @ w - 1).pow(2).mean().backward()
    with torch.no_grad():
        w -= 0.1 * w.grad
        w.grad.zero_()

# === optimizer_refuses: non-leaf-parameter
z = torch.zeros(4, requires_grad=True).double()  # !-
#+ z = torch.zeros(4).double().requires_grad_()
opt = torch.optim.Adam([z])
for _ in range(5):
    opt.zero_grad(); (z - 1).pow(2).sum().backward(); opt.step()

# === head_swapped: stale-optimizer
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.fc = nn.Linear(4, 6), nn.Linear(6, 10)
    def forward(self, x):
        return self.fc(self.body(x).relu())
net = Net()
opt = torch.optim.SGD(net.parameters(), lr=0.1)  # !
net.fc = nn.Linear(6, 2)  # !
#+ opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(5):
    opt.zero_grad(); net(torch.randn(8, 4)).pow(2).mean().backward(); opt.step()

# === folds_share_optimizer: stale-optimizer
base = nn.Linear(4, 1)
opt = torch.optim.Adam(base.parameters())  # !
for fold in range(2):
    model = copy.deepcopy(base)  # !
    #+ opt = torch.optim.Adam(model.parameters())
    for _ in range(5):
        opt.zero_grad(); model(torch.randn(8, 4)).pow(2).mean().backward(); opt.step()

# === projection_rebinds: stale-optimizer
class Mix(nn.Module):
    def __init__(self):
        super().__init__()
        self.weights, self.bias = nn.Parameter(torch.rand(3)), nn.Parameter(torch.zeros(1))
    def project(self):
        self.weights = nn.Parameter(self.weights.clamp(0, 1))  # !-
        #+ self.weights.data.clamp_(0, 1)
mix = Mix()
opt = torch.optim.SGD(mix.parameters(), lr=0.1)
for _ in range(8):
    loss = (torch.randn(6, 3) @ mix.weights + mix.bias - 1).pow(2).mean()
    opt.zero_grad(); loss.backward(); opt.step()
    mix.project()

# === manual_sgd_no_zero: gradients-not-cleared
w, b = torch.zeros(3, requires_grad=True), torch.zeros(1, requires_grad=True)
x = torch.randn(10, 3)
for _ in range(6):
    loss = (x @ w + b - 1).pow(2).mean()
    loss.backward()  # !
    for p in (w, b):
        p.data -= 0.01 * p.grad.data  # !
        #+ p.grad.data.zero_()

# === wrong_optimizer_cleared: gradients-not-cleared
enc, dec = nn.Linear(4, 2), nn.Linear(2, 4)
oe, od = torch.optim.Adam(enc.parameters()), torch.optim.Adam(dec.parameters())
for _ in range(6):
    x = torch.randn(8, 4)
    oe.zero_grad()  # !
    #+ od.zero_grad()
    F.mse_loss(dec(enc(x)), x).backward()  # !
    nn.utils.clip_grad_norm_(dec.parameters(), 1.0)
    oe.step()
    od.step()  # !

# === pinn_first_order: missing-create-graph
net = nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 1))
opt = torch.optim.Adam(net.parameters())
t = torch.linspace(0, 1, 9, requires_grad=True).view(-1, 1)
def d(y, x):
    return torch.autograd.grad(y.sum(), x, retain_graph=True)[0]  # !-
    #+ return torch.autograd.grad(y.sum(), x, create_graph=True)[0]
for _ in range(8):
    u = net(t)
    loss = (d(u, t) + 2 * u).pow(2).mean() + (u[0, 0] - 1) ** 2
    opt.zero_grad(); loss.backward(); opt.step()

# === second_derivative: missing-create-graph
net = nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 1))
opt = torch.optim.Adam(net.parameters())
for _ in range(5):
    x = torch.rand(8, 1, requires_grad=True)
    (ux,) = torch.autograd.grad(net(x).sum(), x)  # !-
    #+ (ux,) = torch.autograd.grad(net(x).sum(), x, create_graph=True)
    (uxx,) = torch.autograd.grad(ux.sum(), x, create_graph=True)
    opt.zero_grad(); (uxx - 1).pow(2).mean().backward(); opt.step()

# === gradient_penalty: missing-create-graph
D = nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Linear(8, 1))
opt = torch.optim.Adam(D.parameters())
def penalty(x):
    x = x.clone().requires_grad_()
    out = D(x)
    g = torch.autograd.grad(out, x, torch.ones_like(out))[0]  # !-
    #+ g = torch.autograd.grad(out, x, torch.ones_like(out), create_graph=True)[0]
    return ((g.norm(2, dim=1) - 1) ** 2).mean()
for _ in range(6):
    x = torch.randn(8, 3)
    loss = D(x).mean() - D(x + 1).mean()
    loss += 10 * penalty(x)
    opt.zero_grad(); loss.backward(); opt.step()

# === history_dict: graphs-kept
def main():
    net = nn.Linear(3, 1)
    opt = torch.optim.SGD(net.parameters(), lr=0.1)
    history = {"loss": [], "lr": []}
    for _ in range(12):
        loss = net(torch.randn(4, 3)).pow(2).mean()
        opt.zero_grad(); loss.backward(); opt.step()
        history["lr"].append(0.1)
        history["loss"].append(loss)  # !-
        #+ history["loss"].append(loss.detach())
main()

# === average_meter: graphs-kept
class Meter:
    def __init__(self):
        self.total, self.count = 0, 0
    def update(self, value, n):
        self.total += value * n  # !
        self.count += n
net, meter = nn.Linear(3, 1), Meter()
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(15):
    loss = net(torch.randn(4, 3)).pow(2).mean()
    meter.update(loss, 4)  # !-
    #+ meter.update(loss.item(), 4)
    opt.zero_grad(); loss.backward(); opt.step()

# === validation_sum: graphs-kept
net = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 1))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for epoch in range(2):
    for x in torch.randn(5, 4, 3):
        opt.zero_grad(); net(x).pow(2).mean().backward(); opt.step()
    net.eval()
    val = 0.0
    for x in torch.randn(12, 4, 3):
        val += net(x).pow(2).mean()  # !-
        #+ val += net(x).pow(2).mean().item()
    print(float(val))

# === hook_keeps_activations: graphs-kept
net = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 1))
seen = []
def hook(module, args, output):
    seen.append(output)  # !-
    #+ seen.append(output.detach())
net[1].register_forward_hook(hook)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(12):
    opt.zero_grad(); net(torch.randn(4, 3)).pow(2).mean().backward(); opt.step()

# === replay_memory: graphs-kept
from collections import deque, namedtuple
Step = namedtuple("Step", "obs value")
q, memory = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 2)), deque(maxlen=1000)
opt = torch.optim.SGD(q.parameters(), lr=0.1)
for t in range(20):
    obs = torch.randn(3)
    value = q(obs).max()  # !
    memory.append(Step(obs, value))  # !-
    #+ memory.append(Step(obs, value.item()))
    if t % 2:
        batch = torch.stack([step.obs for step in memory])
        opt.zero_grad(); q(batch).pow(2).mean().backward(); opt.step()

# === needless_flag: needless-retain-graph
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(5):
    loss = net(torch.randn(4, 3)).pow(2).mean()
    opt.zero_grad()
    loss.backward(retain_graph=True)  # !-
    #+ loss.backward()
    opt.step()

# === stale_features: stale-value
enc, head = nn.Linear(3, 4), nn.Linear(4, 1)
opt = torch.optim.SGD([*enc.parameters(), *head.parameters()], lr=0.1)
x = torch.randn(6, 3)
feats = enc(x).tanh()  # !-
for _ in range(5):
    #+ feats = enc(x).tanh()
    opt.zero_grad()
    head(feats).pow(2).mean().backward(retain_graph=True)  # !-
    #+ head(feats).pow(2).mean().backward()
    opt.step()

# === checkpointed_state: carried-state
from torch.utils.checkpoint import checkpoint
block = nn.Sequential(nn.Linear(4, 4), nn.Tanh())
opt = torch.optim.SGD(block.parameters(), lr=0.1)
state = torch.zeros(2, 4)
for _ in range(5):
    state = checkpoint(block, state + torch.randn(2, 4), use_reentrant=False)  # !
    opt.zero_grad(); state.sum().backward(); opt.step()
    #+ state = state.detach()

# === dqn: healthy
online = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 2))
target = copy.deepcopy(online)
opt = torch.optim.Adam(online.parameters())
for step in range(10):
    s, s2 = torch.randn(8, 3), torch.randn(8, 3)
    action = online(s).argmax(1, keepdim=True)
    y = 1 + 0.9 * target(s2).max(1).values.detach()
    loss = F.smooth_l1_loss(online(s).gather(1, action).squeeze(1), y)
    opt.zero_grad(); loss.backward(); opt.step()
    for p, t in zip(online.parameters(), target.parameters()):
        t.data.copy_(0.9 * t.data + 0.1 * p.data)

# === unused_head: healthy
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.main, self.aux = nn.Linear(3, 6), nn.Linear(6, 2), nn.Linear(6, 4)
    def forward(self, x):
        h = self.body(x).relu()
        return self.main(h), self.aux(h)
net = Net()
opt = torch.optim.Adam(net.parameters())
for _ in range(8):
    x = torch.randn(8, 3)
    with torch.no_grad():
        pseudo = net(x)[0].argmax(1)
    out, aux = net(x + 0.1)
    loss = F.cross_entropy(out, pseudo)
    print(loss.item(), aux.mean().item())
    opt.zero_grad(); loss.backward(); opt.step()

# === adversarial_training: healthy
net = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 2))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
def attack(x, y):
    delta = torch.zeros_like(x, requires_grad=True)
    for _ in range(5):
        F.cross_entropy(net(x + delta), y).backward()
        delta.data = (delta + 0.1 * delta.grad / delta.grad.norm()).clamp(-0.3, 0.3)
        delta.grad.zero_()
    return delta.detach()
for _ in range(6):
    x, y = torch.randn(8, 3), torch.randint(0, 2, (8,))
    loss = F.cross_entropy(net(x + attack(x, y)), y)
    opt.zero_grad(); loss.backward(); opt.step()

# === maml: healthy
w = [torch.randn(3, 4, requires_grad=True), torch.randn(4, 1, requires_grad=True)]
opt = torch.optim.Adam(w)
def loss_of(ws):
    return ((torch.randn(6, 3) @ ws[0]).tanh() @ ws[1]).pow(2).mean()
for second_order in (True, False):
    for _ in range(5):
        outer = []
        for task in range(5):
            fast = w
            for inner in range(2):
                grads = torch.autograd.grad(loss_of(fast), fast, create_graph=second_order)
                fast = [p - 0.1 * g for p, g in zip(fast, grads)]
            outer.append(loss_of(fast))
        opt.zero_grad(); torch.stack(outer).mean().backward(); opt.step()

# === reentrant_checkpoint: healthy
from torch.utils.checkpoint import checkpoint
stem, blocks = nn.Linear(3, 4), nn.ModuleList(nn.Linear(4, 4) for _ in range(6))
opt = torch.optim.Adam([*stem.parameters(), *blocks.parameters()])
for _ in range(6):
    h = stem(torch.randn(5, 3))
    for block in blocks:
        h = h + checkpoint(block, h, use_reentrant=True).tanh()
    opt.zero_grad(set_to_none=False); h.pow(2).mean().backward(); opt.step()

# === vq_straight_through: healthy
enc, dec, book = nn.Linear(4, 2), nn.Linear(2, 4), nn.Embedding(5, 2)
opt = torch.optim.Adam([*enc.parameters(), *dec.parameters(), *book.parameters()])
for _ in range(8):
    x = torch.randn(8, 4)
    z = enc(x)
    q = book(torch.cdist(z, book.weight).argmin(1))
    loss = F.mse_loss(dec(z + (q - z).detach()), x) + F.mse_loss(q, z.detach()) + 0.25 * F.mse_loss(z, q.detach())
    opt.zero_grad(); loss.backward(); opt.step()

# === actor_critic: healthy
body, pi, v = nn.Linear(3, 6), nn.Linear(6, 2), nn.Linear(6, 1)
opt = torch.optim.Adam([*body.parameters(), *pi.parameters(), *v.parameters()])
for episode in range(6):
    saved, entropies = [], []
    for t in range(6 + 2 * episode):
        h = body(torch.randn(3)).relu()
        dist = torch.distributions.Categorical(logits=pi(h))
        saved.append((dist.log_prob(dist.sample()), v(h)))
        entropies.append(dist.entropy())
    loss = 0
    for logp, value in saved:
        loss = loss - logp * (1.0 - value.item()) + F.smooth_l1_loss(value, torch.tensor([1.0]))
    opt.zero_grad(); loss.backward(); opt.step()

# === per_task_gradients: healthy
trunk, heads = nn.Linear(3, 6), nn.ModuleList(nn.Linear(6, 1) for _ in range(5))
params = list(trunk.parameters())
opt = torch.optim.SGD(params, lr=0.1)
for _ in range(6):
    h = trunk(torch.randn(8, 3)).tanh()
    losses = [head(h).pow(2).mean() for head in heads]
    grads = [torch.autograd.grad(loss, params, retain_graph=i < 4) for i, loss in enumerate(losses)]
    for p, parts in zip(params, zip(*grads)):
        p.grad = torch.stack(parts).median(0).values
    opt.step()

# === transforms: healthy
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(5):
    x = torch.randn(6, 3)
    slopes = torch.func.vmap(torch.func.jacrev(net))(x)
    curvature = torch.autograd.functional.hessian(lambda v: net(v).sum(), x[0])
    opt.zero_grad(); (net(x).pow(2).mean() + slopes.pow(2).mean()).backward(); opt.step()
    print(curvature.trace())
torch.autograd.gradcheck(torch.sin, torch.randn(3, dtype=torch.float64, requires_grad=True))

# === hessian_optimizer: healthy
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
params = list(net.parameters())
for _ in range(10):
    net(torch.randn(6, 3)).pow(2).mean().backward(create_graph=True)
    probes = [torch.randn_like(p).sign() for p in params]
    products = torch.autograd.grad([p.grad for p in params], params, probes)
    with torch.no_grad():
        for p, hv in zip(params, products):
            p -= 0.01 * p.grad / (hv.abs() + 1)
            p.grad = None

# === transformer: healthy
net = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 2)
opt = torch.optim.AdamW(net.parameters())
schedule = torch.optim.lr_scheduler.StepLR(opt, 2)
scaler = torch.amp.GradScaler("cpu")
for _ in range(4):
    with torch.autocast("cpu"):
        loss = net(torch.randn(2, 5, 8)).pow(3).mean()
    scaler.scale(loss).backward(); scaler.step(opt); scaler.update(); opt.zero_grad(); schedule.step()
with torch.no_grad():
    print(net.eval()(torch.randn(2, 5, 8), src_key_padding_mask=torch.arange(5).expand(2, 5) > 2).tolist())

# === rollout_looked_at: healthy
field = nn.Sequential(nn.Linear(2, 6), nn.Tanh(), nn.Linear(6, 2))
opt = torch.optim.Adam(field.parameters())
def simulate(x, steps):
    path = []
    for _ in range(steps):
        x = x + 0.1 * field(x)
        path.append(x)
    return torch.stack(path)
for _ in range(5):
    opt.zero_grad(); simulate(torch.ones(2), 8).pow(2).mean().backward(); opt.step()
print(simulate(torch.ones(2), 30)[-1])
