//! `postedit serve` on a tiny model. The command line says what each answer should be.

mod access;
mod api;
mod page;
mod running;
mod tools;
