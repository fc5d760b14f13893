# === attribute_not_parameter: non-leaf-parameter
class Prompted(nn.Module):
    def __init__(self):
        super().__init__()
        self.prompt = torch.zeros(4, requires_grad=True).to(torch.float64)  # !-
        #+ self.prompt = nn.Parameter(torch.zeros(4, dtype=torch.float64))
        self.lin = nn.Linear(4, 1).double()
    def forward(self, x):
        return self.lin(x + self.prompt)
net = Prompted()
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(6):
    opt.zero_grad(); net(torch.randn(5, 4).double()).pow(2).mean().backward(); opt.step()
print(net.prompt.grad)

# === parameter_unsqueezed: non-leaf-parameter
class Token(nn.Module):
    def __init__(self):
        super().__init__()
        self.cls = nn.Parameter(torch.zeros(4)).unsqueeze(0).unsqueeze(0).double()  # !-
        #+ self.cls = nn.Parameter(torch.zeros(1, 1, 4).double())
        self.lin = nn.Linear(4, 1).double()
    def forward(self, x):
        return self.lin(torch.cat([self.cls.expand(len(x), -1, -1), x], 1))
net = Token()
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(6):
    opt.zero_grad(); net(torch.randn(5, 2, 4).double()).pow(2).mean().backward(); opt.step()

# === rebound_while_recording: non-leaf-parameter
w = torch.ones(3, requires_grad=True)
for step in range(5):
    loss = (w * torch.arange(3.0) - 1).pow(2).sum()
    loss.backward()
    w = w - 0.1 * w.grad  # !-
    #+ w = (w - 0.1 * w.grad).detach().requires_grad_()

# === rebound_then_no_graph: parameter-rebound
params = {"a": torch.ones(1, requires_grad=True), "b": torch.ones(1, requires_grad=True)}
def descend(params):
    with torch.no_grad():
        for name in params:
            params[name] = params[name] - 0.1 * params[name].grad  # !
            #+ params[name].requires_grad_()
for step in range(5):
    (params["a"] * 2 + params["b"]).pow(2).sum().backward()
    descend(params)

# === clamp_rebinds_image: carried-state
net = nn.Linear(4, 1).requires_grad_(False)
image = torch.rand(4, requires_grad=True)
opt = torch.optim.Adam([image], lr=0.1)
for step in range(8):
    opt.zero_grad()
    net(image).pow(2).sum().backward()
    opt.step()
    image = image.clamp(0, 1)  # !-
    #+ image.data.clamp_(0, 1)

# === normalised_in_no_grad: parameter-rebound
direction = torch.randn(4, requires_grad=True)
bias = torch.zeros(1, requires_grad=True)
opt = torch.optim.SGD([direction, bias], lr=0.1)
for step in range(8):
    opt.zero_grad()
    (torch.randn(6, 4) @ direction + bias - 1).pow(2).mean().backward()
    opt.step()
    with torch.no_grad():
        direction = direction / direction.norm()  # !-
        #+ direction /= direction.norm()

# === densified_points: parameter-rebound
points = torch.randn(5, 2, requires_grad=True)
opt = torch.optim.Adam([points], lr=0.1)  # !
for step in range(12):
    if step == 5:
        points = torch.cat([points.detach(), torch.randn(3, 2)]).requires_grad_()  # !
        #+ opt = torch.optim.Adam([points], lr=0.1)
    opt.zero_grad()
    points.pow(2).mean().backward()
    opt.step()

# === model_reloaded: stale-optimizer
def build():
    return nn.Sequential(nn.Linear(3, 5), nn.ReLU(), nn.Linear(5, 1))
def fit(model, opt):
    for _ in range(5):
        opt.zero_grad(); model(torch.randn(6, 3)).pow(2).mean().backward(); opt.step()
model = build()
opt = torch.optim.Adam(model.parameters())  # !
fit(model, opt)
best = model.state_dict()
model = build()  # !-
model.load_state_dict(best)
fit(model, opt)

# === layer_made_in_forward: stale-optimizer
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(3, 5)
        #+ self.fc = nn.Linear(5, 1)
    def forward(self, x):
        h = self.body(x)
        self.fc = nn.Linear(h.shape[1], 1)  # !-
        return self.fc(h)
net = Net()
opt = torch.optim.Adam(net.parameters())
for _ in range(6):
    opt.zero_grad(); net(torch.randn(6, 3)).pow(2).mean().backward(); opt.step()

