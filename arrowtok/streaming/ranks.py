"""Which of a training run's processes this is."""

import os
import sys

from arrowtok.errors import ArrowtokError


def own_rank(rank: int | None, world_size: int | None) -> tuple[int, int]:
    """The rank and the number of ranks: as given, or else those of torch.distributed."""
    if (rank is None) != (world_size is None):
        raise ArrowtokError("Pass both rank and world_size, or neither.")
    if rank is None or world_size is None:
        # PyTorch is optional, and it is already loaded if there is a process group.
        group = sys.modules.get("torch.distributed")
        if group is not None and group.is_available() and group.is_initialized():
            rank, world_size = group.get_rank(), group.get_world_size()
        else:  # torchrun has set these even before the process group exists.
            rank, world_size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    if not 0 <= rank < world_size:
        raise ArrowtokError(f"rank must be from 0 to world_size - 1, not {rank} of {world_size}.")
    return int(rank), int(world_size)
