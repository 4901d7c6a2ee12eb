//! podfit connects wherever kubectl does, and with its flags.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::thread;

use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;
use testbed::{free_port, project_root};

use crate::support::proxy::Fault;
use crate::support::relay::Relay;
use crate::support::{BINARY, Stage, scenarios};

scenarios! {
    podfit_connects_wherever_kubectl_does:
        by_flags_alone_and_as_someone_else,
        through_a_proxy,
        with_an_exec_plugin,
        with_an_oidc_token_that_has_expired,
        an_old_certificate_and_a_silent_server_are_named;
}

fn podfit(stage: &Stage, kubeconfig: &Path, flags: &[&str]) -> Command {
    let mut command = stage.command(BINARY);
    command.env_clear().env("KUBECONFIG", kubeconfig).args(flags).args(["explain", "-n", "default"]);
    command
}

#[track_caller]
fn assert_ends(command: &mut Command, status: i32, phrase: &str) -> String {
    let output = command.output().expect("podfit runs");
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let unwrapped = said.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(output.status.code() == Some(status) && unwrapped.contains(phrase), "{}: {said}", output.status);
    said
}

#[track_caller]
fn assert_answers(command: &mut Command) {
    assert_ends(command, 0, "NodesFull");
}

fn by_flags_alone_and_as_someone_else(stage: &Stage) {
    stage.waiting_pod("web");
    let (absent, admin) = (stage.folder().join("absent"), stage.kubeconfig());
    let (token, authority) = (stage.token_for("podfit-system", "podfit"), stage.folder().join("certs/apiserver.crt"));
    let direct = ["--server", stage.url(), "--token", &token];
    assert_answers(podfit(stage, &absent, &direct).arg("--certificate-authority").arg(authority));
    assert_answers(podfit(stage, &absent, &direct).arg("--insecure-skip-tls-verify"));
    assert_ends(&mut podfit(stage, &absent, &direct), 2, "cannot reach the cluster");
    assert_ends(&mut podfit(stage, &admin, &["--token", "wrong"]), 2, "credentials cannot be used");

    assert_ends(&mut podfit(stage, &admin, &["--as", "ci"]), 2, "may not list pods");
    stage.kubectl(&["create", "clusterrolebinding", "ci", "--clusterrole=podfit-plan", "--group=pipelines"]);
    let as_ci = ["--as", "ci", "--as-group", "other", "--as-group", "pipelines"];
    let snapshot = stage.run(BINARY, &[&as_ci[..], &["snapshot"]].concat());
    assert!(snapshot.contains("Whole") && !snapshot.contains("Forbidden"), "the role for CI lacks a kind: {snapshot}");
}

fn through_a_proxy(stage: &Stage) {
    stage.waiting_pod("web");
    let port = free_port();
    let (relay, proxy) = (Relay::start(port, stage.port()), format!("127.0.0.1:{port}"));
    let tunnels = || std::mem::take(&mut *relay.tunnels.lock());
    assert_answers(podfit(stage, &stage.account, &[]).env("HTTPS_PROXY", &proxy));
    assert_eq!(tunnels(), [""; 0], "kubectl sends nothing for this machine through the environment's proxy");

    let by_name = json!({"server": "https://cluster.invalid:6443", "tls-server-name": "127.0.0.1"});
    assert_answers(podfit(stage, &stage.account_with(&by_name, &json!({})), &[]).env("HTTPS_PROXY", &proxy));
    assert_eq!(tunnels()[0], "CONNECT cluster.invalid:6443 HTTP/1.1");

    let named = stage.account_with(&json!({"proxy-url": format!("http://{proxy}")}), &json!({}));
    assert_answers(&mut podfit(stage, &named, &[]));
    assert_ne!(tunnels(), [""; 0]);
}

