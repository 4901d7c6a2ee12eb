//! What podfit costs on a quiet cluster: to start, for each newly pending pod, and in memory.

use std::thread::sleep;
use std::time::Duration;

use testbed::objects::name;

use crate::cluster::Cluster;
use crate::pending::{self, Kind};
use crate::podfit::{Podfit, Program};
use crate::proxy::Proxy;
use crate::report::{Report, SCHEDULER, progress};
use crate::scheduler::Baseline;

const PODS_OF_EACH_KIND: usize = 50;
const PODS_IN_A_CROWD: usize = 200;
/// For podfit to finish with a write that has become visible.
const STRAGGLERS: Duration = Duration::from_millis(100);

pub struct Costs {
    start_seconds: f64,
    peak_mib: f64,
    per_pod: [PodCost; 2],
}

struct PodCost {
    cpu_milliseconds: f64,
    median_delay_milliseconds: f64,
}

pub fn report_start(report: &mut Report, podfit: &Podfit, baseline: &Baseline) {
    let (cpu, peak) = (podfit.process.cpu_time(), podfit.process.peak_mib());
    progress(&format!("starting took {cpu:.1?} of CPU time and {peak:.1} MiB"));
    report.compare("Start to first answer", "s", podfit.start_seconds, SCHEDULER, baseline.start_seconds);
    report.figure("Verdict to diagnosis during an audit", &format!("at most {:.0?}", podfit.delay_during_audit));
}

pub fn measure(podfit: &Podfit) -> Costs {
    let per_pod = Kind::ALL.map(|kind| pod_cost(podfit, kind));
    Costs { start_seconds: podfit.start_seconds, peak_mib: podfit.process.peak_mib(), per_pod }
}

/// Each pod waits alone. Its time runs from before it is made until both diagnoses and the event are written.
fn pod_cost(podfit: &Podfit, kind: Kind) -> PodCost {
    progress(&format!("new pods {}", kind.description()));
    let api = &podfit.cluster.api;
    let (mut diagnoses, mut of_workloads) = (api.watch(pending::DIAGNOSES), api.watch(pending::WORKLOAD_DIAGNOSES));
    let analysis_seconds = || podfit.metric("podfit_analysis_duration_seconds_sum", &[]);
    let (analyses_before, seconds_before) = (podfit.analyses(), analysis_seconds());
    let (mut cpu, mut delays) = (Duration::ZERO, Vec::new());
    for pod in (1..=PODS_OF_EACH_KIND).map(|shape| kind.pod(shape)) {
        let cpu_before = podfit.process.cpu_time();
        let (delay, is_verified) = podfit.time_diagnosis(&pod, kind, &mut diagnoses);
        assert!(is_verified, "no verified remedy for {}", name(&pod));
        of_workloads.find(|diagnosis| diagnosis["spec"]["workloadRef"]["name"] == name(&pod)).expect("a diagnosis");
        sleep(STRAGGLERS);
        cpu += podfit.process.cpu_time() - cpu_before;
        delays.push(delay);
        pending::delete_pods(podfit.cluster, "");
        sleep(4 * STRAGGLERS);
    }
    let (analyses, seconds) = (podfit.analyses() - analyses_before, analysis_seconds() - seconds_before);
    progress(&format!("{PODS_OF_EACH_KIND} pods took {cpu:.2?} of CPU time; {analyses} analyses took {seconds:.2}s"));
    podfit.clear();
    delays.sort();
    PodCost {
        cpu_milliseconds: 1000.0 * cpu.as_secs_f64() / PODS_OF_EACH_KIND as f64,
        median_delay_milliseconds: 1000.0 * delays[PODS_OF_EACH_KIND / 2].as_secs_f64(),
    }
}

/// The pods stay, so each remedy is proved with all the earlier ones competing for the room.
pub fn report_crowd(report: &mut Report, podfit: &Podfit, baseline: &Baseline) {
    for kind in Kind::ALL {
        progress(&format!("a crowd of pods {}", kind.description()));
        let (mut diagnoses, cpu_before) = (podfit.cluster.api.watch(pending::DIAGNOSES), podfit.process.cpu_time());
        let verified = (1..=PODS_IN_A_CROWD).filter(|shape| {
            // Three writes for each pod. Arrivals any faster than this would measure --write-qps instead.
            sleep(Duration::from_millis(65));
            podfit.time_diagnosis(&kind.pod(*shape), kind, &mut diagnoses).1
        });
        let verified = verified.count();
        sleep(10 * STRAGGLERS);
        let each = 1000.0 * (podfit.process.cpu_time() - cpu_before).as_secs_f64() / PODS_IN_A_CROWD as f64;
        let measure = format!("{PODS_IN_A_CROWD} pods {} that stay: CPU time for each", kind.description());
        report.compare(&measure, "ms", each, SCHEDULER, baseline.pass(kind).milliseconds);
        report.figure("Those with a verified remedy", &verified.to_string());
        podfit.clear();
    }
}

impl Costs {
    pub fn report(&self, report: &mut Report, baseline: &Baseline) {
        for (kind, cost) in Kind::ALL.into_iter().zip(&self.per_pod) {
            let (measure, pass) = (format!("CPU time for a new pod {}", kind.description()), baseline.pass(kind));
            report.compare(&measure, "ms", cost.cpu_milliseconds, "the scheduler's filters", pass.milliseconds);
            report.compare("The same", "ms", cost.cpu_milliseconds, "its whole process", pass.cpu_milliseconds);
            report.figure("Verdict to diagnosis", &format!("median {:.1} ms", cost.median_delay_milliseconds));
        }
    }

    pub fn report_growth(&self, report: &mut Report, small: &Self) {
        let mut row = |what: &str, unit: &str, from: f64, to: f64| {
            let figure = format!("{from:.1} to {to:.1} {unit}, {:.1}-fold", to / from);
            report.figure(&format!("Ten times the cluster: {what}"), &figure);
        };
        row("memory", "MiB", small.peak_mib, self.peak_mib);
        row("start", "s", small.start_seconds, self.start_seconds);
        for kind in Kind::ALL {
            let [from, to] = [small, self].map(|costs| costs.per_pod[kind as usize].cpu_milliseconds);
            row(&format!("CPU time per pod {}", kind.description()), "ms", from, to);
        }
    }
}

/// Runs a podfit of its own behind a proxy, which is the only way to expire its watches at will.
pub fn peak_with_relist(cluster: &Cluster, program: Program, baseline: &Baseline) -> f64 {
    let port = testbed::free_port();
    let _upstream = cluster.spawn("kubectl".as_ref(), "podfit", &["proxy", &format!("--port={port}")]);
    let proxy = Proxy::start(port);
    cluster.write_file("proxied.kubeconfig", &proxy.kubeconfig());
    let podfit = Podfit::start_as("proxied", cluster, program, baseline);
    progress(&format!("{:.1} MiB before the relist", podfit.process.peak_mib()));
    let is_synced = || podfit.metric("podfit_synced", &[]) == 1.0;
    proxy.expire_watches();
    podfit.process.wait_for("expiry", || !is_synced());
    podfit.process.wait_for("relist", is_synced);
    let mut lists = proxy.requests(|request| request.is_for("pods")).into_iter().map(|request| request.target);
    progress(if lists.any(|target| target.contains("limit=")) {
        "it listed in pages"
    } else {
        "its lists were streamed"
    });
    podfit.time_diagnosis(&Kind::Short.pod(1), Kind::Short, &mut cluster.api.watch(pending::DIAGNOSES));
    podfit.clear();
    podfit.process.peak_mib()
}
