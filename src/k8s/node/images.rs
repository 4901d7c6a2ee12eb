//! The images that a node lists. They sway the scheduler, and are many, so each name is kept as a hash.

use std::hash::Hasher;

use serde::{Deserialize, Serialize};
use smol_str::format_smolstr;

use crate::k8s::Str;

/// Marks a name that a snapshot holds as its hash. No image's name can start so.
const HASHED: char = '#';

/// Each name's hash with the image's size in bytes, sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<Listed>", into = "Vec<Listed>")]
pub struct NodeImages(Box<[(u64, u64)]>);

lean! {
    pub struct Listed {
        pub names: Option<Vec<Str>>,
        pub size_bytes: u64,
    }
}

impl NodeImages {
    /// As the scheduler looks it up: by the name as the pod writes it, with `latest` for no tag.
    pub fn size_of(&self, image: &str) -> Option<u64> {
        if self.0.is_empty() {
            return None;
        }
        let has_tag = image.rfind(':') > image.rfind('/');
        let wanted = if has_tag { hash(image) } else { hash(&format!("{image}:latest")) };
        let position = self.0.binary_search_by_key(&wanted, |(name, _)| *name).ok()?;
        Some(self.0[position].1)
    }
}

impl From<Vec<Listed>> for NodeImages {
    fn from(listed: Vec<Listed>) -> Self {
        let mut images = Vec::new();
        for image in listed {
            for name in image.names.unwrap_or_default() {
                let stored = name.strip_prefix(HASHED).and_then(|digits| u64::from_str_radix(digits, 16).ok());
                images.push((stored.unwrap_or_else(|| hash(&name)), image.size_bytes));
            }
        }
        images.sort_unstable();
        Self(images.into())
    }
}

impl From<NodeImages> for Vec<Listed> {
    fn from(images: NodeImages) -> Self {
        let listed = |&(name, size_bytes): &(u64, u64)| Listed {
            names: Some(vec![format_smolstr!("{HASHED}{name:x}")]),
            size_bytes,
        };
        images.0.iter().map(listed).collect()
    }
}

fn hash(name: &str) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(name.as_bytes());
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_is_found_by_its_name_also_after_a_snapshot() {
        let listed = r#"[{"names": ["host:5000/web:latest", "db@sha256:ab"], "sizeBytes": 7}, {"names": null}]"#;
        let read: NodeImages = serde_json::from_str(listed).unwrap();
        let saved: NodeImages = serde_json::from_str(&serde_json::to_string(&read).unwrap()).unwrap();
        assert_eq!(saved, read);
        let sizes = ["host:5000/web", "db@sha256:ab", "host:5000/web:2"].map(|image| saved.size_of(image));
        assert_eq!(sizes, [Some(7), Some(7), None]);
    }
}
