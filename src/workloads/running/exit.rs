//! How a container's run ended, in words that stay the same from one restart to the next.

use crate::{
    api::{Action, WorkloadCause},
    cluster::MEMORY,
    findings::{Advice, errors::Layer},
    k8s::{PodSpec, Quantity, Str, Terminated},
    text::{Text, own, text},
    workloads::{Context, REPORTED, Recorder, commands::kubectl},
};

/// A shell reports a program that a signal ended as 128 and the signal's number.
const SIGNALS: [(i32, &str); 7] = [
    (132, "SIGILL"),
    (134, "SIGABRT"),
    (135, "SIGBUS"),
    (136, "SIGFPE"),
    (137, "SIGKILL"),
    (139, "SIGSEGV"),
    (143, "SIGTERM"),
];

pub struct Exit<'a> {
    pub pod: &'a Str,
    pub spec: &'a PodSpec,
    pub container: &'a Str,
    pub end: &'a Terminated,
    /// The kubelet has made the container again since, so its log is the previous one.
    pub is_restarted: bool,
}

impl Exit<'_> {
    /// States the cause `Crashing`.
    pub fn explain(&self, cx: &Context<'_>, out: &mut Recorder<'_>) {
        if self.end.is_out_of_memory() || self.end.message.contains("OOM-killed") {
            self.out_of_memory(cx, out);
        } else if self.end.never_started() {
            self.never_started(cx, out);
        } else {
            self.exited(cx, out);
        }
    }

    pub fn logs(&self, cx: &Context<'_>) -> Advice {
        let container = format!("--container={}", self.container);
        let flags = if self.is_restarted { vec![container.as_str(), "--previous"] } else { vec![container.as_str()] };
        Advice::new(Action::ReadLogs, text!(cx.f, "Read the log of the last run of container {}.", own(self.container)))
            .command(kubectl(cx.namespace, "logs", &[self.pod], &flags))
    }

    fn exited(&self, cx: &Context<'_>, out: &mut Recorder<'_>) {
        let (f, name, code) = (&cx.f, own(self.container), self.end.exit_code);
        let signal = SIGNALS.iter().find(|(known, _)| *known == code).map(|(_, signal)| text!(f, " ({})", *signal));
        out.cause(WorkloadCause::Crashing, text!(f, "Container {} keeps exiting with code {}{}.", name, code, signal))
            .headline(text!(f, "container {} exits with code {}", name, code))
            .headline(text!(f, "a container exits with code {}", code))
            .blame_unclear_if(code != 0)
            .remedy(self.logs(cx));
        if code == 0 {
            out.also("It is restarted even after a success, so its program must keep running in the foreground.");
        }
    }

    fn out_of_memory(&self, cx: &Context<'_>, out: &mut Recorder<'_>) {
        let (f, name, template) = (&cx.f, own(self.container), cx.template());
        let (detail, advice) = if let Some((whose, limit)) = self.memory_limit() {
            let raise = text!(
                f,
                "Raise the memory limit for container {} above {} in {}, or make it use less.",
                name,
                limit,
                template
            );
            (text!(f, " at {} memory limit of {}.", whose, limit), raise)
        } else {
            let request = text!(
                f,
                "Request the memory that container {} really uses in {}, and give it a limit.",
                name,
                template
            );
            (". It has no memory limit, so its node ran out.".into(), request)
        };
        out.cause(WorkloadCause::Crashing, text!(f, "Container {} keeps being OOM-killed{}", name, detail))
            .headline(text!(f, "container {} runs out of memory", name))
            .headline("a container runs out of memory")
            .recommend(Action::FixConfiguration, advice)
            .remedy(self.logs(cx));
    }

    fn memory_limit(&self) -> Option<(&'static str, Quantity)> {
        let container = self.spec.all_containers().find(|container| container.name == *self.container)?;
        let own = container.resources.limits.get(MEMORY).map(|limit| ("its", *limit));
        own.or(self.spec.resources.limits.get(MEMORY).map(|limit| ("its pod's", *limit)))
    }

    /// Its log is empty, so the runtime's message is all there is.
    fn never_started(&self, cx: &Context<'_>, out: &mut Recorder<'_>) {
        let message = &self.end.message;
        let known = cx.known_of(self.spec, Some(self.container));
        let reading = Layer::Container.read(message, &known.with("nodes", Text::from("its node")));
        let opening = text!(cx.f, "Container {} cannot start", own(self.container));
        // The count of its failures says whether it may pass.
        let outlook = out.found.outlook;
        out.failure(cx, WorkloadCause::Crashing, &opening, &reading, message)
            .better_headline(text!(cx.f, "container {} cannot start", own(self.container)))
            .outlook(outlook)
            .finding(REPORTED, cx.reported("The runtime", message));
    }
}
