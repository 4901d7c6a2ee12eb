//! Answers go to standard output, and all else to standard error.

use std::io::{self, Write};

use serde::Serialize;

use super::Error;
use crate::render;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Yaml,
    Markdown,
}

impl Format {
    pub fn print(self, answer: &impl Serialize, as_text: impl FnOnce() -> String) -> Result<(), Error> {
        let printed = match self {
            Self::Text => as_text(),
            // A command that has markdown of its own prints that instead.
            Self::Markdown => render::markdown::code_block(&as_text()),
            Self::Json => render::json(answer),
            Self::Yaml => render::yaml(answer)?,
        };
        Ok(print(&printed)?)
    }
}

/// Colours reach only a terminal. A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> io::Result<()> {
    let mut output = anstream::stdout().lock();
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

pub fn tell(text: &str) {
    // There is nowhere left to report that standard error is closed.
    let _ = anstream::stderr().write_all(text.as_bytes());
}
