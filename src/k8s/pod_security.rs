//! The Pod Security Standards. A pod is checked as it is decoded, and only the checks that it fails are kept.

use serde::{Deserialize, Serialize};

use super::{Container, PodSpec, Str, Volume};

/// What a container runtime grants unless told otherwise.
const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
/// Releases add to this list and the next, so the newest never refuses too much.
const SAFE_SYSCTLS: [&str; 14] = [
    "kernel.shm_rmid_forced",
    "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_local_reserved_ports",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv4.tcp_fin_timeout",
    "net.ipv4.tcp_keepalive_intvl",
    "net.ipv4.tcp_keepalive_probes",
    "net.ipv4.tcp_keepalive_time",
    "net.ipv4.tcp_notsent_lowat",
    "net.ipv4.tcp_rmem",
    "net.ipv4.tcp_slow_start_after_idle",
    "net.ipv4.tcp_syncookies",
    "net.ipv4.tcp_wmem",
];
const SELINUX_TYPES: [&str; 5] = ["", "container_t", "container_init_t", "container_kvm_t", "container_engine_t"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum SecurityLevel {
    Baseline,
    Restricted,
}

/// One control of the standards. Snapshots hold these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum SecurityCheck {
    Privileged,
    HostProcess,
    HostNamespaces,
    HostPorts,
    HostPathVolumes,
    HostProbes,
    AddedCapabilities,
    AppArmor,
    SeLinux,
    ProcMount,
    SeccompUnconfined,
    Sysctls,
    // Those from here on are of the level restricted.
    VolumeTypes,
    PrivilegeEscalation,
    Capabilities,
    RunAsNonRoot,
    RunAsUser,
    SeccompProfile,
}

impl SecurityCheck {
    /// The lowest level that has it.
    pub fn level(self) -> SecurityLevel {
        if self < Self::VolumeTypes { SecurityLevel::Baseline } else { SecurityLevel::Restricted }
    }

    /// The minor release that brought it.
    pub fn since(self) -> u32 {
        match self {
            Self::PrivilegeEscalation => 8,
            Self::SeccompProfile | Self::SeccompUnconfined => 19,
            Self::Capabilities => 22,
            Self::RunAsUser => 23,
            Self::HostProbes => 34,
            _ => 0,
        }
    }
}

lean! {
    /// Of a pod or a container: each fills the fields that it has.
    pub struct SecurityContext {
        pub privileged: bool,
        pub allow_privilege_escalation: Option<bool>,
        pub run_as_non_root: Option<bool>,
        pub run_as_user: Option<i64>,
        pub proc_mount: Str,
        pub capabilities: Capabilities,
        pub seccomp_profile: Option<SecurityProfile>,
        pub app_armor_profile: Option<SecurityProfile>,
        pub se_linux_options: SeLinuxOptions,
        pub windows_options: WindowsOptions,
        pub sysctls: Vec<super::Named>,
    }

    pub struct Capabilities {
        pub add: Vec<Str>,
        pub drop: Vec<Str>,
    }

    pub struct SecurityProfile {
        pub r#type: Str,
    }

    pub struct SeLinuxOptions {
        pub r#type: Str,
        pub user: Str,
        pub role: Str,
    }

    pub struct WindowsOptions {
        pub host_process: bool,
    }

    /// A probe, or a lifecycle hook.
    pub struct Handler {
        pub http_get: Endpoint,
        pub tcp_socket: Endpoint,
    }

    pub struct Endpoint {
        pub host: Str,
    }

    pub struct Lifecycle {
        pub post_start: Handler,
        pub pre_stop: Handler,
    }
}

impl PodSpec {
    /// Puts the result in place of the fields that only these checks read. A pod from a snapshot has its result.
    pub(super) fn check_security(&mut self) {
        if self.podfit_violations.is_none() {
            self.podfit_violations = Some(violations(self));
        }
        (self.security_context, self.os, self.host_pid, self.host_ipc) = (None, None, false, false);
        for container in self.all_containers_mut() {
            (container.security_context, container.lifecycle) = (None, None);
            (container.liveness_probe, container.readiness_probe, container.startup_probe) = (None, None, None);
        }
        for volume in &mut self.volumes {
            volume.other_in_tree = None;
        }
    }
}