# === weight_wrapped_in_forward: graph-cut
class Masked(nn.Module):
    def __init__(self):
        super().__init__()
        self.lin, self.gate = nn.Linear(3, 2), nn.Parameter(torch.zeros(2, 3))
    def forward(self, x):
        weight = nn.Parameter(self.lin.weight * self.gate.sigmoid())  # !-
        #+ weight = self.lin.weight * self.gate.sigmoid()
        return F.linear(x, weight, self.lin.bias)
net = Masked()
opt = torch.optim.Adam(net.parameters())
for _ in range(6):
    opt.zero_grad(); net(torch.randn(6, 3)).pow(2).mean().backward(); opt.step()

# === hypernetwork_through_data: graph-cut
hyper, main = nn.Linear(2, 6), nn.Linear(3, 2)
opt = torch.optim.Adam(hyper.parameters())
for _ in range(6):
    weight = hyper(torch.ones(2)).view(2, 3)
    main.weight.data = weight  # !-
    out = main(torch.randn(5, 3))  # -
    #+ out = F.linear(torch.randn(5, 3), weight)
    opt.zero_grad(); out.pow(2).mean().backward(); opt.step()

# === variable_rewrap: graph-cut
from torch.autograd import Variable
net = nn.Linear(3, 2)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(6):
    loss = net(torch.randn(5, 3)).pow(2).mean()
    loss = Variable(loss, requires_grad=True)  # !-
    opt.zero_grad(); loss.backward(); opt.step()

# === legacy_constructor: graph-cut
a, b = nn.Parameter(torch.ones(())), nn.Parameter(torch.ones(()))
opt = torch.optim.SGD([a, b], lr=0.1)
for _ in range(6):
    matrix = torch.Tensor([[a, 0.0], [0.0, 2 * a]])  # !-
    #+ matrix = torch.diag(torch.stack([a, 2 * a]))
    opt.zero_grad(); (torch.randn(4, 2) @ matrix + b).pow(2).mean().backward(); opt.step()

# === math_module: graph-cut
phase, gain = torch.zeros((), requires_grad=True), torch.ones((), requires_grad=True)
opt = torch.optim.Adam([phase, gain], lr=0.1)
for _ in range(6):
    wave = gain * math.cos(phase + 0.3)  # !-
    #+ wave = gain * torch.cos(phase + 0.3)
    opt.zero_grad(); (wave - 2).pow(2).backward(); opt.step()

# === loss_in_numpy: graph-cut
def dice(pred, truth):
    p = pred.detach().cpu().numpy()  # !-
    return torch.tensor(1 - 2 * (p * truth.numpy()).sum() / (p.sum() + truth.numpy().sum()))  # !-
    #+ return 1 - 2 * (pred * truth).sum() / (pred.sum() + truth.sum())
net = nn.Linear(3, 3)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(6):
    truth = torch.rand(5, 3).round()
    pred = net(torch.randn(5, 3)).sigmoid()
    loss = F.binary_cross_entropy(pred, truth) + dice(pred, truth)
    opt.zero_grad(); loss.backward(); opt.step()

# === generator_detached: graph-cut
G, D = nn.Linear(2, 3), nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 1))
og, od = torch.optim.Adam(G.parameters()), torch.optim.Adam(D.parameters())
for _ in range(6):
    fake = G(torch.randn(8, 2))
    od.zero_grad()
    (D(fake.detach()).mean() - D(torch.randn(8, 3)).mean()).backward()
    od.step()
    og.zero_grad()
    g_loss = -D(fake.detach()).mean()  # !-
    #+ g_loss = -D(fake).mean()
    g_loss.backward()
    og.step()

# === perceptual_under_no_grad: graph-cut
net, judge = nn.Linear(4, 4), nn.Sequential(nn.Linear(4, 5), nn.ReLU()).requires_grad_(False)
opt = torch.optim.Adam(net.parameters())
for _ in range(6):
    x = torch.randn(6, 4)
    out = net(x)
    with torch.no_grad():  # !-
    #+ if True:
        mine, theirs = judge(out), judge(x)  # !
    loss = F.l1_loss(out, x) + 0.5 * F.mse_loss(mine, theirs)
    opt.zero_grad(); loss.backward(); opt.step()

