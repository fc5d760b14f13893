# === labels_from_a_formula: built-once
r = torch.linspace(1, 2, 8, requires_grad=True)
energy = r.reciprocal()  # !
force = -torch.autograd.grad(energy.sum(), r)[0]
#+ energy = energy.detach()
net = nn.Linear(1, 2)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(5):
    out = net(r.detach()[:, None])
    opt.zero_grad(); (F.mse_loss(out[:, 0], energy) + F.mse_loss(out[:, 1], force)).backward(); opt.step()

# === kv_cache_in_training: carried-state
class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.q, self.k, self.memory = nn.Linear(4, 4), nn.Linear(4, 4), []
    def forward(self, x):
        keys = self.k(x)  # !
        context = torch.cat([*self.memory, keys])
        self.memory = [keys]  # !-
        #+ self.memory = [keys.detach()]
        return F.scaled_dot_product_attention(self.q(x), context, context)
net = Attention()
opt = torch.optim.Adam(net.parameters())
for segment in torch.randn(6, 3, 4):
    opt.zero_grad(); net(segment).pow(2).mean().backward(); opt.step()

# === prototypes_in_dict: carried-state
net = nn.Linear(3, 4)
opt = torch.optim.Adam(net.parameters())
prototypes = {c: torch.zeros(4) for c in range(2)}
for step in range(8):
    z, c = net(torch.randn(5, 3)), step % 2
    prototypes[c] = 0.5 * prototypes[c] + 0.5 * z.mean(0)  # !-
    #+ prototypes[c] = 0.5 * prototypes[c].detach() + 0.5 * z.mean(0)
    opt.zero_grad(); (z - prototypes[c]).pow(2).mean().backward(); opt.step()

# === next_value_reused: carried-state
V = nn.Sequential(nn.Linear(2, 4), nn.Tanh(), nn.Linear(4, 1))
opt = torch.optim.SGD(V.parameters(), lr=0.1)
value = V(torch.randn(2))
for t in range(6):
    following = V(torch.randn(2))  # !
    opt.zero_grad(); (1 + 0.9 * following - value).pow(2).sum().backward(); opt.step()  # !
    value = following  # !-
    #+ value = V(torch.randn(2))

# === default_argument_accumulator: accumulator-not-reset
class Criterion(nn.Module):
    def __init__(self):
        super().__init__()
        self.total = torch.zeros(())  # !
    def forward(self, outputs):
        total = self.total  # !-
        #+ total = torch.zeros(())
        for out in outputs:
            total += out.pow(2).mean()  # !
        return total
net, criterion = nn.Linear(3, 2), Criterion()
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(5):
    opt.zero_grad(); criterion(net(torch.randn(4, 3)).unbind(1)).backward(); opt.step()

# === backward_in_helper_and_loop: shared-graph
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
def compute(x):
    loss = net(x).pow(2).mean()
    loss.backward()  # !-
    return loss
for _ in range(5):
    opt.zero_grad()
    compute(torch.randn(4, 3)).backward()  # !
    opt.step()

# === gradient_logged_first: shared-graph
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(5):
    loss = net(torch.randn(4, 3)).pow(2).mean()
    print(torch.autograd.grad(loss, net.weight)[0].norm().item())  # !-
    opt.zero_grad(); loss.backward(); opt.step()

# === micro_batches_share_prompt: built-once
prompt, body = nn.Sequential(nn.Linear(2, 3), nn.Tanh()), nn.Linear(3, 1)
opt = torch.optim.SGD([*prompt.parameters(), *body.parameters()], lr=0.1)
for _ in range(3):
    prefix = prompt(torch.ones(2))  # !-
    opt.zero_grad()
    for x in torch.randn(3, 4, 3):
        #+ prefix = prompt(torch.ones(2))
        body(x + prefix).pow(2).mean().backward()  # !
    opt.step()

# === masked_weight_property: cached-on-module
import functools
class Masked(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(3, 3))
    @functools.cached_property  # !-
    #+ @property
    def lower(self):
        return self.weight * torch.ones(3, 3).tril()  # !
    def forward(self, x):
        return x @ self.lower
net = Masked()
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(5):
    opt.zero_grad(); net(torch.randn(4, 3)).pow(2).mean().backward(); opt.step()

