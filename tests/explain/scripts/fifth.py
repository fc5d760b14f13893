# === encoder_hidden_kept_in_loop_variable: carried-state
class RNN(nn.Module):
    def __init__(self):
        super().__init__()
        self.i2h, self.i2o = nn.Linear(7, 4), nn.Linear(7, 2)
    def forward(self, x, hidden):
        both = torch.cat([x, hidden], 1)
        hidden = self.i2h(both)  # !
        return self.i2o(both).log_softmax(1), hidden
rnn = RNN()
hidden = torch.zeros(1, 4)  # !
for name in torch.randn(6, 4, 1, 3):
    #+ hidden = torch.zeros(1, 4)
    rnn.zero_grad()
    for letter in name:
        out, hidden = rnn(letter, hidden)  # !
    F.nll_loss(out, torch.tensor([1])).backward()
    for p in rnn.parameters():
        p.data.add_(p.grad.data, alpha=-0.01)

# === adjacency_from_edge_weights: built-once
edges = nn.Parameter(torch.rand(4, 4))
layer = nn.Linear(3, 1)
def normalise(a):
    degree = a.sum(1, keepdim=True)
    return a / degree  # !
def train(adjacency, opt):
    for _ in range(5):
        #+ adjacency = normalise(edges)
        opt.zero_grad(); layer(adjacency @ torch.randn(4, 3)).pow(2).mean().backward(); opt.step()
adjacency = normalise(edges)  # !
train(adjacency, torch.optim.Adam([edges, *layer.parameters()]))

# === mutual_learning: missing-detach
a, b = nn.Linear(3, 2), nn.Linear(3, 2)
oa, ob = torch.optim.SGD(a.parameters(), lr=0.1), torch.optim.SGD(b.parameters(), lr=0.1)
for _ in range(4):
    x = torch.randn(5, 3)
    pa, pb = a(x).softmax(1), b(x).softmax(1)
    loss_a = F.mse_loss(pa, pb)  # !-
    loss_b = F.mse_loss(pb, pa)  # !-
    #+ loss_a, loss_b = F.mse_loss(pa, pb.detach()), F.mse_loss(pb, pa.detach())
    oa.zero_grad(); loss_a.backward(); oa.step()
    ob.zero_grad(); loss_b.backward(); ob.step()

# === positional_add_in_place: modified-in-place
class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.ff = nn.LayerNorm(4), nn.Linear(4, 4)
    def forward(self, x):
        x += self.ff(self.norm(x))  # !-
        #+ x = x + self.ff(self.norm(x))
        return x
net = nn.Sequential(nn.Linear(3, 4), Encoder(), Encoder())
opt = torch.optim.Adam(net.parameters())
for _ in range(4):
    opt.zero_grad(); net(torch.randn(5, 3)).pow(2).mean().backward(); opt.step()

# === parameter_moved_in_a_list: non-leaf-parameter
weights = [torch.randn(3, 3, requires_grad=True).double() for _ in range(2)]  # !-
#+ weights = [torch.randn(3, 3).double().requires_grad_() for _ in range(2)]
for _ in range(4):
    (torch.ones(3).double() @ weights[0] @ weights[1]).pow(2).sum().backward()
    for w in weights:
        if w.grad is not None:
            w.data -= 1e-3 * w.grad
            w.grad = None

# === attribute_rebound_by_update: parameter-rebound
class Regression:
    def __init__(self):
        self.w = torch.zeros(3, requires_grad=True)
    def step(self, x):
        (x @ self.w - 1).pow(2).mean().backward()
        self.w = self.w.data - 0.1 * self.w.grad.data  # !-
        #+ self.w = (self.w.data - 0.1 * self.w.grad.data).requires_grad_()
model = Regression()
for x in torch.randn(5, 4, 3):
    model.step(x)

# === epoch_loss_in_shared_function: graphs-kept
net = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 1))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
def run(training):
    outputs = []
    for x in torch.randn(15, 4, 3):
        out = net(x)  # !
        if training:
            opt.zero_grad(); out.pow(2).mean().backward(); opt.step()
        else:
            outputs.append(out)  # !-
            #+ outputs.append(out.detach())
run(True)
run(False)

# === running_mean_of_features: graphs-kept
net = nn.Sequential(nn.Linear(3, 4), nn.ReLU()).eval()
mean, count = torch.zeros(4), 0
for x in torch.randn(12, 4, 3):
    features = net(x)  # !-
    #+ features = net(x).detach()
    count += 1
    mean = (mean * (count - 1) + features.mean(0)) / count  # !

# === totals_by_name: graphs-kept
net = nn.Linear(3, 2)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
totals = {}
for x in torch.randn(15, 4, 3):
    out = net(x)
    parts = {"box": out[:, 0].abs().mean(), "class": out[:, 1].pow(2).mean()}
    opt.zero_grad(); sum(parts.values()).backward(); opt.step()
    for name, value in parts.items():
        totals[name] = totals.get(name, 0) + value  # !-
        #+ totals[name] = totals.get(name, 0) + value.item()

