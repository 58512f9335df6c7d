//! Files through jobs, with stand-ins for the models.

mod context;
mod damaged;
mod jobs;
mod json_lines;
mod output;
mod plain;
mod po;
mod real_files;
mod subtitles;
mod support;
mod tables;
mod terms;
mod tmx;
mod xliff;
