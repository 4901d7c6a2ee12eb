//! Filters that take in placed pods one by one must end as if they had been prepared anew.

use proptest::{prelude::*, sample::select};

use super::*;
use crate::testing::seeded;

fn term() -> impl Strategy<Value = Value> {
    let (keys, apps) = (vec!["zone", "kubernetes.io/hostname", "disk"], vec!["web", "db"]);
    (select(keys), select(apps), 1..3, select(vec![1, 3]), any::<bool>()).prop_map(|(key, app, skew, domains, is_global)| {
        let mut term = json!({"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}, "maxSkew": skew, "minDomains": domains});
        term["whenUnsatisfiable"] = "DoNotSchedule".into();
        term["namespaceSelector"] = is_global.then(|| json!({})).into();
        term
    })
}

fn pod() -> impl Strategy<Value = Pod> {
    let terms = || prop_oneof![Just(Vec::new()), prop::collection::vec(term(), 1..3)];
    let (apps, namespaces) = (select(vec!["web", "db"]), select(vec!["shop", "shop", "other"]));
    (apps, namespaces, terms(), terms(), terms(), any::<bool>()).prop_map(
        |(app, namespace, spread, attracted, averse, is_zonal)| {
            let required = |terms| json!({"requiredDuringSchedulingIgnoredDuringExecution": terms});
            let spec = json!({
                "topologySpreadConstraints": spread,
                "affinity": {"podAffinity": required(attracted), "podAntiAffinity": required(averse)},
                "nodeSelector": if is_zonal { json!({"zone": "x"}) } else { json!({}) },
            });
            serde_json::from_value(json!({"metadata": {"namespace": namespace, "labels": {"app": app}}, "spec": spec}))
                .unwrap()
        },
    )
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn adding_a_pod_gives_the_verdicts_of_preparing_anew(pod in pod(), arrivals in prop::collection::vec((pod(), 0..3_usize), 1..8)) {
        let first = cluster_of("1.34", "");
        let (mut filters, mut cluster) = (Filters::pre_filter(&first, &pod), first.clone());
        for (index, (mut arrival, position)) in arrivals.into_iter().enumerate() {
            (arrival.metadata.name, arrival.spec.node_name) = (index.to_string().into(), cluster.nodes[position].name.clone());
            let placed = PodInfo::detached(&arrival, cluster.version);
            cluster.place(Arc::clone(&placed));
            filters.add_pod(&placed, &cluster.nodes[position]);

            let anew = Filters::pre_filter(&cluster, &pod);
            for node in cluster.nodes.iter() {
                prop_assert_eq!(filters.blockers_on(node), anew.blockers_on(node));
            }
        }
    }
}
