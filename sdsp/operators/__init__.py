"""The few operators that take a step's time. Each has a plain torch form, which defines it.

Inside `compiled`, CPU tensors go to the loops in `kernels` instead. Tracing, GPUs, stacked trials
and saved models all use the plain form.
"""
