//! A measured process, and what `/proc` says it has used.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

/// Enough for the slowest step on the largest cluster.
const PATIENCE: Duration = Duration::from_secs(900);
const SAMPLING_PERIOD: Duration = Duration::from_millis(10);

/// Dropping it kills it.
pub struct Process {
    child: Child,
    log: PathBuf,
    started: Instant,
}

pub struct Finished {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_mib: f64,
    pub log: PathBuf,
}

impl Process {
    pub fn spawn(command: &mut Command, log: PathBuf) -> Self {
        let output = File::create(&log).expect("the cluster's folder is writable");
        command.stdout(output.try_clone().expect("a second handle on the log")).stderr(output);
        let child = command.spawn().unwrap_or_else(|error| panic!("{command:?} did not start: {error}"));
        Self { child, log, started: Instant::now() }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Waits for something that this process should bring about, and fails at once if it ends.
    pub fn wait_for(&self, what: &str, mut done: impl FnMut() -> bool) {
        let outcome = testbed::poll(PATIENCE, || {
            let has_ended = self.stat()[0] == "Z";
            assert!(!has_ended, "no {what}:\n{}", fs::read_to_string(&self.log).unwrap_or_default());
            done().then_some(())
        });
        assert!(outcome.is_some(), "gave up waiting for {what}");
    }

    /// User and system time, of all threads. The process's own total is only in hundredths of a second.
    pub fn cpu_time(&self) -> Duration {
        let threads = fs::read_dir(format!("/proc/{}/task", self.pid())).expect("/proc describes the process");
        let times = threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
        Duration::from_nanos(times.filter_map(|line| line.split(' ').next()?.parse::<u64>().ok()).sum())
    }

    pub fn peak_mib(&self) -> f64 {
        self.memory_mib("VmHWM:").expect("a running process has memory")
    }

    pub fn resident_mib(&self) -> f64 {
        self.memory_mib("VmRSS:").expect("a running process has memory")
    }

    /// Waits for the process to end, at which its memory is no longer reported.
    pub fn finish(mut self) -> Finished {
        let samples = std::iter::from_fn(|| self.memory_mib("VmHWM:")).inspect(|_| std::thread::sleep(SAMPLING_PERIOD));
        let peak_mib = samples.last().expect("it ran for a moment");
        // Until it is reaped, its times stay readable: in user and in system mode, in hundredths of a second.
        let cpu_seconds = self.stat()[11..13].iter().filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>() / 100.0;
        let status = self.child.wait().expect("our own child");
        assert!(status.success(), "{status}: see {}", self.log.display());
        Finished { seconds: self.started.elapsed().as_secs_f64(), cpu_seconds, peak_mib, log: self.log.clone() }
    }

    fn memory_mib(&self, field: &str) -> Option<f64> {
        let status = self.read("status");
        let kib = status.lines().find_map(|line| line.strip_prefix(field)?.trim().strip_suffix(" kB"));
        Some(kib?.parse::<f64>().ok()? / 1024.0)
    }

    /// The fields after the program's name, which may itself hold spaces.
    fn stat(&self) -> Vec<String> {
        let stat = self.read("stat");
        stat.rsplit_once(") ").expect("a name in brackets").1.split(' ').map(str::to_owned).collect()
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(format!("/proc/{}/{file}", self.pid())).expect("/proc describes the process")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if it has ended already.
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
