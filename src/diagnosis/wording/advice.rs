//! Advice that cannot be replayed.

use super::{Formatter, text::sentence, uncertainties};
use crate::{
    diagnosis::{
        autoscalers::{Evidence, Provider},
        finding::PluginState,
        remedies::Advice,
    },
    k8s::{DEFAULT_SCHEDULER, HOSTNAME_LABEL, Str, TaintPurpose},
    scheduler::{ClaimProblem, DeviceProblem},
};

impl Formatter<'_> {
    pub fn advice(&self, advice: &Advice) -> String {
        sentence(&match advice {
            Advice::Wait => "Wait: what is under way will place the pod.".to_owned(),
            Advice::AwaitAutoscaler { provider, group } => format!(
                "See whether {} grows {} within a minute or two. If it does not, its log says why.",
                provider.subject(),
                self.group(provider.group_noun(), group)
            ),
            Advice::ProvideMatchingNode(wanted) => format!("Add a node with {}, or label one that qualifies.", self.requirement(wanted)),
            Advice::Unstick(pod) => format!("Find what keeps {} from going: a finalizer, or a kubelet that is down.", self.other_pod(pod)),
            Advice::Supply(uncertainty) => uncertainties::cure(uncertainty),
            Advice::FixManifest => "Correct that part of the manifest.".to_owned(),
            Advice::AddFirstNode => "Add a node. If machines are running, read their kubelets' logs to see why they do not join.".to_owned(),
            Advice::AddWorkers => "Add worker nodes. The existing ones are kept for the system.".to_owned(),
            Advice::AddNodeWhere(place) if place.iter().any(|wanted| wanted.key == HOSTNAME_LABEL) => {
                format!("Bring back {}, which holds the volume.", self.volume_place(place))
            }
            Advice::AddNodeWhere(place) => format!("Add a node with {}, where the volume is.", self.requirements(place)),
            Advice::MoveData => {
                "Copy the data, from a snapshot or a backup, into a new claim where the pod can run. Keep the old claim until the copy is checked.".to_owned()
            }
            Advice::RepairIfStuck { node } => format!(
                "If {} is not ready ten minutes after it joined, check its kubelet, its network plugin and its other agents.",
                self.that_node(node)
            ),
            Advice::RepairNode { node, purpose } => {
                let node = self.node(node);
                match purpose {
                    TaintPurpose::Startup => format!("Find the agent or controller that has not finished setting up {node}. It removes the taint itself."),
                    TaintPurpose::Removal => format!("Replace {node}, which is on its way out."),
                    _ => format!("Repair or replace {node}. The taint goes by itself once the node is healthy."),
                }
            }
            Advice::FixClaim { claim, problem, class } => claim_advice(claim, problem, class.as_ref()),
            Advice::FixProvisioner { claim, provisioner } => {
                format!("Check that {provisioner} is installed and running, and read its log and the events of claim {claim}.")
            }
            Advice::ProvideVolume { claim, class } => {
                format!("Provide a volume or more capacity of class {class} for claim {claim}, where the pod can run.")
            }
            Advice::ReleaseVolume => "Stop the pod that holds the volume, or give this pod a volume of its own.".to_owned(),
            Advice::OfferResource { resource, plugin, has_similar } => {
                let name = resource.name();
                match plugin {
                    _ if resource.is_huge_pages() => format!("Reserve {name} on the nodes and restart their kubelets, or request a size that they have."),
                    _ if *has_similar => format!("Request a resource that the nodes do offer, or set their device plugin up to publish {name}."),
                    None => format!("Let the pod go to the nodes that offer {name}, or add such nodes where it may run."),
                    Some(PluginState::NotFound) => format!("Install the device plugin for {name}, on nodes that have the hardware."),
                    Some(PluginState::Running(_)) => format!("Read the device plugin's log, and check that the nodes have the hardware and driver for {name}."),
                    Some(_) => format!("Get the device plugin for {name} running on the nodes that have the hardware."),
                }
            }
            Advice::FixDeviceClaim { claim, problem } => device_advice(claim, problem),
            Advice::StartCompanion => "Get the pod that the affinity asks for running first.".to_owned(),
            Advice::AskQueue => "Free or raise the quota of the pod's Kueue queue. Kueue lifts the gate itself.".to_owned(),
            Advice::LiftGate => "Check the controller that owns the gate. It is the one to lift it.".to_owned(),
            Advice::StartScheduler { name } if name == DEFAULT_SCHEDULER => "Check that kube-scheduler is running, holds its Lease and reaches the API server.".to_owned(),
            Advice::StartScheduler { name } => format!("Start scheduler {name}, or remove schedulerName to use the default one."),
            Advice::ReadSchedulerLog => "Read the scheduler's log around this error. The pod passes every default filter.".to_owned(),
            Advice::AskExtender => "Take the scheduler's message to whoever runs that extender or plugin. No default filter objects.".to_owned(),
            Advice::RestartScheduler => {
                "Leave the pod as it is. Check etcd's health and the scheduler's profile, then restart the scheduler to rebuild its cache.".to_owned()
            }
            Advice::TolerateNodePool { pool, taint } => {
                format!("Tolerate {}, if the pod belongs in {}.", self.taint(taint), self.group("NodePool", pool))
            }
            Advice::FixAutoscaler { provider, evidence } => self.autoscaler_advice(*provider, evidence),
        })
    }

    fn autoscaler_advice(&self, provider: Provider, evidence: &Evidence) -> String {
        let group = |name| self.group(provider.group_noun(), name);
        match evidence {
            Evidence::StaleSince(_) => "Check that cluster-autoscaler is running, and that its cloud credentials work.".to_owned(),
            Evidence::NoGroups { .. } => {
                "Give the node groups the tags that the autoscaler's --node-group-auto-discovery flag names, or correct the flag. Check its region too.".to_owned()
            }
            Evidence::NoReadyPool { pool: None } => "Create a NodePool.".to_owned(),
            Evidence::NoReadyPool { pool: Some((pool, _)) } => format!("Make {} ready: look at its conditions and its node class.", group(pool)),
            Evidence::Ignores(_) => "Raise the pod's priority to the autoscaler's cutoff, if it should bring up nodes.".to_owned(),
            Evidence::NoGroupFits(_) => "Widen a NodePool's requirements, or add a NodePool that suits the pod.".to_owned(),
            Evidence::NotAutoscaled { pool } => format!("Put {} under the autoscaler.", self.group("pool", pool)),
            Evidence::Backoff { group: name, .. } => {
                format!("Find out from the cloud why {} cannot grow (quota, capacity, addresses), or allow other machine types or zones.", group(name))
            }
            Evidence::AtMaximum { group: name, size } => format!("Raise the maximum size of {} above {size}.", group(name)),
            Evidence::AtPoolLimit { pool, resource, limit, .. } => {
                format!("Raise spec.limits.{resource} of {} above {limit}, by at least one whole node.", group(pool))
            }
            Evidence::ClusterUnhealthy => "Repair or remove the unready nodes, so that the autoscaler resumes.".to_owned(),
            _ => format!("Raise the limit that {}'s event on the pod names.", provider.subject()),
        }
    }
}

