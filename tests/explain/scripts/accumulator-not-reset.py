# === epoch_total
# advice: Start the sum again from zero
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

# === penalty_attribute_grows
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

# === default_argument_accumulator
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

# === seq2seq_loss_outside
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

# === cost_lowered_in_place
w, cost = torch.ones(3, requires_grad=True), 0
for x in torch.randn(3, 3):
    #+ cost = 0
    cost -= (w * x).exp().sum()  # !
    cost.backward()

# === scaled_sum_is_backpropagated_at_every_micro_batch
net, scaler = nn.Linear(3, 1), torch.amp.GradScaler("cpu")
total = None
for x in torch.randn(4, 4, 3):
    loss = net(x).pow(2).mean()
    total = loss if total is None else total + loss  # !-
    #+ total = loss
    scaler.scale(total).backward()
