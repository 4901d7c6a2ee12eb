//! Files, folders and standard input.

mod bundle;

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use indicatif::ProgressBar;
use itertools::Itertools;
use walkdir::WalkDir;

use self::bundle::Bundle;
use super::{
    Entry, Fault, LoadedCluster,
    decode::{self, Origin},
    limits::{INPUT_TOO_LARGE, MAX_INPUT_BYTES},
    saved::Saved,
};
use crate::{cluster::Access, k8s::Kind, text::printable};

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

/// Reads a saved cluster, and gives warnings of what it passed over. `progress` counts bytes.
pub fn read_saved(
    paths: &[PathBuf],
    namespace: &str,
    progress: &ProgressBar,
) -> Result<(LoadedCluster, Vec<String>), Error> {
    let mut reader =
        SavedReader { namespace, progress, saved: Saved::default(), others: Vec::new(), damaged: Vec::new() };
    for (path, files) in find(paths, progress)? {
        let places: Vec<_> = files.iter().map(|file| below(path.parent().unwrap_or(path), file).to_owned()).collect();
        let bundle = if path.is_dir() { places.iter().find_map(|place| Bundle::marked_by(place)) } else { None };
        reader.saved.leaves_out_namespaces |=
            bundle.is_some_and(Bundle::leaves_out_namespaces) || is_partial_cluster_dump(path);
        for (file, place) in files.iter().zip(&places) {
            let name = printable(&below(path, file).to_string_lossy());
            match bundle {
                Some(bundle) if bundle.has_objects_in(place) => reader.read_in_bundle(bundle, file, place, name),
                Some(_) => reader.others.push(name),
                None => {
                    let origin = Origin { namespace, may_be_empty: path.is_dir(), ..Origin::default() };
                    let take = &mut |entry| reader.saved.add(entry);
                    read_file(file, origin, progress, None, take).map_err(|fault| Error::new(file, fault))?;
                }
            }
        }
    }
    Ok(reader.finish())
}

struct SavedReader<'a> {
    namespace: &'a str,
    progress: &'a ProgressBar,
    saved: Saved,
    /// The files of a bundle that hold nothing that podfit reads.
    others: Vec<String>,
    /// Those that do, and could not be read: each with a kind that it holds, and its fault.
    damaged: Vec<(Kind, String)>,
}

impl SavedReader<'_> {
    /// Nobody can mend a bundle or ask for it again, so no file of it is an error.
    fn read_in_bundle(&mut self, bundle: Bundle, file: &Path, place: &Path, name: String) {
        let promised = bundle::kind_by_name(place);
        let origin = Origin {
            namespace: self.namespace,
            kind: promised,
            may_be_empty: size_of(file) > 0,
            has_null_as_text: bundle == Bundle::Rancher,
        };
        let mut kinds = BTreeSet::new();
        let mut take = |entry| {
            if let Entry::Object(object) = &entry {
                kinds.insert(object.kind());
            }
            self.saved.add(entry);
        };
        let Err(fault) = read_file(file, origin, self.progress, None, &mut take) else { return };
        if kinds.is_empty() {
            kinds.extend(promised);
        }
        self.damaged.extend(kinds.iter().map(|kind| (*kind, format!("{name}: {fault}"))));
        if kinds.is_empty() {
            self.others.push(name);
        }
    }

    fn finish(self) -> (LoadedCluster, Vec<String>) {
        let mut warnings = self.saved.warnings();
        if !self.others.is_empty() {
            let mut names = self.others.iter().take(FILES_NAMED).join(", ");
            if self.others.len() > FILES_NAMED {
                names += &format!(", and {} more", self.others.len() - FILES_NAMED);
            }
            warnings.push(format!("passed over the bundle's other files: {names}"));
        }
        let mut loaded = self.saved.finish();
        for (kind, fault) in &self.damaged {
            loaded.cluster.coverage.set(*kind, Access::Damaged);
            warnings.push(format!("not all {} could be read: {fault}", kind.api().plural));
        }
        (loaded, warnings)
    }
}

/// As in kubectl, a folder may have files that are empty or all comments.
pub(super) fn read_manifests(
    paths: &[PathBuf],
    namespace: &str,
    progress: &ProgressBar,
    inspect: &mut decode::Inspect<'_>,
    take: &mut dyn FnMut(Entry),
) -> Result<(), Error> {
    for (path, files) in find(paths, progress)? {
        let origin = Origin { namespace, may_be_empty: path.is_dir(), ..Origin::default() };
        for file in &files {
            read_file(file, origin, progress, Some(inspect), take).map_err(|fault| Error::new(file, fault))?;
        }
    }
    Ok(())
}

fn read_file(
    file: &Path,
    origin: Origin<'_>,
    progress: &ProgressBar,
    inspect: Option<&mut decode::Inspect<'_>>,
    take: &mut dyn FnMut(Entry),
) -> Result<(), Fault> {
    if is_standard_input(file) {
        return decode::read(progress.wrap_read(io::stdin()), origin, inspect, take);
    }
    if size_of(file) > MAX_INPUT_BYTES {
        return Err(Fault(INPUT_TOO_LARGE.into()));
    }
    decode::read(progress.wrap_read(File::open(file)?), origin, inspect, take)
}

/// The files that each path stands for. Their size is the length of `progress`.
fn find<'a>(paths: &'a [PathBuf], progress: &ProgressBar) -> Result<Vec<(&'a Path, Vec<PathBuf>)>, Error> {
    let mut found = Vec::new();
    for path in paths {
        found.push((path.as_path(), files_at(path)?));
    }
    progress.set_length(found.iter().flat_map(|(_, files)| files).map(|file| size_of(file)).sum());
    Ok(found)
}

fn size_of(file: &Path) -> u64 {
    fs::metadata(file).map_or(0, |file| file.len())
}

fn below<'a>(folder: &Path, file: &'a Path) -> &'a Path {
    file.strip_prefix(folder).unwrap_or(file)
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
        Err(Error::new(path, Fault("it holds no .json, .yaml or .yml file. Unpack any archive first".into())))
    } else {
        Ok(files)
    }
}

/// Without `--all-namespaces`, `kubectl cluster-info dump` saves kube-system and one other namespace.
fn is_partial_cluster_dump(path: &Path) -> bool {
    let has = |name: &str| EXTENSIONS.iter().any(|extension| path.join(name).with_extension(extension).is_file());
    has("nodes") && has("kube-system/pods") && !has("kube-public/pods")
}
