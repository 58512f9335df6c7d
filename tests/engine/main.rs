//! The engine from end to end: the commands on a tiny model, failing devices, and real models.

mod augment;
mod commands;
mod faults;
mod real_models;
mod support;
