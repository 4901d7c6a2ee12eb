use std::fs;

use walkdir::WalkDir;

use super::*;

fn known() -> Known {
    let names = [
        "nodes",
        "template",
        "namespace",
        "container",
        "registry",
        "platform",
        "none_named",
        "service",
        "configuration",
    ];
    names.into_iter().fold(Known::default(), |known, name| known.with(name, own(name.to_uppercase())))
}

#[test]
fn every_pattern_compiles_and_every_name_is_given_by_a_pattern_or_a_rule() {
    let files = WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).into_iter().map(Result::unwrap);
    let sources = files.filter_map(|file| fs::read_to_string(file.path()).ok());
    let rules: String = sources.filter(|source| source.contains("Layer::") || source.contains("Known")).collect();
    let placeholder = Regex::new(r"\{(\w+)\}").unwrap();
    assert!(TABLE.classes.iter().all(|(_, pattern)| !pattern.regex().is_match("")));
    for layer in TABLE.layers.values() {
        for case in layer.cases.iter().chain([&layer.otherwise]) {
            let advice = case.advice.iter().chain(&layer.advice).collect_vec();
            assert!(!case.advice.is_empty() && advice.iter().all(|each| each.description.len() == 1), "{}", case.fault);
            let conditions = advice.iter().map(|each| &each.when).chain([&case.when]).collect_vec();
            let patterns = conditions.iter().filter_map(|when| when.says.as_ref());
            let groups = patterns.flat_map(|pattern| pattern.regex().capture_names().flatten()).collect_vec();
            let texts = advice.iter().flat_map(|each| each.description.values()).chain([&case.fault]);
            let filled = texts.chain(&case.headline).flat_map(|text| placeholder.captures_iter(text));
            let asked = conditions.iter().flat_map(|when| when.r#if.iter().chain(&when.unless)).cloned();
            for name in filled.map(|found| found[1].to_owned()).chain(asked) {
                assert!(groups.contains(&&*name) || rules.contains(&format!("\"{name}\"")), "nothing gives {name}");
            }
        }
    }
}

#[test]
fn each_program_s_words_come_to_one_class() {
    for (message, class) in [
        ("rpc error: code = NotFound desc = r.io/app:1: not found", Some(Class::NotFound)),
        ("reading manifest 1 in r.io/app: manifest unknown", Some(Class::NotFound)),
        ("failed to authorize: failed to fetch oauth token: 401 Unauthorized", Some(Class::Unauthorized)),
        ("failed to authorize: Get \"https://r.io/t\": dial tcp: lookup r.io: no such host", Some(Class::NoSuchHost)),
        ("dial tcp 10.0.0.1:443: i/o timeout", Some(Class::Timeout)),
        ("Post \"https://a.b.svc:443/mutate?timeout=10s\": EOF", Some(Class::Broken)),
        ("429 Too Many Requests - Server message: toomanyrequests: unauthenticated", Some(Class::RateLimited)),
        ("tls: failed to verify certificate: x509: certificate has expired", Some(Class::Expired)),
        ("http: server gave HTTP response to HTTPS client", Some(Class::PlainHttp)),
        ("Back-off pulling image \"r.io/unauthorized:1\"", None),
        ("pulling \"timeout\" from r.io/denied/app:1 broke", None),
    ] {
        assert_eq!(Class::of(message), class, "{message}");
    }
}

#[test]
fn an_error_has_its_fault_and_its_first_advice() {
    use Layer::*;
    let network = r#"failed to setup network for sandbox "9f": plugin type="a" failed (add):"#;
    for (layer, message, fault, advice) in [
        (Pull, "code = NotFound desc = no match for platform in manifest: not found", "not built for", "Build"),
        (Pull, "http: server gave HTTP response to HTTPS client", "plain HTTP", "insecure"),
        (Pull, "x509: certificate signed by unknown authority", "does not trust", "Add the CA"),
        (Pull, "pull access denied: authorization failed: no basic auth credentials", "not authorize", "pull secret"),
        (Sandbox, &format!("{network} failed to assign an IP address to container"), "no pod IP", "subnet"),
        (Sandbox, &format!("{network} dial tcp 127.0.0.1:50051: connection refused"), "its agent", "running"),
        (Sandbox, &format!("{network} connection is unauthorized: Unauthorized"), "credentials", "Restart"),
        (Sandbox, r#"no runtime for "runsc" is configured"#, "no handler runsc", "RuntimeClass"),
        (Sandbox, "the loom is out of true", "cannot tell", "Read the log"),
        (Container, "couldn't find key .env in Secret shop/web", "Secret web has no key .env", "Add the key"),
        (Container, "context deadline exceeded", "does not answer in time", "needs no change"),
        (Mount, "mount.nfs: access denied by server while mounting a:/b", "refuses NODES", "exports"),
        (Mount, "bad option; you might need a /sbin/mount.<type> helper program.", "lacks the client", "nfs-common"),
        (Mount, "wrong fs type, bad option, bad superblock on /dev/sdb, missing codepage", "damaged", "fsck"),
        (Attach, "InvalidVolume.NotFound: The volume 'vol-1' does not exist.", "does not find", "snapshot"),
        (Webhook, r#"Post "https://a.b.svc:443/": service "a" not found"#, "does not exist", "delete CONFIGURATION"),
        (Policy, r#"admission webhook "a.io" denied the request: no "latest""#, "with \"no 'latest'\"", "exception"),
    ] {
        let reading = layer.read(message, &known());
        let first = reading.advice[0].to(&crate::text::Formatter::new("", crate::text::Audience::Operator));
        assert!(reading.fault.contains(fault), "{message}: {}", reading.fault);
        assert!(first.description.contains(advice), "{message}: {}", first.description);
    }
}

#[test]
fn advice_follows_what_the_objects_show() {
    let timeout = r#"Post "https://a.b.svc:443/": context deadline exceeded"#;
    let served = known().flag("is_served", true);
    assert!(Layer::Webhook.read(timeout, &served).fault.contains("whose pods are ready"));
    assert_eq!(&*Layer::Webhook.read(timeout, &known()).fault, "SERVICE does not answer");
}

#[test]
fn the_innermost_error_is_the_end_of_the_chain() {
    let chain = r#"rpc error: desc = failed to pull "a": failed to do request: dial tcp 1.2.3.4:443: i/o timeout"#;
    assert_eq!(&*innermost(chain, 99), "dial tcp 1.2.3.4:443: i/o timeout");
    assert_eq!(&*innermost("runc failed: exec: \"a\": no such file: unknown", 25), "exec: 'a': no such file");
    assert_eq!(&*innermost(&format!("start {} end", "x".repeat(99)), 24), "start xx ... xxxxxxx end");
    let cloud = "api error: User: arn:aws:sts::1:role/nodes is not authorized to perform: ec2:A on: volume. Request: 1";
    assert_eq!(&*innermost(cloud, 42), "is not authorized to perform: ec2:A on:");
    assert_eq!(&*innermost("", 99), "");
}