# === sampled_not_reparameterised: graph-cut
enc, dec = nn.Linear(4, 2), nn.Linear(2, 4)
opt = torch.optim.Adam([*enc.parameters(), *dec.parameters()])
for _ in range(6):
    x = torch.randn(6, 4)
    z = torch.distributions.Normal(enc(x), 1.0).sample()  # !-
    #+ z = torch.distributions.Normal(enc(x), 1.0).rsample()
    opt.zero_grad(); F.mse_loss(dec(z), x).backward(); opt.step()

# === learned_rate: missing-create-graph
rate = torch.tensor(0.1, requires_grad=True)
weights = torch.zeros(6, requires_grad=True)
opt = torch.optim.SGD([rate, weights], lr=0.01)
x, y = torch.randn(6, 3), torch.randn(6)
for _ in range(6):
    w = torch.ones(3, requires_grad=True)
    inner = (weights.sigmoid() * (x @ w - y) ** 2).mean()
    (g,) = torch.autograd.grad(inner, w)  # !-
    #+ (g,) = torch.autograd.grad(inner, w, create_graph=True)
    opt.zero_grad(); ((x @ (w - rate * g) - y) ** 2).mean().backward(); opt.step()

# === penalty_from_dot_grad: missing-create-graph
net = nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 1))
opt = torch.optim.Adam(net.parameters())
for _ in range(6):
    x = torch.randn(6, 3, requires_grad=True)
    out = net(x)
    out.sum().backward(retain_graph=True)  # !-
    slope = x.grad  # !-
    #+ (slope,) = torch.autograd.grad(out.sum(), x, create_graph=True)
    opt.zero_grad(); (out.pow(2).mean() + slope.pow(2).mean()).backward(); opt.step()

# === eikonal_single_loss: missing-create-graph
net = nn.Sequential(nn.Linear(3, 5), nn.Softplus(), nn.Linear(5, 1))
opt = torch.optim.Adam(net.parameters())
for _ in range(6):
    x = torch.randn(6, 3, requires_grad=True)
    d = net(x)
    normal = torch.autograd.grad(d.sum(), x, retain_graph=True)[0]  # !-
    #+ normal = torch.autograd.grad(d.sum(), x, create_graph=True)[0]
    terms = {"sdf": d.abs().mean(), "normal": (1 - F.cosine_similarity(normal, x.detach())).mean()}
    opt.zero_grad(); sum(terms.values()).backward(); opt.step()

# === zero_once_an_epoch: gradients-not-cleared
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.01, momentum=0.9, nesterov=True, foreach=True)
for epoch in range(3):
    opt.zero_grad()  # !-
    for x in torch.randn(4, 5, 3):
        #+ opt.zero_grad()
        net(x).pow(2).mean().backward()  # !
        opt.step()  # !

# === closure_no_zero: gradients-not-cleared
w = torch.ones(3, requires_grad=True)
opt = torch.optim.LBFGS([w], lr=0.1, max_iter=3)
def closure():
    #+ opt.zero_grad()
    loss = (w - 3).pow(4).sum()
    loss.backward()  # !
    return loss
for _ in range(3):
    opt.step(closure)  # !

# === attack_no_zero: gradients-not-cleared
net = nn.Linear(3, 2)
x = torch.randn(4, 3, requires_grad=True)
for _ in range(6):
    net.zero_grad()  # !
    #+ x.grad = None
    net(x).logsumexp(1).sum().backward()  # !
    x.data = x.data + 0.1 * x.grad.data.sign()  # !

# === cleared_too_late: gradients-discarded
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.01)
for x in torch.randn(5, 5, 3):
    #+ opt.zero_grad()
    net(x).pow(2).mean().backward()
    opt.zero_grad()  # !-
    opt.step()

