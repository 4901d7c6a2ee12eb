//! `podfit status`.

use std::process::ExitCode;

use super::{Error, input::Source};
use crate::sources::client::Connection;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    source: Source,
}

pub fn run(options: &Options, connection: &Connection) -> Result<ExitCode, Error> {
    options.source.read(connection, false).map(|_| ExitCode::SUCCESS)
}
