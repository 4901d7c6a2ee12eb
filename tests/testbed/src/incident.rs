//! The situations in `tests/incidents`, each a cluster with a pod that stays Pending.
//!
//! | Key | Meaning |
//! |---|---|
//! | `objects` | The cluster, in order of creation |
//! | `pending` | The pods that the scheduler leaves waiting. The first is the subject |
//! | `silent` | The scheduler writes no verdict on the subject |
//! | `deletedUnseen` | Objects deleted after the verdict, while the scheduler is frozen |
//! | `afterwards` | What others write once the pod is stuck, such as an autoscaler's status |
//! | `expect` | What podfit must say of the subject |

use std::fs;

use serde_json::{Value, json};

use crate::controller::project_root;
use crate::objects::{from_target, items, merged, pod, scheduled_condition};
use crate::process::Process;
use crate::stage::Stage;
use crate::wait::wait_for;

#[derive(Clone)]
pub struct Incident {
    /// The file's name without its ending.
    pub name: String,
    pub data: Value,
}

impl Incident {
    pub fn load(name: &str) -> Self {
        let path = project_root().join(format!("tests/incidents/{name}.yaml"));
        let yaml = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let data = serde_saphyr::from_str(&yaml).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        Self { name: name.into(), data }
    }

    /// Every incident, by name.
    pub fn all() -> Vec<Self> {
        let files = fs::read_dir(project_root().join("tests/incidents")).expect("tests/incidents exists").flatten();
        let names = files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".yaml")?.to_owned()));
        let mut incidents: Vec<_> = names.map(|name| Self::load(&name)).collect();
        incidents.sort_by(|a, b| a.name.cmp(&b.name));
        incidents
    }

    /// The list under one of the file's keys.
    pub fn part(&self, key: &str) -> &[Value] {
        items(&self.data[key])
    }
}

impl Stage<'_> {
    /// Plays incidents side by side, up to the moment when a user would ask why. Returns each one's subject, and the
    /// scheduler, which is started last so that its first verdict is on the whole cluster.
    pub fn play(&mut self, incidents: &[Incident]) -> (Vec<Value>, Process) {
        let all = |key| incidents.iter().flat_map(move |incident| incident.part(key));
        for object in all("objects").chain(all("pending")) {
            self.add(object);
        }
        let scheduler = self.plane.start_scheduler();
        for incident in incidents {
            if incident.data["silent"] == true {
                self.await_scheduler_round();
            } else {
                incident.part("pending").iter().for_each(|pod| self.await_verdict(pod));
            }
        }
        for target in all("deletedUnseen") {
            scheduler.signal("STOP");
            self.remove(&from_target(target));
        }
        for object in all("afterwards") {
            self.add(object);
        }
        let subject = |incident: &Incident| {
            let subject = self.plane.get(&incident.part("pending")[0]).expect("nothing deletes the subject");
            assert!(subject["spec"]["nodeName"].is_null(), "{}: the scheduler placed the pod", incident.name);
            subject
        };
        (incidents.iter().map(subject).collect(), scheduler)
    }

    fn await_verdict(&self, pod: &Value) {
        wait_for("the scheduler's verdict", || scheduled_condition(&self.plane.get(pod)?).map(|_| ()));
    }

    /// The scheduler takes pods in order, so its verdict on a later one shows that it has been through the others.
    fn await_scheduler_round(&mut self) {
        let nowhere = json!({"spec": {"nodeSelector": {"example.com/nowhere": "true"}}});
        let latecomer = self.add(&merged(pod("default", "latecomer", "0", "0"), &nowhere));
        self.await_verdict(&latecomer);
        self.remove(&latecomer);
    }
}
