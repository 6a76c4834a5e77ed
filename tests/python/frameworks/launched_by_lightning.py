"""pytorch_lightning starts the ranks itself, after a batch has been looked at. Then it runs in one process."""

import os
import socket
import sys
from pathlib import Path

import pytorch_lightning
import torch
from checks import SIZE, bare, make, take


def new_loader():
    loader = make(generator=None, seed=1)  # torch cannot send a generator to a spawned process.
    loader.set_weights(range(SIZE))
    return loader


class Model(pytorch_lightning.LightningModule):
    def __init__(self, loader, mark):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)
        self.loader, self.mark, self.seen = loader, mark, []

    def training_step(self, batch):
        self.seen.append(take(self.loader, batch, self.global_step))
        return self.layer(torch.ones(1)).sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())

    def on_train_end(self):
        assert self.seen == bare(reference := new_loader())
        assert self.loader.weights.tolist() == reference.weights.tolist()
        Path(f"{self.mark}.{self.global_rank}.passed").touch()


def fit(strategy, folder):
    # The ranks use this store, since their own would listen on every interface.
    listener = socket.create_server(("127.0.0.1", 0))
    host, port = listener.getsockname()
    _store = torch.distributed.TCPStore(host, port, is_master=True, master_listen_fd=listener.detach())
    os.environ.update(MASTER_ADDR=host, MASTER_PORT=str(port), TORCHELASTIC_USE_AGENT_STORE="True")
    os.environ.update(TORCHELASTIC_RESTART_COUNT="0", GLOO_SOCKET_IFNAME="lo")

    loader = new_loader()
    next(iter(loader))
    quiet = {"logger": False, "enable_progress_bar": False, "default_root_dir": folder}
    trainer = pytorch_lightning.Trainer(accelerator="cpu", devices=2, strategy=strategy, max_epochs=3, **quiet)
    trainer.fit(Model(loader, folder / strategy), loader)


class Alone(Model):
    def on_train_end(self):
        pass


def resume_a_plain_loader_alone(folder):
    """Nothing tells its sampler the epoch, and none of its epochs is run to the end."""

    def run(draw, **resuming):
        saving = pytorch_lightning.callbacks.ModelCheckpoint(folder, "{step}", save_top_k=-1)
        limits = {"max_epochs": 3, "limit_train_batches": 2, "logger": False, "enable_progress_bar": False}
        model = Alone(make(None, shuffle=True, draw=draw), None)
        pytorch_lightning.Trainer(accelerator="cpu", callbacks=saving, **limits).fit(model, model.loader, **resuming)
        return model.seen

    whole = run(0)
    assert whole == bare(make(None, shuffle=True), limit=2)
    assert run(9, ckpt_path=folder / "step=2.ckpt") == whole[2:]


if __name__ == "__main__":
    for name in ("ddp_fork", "ddp_spawn"):
        fit(name, Path(sys.argv[1]))
    resume_a_plain_loader_alone(Path(sys.argv[1]))
