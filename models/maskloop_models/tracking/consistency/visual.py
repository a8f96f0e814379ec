"""Matchers whose only input is appearance."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from maskloop_models.tracking.consistency.initialization import initialize_weights

_DROPOUT = 0.3


class VisualMatcher(nn.Module, ABC):
    learning_rate = 1e-3
    min_steps: int

    def fit_normalization(self, features: Tensor) -> None:
        """Fit the input normalization to all (crops, ...) `features`, once before training."""

    @abstractmethod
    def compute_embeddings(self, features: Tensor) -> Tensor:
        """Map the encoder's (crops, ...) `features` to (crops, channels) float32 embeddings."""

    @abstractmethod
    def score_pairs(self, rows: Tensor, columns: Tensor) -> Tensor:
        """Return (..., rows, columns) logits for (..., rows, channels) and (..., columns, channels) embeddings."""


class FeatureMatcher(VisualMatcher):
    """A learned metric on a frozen encoder's features. Untrained, it is their cosine similarity."""

    min_steps = 150
    mean: Tensor
    spread: Tensor

    def __init__(self, feature_size: int, generator: torch.Generator) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(feature_size))
        self.register_buffer("spread", torch.ones(feature_size))
        self._generator = generator
        self.projection = nn.Linear(feature_size, 128, bias=False)
        nn.init.orthogonal_(self.projection.weight, generator=generator)
        self.sharpness = nn.Parameter(torch.tensor(1.0))
        self.threshold = nn.Parameter(torch.tensor(0.3))

    def fit_normalization(self, features: Tensor) -> None:
        std, self.mean = torch.std_mean(features.float(), 0)
        self.spread = std + 0.01

    def compute_embeddings(self, features: Tensor) -> Tensor:
        normalized = (features - self.mean) / self.spread
        if self.training:
            normalized = normalized * (torch.rand(normalized.shape, generator=self._generator) > _DROPOUT)
        return nn.functional.normalize(self.projection(normalized), dim=-1)

    def score_pairs(self, rows: Tensor, columns: Tensor) -> Tensor:
        return 10 * self.sharpness * (rows @ columns.mT - self.threshold)


class CnnMatcher(VisualMatcher):
    """The paper's matcher: six strided convolutions trained from scratch, and one hidden layer over each pair."""

    min_steps = 1000

    def __init__(self, generator: torch.Generator) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for channels in (3, 64, 64, 64, 64, 64):
            layers += [nn.Conv2d(channels, 64, 3, stride=2, padding=1), nn.ReLU()]
        self.cnn = nn.Sequential(*layers[:-1], nn.Flatten())
        # One layer over a concatenated pair, split so that each half is computed once.
        self.row, self.column = nn.Linear(64, 256), nn.Linear(64, 256, bias=False)
        self.logit = nn.Sequential(nn.ReLU(), output_layer := nn.Linear(256, 1), nn.Flatten(-2))
        initialize_weights(self, generator)
        output_layer.weight.data /= 10  # Large random logits would collapse every track to "absent".

    def compute_embeddings(self, features: Tensor) -> Tensor:
        embeddings: Tensor = self.cnn(features.permute(0, 3, 1, 2) / 255)
        return embeddings

    def score_pairs(self, rows: Tensor, columns: Tensor) -> Tensor:
        logits: Tensor = self.logit(self.row(rows).unsqueeze(-2) + self.column(columns).unsqueeze(-3))
        return logits
