//! Imports go one way: each topic of the crate uses only those before it.

use std::fs;
use std::path::{Path, PathBuf};

/// The topics from the bottom up, each with the names that the crate's root exports from it.
const LAYERS: [&[&str]; 13] = [
    &["util", "Error", "Job", "Result"],
    &["numeric"],
    &["data", "Alphabet", "Ending", "Marks", "Name", "Sample", "Symbol", "Trie"],
    &["formats"],
    &["model", "Backoff", "Edge", "Model", "Pdfa", "Row", "StateId"],
    &["stats"],
    &["learn"],
    &["classify"],
    &["probe"],
    &["pac"],
    &["certify"],
    &["detect"],
    &["predict"],
];

fn layer(name: &str) -> usize {
    let found = LAYERS.iter().position(|names| names.contains(&name));
    found.unwrap_or_else(|| panic!("{name} is in no layer"))
}

/// The first name of each path that starts with `crate::`, comments aside.
fn imports(source: &str) -> Vec<String> {
    let code: String = source.lines().filter_map(|line| line.split("//").next()).collect();
    let first = |path: &str| {
        path.trim_start().chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect()
    };
    let names = |path: &str| match path.strip_prefix('{') {
        Some(group) => group[..group.find('}').unwrap()].split(',').map(first).collect(),
        None => vec![first(path)],
    };
    code.split("crate::").skip(1).flat_map(names).filter(|name: &String| !name.is_empty()).collect()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn imports_are_found_in_paths_and_groups() {
    let source = "use crate::{Job,\n Pdfa};\n// crate::pac\nlet x = crate::learn::MAX_STATES;";
    assert_eq!(imports(source), ["Job", "Pdfa", "learn"]);
}

#[test]
fn no_topic_imports_a_later_one() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in files(&root).into_iter().filter(|file| !file.ends_with("src/lib.rs")) {
        let topic = file.strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap();
        for name in imports(&fs::read_to_string(&file).unwrap()) {
            assert!(layer(&name) <= layer(topic), "{} imports {name}", file.display());
        }
    }
}