# === graph_embedding_per_epoch: built-once
class Recommender(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.mix = nn.Embedding(10, 4), nn.Linear(4, 4)
    def propagate(self):
        return self.mix(self.table.weight).tanh()
model = Recommender()
opt = torch.optim.Adam(model.parameters())
for epoch in range(2):
    nodes = model.propagate()  # !-
    for pairs in torch.randint(0, 10, (4, 6, 2)):
        #+ nodes = model.propagate()
        score = (nodes[pairs[:, 0]] * nodes[pairs[:, 1]]).sum(1)
        opt.zero_grad(); F.softplus(-score).mean().backward(); opt.step()

# === dataset_of_embeddings: built-once
class Texts(torch.utils.data.Dataset):
    def __init__(self, encoder):
        self.items = []
        for tokens in torch.randint(0, 9, (8, 5)):
            vector = encoder(tokens).mean(0)  # !
            self.items.append(vector)  # !-
            #+ self.items.append(vector.detach())
    def __len__(self):
        return len(self.items)
    def __getitem__(self, i):
        return self.items[i]
loader = torch.utils.data.DataLoader(Texts(nn.Embedding(9, 4)), batch_size=2)
head = nn.Linear(4, 1)
opt = torch.optim.Adam(head.parameters())
for epoch in range(3):
    for batch in loader:
        opt.zero_grad(); head(batch).pow(2).mean().backward(); opt.step()

# === inputs_normalised_once: built-once
t = torch.linspace(0, 5, 9).unsqueeze(1).requires_grad_()  # !
scaled = (t - t.mean()) / 5  # !-
net = nn.Sequential(nn.Linear(1, 5), nn.Tanh(), nn.Linear(5, 1))
opt = torch.optim.Adam(net.parameters())
for _ in range(6):
    #+ scaled = (t - t.mean()) / 5
    u = net(scaled)
    (du,) = torch.autograd.grad(u.sum(), t, create_graph=True)
    opt.zero_grad(); (du + u).pow(2).mean().backward(); opt.step()

# === forward_outside_loop: built-once
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
x = torch.randn(5, 3)
pred = net(x)  # !-
for _ in range(5):
    #+ pred = net(x)
    loss = F.mse_loss(pred, torch.ones(5, 1))
    opt.zero_grad(); loss.backward(); opt.step()

# === distribution_in_init: cached-on-module
class Posterior(nn.Module):
    def __init__(self):
        super().__init__()
        self.mu, self.rho = nn.Parameter(torch.zeros(3)), nn.Parameter(torch.zeros(3))
        self.q = torch.distributions.Normal(self.mu, F.softplus(self.rho))  # !-
    def forward(self):
        #+ self.q = torch.distributions.Normal(self.mu, F.softplus(self.rho))
        return self.q.rsample()
def fit():
    post = Posterior()
    opt = torch.optim.Adam(post.parameters())
    for _ in range(5):
        opt.zero_grad(); post().pow(2).sum().backward(); opt.step()
fit()

# === memoised_helper: built-once
import functools
scale = nn.Parameter(torch.ones(3))
@functools.lru_cache  # !-
def kernel(size):
    return (torch.arange(float(size)) * scale).softmax(0)  # !
opt = torch.optim.SGD([scale], lr=0.1)
for _ in range(5):
    loss = (torch.randn(3) * kernel(3)).sum()
    opt.zero_grad(); loss.backward(); opt.step()

# === memory_bank: carried-state
net = nn.Linear(3, 4)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
bank = torch.randn(12, 4)
for step in range(6):
    z = F.normalize(net(torch.randn(2, 3)))
    loss = (z @ bank.clone().T).logsumexp(1).mean()
    opt.zero_grad(); loss.backward(); opt.step()
    bank[2 * step : 2 * step + 2] = z  # !-
    #+ bank[2 * step : 2 * step + 2] = z.detach()

# === previous_output: carried-state
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh())
opt = torch.optim.SGD(net.parameters(), lr=0.1)
previous = None
for step in range(6):
    out = net(torch.randn(2, 3))
    loss = out.pow(2).mean()
    if previous is not None:
        loss = loss + F.mse_loss(out, previous)  # !
    opt.zero_grad(); loss.backward(); opt.step()
    previous = out  # !-
    #+ previous = out.detach()

# === detach_result_dropped: carried-state
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.h = nn.RNNCell(3, 4), torch.zeros(2, 4)
    def forward(self, x):
        h = self.cell(x, self.h)  # !
        self.h = h  # !
        return h.sum(1)
net = Net()
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(6):
    net.h.detach()  # !-
    #+ net.h.detach_()
    opt.zero_grad(); net(torch.randn(2, 3)).pow(2).mean().backward(); opt.step()

# === running_baseline: carried-state
value = nn.Linear(3, 1)
opt = torch.optim.SGD(value.parameters(), lr=0.1)
average = torch.ones(())
for step in range(6):
    raw = value(torch.randn(4, 3)).pow(2).mean()
    opt.zero_grad(); (raw / average).backward(); opt.step()
    average = 0.9 * average + 0.1 * raw  # !-
    #+ average = 0.9 * average + 0.1 * raw.detach()

