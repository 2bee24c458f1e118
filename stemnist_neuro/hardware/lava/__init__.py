"""Networks on Lava. Only ``graph``, ``processes`` and ``jobs`` import Lava itself."""
