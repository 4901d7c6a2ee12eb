//! The same program, under the name that makes it `kubectl podfit`.

fn main() -> std::process::ExitCode {
    podfit::run()
}