# === penalty_attribute_grows: accumulator-not-reset
class Sparse(nn.Module):
    def __init__(self):
        super().__init__()
        self.lin, self.penalty = nn.Linear(3, 3), 0
    def forward(self, x):
        h = self.lin(x)
        self.penalty += h.abs().mean()  # !-
        #+ self.penalty = h.abs().mean()
        return h
net = Sparse()
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(6):
    loss = net(torch.randn(4, 3)).pow(2).mean() + net.penalty
    opt.zero_grad(); loss.backward(); opt.step()

# === per_sample_backward: shared-graph
net = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 1))
losses = net(torch.randn(5, 3)).squeeze(1) ** 2
norms = []
for i, loss in enumerate(losses):
    net.zero_grad()
    loss.backward()  # !-
    #+ loss.backward(retain_graph=i < 4)
    norms.append(net[0].weight.grad.norm())

# === two_optimizers_one_trunk: shared-graph
trunk, pi, v = nn.Sequential(nn.Linear(3, 4), nn.Tanh()), nn.Linear(4, 2), nn.Linear(4, 1)
op, ov = torch.optim.Adam([*trunk.parameters(), *pi.parameters()]), torch.optim.Adam(v.parameters())
for _ in range(5):
    h = trunk(torch.randn(6, 3))  # !
    op.zero_grad()
    pi(h).logsumexp(1).mean().backward()  # !
    op.step()
    ov.zero_grad()
    v(h).pow(2).mean().backward()  # !-
    #+ v(h.detach()).pow(2).mean().backward()
    ov.step()

# === advantage_not_detached: shared-graph
actor, critic = nn.Linear(3, 2), nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
oa, oc = torch.optim.Adam(actor.parameters()), torch.optim.Adam(critic.parameters())
for _ in range(5):
    s = torch.randn(6, 3)
    advantage = 1 - critic(s)  # !
    critic_loss = advantage.pow(2).mean()
    actor_loss = -(actor(s).log_softmax(1)[:, :1] * advantage).mean()  # !-
    #+ actor_loss = -(actor(s).log_softmax(1)[:, :1] * advantage.detach()).mean()
    oc.zero_grad(); critic_loss.backward(); oc.step()
    oa.zero_grad(); actor_loss.backward(); oa.step()

# === trajectory_written_in_place: modified-in-place
k = torch.tensor(0.5, requires_grad=True)
opt = torch.optim.SGD([k], lr=0.01)
for _ in range(4):
    x = torch.ones(20)
    for t in range(1, 20):
        x[t] = x[t - 1] * k  # !-
        #+ x[t] = x[t - 1].clone() * k
    opt.zero_grad(); x.sum().backward(); opt.step()

# === normalised_in_place: modified-in-place
net = nn.Linear(3, 4)
opt = torch.optim.SGD(net.parameters(), lr=0.01)
for _ in range(4):
    z = net(torch.randn(5, 3))
    z /= z.norm(dim=1, keepdim=True)  # !-
    #+ z = z / z.norm(dim=1, keepdim=True)
    opt.zero_grad(); z[:, 0].sum().backward(); opt.step()

# === label_buffer_refilled: modified-in-place
D = nn.Sequential(nn.Linear(3, 1), nn.Sigmoid())
opt = torch.optim.SGD(D.parameters(), lr=0.01)
for _ in range(4):
    label = torch.ones(5, 1)
    real = F.binary_cross_entropy(D(torch.randn(5, 3)), label)
    label.fill_(0)  # !-
    #+ label = torch.zeros(5, 1)
    fake = F.binary_cross_entropy(D(torch.randn(5, 3)), label)
    opt.zero_grad(); (real + fake).backward(); opt.step()

# === queue_updated_before_backward: modified-in-place
class Contrast(nn.Module):
    def __init__(self):
        super().__init__()
        self.lin = nn.Linear(3, 4)
        self.register_buffer("queue", torch.randn(4, 8))
    @torch.no_grad()
    def push(self, keys):
        self.queue[:, :2] = keys.T  # !
    def forward(self, x):
        q = self.lin(x)
        logits = q @ self.queue  # !-
        #+ logits = q @ self.queue.clone()
        self.push(q)
        return logits.logsumexp(1).mean()
net = Contrast()
opt = torch.optim.SGD(net.parameters(), lr=0.01)
for _ in range(4):
    opt.zero_grad(); net(torch.randn(2, 3)).backward(); opt.step()

