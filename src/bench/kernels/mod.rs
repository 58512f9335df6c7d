//! Times single kernels.
