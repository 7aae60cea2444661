"""Find this process's rank in a distributed PyTorch run."""

import os
import sys
from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

_VARIABLES = (
    ("RANK", "WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
)
"""The variables of torchrun, srun and mpirun. torchrun is first, as the others often start it."""
_NODE_STRIDE = 2**20
_NAMES = (*chain(*_VARIABLES), "LOCAL_RANK", "LOCAL_WORLD_SIZE", "NODE_RANK")


class Rank(NamedTuple):
    number: int = 0
    world_size: int = 1


class ProcessRank:
    """Call it to get the rank. It is read late, as Lightning makes the dataset before the group."""

    _parents: Rank | None = None

    def __call__(self) -> Rank:
        return _group_rank() or self._parents or launcher_rank()

    def __getstate__(self) -> dict[str, Any]:
        """Pass the rank on to a spawned worker, which has no process group to ask."""
        return {"_parents": _group_rank() or self._parents}


def _group_rank() -> Rank | None:
    """The rank in the process group, which a forked worker inherits and a spawned one does not."""
    group = sys.modules.get("torch.distributed")
    if group and group.is_available() and group.is_initialized():
        return Rank(group.get_rank(), group.get_world_size())
    return None


def launcher_rank(environment: Mapping[str, str] = os.environ) -> Rank:
    """The rank in the launcher's environment variables. Without any, this is the only process."""
    known = {name: int(text) for name in _NAMES if (text := environment.get(name, "")).isdecimal()}
    if "RANK" not in known and {"LOCAL_RANK", "WORLD_SIZE"} <= known.keys():
        # Lightning sets no RANK and does not say how many processes a node has, so the
        # numbers of different nodes are kept far apart.
        stride = known.get("LOCAL_WORLD_SIZE", _NODE_STRIDE)
        known["RANK"] = known.get("NODE_RANK", 0) * stride + known["LOCAL_RANK"]
    for number, size in _VARIABLES:
        if number in known and known.get(size):
            return Rank(known[number], known[size])
    return Rank()
