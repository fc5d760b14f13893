# === rebound_then_no_graph
params = {"a": torch.ones(1, requires_grad=True), "b": torch.ones(1, requires_grad=True)}
def descend(params):
    with torch.no_grad():
        for name in params:
            params[name] = params[name] - 0.1 * params[name].grad  # !
            #+ params[name].requires_grad_()
for step in range(5):
    (params["a"] * 2 + params["b"]).pow(2).sum().backward()
    descend(params)

# === normalised_in_no_grad
# advice: in place under `torch.no_grad()`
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

# === densified_points
points = torch.randn(5, 2, requires_grad=True)
opt = torch.optim.Adam([points], lr=0.1)  # !
for step in range(12):
    if step == 5:
        points = torch.cat([points.detach(), torch.randn(3, 2)]).requires_grad_()  # !
        #+ opt = torch.optim.Adam([points], lr=0.1)
    opt.zero_grad()
    points.pow(2).mean().backward()
    opt.step()

# === attribute_rebound_by_update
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
