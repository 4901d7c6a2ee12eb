//! A saved cluster, ways to vary it, and what podfit says of it.

use std::{
    fs,
    io::Write,
    path::PathBuf,
    process::{Command, Output, Stdio},
};

use serde_json::{Value, json};
use testbed::{
    objects::{items, merged, name, text},
    project_root,
};

pub const PODFIT: &str = env!("CARGO_BIN_EXE_podfit");

#[derive(Clone)]
pub struct Saved {
    pub name: String,
    /// Of the file, without its extension.
    pub path: PathBuf,
    /// With an empty list for each kind that was read and has no object.
    pub objects: Vec<Value>,
}

impl Saved {
    pub fn load(name: &str) -> Self {
        Self::load_from("clusters", name)
    }

    fn load_from(folder: &str, name: &str) -> Self {
        let path = project_root().join("tests/workloads").join(folder).join(name);
        let lines = fs::read_to_string(path.with_extension("json")).unwrap();
        let objects = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        Self { name: name.into(), path, objects }
    }

    pub fn all() -> Vec<Self> {
        Self::all_in("clusters")
    }

    pub fn all_in(folder: &str) -> Vec<Self> {
        let files = fs::read_dir(project_root().join("tests/workloads").join(folder)).unwrap().flatten();
        let mut names: Vec<_> =
            files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned())).collect();
        names.sort();
        names.iter().map(|name| Self::load_from(folder, name)).collect()
    }

    /// Merges the patch into each object of the kind whose name begins so.
    #[track_caller]
    pub fn patched(mut self, kind: &str, prefix: &str, patch: Value) -> Self {
        let chosen: Vec<_> =
            self.objects.iter_mut().filter(|each| each["kind"] == kind && name(each).starts_with(prefix)).collect();
        assert!(!chosen.is_empty(), "{} has no {kind} {prefix}", self.name);
        chosen.into_iter().for_each(|object| *object = merged(object.take(), &patch));
        self
    }

    /// Replaces text wherever it stands.
    #[track_caller]
    pub fn replacing(self, old: &str, new: &str) -> Self {
        let all = json!(self.objects).to_string();
        assert!(all.contains(old), "{} has no {old}", self.name);
        Self { objects: serde_json::from_str(&all.replace(old, new)).unwrap(), ..self }
    }

    /// As if these kinds had not been read.
    pub fn without(mut self, kinds: &[&str]) -> Self {
        self.objects.retain(|object| !kinds.contains(&text(&object["kind"]).trim_end_matches("List")));
        self
    }

    pub fn with(mut self, object: Value) -> Self {
        self.objects.push(object);
        self
    }

    /// Moves the file's clock forward.
    pub fn at(self, time: &str) -> Self {
        self.with(
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "clock", "creationTimestamp": time}}),
        )
    }

    pub fn run(&self, command: &str, arguments: &[&str]) -> Output {
        let mut podfit = Command::new(PODFIT);
        podfit.args([command, "-f", "-"]).args(arguments).env_clear();
        let mut child = podfit.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let lines: String = self.objects.iter().map(|object| format!("{object}\n")).collect();
        child.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
        child.wait_with_output().unwrap()
    }

    #[track_caller]
    pub fn printed(&self, command: &str, arguments: &[&str]) -> String {
        let output = self.run(command, arguments);
        assert!(output.status.success(), "{}: {}", self.name, String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Most queues were recorded within seconds of a job's arrival, and get no time to settle.
    pub fn settle(&self) -> &'static str {
        if self.name.starts_with("kueue-") { "--settle=0s" } else { "--settle=30s" }
    }

    #[track_caller]
    pub fn diagnoses(&self, arguments: &[&str]) -> Vec<Value> {
        let printed = self.printed("status", &[&["-o", "json", self.settle()], arguments].concat());
        items(&serde_json::from_str::<Value>(&printed).unwrap()["items"]).to_vec()
    }

    /// Asserts that the first diagnosis has this cause, and each of these phrases somewhere.
    #[track_caller]
    pub fn gives(&self, cause: &str, phrases: &[&str]) {
        let status = self.diagnoses(&[]).first().map_or(Value::Null, |diagnosis| diagnosis["status"].clone());
        assert_eq!(status["cause"], cause, "{status:#}");
        for phrase in phrases {
            assert!(status.to_string().contains(phrase), "no {phrase:?} in {status:#}");
        }
    }

    #[track_caller]
    pub fn gives_nothing(&self) {
        assert_eq!(self.diagnoses(&[]), [] as [Value; 0]);
    }
}
