# === float16_with_a_scaler_that_skips_steps
model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(True), nn.Flatten(), nn.Linear(288, 4)).cuda()
opt = torch.optim.AdamW(model.parameters(), 1e-3)
scaler = torch.amp.GradScaler(init_scale=2.0**30, growth_interval=3)
for step in range(60):
    x, y = torch.randn(8, 3, 8, 8).cuda(), torch.randint(4, (8,)).cuda()
    with torch.autocast("cuda"):
        loss = F.cross_entropy(model(x), y)
    opt.zero_grad()
    scaler.scale(loss).backward()
    scaler.unscale_(opt)
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    scaler.step(opt)
    scaler.update()
print(scaler.get_scale() < 2.0**30)
# === fused_adam_that_unscales_by_itself
model = nn.Sequential(nn.Linear(8, 16), nn.GELU(), nn.Linear(16, 4)).cuda()
opt = torch.optim.AdamW(model.parameters(), 1e-3, fused=True)
scaler = torch.amp.GradScaler(init_scale=2.0**24, growth_interval=3)
for step in range(60):
    with torch.autocast("cuda"):
        loss = model(torch.randn(8, 8, device="cuda")).pow(2).mean() / 2
    scaler.scale(loss).backward()
    if step % 2:
        scaler.step(opt)
        scaler.update()
        opt.zero_grad()
# === flash_attention_in_bfloat16
model = nn.TransformerEncoderLayer(64, 2, 64, batch_first=True).cuda()
opt = torch.optim.Adam(model.parameters(), 1e-3)
for step in range(30):
    with torch.autocast("cuda", torch.bfloat16):
        loss = model(torch.randn(2, 16, 64, device="cuda"))[..., 0].pow(2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
# === cudnn_lstm_with_a_copy_as_its_target
lstm = nn.LSTM(4, 8, 2).cuda()
target = copy.deepcopy(lstm).requires_grad_(False)
opt, state = torch.optim.Adam(lstm.parameters()), None
for step in range(30):
    lstm.flatten_parameters()
    target.flatten_parameters()
    x = torch.randn(5, 2, 4, device="cuda")
    out, state = lstm(x, state)
    state = tuple(part.detach() for part in state)
    opt.zero_grad()
    F.mse_loss(out, target(x)[0] + 1).backward()
    opt.step()
    if step % 10 == 9:
        target.load_state_dict(lstm.state_dict())
# === optimizer_built_before_the_move
model = nn.GRU(4, 4)
opt = torch.optim.SGD(model.parameters(), 0.1)
model.cuda()
for step in range(20):
    opt.zero_grad()
    model(torch.randn(3, 2, 4).cuda())[0].pow(2).mean().cpu().backward()
    opt.step()
# === model_split_between_host_and_device
table, head = nn.Embedding(10, 4), nn.Linear(4, 1).cuda()
opt = torch.optim.Adam([*table.parameters(), *head.parameters()])
for step in range(30):
    opt.zero_grad()
    head(table(torch.randint(10, (6,))).cuda()).pow(2).mean().backward()
    opt.step()
# === whole_step_in_a_cuda_graph
model = nn.Sequential(nn.Linear(4, 8), nn.Softplus(), nn.Linear(8, 1)).cuda()
opt = torch.optim.Adam(model.parameters(), 0.01, capturable=True)
x = torch.randn(8, 4, device="cuda")
def train_step():
    loss = (model(x).pow(2) + 1).sqrt().mean()
    loss.backward()
    opt.step()
    return loss.detach()
side = torch.cuda.Stream()
side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    for step in range(3):
        opt.zero_grad()
        train_step()
torch.cuda.current_stream().wait_stream(side)
graph = torch.cuda.CUDAGraph()
opt.zero_grad()
with torch.cuda.graph(graph):
    loss = train_step()
for step in range(20):
    x.normal_()
    graph.replay()
print(round(loss.item(), 3))
# === graphed_callable
model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1)).cuda()
opt = torch.optim.SGD(model.parameters(), 0.01)
model = torch.cuda.make_graphed_callables(model, (torch.randn(8, 4, device="cuda"),))
for step in range(20):
    opt.zero_grad()
    loss = model(torch.randn(8, 4, device="cuda")).pow(2).mean()
    loss.backward()
    opt.step()
