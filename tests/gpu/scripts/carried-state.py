# === cudnn_lstm_state
lstm = nn.LSTM(4, 8).cuda()
opt, state = torch.optim.Adam(lstm.parameters()), None
for step in range(5):
    out, state = lstm(torch.randn(5, 2, 4, device="cuda"), state)  # !
    #+ state = tuple(part.detach() for part in state)
    opt.zero_grad()
    out.pow(2).mean().backward()
    opt.step()