fn with_an_exec_plugin(stage: &Stage) {
    stage.waiting_pod("web");
    let (version, token) = ("client.authentication.k8s.io/v1", stage.token_for("podfit-system", "podfit"));
    let credential = json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}});
    let with_plugin = |script: &str| {
        let exec = json!({
            "apiVersion": version, "interactiveMode": "Never", "command": "/bin/sh", "args": ["-c", script],
            "env": [{"name": "CREDENTIAL", "value": credential.to_string()}],
        });
        podfit(stage, &stage.account_with(&json!({}), &json!({"token": null, "exec": exec})), &[])
    };
    assert_answers(&mut with_plugin(r#"echo "$CREDENTIAL""#));
    let complaint = assert_ends(&mut with_plugin("echo log in first >&2; exit 1"), 2, "log in first");
    assert!(!complaint.contains(&token[..30]), "{complaint}");
}

fn with_an_oidc_token_that_has_expired(stage: &Stage) {
    stage.waiting_pod("web");
    let certificate = stage.folder().join("certs/apiserver.crt");
    let issuer = start_issuer(&certificate, stage.token_for("podfit-system", "podfit"));
    let with_refresh_token = |token: &str| {
        // The token's claims are {"exp":1}.
        let config = json!({"idp-issuer-url": issuer, "client-id": "cli", "id-token": "e30.eyJleHAiOjF9.x", "refresh-token": token});
        let user = json!({"token": null, "auth-provider": {"name": "oidc", "config": config}});
        let mut command = podfit(stage, &stage.account_with(&json!({}), &user), &[]);
        command.env("SSL_CERT_FILE", &certificate);
        command
    };
    assert_answers(&mut with_refresh_token("valid"));
    assert_ends(&mut with_refresh_token("revoked"), 2, "OIDC token could not be refreshed");
}

/// An identity provider on loopback, which gives `id_token` for the refresh token `valid`.
fn start_issuer(certificate: &Path, id_token: String) -> String {
    let chain = CertificateDer::pem_file_iter(certificate).expect("a file").flatten().collect();
    let key = PrivateKeyDer::from_pem_file(certificate.with_extension("key")).expect("a key");
    #[expect(deprecated, reason = "ring is the provider that kube uses")]
    let builder = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().expect("a provider with TLS 1.3");
    let config = Arc::new(builder.with_no_client_auth().with_single_cert(chain, key).expect("a pair"));
    let listener = TcpListener::bind("127.0.0.1:0").expect("a loopback port");
    let issuer = format!("https://{}", listener.local_addr().expect("a bound socket"));
    let answer = json!({"token_endpoint": format!("{issuer}/token"), "id_token": id_token}).to_string();
    let serve = move |socket| {
        let mut stream = BufReader::new(StreamOwned::new(ServerConnection::new(config.clone()).expect("TLS"), socket));
        let head: Vec<_> = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap_or(0);
        let form = io::read_to_string(stream.by_ref().take(length))?;
        let status = if length == 0 || form.contains("refresh_token=valid") { 200 } else { 400 };
        let length = answer.len();
        write!(stream.get_mut(), "HTTP/1.0 {status} \r\nContent-Length: {length}\r\n\r\n{answer}")
    };
    thread::spawn(move || listener.incoming().flatten().for_each(|socket| drop(serve(socket))));
    issuer
}

fn an_old_certificate_and_a_silent_server_are_named(stage: &Stage) {
    let (certificate, key) =
        (project_root().join("tests/controller/version-1.crt"), stage.folder().join("certs/apiserver.key"));
    let old =
        stage.account_with(&json!({}), &json!({"token": null, "client-certificate": certificate, "client-key": key}));
    assert_ends(&mut podfit(stage, &old, &[]), 2, "X.509 version 1");

    let proxy = stage.proxy();
    proxy.inject(Fault::Hang, |_| true);
    assert_ends(&mut podfit(stage, &proxy.kubeconfig, &["--request-timeout", "1"]), 2, "no answer in 1s");
}
