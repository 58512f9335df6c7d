//! Files through jobs, with stand-ins for the models.

mod jobs;
mod output;
mod plain;
mod support;