# === slice_update_of_view: modified-in-place
net = nn.Linear(3, 4)
opt = torch.optim.SGD(net.parameters(), lr=0.01)
for _ in range(4):
    boxes = net(torch.randn(5, 3))
    boxes[:, 2:] *= boxes[:, :2]  # !-
    #+ boxes = torch.cat([boxes[:, :2], boxes[:, 2:] * boxes[:, :2]], 1)
    opt.zero_grad(); boxes.sum().backward(); opt.step()

# === minibatch_after_step: built-once
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
opt = torch.optim.SGD(net.parameters(), lr=0.01)
batches = torch.randn(5, 4, 3)
losses = [net(x).pow(2).mean() for x in batches]  # !-
#+ losses = (net(x).pow(2).mean() for x in batches)
for loss in losses:
    opt.zero_grad()
    loss.backward()
    opt.step()  # !

# === embeddings_by_key: graphs-kept
net = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 2)).eval()
index = {}
for i in range(25):
    vector = net(torch.randn(3))  # !
    index[f"item{i}"] = vector.cpu()  # !-
    #+ index[f"item{i}"] = vector.detach()
print(len(index))

# === preallocated_outputs: graphs-kept
net = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 2)).eval()
out = torch.zeros(20, 2)
for i in range(20):
    out[i] = net(torch.randn(3))  # !-
    #+ out[i] = net(torch.randn(3)).detach()

# === concatenated_outputs: graphs-kept
net = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 2))
def run_epoch(opt=None):
    seen = torch.empty(0, 2)
    for x in torch.randn(12, 4, 3):
        out = net(x)
        seen = torch.cat([seen, out])  # !-
        #+ seen = torch.cat([seen, out.detach()])
        if opt:
            opt.zero_grad(); out.pow(2).mean().backward(); opt.step()
run_epoch(torch.optim.SGD(net.parameters(), lr=0.1))

# === eval_by_comprehension: graphs-kept
net = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 2)).eval()
def predict(batches):
    return torch.cat([net(x) for x in batches])  # !-
    #+ return torch.cat([net(x).detach() for x in batches])
print(predict(torch.randn(30, 4, 3)).shape)

# === weight_average_attached: graphs-kept
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
shadow = {name: p.detach().clone() for name, p in net.named_parameters()}
for _ in range(20):
    opt.zero_grad(); net(torch.randn(4, 3)).pow(2).mean().backward(); opt.step()
    for name, p in net.named_parameters():
        shadow[name] = 0.9 * shadow[name] + 0.1 * p  # !-
        #+ shadow[name] = 0.9 * shadow[name] + 0.1 * p.detach()

# === statistics_in_forward: graphs-kept
class Norm(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.zeros(4))
    def forward(self, h):
        mean = h.mean(0)
        self.mean.mul_(0.9).add_(0.1 * mean)  # !-
        #+ self.mean.mul_(0.9).add_(0.1 * mean.detach())
        return h - mean
net = nn.Sequential(nn.Linear(3, 4), Norm())
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(20):
    opt.zero_grad(); net(torch.randn(4, 3)).pow(2).mean().backward(); opt.step()

# === stateful_stream: graphs-kept
cell = nn.GRUCell(3, 4).eval()
h = torch.zeros(1, 4)
for t in range(200):
    h = cell(torch.randn(1, 3), h)  # !
    #+ h = h.detach()
    print(h.sum().item())

# === metrics_by_dict: graphs-kept
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
def training_step(x):
    loss = net(x).pow(2).mean()
    opt.zero_grad(); loss.backward(); opt.step()
    return {"loss": loss, "size": len(x)}  # !-
    #+ return {"loss": loss.item(), "size": len(x)}
outputs = []
for x in torch.randn(15, 4, 3):
    outputs.append(training_step(x))  # !

# === create_graph_for_retain: create-graph-cycle
teacher, net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1)), nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(10):
    x = torch.randn(4, 3)
    opt.zero_grad()
    F.mse_loss(net(x), teacher(x)).backward(create_graph=True)  # !-
    #+ F.mse_loss(net(x), teacher(x)).backward()
    opt.step()

# === staged_training: healthy
enc, dec, clf = nn.Linear(4, 2), nn.Linear(2, 4), nn.Linear(2, 3)
opt = torch.optim.Adam([*enc.parameters(), *dec.parameters(), *clf.parameters()])
for _ in range(6):
    x = torch.randn(5, 4)
    opt.zero_grad(); F.mse_loss(dec(enc(x)), x).backward(); opt.step()
