//! The nodes that a change is about, as the user names them.

use std::str::FromStr;

use itertools::Itertools;

use crate::{
    cluster::Cluster,
    diagnosis::similar,
    explainer::parse_selector,
    k8s::{LabelSelector, Str},
};

/// Nodes, as `kubectl drain` takes them.
#[derive(Clone, Debug)]
pub enum Target {
    All,
    Name(Str),
    Selector(String, LabelSelector),
}

#[derive(Debug, thiserror::Error)]
pub enum UnknownNodes {
    #[error("there is no node {name:?}.{}", meant.as_ref().map(|meant| format!(" Did you mean {meant}?")).unwrap_or_default())]
    Name { name: String, meant: Option<Str> },
    #[error("no node matches the selector {0:?}")]
    Selector(String),
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains(['=', '(']) {
            return parse_selector(text).map(|selector| Self::Selector(text.to_owned(), selector));
        }
        // `kubectl get -o name` prints `node/n0`.
        Ok(Self::Name(text.strip_prefix("node/").unwrap_or(text).into()))
    }
}

impl Target {
    /// For an upgrade, which may be of `all`.
    pub fn or_all(text: &str) -> Result<Self, String> {
        if text == "all" { Ok(Self::All) } else { text.parse() }
    }

    /// The names of the nodes, each once. Every target must have some.
    pub fn resolve(targets: &[Self], cluster: &Cluster) -> Result<Vec<Str>, UnknownNodes> {
        let each = targets.iter().map(|target| target.nodes(cluster)).collect::<Result<Vec<_>, _>>()?;
        Ok(each.into_iter().flatten().unique().collect())
    }

    fn nodes(&self, cluster: &Cluster) -> Result<Vec<Str>, UnknownNodes> {
        match self {
            Self::All => Ok(cluster.nodes.iter().map(|node| node.name.clone()).collect()),
            Self::Name(name) if cluster.nodes.named(name).is_some() => Ok(vec![name.clone()]),
            Self::Name(name) => {
                let names = || cluster.nodes.iter().map(|node| &node.name);
                let longer = || names().filter(|known| known.starts_with(name.as_str())).exactly_one().ok();
                Err(UnknownNodes::Name {
                    name: name.to_string(),
                    meant: similar::closest(name, names()).or_else(longer).cloned(),
                })
            }
            Self::Selector(text, selector) => {
                let names = cluster
                    .nodes
                    .iter()
                    .filter(|node| selector.matches(node.labels()))
                    .map(|node| node.name.clone())
                    .collect_vec();
                if names.is_empty() { Err(UnknownNodes::Selector(text.clone())) } else { Ok(names) }
            }
        }
    }
}
