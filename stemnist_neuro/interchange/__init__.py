"""Networks to and from NIR, NetX and snnTorch."""
