//! What the controllers and the scheduler end up with after some changes. Pure.
//!
//! A [`Fork`] is a changed copy of the model in which workload controllers make and remove pods, evictions count
//! budgets down, and pods are placed by the real filters. It knows neither the order in which pods reach the scheduler
//! nor every score, so [`Trials`] runs the same operations in a fixed few orders, and only what holds in all is a proof.

mod binding;
mod budgets;
mod claims;
mod controllers;
mod disruption;
mod edit;
mod fork;
mod history;
mod machines;
mod new_pods;
mod nodes;
mod operation;
mod order;
mod prices;
mod provisioning;
mod queue;
mod release;
mod release_outcome;
mod scheduling;
mod scores;
mod trials;

pub use self::{
    budgets::{EvictionBlocked, budgets_over},
    claims::create_for_hypothetical_pods,
    controllers::{Progress, template_owner},
    disruption::{Successor, successor_of},
    edit::{Cut, Edit},
    fork::Fork,
    history::{Departure, Displaced, Victim},
    machines::{Machine, is_sound, machines},
    new_pods::pinned_node,
    operation::{Failure, Operation, Size},
    prices::{has_accelerators, is_accelerator, price_of},
    provisioning::Provisioning,
    release::{Manner, Release, Released, TooManyReplicas, autoscaler_of},
    release_outcome::ReleaseOutcome,
    trials::Trials,
};
