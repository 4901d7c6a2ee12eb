fn main() -> std::process::ExitCode {
    podfit::run()
}
