"""The experiments of the SpikeTact paper, those it left open, and files of tokens."""
