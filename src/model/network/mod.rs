//! A Transformer on a device, and the decoder that search drives.

pub mod transformer;
