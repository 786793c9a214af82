"""perfloom.torch.watch(). Importing torch takes seconds, so each script tries several things."""
import os
import re
import signal

from python_support import PythonCase
from support import PERFLOOM

PRELUDE = """
import copy, io, pickle
assert "torch" not in sys.modules
watch = perfloom.torch.watch
import torch
from torch import nn
torch.manual_seed(0)
torch.set_num_threads(1)

class Acting(torch.autograd.Function):
    @staticmethod
    def forward(context, x, forward, backward):
        context.action = backward
        forward()
        return x * 1

    @staticmethod
    def backward(context, gradient):
        context.action()
        return gradient, None, None

def nothing():
    pass

class Act(nn.Module):
    def __init__(self, forward=nothing, backward=nothing):
        super().__init__()
        self.actions = forward, backward
        self.scale = nn.Parameter(torch.ones(4))

    def forward(self, x):
        return Acting.apply(x * self.scale, *self.actions)

def burner(name, forward, backward):
    return Act(lambda: burn(forward, f"{name} forward"), lambda: burn(backward, f"{name} backward"))

def chain(**layers):
    return nn.Sequential(collections.OrderedDict(layers))

def results(model, run):
    "The loss and the gradients, with the same random numbers each time."
    torch.manual_seed(1)
    model.zero_grad()
    loss = run()
    loss.backward()
    return [loss.detach(), *(p.grad.clone() for p in model.parameters() if p.grad is not None)]

def assert_same(ours, theirs):
    assert len(ours) == len(theirs) > 1 and all(map(torch.equal, ours, theirs))

x = torch.randn(3, 4)
"""


