//! Files, folders and standard input.

mod bundle;

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use indicatif::ProgressBar;
use itertools::Itertools;
use walkdir::WalkDir;

use super::{
    Entry, Fault, LoadedCluster, decode,
    limits::{INPUT_TOO_LARGE, MAX_INPUT_BYTES},
    saved::Saved,
};
use crate::text::{counted, printable};

const FILES_NAMED: usize = 8;
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

#[derive(Debug, thiserror::Error)]
#[error("{input}: {fault}")]
pub struct Error {
    input: String,
    fault: Fault,
}

impl Error {
    fn new(path: &Path, fault: impl Into<Fault>) -> Self {
        let input = if is_standard_input(path) { "standard input".to_owned() } else { path.display().to_string() };
        Self { input, fault: fault.into() }
    }
}

pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// Reads a saved cluster, and says what it passed over. `progress` counts bytes.
pub fn read_saved(
    paths: &[PathBuf],
    namespace: &str,
    progress: &ProgressBar,
) -> Result<(LoadedCluster, Vec<String>), Error> {
    let (mut files, mut strangers) = (Vec::new(), Vec::new());
    for path in paths {
        let mut found = files_at(path)?;
        if path.is_dir() {
            let taken = bundle::take_strangers(path, &mut found);
            strangers.extend(taken.iter().map(|file| file.strip_prefix(path).unwrap_or(file).display().to_string()));
        }
        files.extend(found);
    }
    let mut saved = Saved::default();
    read(&files, namespace, progress, None, &mut |entry| saved.add(entry))?;
    let passed_over = passed_over(saved.logs, &strangers);
    let mut reading = saved.finish();
    reading.cluster.coverage.may_lack_neighbours |= paths.iter().any(|path| is_partial_cluster_dump(path));
    Ok((reading, passed_over))
}

fn passed_over(logs: usize, files: &[String]) -> Vec<String> {
    let more = (files.len() > FILES_NAMED).then(|| format!("and {} more", files.len() - FILES_NAMED));
    let names = files.iter().take(FILES_NAMED).chain(&more).map(|name| printable(name)).join(", ");
    let logs = (logs > 0).then(|| format!("passed over {} in the dump", counted(logs, "container log")));
    logs.into_iter()
        .chain((!files.is_empty()).then(|| format!("passed over the bundle's other files: {names}")))
        .collect()
}

pub(super) fn read(
    paths: &[PathBuf],
    namespace: &str,
    progress: &ProgressBar,
    mut inspect: Option<&mut decode::Inspect<'_>>,
    take: &mut dyn FnMut(Entry),
) -> Result<(), Error> {
    let mut files = Vec::new();
    for path in paths {
        files.extend(files_at(path)?);
    }
    let size_of = |path: &PathBuf| fs::metadata(path).map_or(0, |file| file.len());
    if let Some(large) = files.iter().find(|path| size_of(path) > MAX_INPUT_BYTES) {
        return Err(Error::new(large, Fault(INPUT_TOO_LARGE.into())));
    }
    progress.set_length(files.iter().map(size_of).sum());
    files.iter().try_for_each(|path| {
        let inspect = inspect.as_deref_mut();
        let outcome = match is_standard_input(path) {
            true => decode::read(progress.wrap_read(io::stdin()), namespace, inspect, take),
            false => (File::open(path).map_err(Fault::from))
                .and_then(|file| decode::read(progress.wrap_read(file), namespace, inspect, take)),
        };
        outcome.map_err(|fault| Error::new(path, fault))
    })
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if is_standard_input(path) || !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_hidden =
        |entry: &walkdir::DirEntry| entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut files = Vec::new();
    for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(|entry| !is_hidden(entry)) {
        let file = entry.map_err(|error| Error::new(path, io::Error::from(error)))?.into_path();
        let is_wanted =
            file.extension().is_some_and(|own| EXTENSIONS.iter().any(|each| own.eq_ignore_ascii_case(each)));
        if is_wanted && file.is_file() {
            files.push(file);
        }
    }
    if files.is_empty() {
        Err(Error::new(path, Fault("it holds no .json, .yaml or .yml file".into())))
    } else {
        Ok(files)
    }
}

/// Without `--all-namespaces`, `kubectl cluster-info dump` saves kube-system and one other namespace.
fn is_partial_cluster_dump(path: &Path) -> bool {
    let has = |name: &str| EXTENSIONS.iter().any(|extension| path.join(name).with_extension(extension).is_file());
    has("nodes") && has("kube-system/pods") && !has("kube-public/pods")
}