for _ in range(6):
    with torch.no_grad():
        z = enc(torch.randn(5, 4))
    opt.zero_grad(); clf(z).logsumexp(1).mean().backward(); opt.step()

# === momentum_encoder: healthy
class Byol(nn.Module):
    def __init__(self):
        super().__init__()
        self.online, self.predict = nn.Linear(3, 4), nn.Linear(4, 4)
        self.target = copy.deepcopy(self.online)
    def forward(self, x):
        with torch.no_grad():
            torch._foreach_lerp_(list(self.target.parameters()), list(self.online.parameters()), 0.1)
            goal = self.target(x + 0.1)
        return F.mse_loss(self.predict(self.online(x)), goal)
net = Byol()
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(6):
    opt.zero_grad(); net(torch.randn(5, 3)).backward(); opt.step()

# === gradient_cache: healthy
enc, head = nn.Sequential(nn.Linear(3, 4), nn.Tanh()), nn.Linear(4, 1)
oe, oh = torch.optim.SGD(enc.parameters(), lr=0.1), torch.optim.SGD(head.parameters(), lr=0.1)
for rollout in range(3):
    feats = enc(torch.randn(6, 3))
    leaf = feats.detach().requires_grad_()
    for epoch in range(5):
        oh.zero_grad(); head(leaf).pow(2).mean().backward(); oh.step()
    oe.zero_grad(); feats.backward(leaf.grad); oe.step()

# === sharpness_aware: healthy
class SAM(torch.optim.Optimizer):
    def __init__(self, params):
        super().__init__(params, {"lr": 0.1})
        self.base = torch.optim.SGD(self.param_groups, lr=0.1)
    @torch.no_grad()
    def climb(self):
        for p in self.param_groups[0]["params"]:
            self.state[p]["old"] = p.data.clone()
            p.add_(0.05 * p.grad)
        self.zero_grad()
    @torch.no_grad()
    def step(self):
        for p in self.param_groups[0]["params"]:
            p.data = self.state[p]["old"]
        self.base.step()
        self.zero_grad()
net = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 1))
opt = SAM(net.parameters())
for x in torch.randn(6, 5, 3):
    net(x).pow(2).mean().backward(); opt.climb()
    net(x).pow(2).mean().backward(); opt.step()

# === soft_actor_critic: healthy
actor, q = nn.Linear(3, 1), nn.Sequential(nn.Linear(4, 5), nn.ReLU(), nn.Linear(5, 1))
log_alpha = torch.zeros(1, requires_grad=True)
oa, oq, ot = (torch.optim.Adam(p) for p in (actor.parameters(), q.parameters(), [log_alpha]))
for step in range(10):
    s = torch.randn(6, 3)
    with torch.no_grad():
        y = 1 + q(torch.cat([s, actor(s)], 1)) - log_alpha.exp()
    oq.zero_grad(); F.mse_loss(q(torch.cat([s, torch.randn(6, 1)], 1)), y).backward(); oq.step()
    if step % 2:
        dist = torch.distributions.Normal(actor(s), 1.0)
        a = dist.rsample(); logp = dist.log_prob(a)
        oa.zero_grad(); (log_alpha.exp().item() * logp - q(torch.cat([s, a], 1))).mean().backward(); oa.step()
        ot.zero_grad(); (-log_alpha * (logp.detach() - 1)).mean().backward(); ot.step()

# === stable_softmax: healthy
net = nn.Linear(3, 4)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(8):
    logits = net(torch.randn(3))
    top = logits.max().detach()
    loss = (logits - top).exp().sum().log() + top - logits[0]
    opt.zero_grad(); loss.backward(); opt.step()

# === langevin_energy: healthy
energy = nn.Sequential(nn.Linear(2, 5), nn.SiLU(), nn.Linear(5, 1))
opt = torch.optim.Adam(energy.parameters())
for _ in range(6):
    x = torch.randn(6, 2)
    for _ in range(6):
        x.requires_grad_()
        (g,) = torch.autograd.grad(energy(x).sum(), x)
        x = x.detach() - 0.1 * g + 0.01 * torch.randn_like(x)
    opt.zero_grad(); (energy(torch.randn(6, 2)).mean() - energy(x).mean()).backward(); opt.step()

