//! Changes to a pod's spec. They find their target by name, so one edit suits both a pod and its template.

use serde_json::json;

use crate::{
    cluster::{HostPort, Resource},
    k8s::Quantity,
    k8s::{Labels, Operator, PodSpec, Requirement, Requirements, Str, Taint, Toleration},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// Takes the effective request `from` one amount `to` another.
    Requests {
        resource: Resource,
        from: i64,
        to: i64,
        cuts: Vec<Cut>,
        is_typo: bool,
    },
    Tolerate {
        taint: Taint,
        replaces: Option<Toleration>,
    },
    Reselect {
        from: Requirement,
        to: Requirement,
    },
    Unselect(Requirement),
    SoftenSpread {
        key: Str,
    },
    HonorTaints {
        key: Str,
    },
    LowerMinDomains {
        key: Str,
        to: i32,
    },
    Retopologize {
        from: Str,
        to: Str,
    },
    SoftenAffinity {
        is_anti: bool,
        term: usize,
        key: Str,
    },
    /// Corrects one label that a pod affinity term asks for.
    Relabel {
        term: usize,
        from: Requirement,
        to: Requirement,
    },
    /// `home` is the pod's own namespace, which a term covers only while it lists none.
    WidenAffinity {
        term: usize,
        namespace: Str,
        home: Str,
    },
    DropHostPort(HostPort),
    Priority {
        class: Str,
    },
    LiftGates,
    Scheduler(Str),
    Claim {
        from: Str,
        to: Str,
    },
}

/// A new request for one container, or for the pod as a whole.
#[derive(Clone, Debug, PartialEq)]
pub struct Cut {
    pub container: Option<Str>,
    pub request: Quantity,
    pub limit: Option<Quantity>,
}

impl Edit {
    /// Returns whether the spec had all that the edit changes.
    pub fn apply(&self, spec: &mut PodSpec) -> bool {
        let before = spec.clone();
        let mut rules = spec.topology_spread_constraints.iter_mut().filter(|rule| rule.is_required());
        match self {
            Self::Requests { resource, cuts, .. } => {
                return cuts.iter().all(|cut| cut.apply(spec, resource));
            }
            Self::Tolerate { taint, replaces } => {
                match spec.tolerations.iter_mut().find(|each| is_same(each, replaces.as_ref())) {
                    Some(old) => *old = Toleration::of(taint),
                    None => spec.tolerations.push(Toleration::of(taint)),
                }
            }
            Self::Reselect { from, to } => reselect(spec, from, Some(to)),
            Self::Unselect(requirement) => reselect(spec, requirement, None),
            Self::SoftenSpread { key } => {
                if let Some(rule) = rules.find(|rule| rule.topology_key == *key) {
                    // The API allows minDomains only with DoNotSchedule.
                    (rule.when_unsatisfiable, rule.min_domains) = ("ScheduleAnyway".into(), None);
                }
                // It also allows one constraint for each key and mode.
                let mut seen = foldhash::HashSet::default();
                spec.topology_spread_constraints
                    .retain(|rule| seen.insert((rule.topology_key.clone(), rule.is_required())));
            }
            Self::HonorTaints { key } => {
                rules.filter(|rule| rule.topology_key == *key).for_each(|rule| rule.node_taints_policy = "Honor".into())
            }
            Self::LowerMinDomains { key, to } => {
                rules.filter(|rule| rule.topology_key == *key).for_each(|rule| rule.min_domains = Some(*to))
            }
            Self::Retopologize { from, to } => {
                let terms = spec.affinity.pod_affinity.required.iter_mut().map(|term| &mut term.topology_key);
                rules
                    .map(|rule| &mut rule.topology_key)
                    .chain(terms)
                    .filter(|key| *key == from)
                    .for_each(|key| *key = to.clone());
            }
            Self::SoftenAffinity { is_anti, term, key } => {
                let rules =
                    if *is_anti { &mut spec.affinity.pod_anti_affinity } else { &mut spec.affinity.pod_affinity };
                if rules.required.get(*term).is_some_and(|term| term.topology_key == *key) {
                    rules.preferred.push(json!({"weight": 100, "podAffinityTerm": rules.required.remove(*term)}));
                }
            }
            Self::Relabel { term, from, to } => {
                let term = spec.affinity.pod_affinity.required.get_mut(*term);
                if let Some(selector) = term.and_then(|term| term.label_selector.as_mut()) {
                    replace_label(&mut selector.match_labels, from, Some(to));
                    selector
                        .match_expressions
                        .iter_mut()
                        .filter(|each| *each == from)
                        .for_each(|each| *each = to.clone());
                }
            }
            Self::WidenAffinity { term, namespace, home } => {
                if let Some(term) = spec.affinity.pod_affinity.required.get_mut(*term) {
                    let is_implicit = term.namespaces.is_empty() && term.namespace_selector.is_none();
                    term.namespaces.extend(is_implicit.then(|| home.clone()).into_iter().chain([namespace.clone()]));
                }
            }
            Self::DropHostPort(port) => {
                let ports = spec.all_containers_mut().flat_map(|container| &mut container.ports);
                ports.filter(|each| HostPort::of(each) == *port).for_each(|each| each.host_port = 0);
            }
            // Admission derives the other two from the class, and refuses values that differ.
            Self::Priority { class } => {
                (spec.priority_class_name, spec.priority, spec.preemption_policy) =
                    (class.clone(), None, Str::default())
            }
            Self::LiftGates => spec.scheduling_gates.clear(),
            Self::Scheduler(name) => spec.scheduler_name = name.clone(),
            Self::Claim { from, to } => {
                let sources = spec.volumes.iter_mut().filter_map(|volume| volume.persistent_volume_claim.as_mut());
                sources.filter(|source| source.claim_name == *from).for_each(|source| source.claim_name = to.clone());
            }
        }
        *spec != before
    }
}

