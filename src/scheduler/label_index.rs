//! Finds the objects whose topology may include a node, without trying each on every node.

use foldhash::HashMap;
use itertools::Itertools;

use crate::k8s::{LabelSelector, Labels, NodeSelector, Operator, Requirement};

type Label<'a> = (&'a str, &'a str);

/// Each item is filed under the rarest of the labels that a node must have for it.
pub struct LabelIndex<'a, T> {
    keys: Vec<&'a str>,
    filed: HashMap<Label<'a>, Vec<T>>,
    unfiled: Vec<T>,
}

impl<'a, T> LabelIndex<'a, T> {
    pub fn new(items: impl IntoIterator<Item = T>, required_labels: impl Fn(&T) -> Vec<Label<'a>>) -> Self {
        let items: Vec<_> = items.into_iter().map(|item| (required_labels(&item), item)).collect();
        let mut uses: HashMap<Label<'a>, usize> = HashMap::default();
        items.iter().flat_map(|(labels, _)| labels).for_each(|label| *uses.entry(*label).or_default() += 1);
        let (mut filed, mut unfiled): (HashMap<_, Vec<_>>, _) = (HashMap::default(), Vec::new());
        for (labels, item) in items {
            match labels.into_iter().min_by_key(|label| uses.get(label)) {
                Some(rarest) => filed.entry(rarest).or_default().push(item),
                None => unfiled.push(item),
            }
        }
        Self { keys: filed.keys().map(|(key, _)| *key).sorted().dedup().collect(), filed, unfiled }
    }

    /// Lists that hold every item which a node with these labels may meet. Each is in the order given.
    pub fn near<'s>(&'s self, labels: &'s Labels) -> impl Iterator<Item = &'s [T]> {
        let index: &'s HashMap<Label<'s>, Vec<T>> = &self.filed;
        let filed = self.keys.iter().filter_map(move |key| index.get(&(*key, labels.get(*key)?.as_str())));
        [&self.unfiled].into_iter().chain(filed).map(Vec::as_slice)
    }
}

pub fn required_by_nodes(selector: Option<&NodeSelector>) -> Vec<Label<'_>> {
    match selector.map(|selector| selector.node_selector_terms.as_slice()) {
        Some([only]) => only.match_expressions.iter().filter_map(only_value).collect(),
        _ => Vec::new(),
    }
}

pub fn required_by_labels(selector: &LabelSelector) -> Vec<Label<'_>> {
    let labels = selector.match_labels.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    labels.chain(selector.match_expressions.iter().filter_map(only_value)).collect()
}

fn only_value(wanted: &Requirement) -> Option<Label<'_>> {
    let [value] = wanted.values.as_slice() else { return None };
    (wanted.operator == Operator::In).then_some((&wanted.key, value))
}