# === balanced_by_gradient_norms: healthy
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2))
opt = torch.optim.Adam(net.parameters())
for _ in range(6):
    out = net(torch.randn(6, 3))
    first, second = out[:, 0].pow(2).mean(), out[:, 1].abs().mean()
    sizes = [torch.autograd.grad(loss, net[2].weight, retain_graph=True)[0].norm() for loss in (first, second)]
    opt.zero_grad(); (first + sizes[0] / (sizes[1] + 1e-4) * second).backward(); opt.step()

# === ewc: healthy
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
fisher = [torch.zeros_like(p) for p in net.parameters()]
for x in torch.randn(6, 3):
    net.zero_grad(); net(x).sum().backward()
    for f, p in zip(fisher, net.parameters()):
        f += p.grad**2
anchors = [p.detach().clone() for p in net.parameters()]
for _ in range(6):
    pull = sum((f * (p - a) ** 2).sum() for f, p, a in zip(fisher, net.parameters(), anchors))
    opt.zero_grad(); (net(torch.randn(4, 3)).pow(2).mean() + pull).backward(); opt.step()

# === restarts_and_best: healthy
results, best = {}, None
for seed in range(6):
    w = torch.randn(3, requires_grad=True)
    opt = torch.optim.Adam([w], lr=0.1)
    for _ in range(5):
        loss = (w - 1).pow(2).sum()
        opt.zero_grad(); loss.backward(); opt.step()
        if best is None or loss < best:
            best = loss
    results[seed] = loss.item()

# === ensemble_keeps_last_outputs: healthy
class Member(nn.Module):
    def __init__(self):
        super().__init__()
        self.lin = nn.Linear(3, 1)
    def forward(self, x):
        self.last = self.lin(x)
        return self.last
members = [Member() for _ in range(6)]
for member in members:
    opt = torch.optim.SGD(member.parameters(), lr=0.1)
    for _ in range(3):
        opt.zero_grad(); member(torch.randn(4, 3)).pow(2).mean().backward(); opt.step()
x = torch.randn(4, 3)
votes = []
for member in members:
    votes.append(member(x))
print(torch.stack(votes).mean().item())

# === sparse_and_parametrised: healthy
net = nn.Sequential(nn.Embedding(9, 4, sparse=True), nn.utils.parametrizations.spectral_norm(nn.Linear(4, 4)), nn.LazyLinear(1))
net(torch.tensor([0]))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(8):
    if step == 3:
        import torch.nn.utils.prune as prune
        prune.l1_unstructured(net[2], "weight", 0.5)
    opt.zero_grad(set_to_none=False); net(torch.randint(0, 9, (5,))).pow(2).mean().backward(); opt.step()

# === neural_ode: healthy
from torchdiffeq import odeint, odeint_adjoint
class Field(nn.Module):
    def __init__(self):
        super().__init__()
        self.lin = nn.Linear(2, 2)
    def forward(self, t, y):
        return self.lin(y).tanh()
field = Field()
opt = torch.optim.Adam(field.parameters())
for solve in (odeint, odeint_adjoint):
    for _ in range(3):
        opt.zero_grad(); solve(field, torch.ones(2), torch.linspace(0, 1, 3), method="rk4").pow(2).mean().backward(); opt.step()
print(odeint(field, torch.ones(2), torch.linspace(0, 1, 20), method="rk4")[-1])

# === delayed_logging: healthy
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(8):
    decay = 0.1 * step
    error = net(torch.randn(4, 3)).pow(2).mean()
    print(net.weight.norm().item())
    loss = error + decay
    opt.zero_grad(); loss.backward(); opt.step()
    print([p.grad is None for p in net.parameters()])

# === saliency_per_class: healthy
net = nn.Sequential(nn.Linear(3, 6), nn.ReLU(), nn.Linear(6, 5))
for _ in range(5):
    hidden = net[:2](torch.randn(3))
    hidden.retain_grad()
    scores = net[2](hidden)
    for c in range(5):
        net.zero_grad(); hidden.grad = None
        scores[c].backward(retain_graph=True)
        print((hidden.grad * hidden).sum().item())

# === accumulation_with_two_periods: healthy
body, table = nn.Linear(3, 1), nn.Embedding(5, 3)
fast, slow = torch.optim.SGD(body.parameters(), lr=0.1), torch.optim.SGD(table.parameters(), lr=0.1)
for step in range(12):
    body(table(torch.randint(0, 5, (4,)))).pow(2).mean().backward()
    fast.step(); body.zero_grad()
    if step % 3 == 2:
        slow.step(); table.weight.grad.data.zero_()
