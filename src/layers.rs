//! Holds the modules to their order, so that none imports itself by way of another.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use walkdir::WalkDir;

/// Each may import only from those before it.
const LAYERS: [&str; 15] = [
    "testing",
    "api",
    "k8s",
    "cluster",
    "scheduler",
    "simulation",
    "text",
    "diagnosis",
    "explainer",
    "workloads",
    "plan",
    "sources",
    "render",
    "controller",
    "cli",
];
/// These and those before them have no client, no clock and no `async`.
const LAST_PURE: &str = "plan";

/// The text of each top-level module's files.
fn sources() -> BTreeMap<String, Vec<(String, String)>> {
    let (root, mut modules) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), BTreeMap::<_, Vec<_>>::new());
    for file in WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path()) {
        let path = file.strip_prefix(&root).unwrap().to_string_lossy().into_owned();
        let module = path.split(['/', '\\', '.']).next().unwrap().to_owned();
        if path.ends_with(".rs") && !["lib", "main", "bin", "layers"].contains(&module.as_str()) {
            modules.entry(module).or_default().push((path, fs::read_to_string(&file).unwrap()));
        }
    }
    modules
}

/// The top-level modules that follow `crate::`, alone or in a group.
fn imports(code: &str) -> BTreeSet<&str> {
    let mut imported = BTreeSet::new();
    let is_in_comment = |at: usize| code[..at].rsplit('\n').next().is_some_and(|line| line.contains("//"));
    let paths = code.match_indices("crate::").filter(|(at, _)| !is_in_comment(*at));
    for rest in paths.map(|(at, prefix)| &code[at + prefix.len()..]) {
        let (mut depth, mut starts) = (0, vec![0]);
        for (at, mark) in rest.char_indices().take_while(|_| rest.starts_with('{')) {
            depth += i32::from(mark == '{') - i32::from(mark == '}');
            match (depth, mark) {
                (0, _) => break,
                (1, '{' | ',') => starts.push(at + 1),
                _ => {}
            }
        }
        let words = starts
            .into_iter()
            .filter_map(|start| rest[start..].trim_start().split(|mark: char| !mark.is_alphanumeric()).next());
        imported.extend(words.filter(|word| !word.is_empty()));
    }
    imported
}

fn layer(module: &str) -> usize {
    LAYERS.iter().position(|layer| *layer == module).unwrap_or_else(|| panic!("{module} has no place in LAYERS"))
}

#[test]
fn groups_of_imports_are_read_to_their_first_names() {
    assert_eq!(
        imports("use crate::{api::{A, B}, k8s::C};\n// crate::cli\ncrate::text::own(x)"),
        ["api", "k8s", "text"].into()
    );
}

#[test]
fn a_module_imports_only_from_those_before_it() {
    for (module, files) in sources() {
        for (path, code) in &files {
            let later: Vec<_> = imports(code).into_iter().filter(|other| layer(other) > layer(&module)).collect();
            assert!(later.is_empty(), "{path} imports {later:?}");
        }
    }
}

#[test]
fn analysis_has_no_clock_and_no_client() {
    for (path, code) in
        sources().into_iter().filter(|(module, _)| layer(module) <= layer(LAST_PURE)).flat_map(|(_, files)| files)
    {
        for impure in ["Timestamp::now", "Instant::now", "async fn", "kube::Client", "std::fs"] {
            let outside_tests = code.split("#[cfg(test)]").next().unwrap_or_default();
            assert!(!outside_tests.contains(impure) || path.contains("test"), "{path} uses {impure}");
        }
    }
}
