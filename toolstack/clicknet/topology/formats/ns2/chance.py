"""Random numbers that a script asks for. They are the same at each reading, but are not those of ns."""

from random import Random

from clicknet.topology.formats.ns2.objects import Object, Script
from clicknet.topology.formats.ns2.quantities import number


class Chance(Object):
    """An RNG or a RandomVariable."""

    def __init__(self, script: Script, class_name: str, random: Random) -> None:
        super().__init__(script, class_name)
        self._random = random

    def do_seed(self, *seed: str) -> None:
        self._random.seed(" ".join(seed))

    def do_use_rng(self, generator: str) -> None:
        pass

    def do_uniform(self, least: str = "0", most: str = "1") -> float:
        return self._source().uniform(float(least), float(most))

    def do_integer(self, count: str) -> int:
        return self._source().randrange(max(1, int(number(count))))

    def do_exponential(self, mean: str = "1") -> float:
        return number(mean) * self._source().expovariate(1)

    def do_normal(self, mean: str, deviation: str) -> float:
        return self._source().gauss(float(mean), number(deviation))

    def do_value(self) -> object:
        match self.class_name.removeprefix("RandomVariable/"):
            case "Constant":
                return self.read("val_", str)
            case "Uniform":
                return self.do_uniform(self.read("min_", str), self.read("max_", str))
            case "Exponential":
                return self.do_exponential(self.read("avg_", str))
            case "Normal":
                return self.do_normal(self.read("avg_", str), self.read("std_", str))
            case "Pareto" if (shape := self.read("shape_", number)) > 1:
                return self.read("avg_", number) * (shape - 1) / shape * self._source().paretovariate(shape)
        raise ValueError(f"values of this {self.class_name} are not supported")

    def _source(self) -> Random:
        self.script.omit("the random numbers of ns, for which others stand in")
        return self._random
