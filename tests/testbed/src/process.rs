//! Child processes that cannot outlive this one.

use std::fs::{self, File};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

/// A loopback port that nothing listens on.
pub fn free_port() -> u16 {
    // Below the ephemeral range, so that no outgoing connection takes it before its server starts.
    std::iter::repeat_with(|| fastrand::u16(10_000..32_000))
        .take(1000)
        .find(|&port| reserve(port) && TcpListener::bind(("127.0.0.1", port)).is_ok())
        .expect("a free loopback port")
}

/// A server binds its port only seconds later. Until this process ends, the same UDP port keeps other tests off it.
fn reserve(port: u16) -> bool {
    UdpSocket::bind(("127.0.0.1", port)).map(std::mem::forget).is_ok()
}

/// A scratch folder and a process group, both removed when this process ends, however it ends.
///
/// A shell waits on a pipe that only this process holds. The kernel closes that pipe even after `kill -9`, which no
/// destructor or signal handler would survive.
pub struct Supervisor {
    folder: PathBuf,
    /// Leads the group, which therefore exists before the first server and after the last.
    leader: Child,
    /// Stands outside the group, so that it can remove the folder once nothing writes there.
    reaper: Child,
    spawned: AtomicUsize,
}

impl Supervisor {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("podfit-").tempdir().expect("a scratch folder").keep();
        let shell = |script: &str, arguments: &[&str]| {
            let mut command = Command::new("sh");
            command.args(["-c", script, "podfit-testbed"]).args(arguments).process_group(0);
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("sh starts")
        };
        let leader = shell("read _", &[]);
        let script = r#"read _; kill -s KILL -- "-$1"; rm -rf "$2" || { sleep 1; rm -rf "$2"; }"#;
        let reaper = shell(script, &[&leader.id().to_string(), &folder.to_string_lossy()]);
        Self { folder, leader, reaper, spawned: AtomicUsize::new(0) }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn spawn(&self, command: &mut Command) -> Process {
        let program = Path::new(command.get_program()).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let log = self.folder.join(format!("{program}-{}.log", self.spawned.fetch_add(1, Ordering::Relaxed)));
        let output = File::create(&log).expect("the scratch folder is writable");
        command.stdin(Stdio::null()).stdout(output.try_clone().expect("a second handle on the log")).stderr(output);
        command.process_group(self.leader.id().try_into().expect("a process id fits in i32"));
        let child = command.spawn().unwrap_or_else(|error| panic!("{program} did not start: {error}"));
        Process { child, log }
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        // `wait` closes the child's standard input first, which is what these two wait for.
        self.reaper.wait().ok();
        self.leader.wait().ok();
    }
}

/// A running program whose output goes to a log file. Dropping it kills it.
#[must_use = "dropping a process kills it"]
pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// All that it has written to standard output and standard error.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// The end of the log, for a failure message.
    pub fn last_words(&self) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(20)..].join("\n")
    }

    /// Sends a signal by name, such as `TERM`, `STOP` or `CONT`.
    pub fn signal(&self, name: &str) {
        let sent = Command::new("sh").args(["-c", r#"kill -s "$0" "$1""#, name, &self.pid().to_string()]).status();
        assert!(sent.is_ok_and(|status| status.success()), "could not send {name} to process {}", self.pid());
    }

    /// `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("a child's state can be read")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if it has ended already.
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
