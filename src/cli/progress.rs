//! Progress of long work. It is drawn on standard error, only if that is a terminal, and cleared at the end.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle};

/// A read that ends sooner shows nothing.
const QUIET_START: Duration = Duration::from_millis(300);

pub fn of_files() -> ProgressBar {
    with_line(|state| {
        let read = indicatif::HumanBytes(state.pos());
        match state.len().filter(|total| *total >= state.pos()) {
            Some(total) => {
                format!("Reading: {read} of {} ({:.0}%)", indicatif::HumanBytes(total), state.fraction() * 100.0)
            }
            None => format!("Reading: {read}"),
        }
    })
}

pub fn of_cluster() -> ProgressBar {
    with_line(|state| format!("Reading the cluster: {} objects", indicatif::HumanCount(state.pos())))
}

pub fn of_planning() -> ProgressBar {
    let bar = with_line(|state| format!("Simulating: {}", indicatif::HumanDuration(state.elapsed())));
    bar.enable_steady_tick(QUIET_START);
    bar
}

fn with_line(line: fn(&ProgressState) -> String) -> ProgressBar {
    let write = move |state: &ProgressState, output: &mut dyn std::fmt::Write| {
        if state.elapsed() > QUIET_START {
            // It writes to a string.
            let _ = output.write_str(&line(state));
        }
    };
    let style = ProgressStyle::with_template("{line}").expect("the template is valid").with_key("line", write);
    ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
}