fn claim_advice(claim: &str, problem: &ClaimProblem, class: Option<&Str>) -> String {
    let class = class.map_or_else(|| "one that exists".to_owned(), Str::to_string);
    match problem {
        ClaimProblem::Missing => {
            format!("Create claim {claim} in the pod's namespace, or correct its name in the pod.")
        }
        ClaimProblem::EphemeralNotCreated => {
            "Read the pod's events for a quota or a refusal, and check kube-controller-manager.".to_owned()
        }
        ClaimProblem::NotOwned => {
            "Rename the pod or its ephemeral volume, so that the claim gets a name of its own.".to_owned()
        }
        ClaimProblem::Lost { .. } => format!(
            "Create the PersistentVolume of claim {claim} again from its disk, or restore a backup into a new claim."
        ),
        ClaimProblem::Deleting => format!(
            "Let the deletion of claim {claim} finish, which takes every pod that uses it to go. Then create it again."
        ),
        ClaimProblem::NoClass => {
            format!("Set the storageClassName of claim {claim} to {class}, or mark a storage class as the default.")
        }
        ClaimProblem::ClassMissing { class: missing } => {
            format!(
                "Create storage class {missing}, or recreate the unbound claim {claim} with storageClassName {class}."
            )
        }
        ClaimProblem::HalfBound { .. } | ClaimProblem::Unbound { .. } => {
            format!(
                "Check that the volume which claim {claim} names exists, is free, and has its class, size and access modes."
            )
        }
    }
}

fn device_advice(claim: &str, problem: &DeviceProblem) -> String {
    match problem {
        DeviceProblem::Missing => format!("Create ResourceClaim {claim}, or correct its name in the pod."),
        DeviceProblem::NotCreated { template } => {
            format!("Check that ResourceClaimTemplate {template} exists in the pod's namespace.")
        }
        DeviceProblem::Deleting | DeviceProblem::NotOwned => {
            format!("Recreate the pod, with a claim of its own in place of {claim}.")
        }
        DeviceProblem::ClassMissing { class } => {
            format!("Install the driver that provides DeviceClass {class}, or correct the name in claim {claim}.")
        }
        DeviceProblem::AllocatedElsewhere => format!(
            "Let the pod go to the node that holds the devices of claim {claim}, or give it a claim of its own."
        ),
        DeviceProblem::Short { wanted, suitable, .. } if suitable >= wanted => {
            "Stop a pod that holds such devices, or add a node that has them.".to_owned()
        }
        DeviceProblem::Short { class, in_class: 0, .. } => {
            format!(
                "Check that the driver for DeviceClass {class} runs and publishes ResourceSlices, or add a node with such devices."
            )
        }
        DeviceProblem::PoolInvalid | DeviceProblem::PoolIncomplete => {
            "Check the device driver that publishes the node's ResourceSlices.".to_owned()
        }
        DeviceProblem::SelectorFails { missing } => {
            format!("Make the selector of claim {claim} test that a device has {missing} before it reads it.")
        }
        _ => format!(
            "Ask for less in claim {claim} (its count, selectors or constraints), or add a node with such devices."
        ),
    }
}
