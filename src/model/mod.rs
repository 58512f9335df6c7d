//! Models: their files, their tokenisers and the network that runs them.

pub mod network;