# === cycle_on_fresh_models: create-graph-cycle
base = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
for task in range(12):
    model = copy.deepcopy(base)
    model(torch.randn(4, 3)).pow(2).mean().backward(create_graph=True)  # !-
    #+ model(torch.randn(4, 3)).pow(2).mean().backward()
    print(model[0].weight.grad.norm().item())

# === validation_gradients_in_step: gradients-not-cleared
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
def train_epoch(first):
    for x in torch.randn(3, 4, 3):
        if first:  # !-
        #+ if True:
            opt.zero_grad()
        net(x).pow(2).mean().backward()  # !
        opt.step()
for epoch in range(3):
    train_epoch(epoch == 0)

# === clone_detach_in_layer: graph-cut
class Quantised(nn.Linear):
    def forward(self, x):
        weight = self.weight.clone().detach().round()  # !-
        #+ weight = self.weight + (self.weight.round() - self.weight).detach()
        return F.linear(x, weight, self.bias)
net = nn.Sequential(nn.Linear(3, 4), Quantised(4, 1))
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for x in torch.randn(5, 4, 3):
    opt.zero_grad(); net(x).pow(2).mean().backward(); opt.step()

# === short_generation_after_training: healthy
class LM(nn.Module):
    def __init__(self):
        super().__init__()
        self.emb, self.gru, self.out = nn.Embedding(9, 4), nn.GRU(4, 4), nn.Linear(4, 9)
    def forward(self, tokens, h=None):
        y, h = self.gru(self.emb(tokens), h)
        return self.out(y), h
lm = LM()
opt = torch.optim.Adam(lm.parameters())
h = None
for tokens in torch.randint(0, 9, (6, 5)):
    logits, h = lm(tokens, h)
    h = h.data
    opt.zero_grad(); F.cross_entropy(logits, tokens).backward(); opt.step()
correct = 0
for tokens in torch.randint(0, 9, (10, 5)):
    correct += (lm(tokens)[0].argmax(1) == tokens).sum()

# === replicas_summed_then_logged: healthy
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
window = []
for step, x in enumerate(torch.randn(22, 4, 3)):
    window.append(net(x).pow(2).mean())
    if len(window) == 8:
        opt.zero_grad(); torch.stack(window).mean().backward(); opt.step()
        window = []

# === lagrangian: healthy
w, multiplier = torch.ones(3, requires_grad=True), torch.ones((), requires_grad=True)
ow, om = torch.optim.SGD([w], lr=0.1), torch.optim.SGD([multiplier], lr=0.1)
for _ in range(6):
    cost, violation = w.pow(2).sum(), w.sum() - 1
    ow.zero_grad(); (cost + multiplier.detach() * violation).backward(); ow.step()
    om.zero_grad(); (-(cost.detach() + multiplier * violation.detach())).backward(); om.step()

# === reconstruction_with_monitor_head: healthy
body, probe = nn.Linear(3, 3), nn.Linear(3, 1)
opt = torch.optim.Adam([*body.parameters(), *probe.parameters()])
for x in torch.randn(6, 4, 3):
    z = body(x)
    sizes = z.detach().norm(dim=1).tolist()
    loss = F.mse_loss(z, x) + probe(z.detach()).pow(2).mean() + torch.tensor(0.0)
    opt.zero_grad(); loss.backward(); opt.step()

# === rewards_from_a_trained_critic: healthy
policy, judge = nn.Linear(3, 2), nn.Linear(3, 1)
op, oj = torch.optim.Adam(policy.parameters()), torch.optim.Adam(judge.parameters())
for x in torch.randn(3, 4, 3):
    oj.zero_grad(); judge(x).pow(2).mean().backward(); oj.step()
for x in torch.randn(6, 4, 3):
    reward = torch.tensor([judge(row).item() for row in x])
    op.zero_grad(); (-policy(x).log_softmax(1)[:, 0] * reward).mean().backward(); op.step()

# === unused_head_logged_early: healthy
body, main, spare = nn.Linear(3, 4), nn.Linear(4, 1), nn.Linear(4, 1)
opt = torch.optim.Adam([*body.parameters(), *main.parameters(), *spare.parameters()])
for x in torch.randn(6, 4, 3):
    h = body(x)
    monitor = spare(h).abs().mean().item()
    loss = main(h).pow(2).mean()
    opt.zero_grad(); loss.backward(); opt.step()

# === loss_rebuilt_from_a_number: graph-cut
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(5):
    loss = net(torch.ones(4, 3)).pow(2).mean()
    loss = torch.Tensor([loss.item()]).requires_grad_()  # !-
    opt.zero_grad(); loss.backward(); opt.step()

# === helper_looked_at_once: healthy
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
def by_loop(xs):
    ys = []
    for x in xs:
        y = net(x)
        ys.append(y)
    return torch.stack(ys)
def by_comprehension(xs):
    return torch.stack([net(x) for x in xs])
for _ in range(4):
    xs = torch.randn(8, 3)
    opt.zero_grad(); (by_loop(xs) * by_comprehension(xs)).mean().backward(); opt.step()
print(by_loop(torch.randn(60, 3)).mean().item(), by_comprehension(torch.randn(120, 3)).mean().item())
