//! Points a finished command at the cluster that podfit was asked about.
//!
//! An analysis does not know how its reader reaches the cluster, and nor does the controller, whose stored commands
//! are printed too.

use std::sync::LazyLock;

use regex::Regex;

use super::shell::quoted;

/// A program where the shell would run it. Quoted words match too, so that nothing in them is taken for one.
static PROGRAM_OR_QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    let program = r"(?<lead>^|\n|[&|;] |\(|; do )(?<program>kubectl|podfit|flux|helm) (?<raw>create --raw )?";
    let pattern = [r"trap '(?<handler>[^']*)'", r"'[^']*'", r#""(?:[^"\\]|\\.)*""#, r"\\.", program].join("|");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// What chose the cluster. It never holds a credential.
#[derive(Default)]
pub struct ClusterFlags {
    pub kubeconfig: Option<String>,
    pub context: Option<String>,
    pub cluster: Option<String>,
    pub server: Option<String>,
    /// The server's origin and path, if a proxy such as Rancher's serves it below a path.
    pub proxied: Option<(String, String)>,
}

impl ClusterFlags {
    /// `None` if some part of the command cannot be given the flags, and so would act on another cluster.
    pub fn add_to(&self, command: &str) -> Option<String> {
        let (mut result, mut copied) = (String::new(), 0);
        for found in PROGRAM_OR_QUOTED.captures_iter(command) {
            let replacement = match (found.name("handler"), found.name("program")) {
                (Some(handler), _) => format!("trap {}", quoted(&self.add_to(handler.as_str())?)?),
                (_, Some(program)) => {
                    found["lead"].to_owned() + &self.call(program.as_str(), found.name("raw").is_some())?
                }
                _ => continue,
            };
            let place = found.get(0)?.range();
            result.push_str(&command[copied..place.start]);
            result.push_str(&replacement);
            copied = place.end;
        }
        Some(result + &command[copied..])
    }

    fn call(&self, program: &str, is_raw: bool) -> Option<String> {
        // Before 1.34, kubectl drops the server's path from a raw request. Every release keeps one that the request has.
        let proxied = if is_raw { self.proxied.as_ref() } else { None };
        let server = proxied.map(|(origin, _)| origin).or(self.server.as_ref());
        let names = match program {
            "helm" if self.cluster.is_some() => return None,
            "helm" => ["--kubeconfig", "--kube-context", "", "--kube-apiserver"],
            _ => ["--kubeconfig", "--context", "--cluster", "--server"],
        };
        let values = [self.kubeconfig.as_ref(), self.context.as_ref(), self.cluster.as_ref(), server];
        let mut call = format!("{program} ");
        for (name, value) in names.into_iter().zip(values) {
            if let Some(value) = value {
                call += &format!("{name} {} ", quoted(value)?);
            }
        }
        if is_raw {
            call += "create --raw ";
        }
        if let Some((_, path)) = proxied {
            call += &quoted(path)?;
        }
        Some(call)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_context(name: &str) -> ClusterFlags {
        ClusterFlags { context: Some(name.into()), ..ClusterFlags::default() }
    }

    #[test]
    fn each_program_that_runs_gets_the_flags_and_no_name_does() {
        for command in [
            "K -n kubectl patch deployment kubectl -p '{\"a\":\"; kubectl x\"}'",
            "(trap 'K uncordon n' EXIT && K cordon n && printf %s x | K create --raw /api -f -)",
            "(for pod in kubectl b; do new=$(K get pod \"$pod\" | K patch) || exit; done)",
            "while now=$(K get pod \"it's; kubectl x\") || exit; do sleep 1; done\nK get pods",
        ] {
            let bare = command.replace('K', "kubectl");
            assert_eq!(ClusterFlags::default().add_to(&bare).as_ref(), Some(&bare));
            assert_eq!(in_context("prod").add_to(&bare), Some(command.replace('K', "kubectl --context prod")));
        }
    }

    #[test]
    fn a_context_stays_one_word_also_in_a_trap() {
        let command = in_context("it's; prod").add_to("trap 'kubectl uncordon n' EXIT").unwrap();
        let handler = shlex::split(&shlex::split(&command).unwrap()[1]).unwrap();
        assert_eq!(handler, ["kubectl", "--context", "it's; prod", "uncordon", "n"]);
        assert_eq!(in_context("a\nb").add_to("kubectl get pods"), None);
    }

    #[test]
    fn helm_has_names_of_its_own_and_cannot_choose_a_cluster() {
        assert_eq!(in_context("a").add_to("helm rollback web").unwrap(), "helm --kube-context a rollback web");
        assert_eq!(ClusterFlags { cluster: Some("a".into()), ..in_context("a") }.add_to("helm rollback web"), None);
    }

    #[test]
    fn a_raw_request_has_the_path_of_a_proxied_server() {
        let proxied = Some(("https://rancher.example".into(), "/k8s/clusters/c-1".into()));
        assert_eq!(
            ClusterFlags { proxied, ..ClusterFlags::default() }
                .add_to("kubectl create --raw /api && kubectl wait")
                .unwrap(),
            "kubectl --server https://rancher.example create --raw /k8s/clusters/c-1/api && kubectl wait"
        );
    }
}
