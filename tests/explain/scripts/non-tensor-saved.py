# === number_saved_for_backward
# advice: as an attribute
class Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, scale):
        ctx.save_for_backward(scale)  # !-
        #+ ctx.scale = scale
        return x * scale
    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.scale, None
Scale.apply(torch.rand(3, requires_grad=True), 0.5).sum().backward()