# === constraint_between_passes: modified-in-place
net = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 1))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(5):
    loss = net(torch.randn(4, 3)).pow(2).mean()
    with torch.no_grad():  # -
        for p in net.parameters():  # -
            p.clamp_(-1, 1)  # !-
    opt.zero_grad(); loss.backward(); opt.step()

# === embedding_max_norm: modified-in-place
table = nn.Embedding(6, 3, max_norm=0.5)  # !-
#+ table = nn.Embedding(6, 3)
opt = torch.optim.SGD(table.parameters(), lr=0.1)
for _ in range(5):
    gram = table.weight @ table.weight.T  # !
    rows = table(torch.tensor([0, 1]))  # !
    opt.zero_grad(); (gram.sum() + rows.sum()).backward(); opt.step()

# === wrapped_parameters_list: graph-cut
a, b, c = (torch.ones((), requires_grad=True) for _ in range(3))
opt = torch.optim.Adam([a, b, c], lr=0.1)
def field(y):
    return torch.FloatTensor([a * y[1], -b * y[0]])  # !-
    #+ return torch.stack([a * y[1], -b * y[0]])
for _ in range(5):
    y = torch.ones(2) * c
    for _ in range(4):
        y = y + 0.1 * field(y)
    opt.zero_grad(); y.pow(2).sum().backward(); opt.step()

# === scipy_style_round_trip: graph-cut
net = nn.Linear(3, 3)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(5):
    out = net(torch.randn(4, 3))
    values = out.tolist()  # !-
    ranked = torch.Tensor([sorted(row) for row in values])  # !-
    #+ ranked = out.sort().values
    opt.zero_grad(); ranked[:, 0].mean().backward(); opt.step()

# === deep_copy_trained: stale-optimizer
net = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 1))
opt = torch.optim.SGD(net.parameters(), lr=0.1)  # !
best = None
for step in range(12):
    opt.zero_grad(); net(torch.randn(4, 3)).pow(2).mean().backward(); opt.step()
    if step == 2:
        best = copy.deepcopy(net)
    if step == 5:
        net = best  # !-
        #+ net.load_state_dict(best.state_dict())

# === adapter_added_late: stale-optimizer
net = nn.Sequential(nn.Linear(3, 3))
opt = torch.optim.SGD(net.parameters(), lr=0.1)  # !-
net.append(nn.Linear(3, 1))  # !
#+ opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(5):
    net.zero_grad(); net(torch.randn(4, 3)).pow(2).mean().backward(); opt.step()

# === latent_recreated_each_step: stale-optimizer
decoder = nn.Linear(2, 3).requires_grad_(False)
z = torch.zeros(2, requires_grad=True)  # !
opt = torch.optim.Adam([z], lr=0.1)  # !
z = torch.randn(2, requires_grad=True)  # !-
for step in range(6):
    opt.zero_grad(); decoder(z).pow(2).sum().backward(); opt.step()

# === parameter_scaled_in_init: non-leaf-parameter
class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.lin = nn.Linear(3, 3)
        self.offset = nn.Parameter(torch.zeros(3)) + 0.5  # !-
        #+ self.offset = nn.Parameter(torch.zeros(3) + 0.5)
    def forward(self, x):
        return self.lin(x) + self.offset
net = Layer()
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(5):
    opt.zero_grad(); net(torch.randn(4, 3)).pow(2).mean().backward(); opt.step()

# === discriminator_never_cleared: gradients-not-cleared
G, D = nn.Linear(2, 3), nn.Linear(3, 1)
og, od = torch.optim.Adam(G.parameters()), torch.optim.Adam(D.parameters())
for _ in range(5):
    fake = G(torch.randn(4, 2))
    og.zero_grad()
    (-D(fake).mean()).backward()
    og.step()
    og.zero_grad()  # !-
    #+ od.zero_grad()
    (D(fake.detach()).mean() - D(torch.randn(4, 3)).mean()).backward()  # !
    od.step()  # !

# === irm_penalty_no_graph: missing-create-graph
net = nn.Linear(3, 1)
opt = torch.optim.Adam(net.parameters())
def penalty(logits, y):
    scale = torch.ones((), requires_grad=True)
    loss = F.binary_cross_entropy_with_logits(logits * scale, y)
    return torch.autograd.grad(loss, [scale])[0] ** 2  # !-
    #+ return torch.autograd.grad(loss, [scale], create_graph=True)[0] ** 2