print(round(loss.item(), 3))
# === activations_offloaded_to_the_host
model = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1)).cuda()
opt = torch.optim.SGD(model.parameters(), 0.01)
rows = torch.utils.data.DataLoader(torch.randn(80, 4), 4, pin_memory=True)
for x in rows:
    with torch.autograd.graph.save_on_cpu(pin_memory=True):
        loss = model(x.cuda(non_blocking=True)).pow(2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
# === step_inside_backward_on_the_devices_thread
model = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1)).cuda()
optimizers = {p: torch.optim.Adam([p], foreach=False) for p in model.parameters()}
def apply(p):
    optimizers[p].step()
    optimizers[p].zero_grad()
for p in model.parameters():
    p.register_post_accumulate_grad_hook(apply)
for step in range(30):
    model(torch.randn(8, 4, device="cuda")).pow(2).mean().backward()
# === data_parallel_with_two_replicas
model = nn.DataParallel(nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1)).cuda(), [0])
opt = torch.optim.SGD(model.parameters(), 0.01)
for step in range(20):
    opt.zero_grad()
    halves = torch.randn(8, 4, device="cuda").chunk(2)
    outputs = nn.parallel.parallel_apply([model.module] * 2, [(x,) for x in halves], devices=[0, 0])
    (torch.cat(outputs).pow(2).mean() + model(torch.randn(8, 4)).pow(2).mean()).backward()
    opt.step()
# === ddp_over_nccl
import torch.distributed as dist
dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
try:
    model = nn.parallel.DistributedDataParallel(nn.Linear(4, 1).cuda(), [0], gradient_as_bucket_view=True)
    opt = torch.optim.SGD(model.parameters(), 0.01)
    for step in range(20):
        opt.zero_grad()
        with model.no_sync():
            model(torch.randn(8, 4)).pow(2).mean().backward()
        model(torch.randn(8, 4)).pow(2).mean().backward()
        opt.step()
finally:
    dist.destroy_process_group()
# === cuda_graph_with_the_scaler_outside_it
model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1)).cuda()
opt, scaler = torch.optim.SGD(model.parameters(), 0.01), torch.amp.GradScaler(init_scale=2.0**20)
x = torch.randn(8, 4, device="cuda")
def forward_and_backward():
    with torch.autocast("cuda", cache_enabled=False):
        loss = model(x).pow(2).mean()
    scaler.scale(loss).backward()
    return loss.detach()
side = torch.cuda.Stream()
side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    for step in range(11):
        opt.zero_grad()
        forward_and_backward()
        scaler.step(opt)
        scaler.update()
torch.cuda.current_stream().wait_stream(side)
graph = torch.cuda.CUDAGraph()
opt.zero_grad()
with torch.cuda.graph(graph):
    loss = forward_and_backward()
for step in range(40):
    x.normal_()
    graph.replay()
    scaler.unscale_(opt)
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    scaler.step(opt)
    scaler.update()
print(round(loss.item(), 3))
# === cuda_graph_that_zeroes_its_gradients
model = nn.Linear(4, 1).cuda()
opt = torch.optim.SGD(model.parameters(), 0.01)
x = torch.randn(8, 4, device="cuda")
def forward_and_backward():
    opt.zero_grad(set_to_none=False)
    model(x).pow(2).mean().backward()
side = torch.cuda.Stream()
side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    for step in range(3):
        forward_and_backward()
torch.cuda.current_stream().wait_stream(side)
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph, stream=side):
    forward_and_backward()
for step in range(8):
    x.normal_()
    graph.replay()
    opt.step()
print(round(model.bias.item(), 3))
# === compiled_with_cuda_graphs
model = nn.Sequential(nn.Linear(4, 8), nn.Softplus(), nn.Linear(8, 1)).cuda()
opt, compiled = torch.optim.Adam(model.parameters(), 0.01), torch.compile(model, mode="reduce-overhead")
for step in range(20):
    opt.zero_grad()
    loss = compiled(torch.randn(8, 4, device="cuda")).exp().mean()
    loss.backward()
    opt.step()
print(round(loss.item(), 3))
# === old_cuda_graph_becomes_garbage_during_a_capture
import gc
model = nn.Sequential(*(nn.Linear(4, 4) for _ in range(40))).cuda()
x, side = torch.randn(8, 4, device="cuda"), torch.cuda.Stream()
side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    model(x).sum().backward()
torch.cuda.current_stream().wait_stream(side)
gc.collect()
old, graph = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
with torch.cuda.graph(old, stream=side):
    x + 1
with torch.cuda.graph(graph, stream=side):
    cycle = [old]
    cycle.append(cycle)
    del old, cycle
    model(x).sum().backward()
graph.replay()
print(gc.isenabled())
