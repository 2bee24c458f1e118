"""SpikeTact tokens into torch: an embedding, and a small spiking transformer on top of it."""

import snntorch
import torch
from torch import Tensor, nn
from torch.nn import functional

from stemnist_neuro.errors import require


class TokenEmbedding(nn.Module):
    """Tokens of [batch, bins, dimensions] to [batch, tokens, width], as ``inputs_embeds`` takes.

    It adds no positions, because a language model adds its own.

    Parameters
    ----------
    bins_per_token
        Join this many bins into one token, to spare the model's context. Silence fills the last.
    scale
        The size of the output's elements at first. Match it to the model's own embeddings.
    """

    def __init__(
        self, width: int, dimensions: int = 28, bins_per_token: int = 1, scale: float = 1.0
    ) -> None:
        super().__init__()
        require(
            min(width, dimensions, bins_per_token) >= 1,
            "width, dimensions and bins_per_token must be positive",
        )
        self.dimensions, self.bins_per_token = dimensions, bins_per_token
        self.project, self.norm = nn.Linear(dimensions * bins_per_token, width), nn.LayerNorm(width)
        nn.init.constant_(self.norm.weight, scale)

    def forward(self, tokens: Tensor) -> Tensor:
        weight = self.project.weight
        counts = torch.as_tensor(tokens, device=weight.device).to(weight.dtype)
        require(
            counts.ndim == 3 and counts.shape[2] == self.dimensions,
            f"tokens must be [batch, bins, {self.dimensions}], got {list(counts.shape)}",
        )
        counts = functional.pad(counts, (0, 0, 0, -counts.shape[1] % self.bins_per_token))
        joined = counts.sqrt().reshape(len(counts), -1, weight.shape[1])
        return self.norm(self.project(joined))


class SpikingTransformer(nn.Module):
    """Tokens of [batch, bins, dimensions] to scores of [batch, classes].

    One block in the manner of Spikformer (Zhou et al., ICLR 2023): queries, keys and values are
    spikes, so attention needs no softmax. The embedding drives it for ``steps`` steps.
    """

    def __init__(
        self,
        classes: int,
        bins: int = 100,
        dimensions: int = 28,
        *,
        width: int = 48,
        heads: int = 4,
        bins_per_token: int = 4,
        steps: int = 2,
    ) -> None:
        super().__init__()
        require(width % heads == 0, f"a width of {width} does not divide into {heads} heads")
        self.heads, self.steps = heads, steps
        self.embed = TokenEmbedding(width, dimensions, bins_per_token)
        self.positions = nn.Parameter(0.02 * torch.randn(-(-bins // bins_per_token), width))
        self.to_qkv, self.mix = _Spiking(width, 3 * width), _Spiking(width, width)
        self.expand, self.contract = _Spiking(width, 2 * width), _Spiking(2 * width, width)
        self.encode, self.readout = _Spiking(width, width), nn.Linear(2 * width, classes)

    def forward(self, tokens: Tensor) -> Tensor:
        embedded = self.embed(tokens) + self.positions
        spikes = self.encode(embedded.expand(self.steps, *embedded.shape))
        by_head = self.to_qkv(spikes).unflatten(-1, (3, self.heads, -1))
        queries, keys, values = by_head.permute(3, 0, 1, 4, 2, 5)
        attended = queries @ (keys.transpose(-1, -2) @ values)
        spikes = spikes + self.mix(attended.transpose(2, 3).flatten(3))
        rates = (spikes + self.contract(self.expand(spikes))).mean(0)
        # A tap fills one token of many, so the mean alone would drown it.
        return self.readout(torch.cat([rates.mean(1), rates.amax(1)], dim=1))


class _Spiking(nn.Module):
    """A linear map, batch norm and snnTorch's LIF, over [steps, batch, tokens, width]."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.synapses, self.norm = nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs)
        self.lif = snntorch.Leaky(0.5, reset_mechanism="zero")
        self.lif.instances.remove(self.lif)

    def forward(self, inputs: Tensor) -> Tensor:
        currents = self.norm(self.synapses(inputs).flatten(0, 2)).unflatten(0, inputs.shape[:3])
        voltage, spikes = torch.zeros_like(currents[0]), []
        for current in currents:
            spike, voltage = self.lif(current, voltage)
            spikes.append(spike)
        self.lif.reset_mem()
        return torch.stack(spikes)
