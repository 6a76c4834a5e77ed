"""Lightning's Fabric."""

import lightning
from checks import ORDERS, SIZE, bare, indices_of, make, of_both_ranks, take

import ringfeed

fabric = lightning.Fabric(accelerator="cpu", devices=2, strategy="ddp")
fabric.launch()


def train(loader, resume=None):
    """Saves after every step, unless it resumes."""
    state = {"loader": fabric.setup_dataloaders(loader), "step": 0}
    if resume:
        fabric.load(f"{resume}.ckpt", state)
    seen = []
    while state["step"] < 3 * len(state["loader"]):
        for item in state["loader"]:
            seen.append(take(state["loader"], item, state["step"]))
            state["step"] += 1
            if not resume:
                fabric.save(f"{state['step']}.ckpt", state)
    return seen


def check_dealt_orders_are_those_of_a_bare_loop_and_resume():
    for order in ORDERS:
        whole = train(make(order))
        assert whole == bare(make(order)), order
        for step in (len(whole) // 3, len(whole) // 3 + 2):
            assert train(make(order, draw=9), resume=step) == whole[step:], (order, step)


def check_a_plain_loader_is_sharded_once_and_resumes():
    assert type(fabric.setup_dataloaders(make(None))._dataloader) is ringfeed.DataLoader
    whole = train(make(None, shuffle=True))
    first, second = indices_of(whole[:5]), indices_of(whole[5:10])
    assert first != second
    assert len(drawn := of_both_ranks(first)) == SIZE + 1
    assert set(drawn) == set(range(SIZE))
    for step in (5, 7):
        assert train(make(None, shuffle=True, draw=9), resume=step) == whole[step:]


def check_weights_set_before_the_setup_hold():
    loader = make("torch_weighted", distributed=None)
    loader.set_weights([0] * (SIZE - 1) + [1])
    drawn = [indices.tolist() for _, indices in fabric.setup_dataloaders(loader)]
    assert of_both_ranks(drawn) == [SIZE - 1] * (SIZE + 1)


def check_the_example_learns_weights():
    import train_fabric

    weights = train_fabric.main().sampler.weights
    assert weights.max() > 2 * weights.min()
