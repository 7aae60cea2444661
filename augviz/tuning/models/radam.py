"""The Rectified Adam optimizer (Liu et al., 2019), with a linear warm-up and decay."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf
from keras import ops


class RAdam(keras.optimizers.Optimizer):  # type: ignore[misc]
    """Rectified Adam. With `total_steps`, the rate rises from 0 and then falls to `min_rate`.

    Weight decay is decoupled, and follows the scheduled rate. Sparse gradients are made dense.
    """

    def __init__(
        self,
        learning_rate: float = 1e-3,
        *,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        decay_rate: float = 0,
        amsgrad: bool = False,
        total_steps: int = 0,
        warmup_proportion: float = 0.1,
        min_rate: float = 0,
        **options: Any,
    ) -> None:
        # Keras's own weight_decay is not used, because it ignores our schedule for the rate.
        super().__init__(learning_rate=learning_rate, **options)
        self.beta_1, self.beta_2, self.epsilon = beta_1, beta_2, epsilon
        self.decay_rate, self.amsgrad = decay_rate, amsgrad
        self.total_steps, self.warmup_proportion = total_steps, warmup_proportion
        self.min_rate = min_rate

    def build(self, variables: Sequence[Any]) -> None:
        if not self.built:
            super().build(variables)
            self._means, self._squares = self.add_optimizer_variables(variables, ["mean", "square"])
            self._peaks = self.add_optimizer_variables(variables, "peak") if self.amsgrad else []

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        at, gradient = self._get_variable_index(variable), tf.convert_to_tensor(gradient)
        rate, mean_scale, square_scale, rectifier = (
            ops.cast(number, variable.dtype) for number in self._numbers(learning_rate)
        )
        mean = self.beta_1 * self._means[at] + (1 - self.beta_1) * gradient
        square = self.beta_2 * self._squares[at] + (1 - self.beta_2) * ops.square(gradient)
        self.assign(self._means[at], mean)
        self.assign(self._squares[at], square)
        if self.amsgrad:
            square = ops.maximum(self._peaks[at], square)
            self.assign(self._peaks[at], square)
        spread = ops.sqrt(square * square_scale) + self.epsilon
        step = mean * mean_scale * ops.where(rectifier > 0, rectifier / spread, 1)
        self.assign_sub(variable, rate * (step + self.decay_rate * variable))

    def _numbers(self, peak_rate: Any) -> tuple[Any, ...]:
        """Return this step's rate, both bias corrections and the rectifier (0 at first)."""
        # In float32, 1 - beta_2**t has too few digits to tell when rectifying starts.
        t, rate = ops.cast(self.iterations + 1, "float64"), ops.cast(peak_rate, "float64")
        if self.total_steps > 0:
            warm = self.total_steps * self.warmup_proportion
            cooled = ops.minimum((t - warm) / max(self.total_steps - warm, 1), 1)
            rising = rate * t / max(warm, 1e-9)
            rate = ops.where(t <= warm, rising, rate + (self.min_rate - rate) * cooled)
        first, second = (ops.full_like(t, beta) ** t for beta in (self.beta_1, self.beta_2))
        most = 2 / (1 - self.beta_2) - 1
        length = most - 2 * t * second / (1 - second)
        ratio = (length - 4) * (length - 2) * most / ((most - 4) * (most - 2) * length)
        rectifier = ops.sqrt(ops.where(length >= 5, ratio, ops.zeros_like(t)))
        return rate, 1 / (1 - first), 1 / (1 - second), rectifier

    def get_config(self) -> dict[str, Any]:
        own = "beta_1 beta_2 epsilon decay_rate amsgrad total_steps warmup_proportion min_rate"
        return super().get_config() | {name: getattr(self, name) for name in own.split()}
