//! Unpacked support bundles, which hold much that is no Kubernetes object beside the lists that are.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

/// Where troubleshoot.sh and OpenShift's must-gather put the objects.
const FOLDERS_OF_OBJECTS: [&str; 3] = ["cluster-resources", "cluster-scoped-resources", "namespaces"];
/// An object or a list has one of these keys near its start.
const KEYS: [&str; 3] = ["apiVersion", "metadata", "items"];
const HEAD_BYTES: u64 = 4096;

/// Takes out of one folder's files those that are to be passed over. In any other folder than a bundle's there are
/// none: a file without objects may be one that was cut off, and is a fault.
pub fn take_strangers(folder: &Path, files: &mut Vec<PathBuf>) -> Vec<PathBuf> {
    let is_in = |file: &Path, names: &[&str]| {
        let from_folder = file.strip_prefix(folder.parent().unwrap_or(folder)).unwrap_or(file);
        from_folder.iter().any(|part| names.iter().any(|name| part == *name))
    };
    // Any repository may have a folder named `namespaces`.
    let is_bundle = files.iter().any(|file| is_in(file, &FOLDERS_OF_OBJECTS[..2]));
    files.extract_if(.., |file| is_bundle && !(is_in(file, &FOLDERS_OF_OBJECTS) && may_hold_objects(file))).collect()
}

/// A file that cannot be read is kept, so that its fault is told.
fn may_hold_objects(path: &Path) -> bool {
    let mut head = Vec::new();
    let is_read = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)).is_ok();
    let head = String::from_utf8_lossy(&head).replace(['"', '\0'], "");
    !is_read || KEYS.iter().any(|key| head.contains(&format!("{key}:")))
}
