"""Random draws: SplitMix64 (Steele, Lea and Flood, 2014), and the distributions built on it.

A stream is one 64-bit counter, so every run can own several and start them at no cost.
"""

import math

import numpy as np

from rltestbed.core.instructions import checking, fraction, seldom

STRIDE = np.uint64(0x9E3779B97F4A7C15)

# Marsaglia and Tsang's ziggurat (2000): layers of equal area that cover the bell curve.
LAYERS = 1024
TAIL_START = 4.038849846109505  # the one value for which the top layer closes at the peak


def bell(x: float) -> float:
    return math.exp(-0.5 * x * x)


def _layer_widths() -> np.ndarray:
    area = TAIL_START * bell(TAIL_START) + math.sqrt(math.pi / 2) * math.erfc(TAIL_START / math.sqrt(2))
    widths = [area / bell(TAIL_START), TAIL_START]
    while len(widths) < LAYERS:
        widths.append(math.sqrt(-2 * math.log(bell(widths[-1]) + area / widths[-1])))
    return np.column_stack([widths, [*widths[1:], 0.0]])


WIDTHS = _layer_widths()  # of the bell, at each layer's bottom and top


class Random:
    """One stream of random numbers."""

    counter: np.uint64

    def bits(self) -> np.uint64:
        self.counter += STRIDE
        return mix(self.counter)

    def random(self) -> float:
        """Uniform on [0, 1)."""
        return fraction(self.bits())

    def integers(self, n: int) -> int:
        """Uniform on 0, ..., n - 1."""
        return int(self.random() * n)

    def normal(self) -> float:
        """Standard normal."""
        return normal_from(self.bits())

    def normals(self, out: np.ndarray) -> None:
        """Fill `out` with standard normals."""
        counter = self.counter
        for i in range(len(out)):
            counter += STRIDE
            out[i] = normal_from(mix(counter))
        self.counter = counter

    def gamma(self, shape: float) -> float:
        """Gamma with unit scale."""
        if checking() and not 0 < shape < math.inf:
            raise ValueError("rng.gamma and rng.beta take finite numbers above 0")
        return self._small_gamma(shape) if shape < 1 else self._large_gamma(shape)

    def beta(self, a: float, b: float) -> float:
        if 0 < a < 1 and 0 < b < 1:  # both gammas could underflow, so work with Gamma(a) = Gamma(a + 1)·U^(1/a) in logs
            log_ratio = math.log(1 - self.random()) / b - math.log(1 - self.random()) / a
            return 1 / (1 + self._large_gamma(b + 1) / self._large_gamma(a + 1) * math.exp(min(log_ratio, 700.0)))
        x = self.gamma(a)
        return x / (x + self.gamma(b))

    def _large_gamma(self, shape: float) -> float:
        """Marsaglia and Tsang's method (2000), for a shape of 1 or more."""
        d = shape - 1 / 3
        c = 1 / math.sqrt(9 * d)
        while True:
            x, u = self.normal(), self.random()
            v = (1 + c * x) * (1 + c * x) * (1 + c * x)
            if v > 0 and (u < 1 - 0.0331 * x * x * x * x or math.log(u) < x * x / 2 + d * (1 - v + math.log(v))):
                return d * v

    @seldom
    def _small_gamma(self, shape: float) -> float:
        """Ahrens and Dieter's method GS (1974), for a shape below 1."""
        b = 1 + shape / math.e
        while True:
            p, u = b * self.random(), self.random()
            if p <= 1:
                x = p ** (1 / shape)
                if u <= 1 - x or u <= math.exp(-x):
                    return x
            else:
                x = -math.log((b - p) / shape)
                if u <= x ** (shape - 1):
                    return x


def mix(z: np.uint64) -> np.uint64:
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> np.uint64(31)


def normal_from(bits: np.uint64) -> float:
    x, inside = ziggurat_point(bits)
    return x if inside else ziggurat_edge(bits)


def ziggurat_point(bits: np.uint64) -> tuple[float, bool]:
    """A point in a random layer, and whether it is surely under the curve, as 99.6% are."""
    layer = np.int64(bits) & (LAYERS - 1)
    x = (2 * fraction(bits) - 1) * WIDTHS[layer, 0]
    return x, abs(x) < WIDTHS[layer, 1]


@seldom
def ziggurat_edge(bits: np.uint64) -> float:
    """Finish a normal draw that fell at a layer's edge, on a side stream that starts from its bits."""
    side = bits
    while True:
        x, inside = ziggurat_point(bits)
        if inside:
            return x
        layer = np.int64(bits) & (LAYERS - 1)
        if layer == 0:
            return math.copysign(ziggurat_tail(side), x)
        u, side = 1 - fraction(mix(side + STRIDE)), side + STRIDE + STRIDE
        if u * bell(WIDTHS[layer, 0]) + (1 - u) * bell(WIDTHS[layer, 1]) < bell(x):
            return x
        bits = mix(side)


def ziggurat_tail(side: np.uint64) -> float:
    while True:
        beyond, side = -math.log(1 - fraction(mix(side + STRIDE))) / TAIL_START, side + STRIDE + STRIDE
        if fraction(mix(side)) < bell(beyond):
            return TAIL_START + beyond
