//! Why the API server would refuse a pod or a claim, and what ends the refusal.

use super::{Formatter, Text, listed, own, public, text};
use crate::{
    cluster::{Bound, BrokenBound, DownWebhook, Refusal},
    k8s::{Kind, SecurityCheck, Str},
};

impl Formatter<'_> {
    /// A clause that follows "The API server would refuse the pod:".
    pub fn refusal(&self, refusal: &Refusal) -> Text {
        let f = self;
        match refusal {
            Refusal::NoSuch { kind, name } => text!(f, "there is no {} {}", kind.api().name, own(name)),
            Refusal::RequestAboveLimit { container, resource } => {
                text!(f, "container {} requests more {} than its limit", own(container), public(resource))
            }
            Refusal::OutsideLimitRange { range, resource, broken } => {
                text!(f, "LimitRange {} {}", own(range), outside(f, resource, broken))
            }
            Refusal::QuotaExceeded(excess) => text!(
                f,
                "ResourceQuota {} allows {} of {}, {} is in use, and it needs {} more",
                own(&excess.quota),
                excess.hard,
                own(&excess.entry),
                excess.used,
                excess.requested
            ),
            Refusal::QuotaNeedsValue { quota, entry } => {
                text!(f, "ResourceQuota {} needs every container to set {}", own(quota), own(entry))
            }
            Refusal::SelectorConflict { runtime_class, key } => {
                text!(f, "its selector on {} contradicts RuntimeClass {}", own(key), public(runtime_class))
            }
            Refusal::PodSecurity { level, failed } => text!(
                f,
                "the namespace enforces Pod Security level {}, and the pod has {}",
                <&str>::from(*level),
                listed(failed.iter().map(|check| security_words(*check).0))
            ),
            Refusal::WebhookDown(webhook) if webhook.is_left_over => {
                let service = f.object("Service", &webhook.service);
                text!(f, "webhook {} fails closed, and {} or its pods are gone", public(&webhook.name), service)
            }
            Refusal::WebhookDown(webhook) => {
                let server = match &webhook.server {
                    _ if webhook.is_own => "this workload, which serves it,".into(),
                    Some(server) => text!(f, "its server, {},", f.owner(server)),
                    None => f.object("Service", &webhook.service),
                };
                text!(f, "webhook {} fails closed, and {} has no ready pod", public(&webhook.name), server)
            }
        }
    }

    /// What to do about it, as advice that nothing has proved.
    pub fn refusal_remedy(&self, refusal: &Refusal) -> Text {
        let f = self;
        match refusal {
            Refusal::NoSuch { kind, name } => {
                let place = (*kind == Kind::ServiceAccount).then(|| text!(f, " in namespace {}", f.home()));
                text!(f, "Create {} {}{}, or name one that exists.", kind.api().name, own(name), place)
            }
            Refusal::RequestAboveLimit { container, resource } => {
                let (container, resource) = (own(container), public(resource));
                text!(f, "Give container {} a {} limit of at least its request.", container, resource)
            }
            Refusal::OutsideLimitRange { range, resource, broken } => {
                let setting = within(f, resource, broken);
                text!(f, "Give {} {}, or widen LimitRange {}.", each(broken), setting, own(range))
            }
            Refusal::QuotaExceeded(excess) => {
                let least = excess.used.plus(excess.requested);
                text!(f, "Raise {} of ResourceQuota {} to at least {}.", own(&excess.entry), own(&excess.quota), least)
            }
            Refusal::QuotaNeedsValue { entry, .. } => {
                text!(f, "Set {} in every container, or in a LimitRange's defaults.", own(entry))
            }
            Refusal::SelectorConflict { key, .. } => {
                text!(f, "Take {} out of the nodeSelector.", own(key))
            }
            Refusal::PodSecurity { failed, .. } => {
                let changes = listed(failed.iter().map(|check| security_words(*check).1));
                let other_way = "Or lower the namespace's Pod Security level.";
                text!(f, "In the pod's spec and securityContext, {}. {}", changes, other_way)
            }
            Refusal::WebhookDown(webhook) => keeping_up(f, webhook),
        }
    }
}

