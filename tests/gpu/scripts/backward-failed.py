# === cudnn_rnn_left_in_eval_mode
# advice: call `.train()`
lstm = nn.LSTM(4, 8).cuda()
opt = torch.optim.Adam(lstm.parameters())
for epoch in range(2):
    #+ lstm.train()
    for step in range(3):
        out, _ = lstm(torch.randn(5, 2, 4, device="cuda"))  # !
        opt.zero_grad()
        out.pow(2).mean().backward()
        opt.step()
    lstm.eval()  # !
