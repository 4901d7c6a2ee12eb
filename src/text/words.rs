//! Words that are put together once, before it is known who will read them.

use super::{Audience, Formatter, Text};
use crate::k8s::Pod;

/// One thing, as it is said to each audience.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Words {
    operator: Text,
    tenant: Text,
}

/// A formatter for each audience of one pod.
pub struct Readers<'a> {
    operator: Formatter<'a>,
    tenant: Formatter<'a>,
}

impl Words {
    pub fn to(&self, reader: &Formatter<'_>) -> &Text {
        if reader.is_redacted() { &self.tenant } else { &self.operator }
    }
}

impl<'a> Readers<'a> {
    pub fn of(pod: &'a Pod) -> Self {
        Self {
            operator: Formatter::for_pod(pod, Audience::Operator),
            tenant: Formatter::for_pod(pod, Audience::Tenant),
        }
    }

    /// For what is about no pod.
    pub fn of_cluster() -> Self {
        Self { operator: Formatter::new("", Audience::Operator), tenant: Formatter::new("", Audience::Tenant) }
    }

    pub fn words(&self, say: impl Fn(&Formatter<'_>) -> Text) -> Words {
        Words { operator: say(&self.operator), tenant: say(&self.tenant) }
    }

    pub fn sentence(&self, say: impl Fn(&Formatter<'_>) -> Text) -> Words {
        self.words(|reader| say(reader).sentence())
    }
}
