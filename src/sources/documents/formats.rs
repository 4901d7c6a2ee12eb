//! Tells from its start what an input is.

/// YAML in flow style opens with a brace too, but seldom quotes its first key.
pub fn is_json(opening: &str) -> bool {
    let mut marks = opening.chars().filter(|mark| !mark.is_whitespace() && *mark != '[');
    marks.next() == Some('{') && matches!(marks.next(), Some('"' | '}') | None)
}

/// By the marks of gzip, zip, zstd, xz, bzip2, 7z and tar.
pub fn is_archive(head: &[u8]) -> bool {
    let marks: [&[u8]; 6] = [b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh", b"7z\xbc\xaf"];
    marks.iter().any(|mark| head.starts_with(mark)) || head.get(256..262) == Some(b"\0ustar")
}

pub fn output_for_people(opening: &str) -> Option<String> {
    let what = match opening.split_whitespace().next()? {
        "NAME" | "NAMESPACE" | "LAST" => "kubectl's table output",
        "Name:" => "the output of kubectl describe",
        _ => return None,
    };
    let line: String = opening.trim_start().lines().next()?.chars().take(40).collect();
    Some(format!("line 1 is {line:?}: this is {what}. Save the objects with kubectl get -o yaml or -o json"))
}

/// Whether most of this is one document in flow style, which the parser reads several times more slowly.
pub fn ends_in_flow_document(head: &str) -> bool {
    let last = head.rsplit("\n---").next().filter(|last| last.len() > head.len() / 2).unwrap_or_default();
    let mut lines = last.trim_start_matches("---").lines().map(str::trim_start);
    lines.find(|line| !line.is_empty() && !line.starts_with('#')).is_some_and(|line| line.starts_with(['{', '[']))
}