/// A template may leave out the operator that a stored pod has.
fn is_same(toleration: &Toleration, other: Option<&Toleration>) -> bool {
    other.is_some_and(|other| {
        (&toleration.key, &toleration.value, &toleration.effect) == (&other.key, &other.value, &other.effect)
    })
}

impl Cut {
    pub fn apply(&self, spec: &mut PodSpec, resource: &Resource) -> bool {
        let target: Option<&mut Requirements> = match &self.container {
            Some(name) => spec.all_containers_mut().find(|each| each.name == *name).map(|each| &mut each.resources),
            None => Some(&mut spec.resources),
        };
        let Some(target) = target else { return false };
        target.requests.insert(resource.name().into(), self.request);
        if let Some(limit) = self.limit {
            target.limits.insert(resource.name().into(), limit);
        }
        true
    }
}

fn replace_label(wanted: &mut Labels, from: &Requirement, to: Option<&Requirement>) {
    if from.operator == Operator::In && wanted.get(&from.key).is_some_and(|value| from.values == [value.clone()]) {
        wanted.remove(&from.key);
        wanted.extend(to.and_then(|to| Some((to.key.clone(), to.values.first()?.clone()))));
    }
}

/// Replaces a requirement, or drops it, in the node selector and in every affinity term.
fn reselect(spec: &mut PodSpec, from: &Requirement, to: Option<&Requirement>) {
    replace_label(&mut spec.node_selector, from, to);
    let required = &mut spec.affinity.node_affinity.required;
    let mut matches_all = false;
    for term in
        required.iter_mut().flat_map(|required| &mut required.node_selector_terms).filter(|term| !term.is_empty())
    {
        for list in [&mut term.match_expressions, &mut term.match_fields] {
            *list = list.iter().filter_map(|each| if each == from { to } else { Some(each) }).cloned().collect();
        }
        matches_all |= term.is_empty();
    }
    // An empty term matches no node, where what is meant is every node.
    if matches_all {
        *required = None;
    }
}
