//! Why a device claim cannot be met, and what to do about it.

use crate::{
    k8s::Quantity,
    scheduler::{BrokenPool, DeviceProblem, Obstacle, Obstruction, PoolFault},
    text::{Formatter, Text, clock, counted, own, public, text, when},
};

/// Extended resources have no claim until the pod has a node.
fn subject(f: &Formatter<'_>, claim: &str) -> Text {
    if claim.is_empty() { "the pod".into() } else { text!(f, "device claim {}", own(claim)) }
}

pub fn problem(f: &Formatter<'_>, claim: &str, problem: &DeviceProblem) -> Text {
    let what = match problem {
        DeviceProblem::Missing => "does not exist".into(),
        DeviceProblem::NotCreated { template } => text!(f, "has not been made from template {}", own(template)),
        DeviceProblem::Deleting => "is being deleted".into(),
        DeviceProblem::NotOwned => "belongs to another pod".into(),
        DeviceProblem::ClassMissing { class } => {
            text!(f, "asks for device class {}, which does not exist", public(class))
        }
        DeviceProblem::AllocatedElsewhere => "already has its devices on another node".into(),
        DeviceProblem::Short { request, class, wanted, in_class, suitable, free } => {
            let offer = if in_class < wanted {
                text!(f, "the node has {}", in_class)
            } else if suitable < wanted {
                text!(f, "{} of the node's {} pass its selectors", suitable, in_class)
            } else {
                text!(f, "{} of the node's {} suitable ones are free", free, suitable)
            };
            let devices = counted(*wanted, "device");
            text!(f, "wants {} of class {} for {}, and {}", devices, public(class), own(request), offer)
        }
        DeviceProblem::Obstructed(obstruction) => obstructed(f, obstruction),
        DeviceProblem::PoolPassedOver(pool) => text!(f, "cannot use {}", broken(f, pool)),
        DeviceProblem::PoolAborts(pool) => text!(f, "ends the scheduler's attempt at {}", broken(f, pool)),
        DeviceProblem::NotTogether => {
            "has requests and constraints that the node's devices cannot meet together".into()
        }
        DeviceProblem::BindingFailed { device, condition } => {
            text!(f, "has device {}, which reports {}", own(device), public(condition))
        }
        DeviceProblem::BindingTimedOut { device, condition, since } => {
            text!(
                f,
                "has timed out: device {} has not reported {} since {}",
                own(device),
                public(condition),
                clock(*since)
            )
        }
        DeviceProblem::LeftOver => "is left over from an earlier attempt to place the pod".into(),
        DeviceProblem::Unreferenced => "has devices that take CPU or memory, and no container names it".into(),
        DeviceProblem::PodLevelTooSmall { resource, needed, requested } => {
            text!(f, "brings the pod to {} {}, above its pod-level request of {}", needed, public(resource), requested)
        }
        DeviceProblem::SelectorFails { missing } => {
            text!(f, "has a selector that fails on a device without {}", own(missing))
        }
        DeviceProblem::TooMany { wanted } => text!(f, "wants {} devices, more than one claim can hold", wanted),
        DeviceProblem::AllUnderBrokenConstraint => "wants all devices, and they break its constraint".into(),
    };
    subject(f, claim).then(&what)
}

