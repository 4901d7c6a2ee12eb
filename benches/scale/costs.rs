//! What podfit costs on a quiet cluster: to start, for each newly pending pod, and in memory.

use std::path::Path;

use crate::cluster::Cluster;
use crate::pending::{self, Kind};
use crate::podfit::Podfit;
use crate::proxy::Proxy;
use crate::report::{Report, progress};
use crate::scheduler::Baseline;

/// Enough for the kernel's 10 ms clock to resolve a twentieth of a millisecond per pod.
const PODS_OF_EACH_KIND: usize = 200;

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
    report.ratio("Start to first diagnosis", "s", podfit.start_seconds, baseline.start_seconds, 1.0);
}

pub fn measure(podfit: &Podfit) -> Costs {
    let per_pod = Kind::ALL.map(|kind| pod_cost(podfit, kind));
    Costs { start_seconds: podfit.start_seconds, peak_mib: podfit.process.peak_mib(), per_pod }
}

fn pod_cost(podfit: &Podfit, kind: Kind) -> PodCost {
    progress(&format!("new pods {}", kind.description()));
    let mut diagnoses = podfit.cluster.api.watch(pending::DIAGNOSES);
    let analysis_seconds = || podfit.metric("podfit_analysis_duration_seconds_sum", &[]);
    let (analyses_before, seconds_before) = (podfit.analyses(), analysis_seconds());
    let cpu_before = podfit.process.cpu_time();
    let time = |shape| {
        // Three writes for each pod. Arrivals any faster than this would measure --write-qps instead.
        std::thread::sleep(std::time::Duration::from_millis(65));
        podfit.time_diagnosis(&kind.pod(shape), kind, &mut diagnoses)
    };
    let mut delays: Vec<_> = (1..=PODS_OF_EACH_KIND).map(time).collect();
    podfit.wait_until_idle();
    let cpu = podfit.process.cpu_time() - cpu_before;
    let (analyses, seconds) = (podfit.analyses() - analyses_before, analysis_seconds() - seconds_before);
    progress(&format!("{PODS_OF_EACH_KIND} pods took {cpu:.2?} of CPU time; {analyses} analyses took {seconds:.2}s"));
    podfit.clear();
    delays.sort();
    PodCost {
        cpu_milliseconds: 1000.0 * cpu.as_secs_f64() / PODS_OF_EACH_KIND as f64,
        median_delay_milliseconds: 1000.0 * delays[PODS_OF_EACH_KIND / 2].as_secs_f64(),
    }
}

impl Costs {
    pub fn report(&self, report: &mut Report, baseline: &Baseline) {
        for (kind, cost) in Kind::ALL.into_iter().zip(&self.per_pod) {
            let measure = format!("CPU time per new pod {}", kind.description());
            report.ratio(&measure, "ms", cost.cpu_milliseconds, baseline.pass(kind).milliseconds, 5.0);
            let whole = baseline.pass(kind).cpu_milliseconds;
            report.compare("The same, beside the scheduler's whole CPU time", "ms", cost.cpu_milliseconds, whole);
            let (measure, delay) =
                (format!("Verdict to diagnosis, pod {}", kind.description()), cost.median_delay_milliseconds);
            report.check(&measure, &format!("median {delay:.1} ms"), "under 100 ms", delay < 100.0);
        }
    }

    pub fn report_growth(&self, report: &mut Report, small: &Self) {
        let mut row = |what: &str, unit: &str, from: f64, to: f64| {
            let figure = format!("{from:.1} to {to:.1} {unit}, {:.1}-fold", to / from);
            report.check(&format!("Ten times the cluster: {what}"), &figure, "at most tenfold", to <= 10.0 * from);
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
pub fn peak_with_relist(cluster: &Cluster, binary: &Path, baseline: &Baseline) -> f64 {
    let port = testbed::free_port();
    let _upstream = cluster.spawn("kubectl".as_ref(), "podfit", &["proxy", &format!("--port={port}")]);
    let proxy = Proxy::start(port);
    cluster.write_file("proxied.kubeconfig", &proxy.kubeconfig());
    let podfit = Podfit::start_as("proxied", cluster, binary, baseline);
    progress(&format!("{:.1} MiB before the relist", podfit.process.peak_mib()));
    // A watch opens only once its list is complete.
    let watches = || proxy.requests(|request| request.is_watch() && request.is_for("pods")).len();
    proxy.expire_watches();
    let earlier = watches();
    podfit.process.wait_for("relist", || watches() > earlier);
    podfit.time_diagnosis(&Kind::Short.pod(1), Kind::Short, &mut cluster.api.watch(pending::DIAGNOSES));
    podfit.clear();
    podfit.process.peak_mib()
}
