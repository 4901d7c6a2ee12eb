//! Words for people: grammar, amounts, names and quotations, and who may read which.
//!
//! A sentence is a [`Text`], which only [`text!`] and the functions here can make. A name becomes part of one through a
//! [`Formatter`], which hides it from a tenant unless the code says whose it is. So redaction never searches finished
//! text, and code that forgets about it hides too much, never too little.

mod amounts;
mod cluster_flags;
mod grammar;
mod names;
mod quotes;
mod refusals;
mod say;
pub mod shell;
mod words;

use foldhash::HashSet;

pub(crate) use self::say::text;
pub use self::{
    amounts::{against, amount, amount_of, clock, exact, noun, span, with_unit},
    cluster_flags::ClusterFlags,
    grammar::{all, counted, first_within, joined, listed, nodes_that, separated, when},
    names::{pod_label, port, selected_by, toleration},
    say::{Say, Text, abridged, clipped, is_unprintable, own, printable, public},
    words::{Readers, Words},
};
use crate::k8s::Pod;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    Operator,
    /// Sees its own namespace, and of the nodes only what its pod mentions.
    Tenant,
}

/// Puts names into words for one audience, about something in one namespace.
pub struct Formatter<'a> {
    namespace: &'a str,
    /// For a tenant: the node names, labels and taints that it knows already.
    mentioned: Option<HashSet<&'a str>>,
}

impl<'a> Formatter<'a> {
    /// For a workload that has no pod.
    pub fn new(namespace: &'a str, audience: Audience) -> Self {
        Self {
            namespace,
            mentioned: (audience == Audience::Tenant).then(|| names::COMMON_KNOWLEDGE.into_iter().collect()),
        }
    }

    pub fn for_pod(pod: &'a Pod, audience: Audience) -> Self {
        let mut formatter = Self::new(&pod.metadata.namespace, audience);
        if let Some(mentioned) = &mut formatter.mentioned {
            mentioned.extend(names::mentioned_by(&pod.spec));
        }
        formatter
    }

    pub fn say(&self, what: impl Say) -> Text {
        what.say(self)
    }

    /// The namespace that the text is about.
    pub fn home(&self) -> Text {
        own(self.namespace)
    }

    pub fn is_redacted(&self) -> bool {
        self.mentioned.is_some()
    }

    /// Whether the audience may see this name, label or taint of a node.
    pub fn may_name(&self, word: &str) -> bool {
        self.mentioned.as_ref().is_none_or(|mentioned| mentioned.contains(word))
    }

    pub fn may_see_into(&self, namespace: &str) -> bool {
        !self.is_redacted() || self.namespace == namespace
    }
}
