# === sparse_table_in_adam
# advice: SparseAdam
table = nn.Embedding(5, 3, sparse=True)
opt = torch.optim.Adam(table.parameters())  # !-
#+ opt = torch.optim.SparseAdam(table.parameters())
table(torch.tensor([1])).sum().backward()
opt.step()
# === dense_table_in_sparse_adam
table = nn.Embedding(5, 3)
opt = torch.optim.SparseAdam(table.parameters())  # !-
#+ opt = torch.optim.Adam(table.parameters())
table(torch.tensor([1])).sum().backward()
opt.step()
# === flat_gradient_assigned
# advice: view_as
w = torch.ones(2, 2, requires_grad=True)
flat = torch.autograd.grad(w.pow(2).sum(), w)[0].flatten()
w.grad = flat  # !-
#+ w.grad = flat.view_as(w).to(w)
# === double_gradient_assigned
w = torch.ones(2, requires_grad=True)
w.grad = torch.from_numpy(np.ones(2))  # !-
#+ w.grad = torch.from_numpy(np.ones(2)).view_as(w).to(w)