for _ in range(5):
    logits, y = net(torch.randn(6, 3)), torch.rand(6, 1).round()
    loss = (F.binary_cross_entropy_with_logits(logits, y) + 10 * penalty(logits, y)) / 11
    opt.zero_grad(); loss.backward(); opt.step()

# === score_matching_product: missing-create-graph
net = nn.Sequential(nn.Linear(1, 6), nn.Tanh(), nn.Linear(6, 1))
opt = torch.optim.Adam(net.parameters())
for _ in range(5):
    x = torch.rand(6, 1, requires_grad=True)
    u = net(x)
    (ux,) = torch.autograd.grad(u.sum(), x, retain_graph=True)  # !-
    #+ (ux,) = torch.autograd.grad(u.sum(), x, create_graph=True)
    residual = u * ux - x.detach()
    opt.zero_grad(); residual.pow(2).mean().backward(); opt.step()

# === correct_count_and_loss: graphs-kept
from dataclasses import dataclass, field
@dataclass
class Stats:
    losses: list = field(default_factory=list)
net, stats = nn.Linear(3, 1), Stats()
opt = torch.optim.SGD(net.parameters(), lr=0.1)
def record(values, value):
    values.append(value)  # !
for step in range(15):
    loss = net(torch.randn(4, 3)).pow(2).mean()
    opt.zero_grad(); loss.backward(); opt.step()
    record(stats.losses, loss)  # !-
    #+ record(stats.losses, loss.item())

# === smoothed_loss: graphs-kept
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
smooth = None
for step in range(20):
    loss = net(torch.randn(4, 3)).pow(2).mean()
    opt.zero_grad(); loss.backward(); opt.step()
    smooth = loss if smooth is None else 0.9 * smooth + 0.1 * loss  # !-

# === closures_keep_losses: graphs-kept
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
rows = []
for step in range(20):
    out = net(torch.randn(4, 3))
    loss = out.pow(2).mean()
    opt.zero_grad(); loss.backward(); opt.step()
    rows.append(  # !-
        [step, loss, out]  # !-
    )  # -

# === snapshots_of_an_image: graphs-kept
image = torch.zeros(4, requires_grad=True)
opt = torch.optim.Adam([image], lr=0.1)
frames = []
for step in range(20):
    opt.zero_grad(); (image - 1).pow(2).sum().backward(); opt.step()
    frames.append(image.clone())  # !-
    #+ frames.append(image.detach().clone())

# === unrolled_optimiser: healthy
learner = nn.GRUCell(1, 1)
opt = torch.optim.Adam(learner.parameters())
for episode in range(3):
    w, h, total = torch.ones(3, 1, requires_grad=True), torch.zeros(3, 1), 0
    for t in range(12):
        loss = (w - 2).pow(2).sum()
        total = total + loss
        (g,) = torch.autograd.grad(loss, w, retain_graph=True)
        h = learner(g.detach(), h)
        w = w + 0.1 * h
        if t % 6 == 5:
            opt.zero_grad(); total.backward(); opt.step()
            w, h, total = w.detach().requires_grad_(), h.detach(), 0

# === adversarial_steps_inside_a_forward: healthy
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(5):
    losses = []
    for x in torch.randn(6, 4, 3):
        clean = net(x)
        d = torch.randn_like(x).requires_grad_()
        (g,) = torch.autograd.grad(F.mse_loss(net(x + 0.1 * d), clean.detach()), d)
        losses.append(clean.pow(2).mean() + F.mse_loss(net(x + F.normalize(g)), clean.detach()))
    opt.zero_grad(); sum(losses).backward(); opt.step()

# === overlapping_truncation: healthy
cell = nn.RNNCell(2, 3)
opt = torch.optim.SGD(cell.parameters(), lr=0.1)
xs, h = torch.randn(30, 1, 2), torch.zeros(1, 3)
for start in range(0, 20, 2):
    with torch.no_grad():
        h = cell(xs[start + 1], cell(xs[start], h))
    state = h
    for x in xs[start + 2 : start + 8]:
        state = cell(x, state)
    opt.zero_grad(); state.pow(2).sum().backward(); opt.step()

# === skipped_steps: healthy
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(10):
    loss = net(torch.randn(4, 3)).pow(2).mean()
    if step % 3 == 0:
        continue
    loss.backward()
    if step % 4:
        opt.step()
    opt.zero_grad()