fn obstructed(f: &Formatter<'_>, obstruction: &Obstruction) -> Text {
    let Obstruction { request, wanted, usable, device, obstacle, is_by_own_devices } = obstruction;
    let why = match obstacle {
        Obstacle::Taint { taint, rule } => {
            let rule = rule.as_ref().map(|rule| text!(f, " from {}", f.group("DeviceTaintRule", rule)));
            text!(f, "has {}{}, which is not tolerated", f.taint(taint), rule)
        }
        Obstacle::Counter { set, counter, left, .. } if *left < Quantity::default() => {
            text!(
                f,
                "is in a pool whose {} are overdrawn by {} in {}",
                public(counter),
                Quantity::default().minus(*left),
                f.group("counter set", set)
            )
        }
        Obstacle::Counter { set, counter, needed, left } => {
            text!(
                f,
                "needs {} {}, and {} has {} left",
                needed,
                public(counter),
                f.group("counter set", set),
                remainder(f, *left)
            )
        }
        Obstacle::Incompatible { set } => {
            text!(f, "has no compatibility group in common with those in use on {}", f.group("counter set", set))
        }
        Obstacle::Capacity { name, needed, left, total } => {
            text!(f, "has {} of {} {} left, and the request takes {}", remainder(f, *left), total, public(name), needed)
        }
        Obstacle::NeverEnough { name, most: None, .. } => text!(f, "has no capacity named {}", own(name)),
        Obstacle::NeverEnough { name, asked, most: Some(most) } => {
            text!(f, "gives at most {} {} to one request, and {} is asked", most, public(name), asked)
        }
    };
    let outcome: Text = if *is_by_own_devices {
        "cannot have all its devices together: beside the others,".into()
    } else if *wanted == 1 {
        text!(f, "gets no device for {}:", own(request))
    } else {
        text!(f, "gets {} of {} devices for {}:", usable, wanted, own(request))
    };
    text!(f, "{} {} {}", outcome, f.group("device", device), why)
}

fn remainder(f: &Formatter<'_>, left: Quantity) -> Text {
    if left > Quantity::default() { f.say(left) } else { "none".into() }
}

fn broken(f: &Formatter<'_>, BrokenPool { driver, pool, fault }: &BrokenPool) -> Text {
    let fault = match fault {
        PoolFault::Incomplete { slices, announced } => {
            text!(f, "has {} and announces {}", counted(*slices, "ResourceSlice"), announced)
        }
        PoolFault::DeviceTwice(device) => text!(f, "lists {} twice", f.group("device", device)),
        PoolFault::CounterSetTwice(set) => text!(f, "lists {} twice", f.group("counter set", set)),
        PoolFault::UnknownCounter { device, name } => {
            text!(f, "lacks {} that {} consumes", f.group("counter", name), f.group("device", device))
        }
    };
    text!(f, "{} of driver {}, which {}", f.group("pool", pool), public(driver), fault)
}

/// Empty where the cause's own headline says as much.
pub fn headline(f: &Formatter<'_>, problem: &DeviceProblem) -> Text {
    match problem {
        DeviceProblem::Short { wanted, free, .. } => {
            text!(f, "needs {}, {} can be had", counted(*wanted, "device"), free)
        }
        DeviceProblem::Obstructed(obstruction) => match &obstruction.obstacle {
            Obstacle::Taint { .. } => "its devices are tainted".into(),
            Obstacle::Counter { counter: name, needed, left, .. } | Obstacle::Capacity { name, needed, left, .. }
                if *needed > Quantity::default() =>
            {
                text!(f, "needs {} {} of a device, {} left", needed, public(name), remainder(f, *left))
            }
            Obstacle::NeverEnough { name, asked, .. } => text!(f, "no device gives {} {}", asked, own(name)),
            _ => Text::default(),
        },
        DeviceProblem::PoolPassedOver(pool) | DeviceProblem::PoolAborts(pool) => {
            let state = if matches!(pool.fault, PoolFault::Incomplete { .. }) { "incomplete" } else { "invalid" };
            text!(f, "a pool of {} is {}", public(&pool.driver), state)
        }
        DeviceProblem::BindingFailed { condition, .. } => text!(f, "its device reports {}", public(condition)),
        DeviceProblem::BindingTimedOut { condition, .. } => text!(f, "its device never reported {}", public(condition)),
        _ => Text::default(),
    }
}

