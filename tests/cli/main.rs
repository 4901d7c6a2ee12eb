//! The command line, run as a user runs it.

mod answers;
mod files;
mod live;
mod plan;
mod program;
mod snapshots;
mod what_if;
mod what_if_scheduler;
