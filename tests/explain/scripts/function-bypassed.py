# === reversal_called_through_forward
# advice: Reverse.apply(
class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.clone()
    @staticmethod
    def backward(ctx, grad):
        return -grad
body, head = nn.Linear(3, 3), nn.Linear(3, 1)
opt = torch.optim.SGD([*body.parameters(), *head.parameters()], lr=0.1)
for x in torch.randn(3, 4, 3):
    opt.zero_grad()
    features = Reverse.forward(None, body(x))  # !-
    #+ features = Reverse.apply(body(x))
    head(features).pow(2).mean().backward()
    opt.step()

# === rounding_function_used_as_an_object
class Round(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.round()
    @staticmethod
    def backward(ctx, grad):
        return grad
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for x in torch.randn(3, 4, 3):
    opt.zero_grad()
    rounded = Round.forward(Round, net(x))  # !-
    #+ rounded = Round.apply(net(x))
    (rounded - 3).pow(2).mean().backward()
    opt.step()

# === an_instance_of_a_function_is_called
# advice: `apply(...)` on the class
class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.clone()
    @staticmethod
    def backward(ctx, grad):
        return -grad
x = torch.ones(3, requires_grad=True)
y = Reverse()(x)  # !-
#+ y = Reverse.apply(x)
y.sum().backward()
# === forward_that_builds_no_graph_called_directly
class Binarize(torch.autograd.Function):
    @staticmethod
    def forward(ctx, scores):
        return (scores > 0).float()
    @staticmethod
    def backward(ctx, grad):
        return grad
weight, scores = nn.Parameter(torch.randn(3)), nn.Parameter(torch.randn(3))
opt = torch.optim.SGD([weight, scores], 0.1)
for x in torch.randn(4, 4, 3):
    mask = Binarize.forward(None, scores)  # !-
    #+ mask = Binarize.apply(scores)
    opt.zero_grad(); ((x @ (weight * mask)).pow(2).mean() + scores.sigmoid().mean()).backward(); opt.step()
