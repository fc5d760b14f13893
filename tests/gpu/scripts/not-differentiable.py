# === second_derivative_of_a_cudnn_rnn
# advice: cudnn.flags(enabled=False)
critic = nn.GRU(4, 8).cuda()
x = torch.randn(5, 2, 4, device="cuda", requires_grad=True)
with torch.backends.cudnn.flags(enabled=True):  # -
#+ with torch.backends.cudnn.flags(enabled=False):
    score = critic(x)[0].sum()  # !
(slope,) = torch.autograd.grad(score, x, create_graph=True)
slope.pow(2).mean().backward()
# === second_derivative_of_fused_attention
# advice: sdpa_kernel(SDPBackend.MATH)
from torch.nn.attention import SDPBackend, sdpa_kernel
x = torch.randn(2, 2, 8, 16, device="cuda", requires_grad=True)
with sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION):  # -
#+ with sdpa_kernel(SDPBackend.MATH):
    score = F.scaled_dot_product_attention(x, x, x).sum()  # !
(slope,) = torch.autograd.grad(score, x, create_graph=True)
slope.pow(2).mean().backward()
