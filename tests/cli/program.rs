//! Runs podfit with no cluster in reach, on files of the test's making.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

use serde_json::{Value, json};
use tempfile::TempDir;
use testbed::objects::{items, merged, name};

pub const PODFIT: &str = env!("CARGO_BIN_EXE_podfit");

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).expect("podfit prints UTF-8");
        let status = output.status.code().expect("podfit ends by itself");
        Self { status, stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Outcome {
    #[track_caller]
    pub fn answer(self) -> String {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn diagnoses(self) -> Vec<Value> {
        items(&serde_json::from_str::<Value>(&self.answer()).unwrap()["items"]).to_vec()
    }

    /// Asserts an answer with all these phrases, wherever its lines are wrapped.
    #[track_caller]
    pub fn says(self, phrases: &[&str]) {
        let answer = self.answer().split_whitespace().collect::<Vec<_>>().join(" ");
        for phrase in phrases {
            assert!(answer.contains(phrase), "no {phrase:?} in: {answer}");
        }
    }

    /// Asserts exit status 2, no answer, and a message with all these phrases.
    #[track_caller]
    pub fn refuses_with(self, phrases: &[&str]) {
        assert_eq!((self.status, self.stdout.as_str()), (2, ""), "{}", self.stderr);
        for phrase in phrases {
            assert!(self.stderr.contains(phrase), "no {phrase:?} in: {}", self.stderr);
        }
    }
}

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A working directory for podfit.
pub struct Desk(TempDir);

impl Desk {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(PODFIT);
        command.args(arguments).current_dir(self.0.path()).env_clear().env("KUBECONFIG", self.0.path().join("absent"));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.command(arguments).output().unwrap().into()
    }

    pub fn pipe(&self, input: &[u8], arguments: &[&str]) -> Outcome {
        let mut command = self.command(arguments);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap().into()
    }
}

/// `podfit explain` on a saved cluster of these objects.
pub fn explain(objects: &[Value], arguments: &[&str]) -> Outcome {
    let desk = Desk::new();
    desk.write("cluster.json", list(objects));
    desk.run(&[&["explain", "-f", "cluster.json"], arguments].concat())
}

pub fn list(objects: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

/// The object as an API server would return it.
pub fn stored(object: Value) -> Value {
    let metadata = json!({"uid": format!("uid-{}", name(&object)), "creationTimestamp": "2026-03-09T08:00:00Z"});
    merged(object, &json!({"metadata": metadata}))
}
