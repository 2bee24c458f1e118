"""Training in torch: with snnTorch's neurons, or with fused kernels that match them."""
