//! What the controllers, the scheduler and the kubelets end up with after some changes. Pure, and without a verdict.
//!
//! A [`Fork`] is a changed copy of the model in which workload controllers make and remove pods, evictions count
//! budgets down, and pods are placed by the real filters. A [`Scenario`] plays changes on one, in one [`Course`].

mod binding;
mod budgets;
mod claims;
mod controllers;
mod course;
mod disruption;
mod drain;
mod edit;
mod fork;
mod fresh_nodes;
mod history;
mod machines;
mod manifests;
mod new_pods;
mod node_offer;
mod node_ring;
mod nodes;
mod obstacles;
mod operation;
mod operators;
mod outage;
mod owners;
mod pod_autoscalers;
mod prices;
mod queue;
mod release;
mod scale_up;
mod scenario;
mod scheduling;
mod scores;
mod startup;
mod templates;
mod upgrade;
mod validation;

pub use self::{
    budgets::{BudgetCounts, EvictionBlocked, budgets_over},
    claims::{claims_of, create_for_hypothetical_pods},
    controllers::Progress,
    course::Course,
    disruption::{Successor, successor_of},
    edit::{Cut, Edit},
    fork::{Fork, Unplaced},
    fresh_nodes::FreshNodes,
    history::{Departure, Displaced, Victim},
    machines::{Machine, is_sound, machines},
    manifests::{Release, Released, Role, TooManyReplicas},
    new_pods::{SIMULATED_NODE, SIMULATED_POD, pinned_node},
    node_offer::{Autoscaler, NodeOffer},
    nodes::with_all_daemons,
    obstacles::{BlockedEviction, NotReplaced, NotStarted},
    operation::{Impossible, Operation, Size},
    operators::{Operator, belongs_to_node},
    outage::long_wait_for_eviction,
    owners::{is_counted, owner_of, owner_of_placed, template_owner},
    pod_autoscalers::{autoscaler_of, target_of},
    prices::{has_accelerators, is_accelerator, price_of},
    scenario::{Change, Scenario},
    templates::next_like,
    upgrade::Strategy,
    validation::Invalid,
};