# === optimizer_in_backward: healthy
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
optimizers = {p: torch.optim.SGD([p], lr=0.1) for p in net.parameters()}
def apply(p):
    optimizers[p].step(); optimizers[p].zero_grad()
for p in net.parameters():
    p.register_post_accumulate_grad_hook(apply)
for step in range(6):
    net(torch.randn(4, 3)).pow(2).mean().backward()

# === master_weights: healthy
net = nn.Linear(3, 1).bfloat16()
master = [p.detach().float().requires_grad_() for p in net.parameters()]
opt = torch.optim.SGD(master, lr=0.1)
for step in range(6):
    net.zero_grad(); net(torch.randn(4, 3).bfloat16()).pow(2).mean().backward()
    for m, p in zip(master, net.parameters()):
        m.grad = p.grad.float()
    opt.step()
    with torch.no_grad():
        for m, p in zip(master, net.parameters()):
            p.copy_(m)

# === reptile: healthy
meta = nn.Linear(3, 1)
outer = torch.optim.Adam(meta.parameters())
for task in range(5):
    fast = copy.deepcopy(meta)
    for _ in range(3):
        fast.zero_grad(); fast(torch.randn(4, 3)).pow(2).mean().backward()
        for p in fast.parameters():
            p.data.sub_(0.1 * p.grad)
    for m, p in zip(meta.parameters(), fast.parameters()):
        m.grad = m.data - p.data
    outer.step()

# === first_order_maml_by_copy: healthy
meta = nn.Linear(3, 1)
outer = torch.optim.Adam(meta.parameters())
for task in range(5):
    fast = copy.deepcopy(meta)
    fast.zero_grad(); fast(torch.randn(4, 3)).pow(2).mean().backward()
    for m, p in zip(meta.parameters(), fast.parameters()):
        m.grad = p.grad.clone()
    outer.step(); outer.zero_grad()

# === greedy_layers: healthy
blocks, heads = [nn.Linear(3, 3) for _ in range(5)], [nn.Linear(3, 1) for _ in range(5)]
optimizers = [torch.optim.SGD([*b.parameters(), *h.parameters()], lr=0.1) for b, h in zip(blocks, heads)]
for step in range(4):
    x, outputs = torch.randn(4, 3), []
    for block, head, opt in zip(blocks, heads, optimizers):
        x = block(x.detach()).relu()
        opt.zero_grad(); head(x).pow(2).mean().backward(); opt.step()

# === fixed_collocation_points: healthy
class Solver:
    def __init__(self):
        self.net = nn.Sequential(nn.Linear(2, 5), nn.Tanh(), nn.Linear(5, 1))
        self.grid = torch.rand(8, 2, requires_grad=True)
        self.x, self.t = self.grid[:, :1], self.grid[:, 1:]
    def loss(self):
        u = self.net(torch.cat([self.x, self.t], 1))
        ux, ut = torch.autograd.grad(u.sum(), (self.x, self.t), create_graph=True)
        return (ut + u * ux).pow(2).mean()
solver = Solver()
opt = torch.optim.Adam(solver.net.parameters())
for _ in range(6):
    opt.zero_grad(); solver.loss().backward(); opt.step()

# === integrated_gradients: healthy
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
x, total = torch.randn(3), torch.zeros(3)
for alpha in torch.linspace(0, 1, 12):
    point = (alpha * x).requires_grad_()
    net(point).sum().backward()
    total += point.grad
print(total * x / 12)

# === perturbed_embeddings: healthy
table, head = nn.Embedding(6, 3), nn.Linear(3, 1)
opt = torch.optim.SGD([*table.parameters(), *head.parameters()], lr=0.1)
for _ in range(6):
    tokens = torch.randint(0, 6, (4,))
    head(table(tokens)).pow(2).mean().backward()
    backup = table.weight.data.clone()
    table.weight.data.add_(0.1 * table.weight.grad / table.weight.grad.norm())
    head(table(tokens)).pow(2).mean().backward()
    table.weight.data = backup
    opt.step(); opt.zero_grad()

# === free_adversarial_ascent: healthy
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(4):
    x, delta = torch.randn(4, 3), torch.zeros(4, 3, requires_grad=True)
    opt.zero_grad()
    for _ in range(3):
        net(x + delta).pow(2).mean().backward()
        delta = (delta + 0.1 * delta.grad).detach().requires_grad_()
    opt.step()
