//! The engine from end to end: the commands on a tiny model, failing devices, and real models.

mod commands;
mod faults;
mod real_models;
mod support;
