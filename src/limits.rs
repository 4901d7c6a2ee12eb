//! The limits that can change an answer. Work is counted in steps and never in time, so one input always gives one
//! answer. An answer that a limit cut short says so.