class Watching(PythonCase):
    peer = "pytorch"
    prelude = PRELUDE
    settings = {"GLOO_SOCKET_IFNAME": "lo"}

    def below(self, top):
        """The calls of the regions inside one, by their path from there and without the classes' names."""
        return {re.sub(r" \(\w+\)", "", path[len(top) + 1:]): calls
                for path, calls in self.calls().items() if path.startswith(top + "/")}

    def test_time_lands_on_the_right_layer_in_either_direction(self):
        self.profile("""
            import dataclasses

            @dataclasses.dataclass
            class Output:
                parts: dict

            class Router(nn.Module):
                def forward(self, x):
                    self.side_loss = Acting.apply(x, nothing, lambda: burn(60, "router backward")).sum()
                    return x

            class Net(nn.Module):
                def __init__(self):
                    super().__init__()
                    self.unused = burner("unused", 0, 60)
                    self.first = burner("first", 10, 70)
                    self.block = chain(fc=nn.Linear(4, 4), relu=nn.ReLU(inplace=True), slow=burner("slow", 70, 10))
                    self.twice = burner("twice", 5, 35)
                    self.router = Router()
                    self.first.scale.register_post_accumulate_grad_hook(lambda _: burn(60, "first backward"))

                def forward(self, x, side):
                    self.unused(x)
                    y = self.twice(self.block(self.twice(self.router(self.first(x)))))
                    y = Acting.apply(y, nothing, lambda: burn(60, "own"))
                    return Output({"y": (y + side, None)})

            net, before, after = Net(), burner("other", 60, 60), burner("other", 60, 60)
            with watch(net), region("warm"):
                net(x, x).parts["y"][0].sum().backward()
            burnt.clear()
            with watch(net), region("run"):
                (after(net(x, before(x)).parts["y"][0]).sum() + net.router.side_loss).backward()
            whole = burnt.copy()
            with watch(net), region("partial"):
                torch.autograd.grad(net(before(x), x).parts["y"][0].sum(), before.scale)
            burnt["partial"] = burnt["first backward"] - whole["first backward"]
            dict.update(burnt, whole)
        """)
        layers = {"first": 1, "router": 1, "twice": 2, "block": 1, "block/block.fc": 1, "block/block.relu": 1,
                  "block/block.slow": 1}
        expected = {"Net forward": 1, "Net backward": 1, "Net forward/unused forward": 1}
        for way in ("forward", "backward"):
            expected.update({f"Net/{path}".replace("/", f" {way}/") + f" {way}": calls
                             for path, calls in layers.items()})
            self.assertBurnt(f"run/Net {way}/first (Act) {way}", f"first {way}")
            self.assertBurnt(f"run/Net {way}/twice (Act) {way}", f"twice {way}")
            self.assertBurnt(f"run/Net {way}/block (Sequential) {way}/block.slow (Act) {way}", f"slow {way}")
        self.assertEqual(self.below("run"), expected)
        self.burnt["all"] = sum(self.burnt[f"{name} backward"] for name in ("first", "router", "twice", "slow"))
        self.burnt["all"] += self.burnt["own"]
        self.assertBurnt("run/Net backward", "all")
        self.assertBurnt("run/Net backward/router (Router) backward", "router backward")
        self.assertBurnt("partial/Net backward/first (Act) backward", "partial")

    def test_models_behave_as_they_do_alone(self):
        self.profile("""
            import gc, weakref
            from torch.utils.checkpoint import checkpoint
            originals = nn.Module.__call__, torch.autograd._engine_run_backward

            def check(name, model, run):
                alone = results(model, run)
                with watch(model), region(name):
                    assert_same(results(model, run), alone)

            model = chain(a=nn.Linear(4, 4), relu=nn.ReLU(inplace=True), drop=nn.Dropout(inplace=False))
            check("views", model, lambda: model(x.expand(2, 3, 4)).mul_(2).sum())
            shared = chain(one=model.a, two=model.a)
            check("shared", shared, lambda: shared(x).sum())
            lstm = nn.LSTM(4, 4)
            check("tuples", lstm, lambda: lstm(x)[1][1].sum())
            big = nn.Transformer(4, 2, 1, 1, 8, batch_first=True)
            check("transformer", big, lambda: big(x[None], x[None]).square().sum())
            check("penalty", shared, lambda: torch.autograd.grad(shared(x).square().sum(), model.a.weight,
                                                                 create_graph=True)[0].sum())

            class Saving(nn.Module):
                def __init__(self, reentrant):
                    super().__init__()
                    self.reentrant, self.a, self.b = reentrant, nn.Linear(4, 4), nn.Linear(4, 4)

                def forward(self, x):
                    return checkpoint(self.b, self.a(x), use_reentrant=self.reentrant)

            for reentrant in (False, True):
                saving = Saving(reentrant)
                check(f"reentrant={reentrant}", saving, lambda: saving(x).sum())

            with torch.no_grad():
                fused = big.eval().encoder(x[None])
                with watch(big.encoder), region("no_grad"):
                    assert torch.equal(big.encoder(x[None]), fused)

            with watch(model.a), region("retained"):
                loss = model(x.expand(2, 3, 4)).sum()
                loss.backward(retain_graph=True)
                loss.backward()

            # New threads number their nodes alike, so these two passes cannot be told apart.
            outputs = []
            with watch(lstm), watch(shared), region("threads"):
                for run in (lambda: lstm(x)[0], lambda: shared(x)):
                    thread = threading.Thread(target=lambda: outputs.append(run()))
                    thread.start()
                    thread.join()
                sum(outputs).sum().backward()

            def transformed():
                return [torch.fx.symbolic_trace(shared)(x), torch.export.export(shared, (x,)).module()(x),
                        torch.func.vmap(torch.func.grad(lambda x: shared(x).sum()))(x)]

            alone = transformed()
            with watch(shared):
                assert_same(transformed(), alone)

            pickled, keys = pickle.dumps(model), list(model.state_dict())
            with watch(model, "student") as first, watch(model), region("twice"):
                assert len(pickle.dumps(model)) == len(pickled) and list(model.state_dict()) == keys
                copy.deepcopy(model)(x)
                model(x)
                first.remove()
                model(x)
            assert (nn.Module.__call__, torch.autograd._engine_run_backward) == originals
            with region("removed"):
                model(x).sum().backward()

            def fail(kind):
                raise kind("planted")

            for kind in (ValueError, KeyboardInterrupt):
                for layer in (Act(forward=lambda: fail(kind)), Act(backward=lambda: fail(kind))):
                    failing = chain(block=chain(layer=layer))
                    watch(failing)
                    try:
                        with region("failing"):
                            failing(x).sum().backward()
                    except kind:
                        assert core.perfloom_regions_empty()
                    else:
                        raise AssertionError

            gc.disable()
            last = weakref.ref(failing)
            with watch(shared):
                given = x.clone()
                shared(given)
            given = weakref.ref(given)
            del failing, layer
            assert given() is None and last() is None
            with raises(TypeError, "not function"):
                watch(fail)
        """)
        self.assertEqual(self.below("shared"), {"Sequential forward": 1, "Sequential forward/one forward": 2,
                                                "Sequential backward": 1, "Sequential backward/one backward": 2})
        self.assertEqual(self.below("views")["Sequential backward/relu backward"], 1)
        self.assertEqual(self.below("tuples"), {"LSTM forward": 1, "LSTM backward": 1})
        self.assertEqual(self.below("retained"), {"Linear forward": 1, "Linear backward": 2})
        self.assertEqual(self.below("removed"), {})
        self.assertEqual(self.below("threads"), {})
        self.assertEqual({path: calls for path, calls in self.below("twice").items() if "/" not in path},
                         {"student forward": 1, "Sequential forward": 1})
        self.assertEqual(self.below("failing")["Sequential backward/block backward/block.layer backward"], 2)
        # With hooks on it, the layer would not take its fused path, and would call its own layers.
        self.assertEqual(set(self.below("no_grad")), {
            "TransformerEncoder forward", "TransformerEncoder forward/layers.0 forward",
            "TransformerEncoder forward/norm forward"})
        layers = self.below("transformer")
        self.assertGreater(len(layers), 40)
        self.assertEqual({path.replace("forward", "backward") for path in layers if "forward" in path},
                         {path for path in layers if "backward" in path})
        self.assertEqual(set(layers.values()), {1})
        for reentrant, again in ((False, "Saving backward/b backward/b forward"), (True, "Saving backward/b forward")):
            self.assertEqual(self.below(f"reentrant={reentrant}"), dict.fromkeys([
                "Saving forward", "Saving forward/a forward", "Saving forward/b forward", again,
                "Saving backward", "Saving backward/a backward", "Saving backward/b backward"], 1))

    def test_compiled_and_distributed_models(self):
        self.profile("""
            import torch.distributed
            from torch._dynamo.utils import counters

            class Net(nn.Module):
                def __init__(self, breaks=False):
                    super().__init__()
                    self.breaks, self.a, self.b = breaks, nn.Linear(4, 4), nn.Linear(4, 4)

                def forward(self, x):
                    x = self.a(x).relu()
                    if self.breaks:
                        torch._dynamo.graph_break()
                    return self.b(x)

            def graphs(model, run):
                torch.compiler.reset()
                counters.clear()
                return results(model, run), counters["stats"]["unique_graphs"]

            # The ranks are forked before any backward pass has started a thread.
            rank = int(os.fork() == 0)
            torch.distributed.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=rank, world_size=2)
            net = Net()
            parallel = nn.parallel.DistributedDataParallel(net)
            alone = results(net, lambda: parallel(x + rank).sum())
            with watch(parallel), region("ddp"):
                for _ in range(3):
                    assert_same(results(net, lambda: parallel(x + rank).sum()), alone)
            torch.distributed.barrier()
            torch.distributed.destroy_process_group()
            if rank:
                os._exit(0)
            assert os.wait()[1] == 0

            for backend, breaks in (("eager", False), ("aot_eager", False), ("eager", True)):
                net = Net(breaks)
                run = lambda: torch.compile(net, backend=backend, fullgraph=not breaks)(x).sum()
                alone, count = graphs(net, run)
                with watch(net), region(f"{backend} {breaks}"):
                    ours, our_count = graphs(net, run)
                assert_same(ours, alone)
                assert our_count == count == 1 + breaks, (our_count, count)

            compiled = torch.compile(chain(a=nn.Linear(4, 4)), backend="aot_eager")
            with watch(compiled), region("compiled"):
                compiled(x).sum().backward()
            with watch(net), torch._dynamo.compiled_autograd._enable(torch.compile(backend="eager", fullgraph=True)):
                assert_same(results(net, lambda: net(x).sum()), alone)
        """)
        for way in ("forward", "backward"):
            self.assertEqual(self.below("ddp")[f"DistributedDataParallel {way}/module {way}/module.a {way}"], 6)
        self.assertEqual(self.below("compiled"), {"OptimizedModule forward": 1, "OptimizedModule backward": 1})
        for name in ("eager False", "aot_eager False", "eager True"):
            self.assertEqual(self.below(name), {"Net forward": 1, "Net backward": 1})

    # One thread stands in a forward pass, and the main one in a backward pass, until the input ends.
    STUCK = """
        arrived = threading.Event()

        def stay():
            arrived.set()
            threading.Event().wait()

        def crash():
            print(os.getpid(), flush=True)
            sys.stdin.read()
            ctypes.string_at(0)

        model = chain(encoder=chain(attention=Act(forward=stay)), head=chain(fc=Act(backward=crash)))
        watch(model)
        threading.Thread(target=model, args=(x,), daemon=True).start()
        arrived.wait()
        model.head(x).sum().backward()
    """

    def assertNamesBothLayers(self, text):
        self.assertRegex(text, r"#0 encoder.attention \(Act\) forward.*\n +#1 encoder \(Sequential\) forward.*\n"
                               r" +#2 Sequential forward")
        self.assertRegex(text, r"#0 head.fc \(Act\) backward.*\n +#1 head \(Sequential\) backward")

    def test_stacks_and_a_crash_name_each_threads_layer(self):
        process = self.start(PERFLOOM, "stat", "--", *self.command(self.STUCK))
        self.assertNamesBothLayers(self.perfloom("stacks", int(process.stdout.readline())).stdout)
        done = self.finish(process, status=None)
        self.assertIn(done.returncode, (-signal.SIGSEGV, 128 + signal.SIGSEGV))
        self.assertNamesBothLayers(done.stderr)

    def test_a_kill_names_each_threads_layer(self):
        process = self.start(PERFLOOM, "record", "--", *self.command(self.STUCK))
        os.kill(int(process.stdout.readline()), signal.SIGKILL)
        self.assertNamesBothLayers(self.finish(process, status=None).stderr)
