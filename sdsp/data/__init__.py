"""Files to encoded arrays, and the sampler that draws batches from them."""