/// Those that turn on `hostNetwork` or host ports are left to admission, as a remedy may change these.
fn violations(spec: &PodSpec) -> Vec<SecurityCheck> {
    use SecurityCheck::*;

    let unset = SecurityContext::default();
    let pod = spec.security_context.as_deref().unwrap_or(&unset);
    let containers: Vec<&SecurityContext> =
        spec.all_containers().map(|container| container.security_context.as_deref().unwrap_or(&unset)).collect();
    let in_container = |fails: &dyn Fn(&SecurityContext) -> bool| containers.iter().any(|context| fails(context));
    let anywhere = |fails: &dyn Fn(&SecurityContext) -> bool| fails(pod) || in_container(fails);
    let is_linux = spec.os.as_ref().is_none_or(|os| os.name != "windows");
    let may_be_root = pod.run_as_non_root == Some(false)
        || in_container(&|own| own.run_as_non_root.or(pod.run_as_non_root) != Some(true));

    let checks = [
        (Privileged, in_container(&|own| own.privileged)),
        (HostProcess, anywhere(&|own| own.windows_options.host_process)),
        (HostNamespaces, spec.host_pid || spec.host_ipc),
        (HostPathVolumes, spec.volumes.iter().any(|volume| volume.host_path.is_some())),
        (HostProbes, spec.all_containers().any(calls_another_host)),
        (AddedCapabilities, in_container(&|own| own.capabilities.adds_beyond(&BASELINE_CAPABILITIES))),
        (AppArmor, anywhere(&|own| is_unconfined(own.app_armor_profile.as_ref()))),
        (SeLinux, anywhere(&|own| own.se_linux_options.is_custom())),
        (ProcMount, in_container(&|own| own.proc_mount == "Unmasked")),
        (SeccompUnconfined, anywhere(&|own| is_unconfined(own.seccomp_profile.as_ref()))),
        (Sysctls, pod.sysctls.iter().any(|sysctl| !SAFE_SYSCTLS.contains(&sysctl.name.as_str()))),
        (VolumeTypes, spec.volumes.iter().any(is_in_tree)),
        (PrivilegeEscalation, is_linux && in_container(&|own| own.allow_privilege_escalation != Some(false))),
        (Capabilities, is_linux && in_container(&|own| !own.capabilities.are_minimal())),
        (RunAsNonRoot, may_be_root),
        (RunAsUser, anywhere(&|own| own.run_as_user == Some(0))),
        (
            SeccompProfile,
            is_linux && pod.seccomp_profile.is_none() && in_container(&|own| own.seccomp_profile.is_none()),
        ),
    ];
    checks.into_iter().filter(|(_, fails)| *fails).map(|(check, _)| check).collect()
}

impl Capabilities {
    fn adds_beyond(&self, allowed: &[&str]) -> bool {
        self.add.iter().any(|name| !allowed.contains(&name.as_str()))
    }

    fn are_minimal(&self) -> bool {
        self.drop.iter().any(|name| name == "ALL") && !self.adds_beyond(&["NET_BIND_SERVICE"])
    }
}

impl SeLinuxOptions {
    fn is_custom(&self) -> bool {
        !SELINUX_TYPES.contains(&self.r#type.as_str()) || !self.user.is_empty() || !self.role.is_empty()
    }
}

fn is_unconfined(profile: Option<&SecurityProfile>) -> bool {
    profile.is_some_and(|profile| profile.r#type == "Unconfined")
}

fn is_in_tree(volume: &Volume) -> bool {
    volume.other_in_tree.is_some() || !super::is_default(&volume.disks)
}

fn calls_another_host(container: &Container) -> bool {
    let probes = [&container.liveness_probe, &container.readiness_probe, &container.startup_probe];
    let hooks = container.lifecycle.iter().flat_map(|hooks| [&hooks.post_start, &hooks.pre_stop]);
    let mut handlers = probes.into_iter().filter_map(Option::as_deref).chain(hooks);
    handlers.any(|handler| !handler.http_get.host.is_empty() || !handler.tcp_socket.host.is_empty())
}