pub fn advice(f: &Formatter<'_>, name: &str, problem: &DeviceProblem) -> Text {
    let claim = own(name);
    match problem {
        DeviceProblem::Missing => text!(f, "Create ResourceClaim {}, or correct its name in the pod.", claim),
        DeviceProblem::NotCreated { template } => {
            text!(f, "Check that ResourceClaimTemplate {} exists in the pod's namespace.", own(template))
        }
        DeviceProblem::Deleting | DeviceProblem::NotOwned => {
            text!(f, "Recreate the pod, with a claim of its own in place of {}.", claim)
        }
        DeviceProblem::ClassMissing { class } => {
            text!(
                f,
                "Install the driver that provides DeviceClass {}, or correct the name in claim {}.",
                public(class),
                claim
            )
        }
        DeviceProblem::AllocatedElsewhere => {
            text!(
                f,
                "Let the pod go to the node that holds the devices of claim {}, or give it a claim of its own.",
                claim
            )
        }
        DeviceProblem::Short { wanted, suitable, .. } if suitable >= wanted => {
            "Stop a pod that holds such devices, or add a node that has them.".into()
        }
        DeviceProblem::Short { class, in_class: 0, .. } => text!(
            f,
            "Check that the driver for DeviceClass {} runs and publishes ResourceSlices, or add a node with such devices.",
            public(class)
        ),
        DeviceProblem::Obstructed(obstruction) if !obstruction.is_by_own_devices => {
            past_obstacle(f, name, &obstruction.obstacle)
        }
        DeviceProblem::PoolPassedOver(pool) | DeviceProblem::PoolAborts(pool) => text!(
            f,
            "Read the log of driver {}, which publishes {}, and restart it if the pool stays so.",
            public(&pool.driver),
            f.group("pool", &pool.pool)
        ),
        DeviceProblem::BindingFailed { .. } | DeviceProblem::BindingTimedOut { .. } => text!(
            f,
            "Read the status of claim {} and the driver's log. The scheduler frees the claim and tries again, unless another pod reserves it.",
            claim
        ),
        DeviceProblem::LeftOver => text!(f, "Delete ResourceClaim {} if the scheduler does not.", claim),
        DeviceProblem::Unreferenced => {
            text!(f, "Name the pod's entry for claim {} under resources.claims of the container that uses it.", claim)
        }
        DeviceProblem::PodLevelTooSmall { resource, needed, .. } => {
            text!(f, "Raise the pod-level request of {} to {}.", public(resource), needed)
        }
        DeviceProblem::SelectorFails { missing } => {
            text!(f, "Make the selector of claim {} test that a device has {} before it reads it.", claim, own(missing))
        }
        _ if name.is_empty() => "Request fewer devices, or add a node that has more.".into(),
        _ => text!(
            f,
            "Ask for less in claim {} (its count, selectors or constraints), or add a node with such devices.",
            claim
        ),
    }
}

fn past_obstacle(f: &Formatter<'_>, claim: &str, obstacle: &Obstacle) -> Text {
    // An extended resource is a bare count, with no tolerations, selectors or capacities to change.
    let or_in_claim = |change: Text| when(!claim.is_empty(), text!(f, ", or {} in claim {}", change, own(claim)));
    match obstacle {
        Obstacle::Taint { rule: Some(rule), .. } => {
            text!(
                f,
                "Delete {} once the device may be used again{}.",
                f.group("DeviceTaintRule", rule),
                or_in_claim("tolerate the taint".into())
            )
        }
        Obstacle::Taint { .. } => {
            text!(f, "Mend what made the driver taint the device{}.", or_in_claim("tolerate the taint".into()))
        }
        Obstacle::Counter { counter, left, .. } if *left > Quantity::default() => {
            let smaller = or_in_claim(text!(f, "select a partition of at most {} {}", left, public(counter)));
            text!(f, "Stop a pod that holds a partition of that device, or add a node with such devices{}.", smaller)
        }
        Obstacle::Counter { .. } | Obstacle::Incompatible { .. } => {
            "Stop a pod that holds a partition of that device, or add a node with such devices.".into()
        }
        Obstacle::Capacity { name, left, .. } => {
            let smaller =
                when(*left > Quantity::default(), or_in_claim(text!(f, "request at most {} {}", left, public(name))));
            text!(f, "Stop a pod that shares the device, or add a node with such devices{}.", smaller)
        }
        Obstacle::NeverEnough { name, most: Some(most), .. } => {
            text!(
                f,
                "Request at most {} {} in claim {}, or add a node with larger devices.",
                most,
                public(name),
                own(claim)
            )
        }
        Obstacle::NeverEnough { name, most: None, .. } => {
            text!(
                f,
                "Correct the capacity {} in claim {}: it must be written as the ResourceSlice has it.",
                own(name),
                own(claim)
            )
        }
    }
}