fn each(broken: &BrokenBound) -> &'static str {
    match broken.per.as_str() {
        "Container" => "each container",
        "Pod" => "each pod",
        _ => "each claim",
    }
}

fn outside(f: &Formatter<'_>, resource: &Str, broken: &BrokenBound) -> Text {
    let BrokenBound { bound, request, limit, .. } = *broken;
    let found = match (bound, request, limit) {
        (Bound::Min | Bound::Ratio, None, _) => "it sets no request".into(),
        (Bound::Max | Bound::Ratio, _, None) => "it sets no limit".into(),
        (Bound::Ratio, Some(request), Some(limit)) => {
            text!(f, "it has a request of {} and a limit of {}", request, limit)
        }
        (Bound::Min, Some(request), _) => text!(f, "it has {}", request.min(limit.unwrap_or(request))),
        (Bound::Max, _, Some(limit)) => text!(f, "it has {}", limit.max(request.unwrap_or(limit))),
    };
    text!(f, "demands of {} {}, and {}", each(broken), within(f, resource, broken), found)
}

fn within(f: &Formatter<'_>, resource: &Str, broken: &BrokenBound) -> Text {
    let (resource, value) = (public(resource), broken.value);
    match broken.bound {
        Bound::Min => text!(f, "a request of at least {} {}", value, resource),
        Bound::Max if broken.per == "PersistentVolumeClaim" => text!(f, "a request of at most {} {}", value, resource),
        Bound::Max => text!(f, "a limit of at most {} {}", value, resource),
        Bound::Ratio => {
            let times = public((value.millis() as f64 / 1000.0).to_string());
            text!(f, "a {} request, with a limit of at most {} times that", resource, times)
        }
    }
}

fn keeping_up(f: &Formatter<'_>, webhook: &DownWebhook) -> Text {
    let configuration = f.group(webhook.kind.api().name, &webhook.configuration);
    if webhook.is_left_over {
        text!(f, "Install the webhook's server again or, if it was removed on purpose, delete {}.", configuration)
    } else if webhook.is_own {
        let other_way = "or run a second replica on another node";
        text!(f, "Exempt namespace {} with a namespaceSelector in {}, {}.", f.home(), configuration, other_way)
    } else {
        text!(f, "Keep a pod of the webhook's server ready, or set failurePolicy to Ignore in {}.", configuration)
    }
}

/// What a pod that fails the check has, and what makes it pass.
fn security_words(check: SecurityCheck) -> (&'static str, &'static str) {
    use SecurityCheck::*;
    match check {
        Privileged => ("a privileged container", "remove privileged"),
        HostProcess => ("a Windows host process", "remove hostProcess"),
        HostNamespaces => ("host namespaces", "remove hostNetwork, hostPID and hostIPC"),
        HostPorts => ("a host port", "remove each hostPort"),
        HostPathVolumes => ("a hostPath volume", "remove the hostPath volumes"),
        HostProbes => ("a probe or hook that calls another host", "remove host from probes and hooks"),
        AddedCapabilities => ("capabilities beyond the default ones", "remove those of capabilities.add"),
        AppArmor => ("an unconfined AppArmor profile", "use the AppArmor profile RuntimeDefault"),
        SeLinux => ("its own SELinux type, user or role", "remove seLinuxOptions"),
        ProcMount => ("an unmasked /proc", "remove procMount"),
        SeccompUnconfined => ("an unconfined seccomp profile", "use the seccomp profile RuntimeDefault"),
        Sysctls => ("an unsafe sysctl", "remove the unsafe sysctls"),
        VolumeTypes => ("a volume of a restricted type", "mount NFS and disks through claims"),
        PrivilegeEscalation => ("privilege escalation allowed", "set allowPrivilegeEscalation: false"),
        Capabilities => ("unrestricted capabilities", "set capabilities to drop: [ALL]"),
        RunAsNonRoot => ("no runAsNonRoot", "set runAsNonRoot: true"),
        RunAsUser => ("runAsUser 0", "set a runAsUser other than 0"),
        SeccompProfile => ("no seccompProfile", "set seccompProfile.type: RuntimeDefault"),
    }
}
