//! Holds the modules to their order, so that none imports itself by way of another.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    sync::LazyLock,
};

use regex::Regex;
use walkdir::WalkDir;

/// Each may import only from those before it.
const LAYERS: &[&str] = &[
    "testing",
    "limits",
    "api",
    "k8s",
    "cluster",
    "scheduler",
    "simulation",
    "proof",
    "text",
    "findings",
    "diagnosis",
    "explainer",
    "workloads",
    "wait",
    "plan",
    "audit",
    "sources",
    "render",
    "controller",
    "cli",
];
/// These and those before them have no client, no clock and no `async`.
const LAST_PURE: &str = "audit";

static USE_LINE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^(?:pub )?use ((?:crate|self|super)::[^;]+;)").unwrap());
static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"as \w+|\w+|[{},;*]").unwrap());

type ItemPath = Vec<String>;

/// The text of each top-level module's files.
fn sources() -> BTreeMap<String, Vec<(String, String)>> {
    let (root, mut modules) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), BTreeMap::<_, Vec<_>>::new());
    for file in WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path()) {
        let path = file.strip_prefix(&root).unwrap().to_string_lossy().into_owned();
        let module = path.split(['/', '\\', '.']).next().unwrap().to_owned();
        if path.ends_with(".rs") && !["lib", "main", "bin", "layers", "registry"].contains(&module.as_str()) {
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

/// The file's module, and the whole path of each item of this crate in its `use` lines.
fn used_by(file: &str, code: &str) -> (ItemPath, Vec<ItemPath>) {
    let module: ItemPath = file.trim_end_matches(".rs").split(['/', '\\']).map(str::to_owned).collect();
    let mut used = Vec::new();
    for tree in USE_LINE.captures_iter(code) {
        let (mut path, mut groups) = (module.clone(), Vec::new());
        for token in TOKEN.find_iter(&tree[1]).map(|token| token.as_str()) {
            match token {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                "{" => groups.push(path.len()),
                "," | "}" | ";" => {
                    let prefix = groups.last().copied().unwrap_or_default();
                    used.extend((path.len() > prefix).then(|| path.clone()));
                    groups.pop_if(|_| token == "}");
                    path.truncate(groups.last().copied().unwrap_or_default());
                }
                name if name == "self" || name.starts_with("as ") => {}
                name => path.push(name.to_owned()),
            }
        }
    }
    (module, used)
}

/// Follows an item through the modules that pass it on.
fn defining_module<'a>(modules: &'a BTreeMap<ItemPath, Vec<ItemPath>>, item: &'a [String]) -> &'a [String] {
    let (module, rest) = item.split_at((1..=item.len()).rfind(|end| modules.contains_key(&item[..*end])).unwrap_or(0));
    let passed_on =
        modules.get(module).into_iter().flatten().find(|other| other.last() == rest.first() && *other != item);
    passed_on.map_or(module, |other| defining_module(modules, other))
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
fn a_use_line_is_read_to_whole_paths() {
    let (_, used) =
        used_by("a/b.rs", "use super::{c::{D, E as F}, G};\npub use self::h::*;\nuse crate::i::J;\nuse std::K;");
    assert_eq!(
        Vec::from_iter(used.iter().map(|path| path.join("::"))),
        ["a::c::D", "a::c::E", "a::G", "a::b::h::*", "i::J"]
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
fn no_module_imports_itself_by_way_of_its_siblings() {
    let files = sources().into_values().flatten().filter(|(path, _)| !path.contains("tests"));
    let modules: BTreeMap<_, _> = files.map(|(path, code)| used_by(&path, &code)).collect();
    let mut edges = BTreeSet::new();
    for (module, used) in modules.iter().flat_map(|(module, all)| all.iter().map(move |used| (module, used))) {
        let source = defining_module(&modules, used);
        let depth = module.iter().zip(source).take_while(|(own, other)| own == other).count();
        edges.extend(module.get(..=depth).zip(source.get(..=depth)));
    }
    // What imports nothing is in no circle, and neither is what nothing imports.
    let is_outside = |edges: &BTreeSet<(_, _)>, (from, to): &(_, _)| {
        edges.iter().all(|(other, _)| other != to) || edges.iter().all(|(_, other)| other != from)
    };
    while let Some(edge) = edges.iter().find(|edge| is_outside(&edges, edge)).copied() {
        edges.remove(&edge);
    }
    assert!(edges.is_empty(), "{edges:?}");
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
