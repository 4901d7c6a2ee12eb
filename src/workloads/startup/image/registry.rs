//! Which registry an image is from, and what its answer to a pull comes to.

use itertools::Itertools;

use crate::workloads::messages::says;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Why {
    InvalidName,
    NeverPulled,
    RateLimit,
    Architecture,
    Certificate,
    Unreachable,
    /// Docker Hub gives one answer for a private repository and for none.
    PrivateOrAbsent,
    Credentials,
    DiskFull,
    NotFound,
    Unknown,
}

/// The words of containerd, CRI-O and Docker. The first that applies decides: a login can fail for the network.
const PHRASES: [(Why, &[&str]); 8] = [
    (Why::RateLimit, &["toomanyrequests", "too many requests", "rate limit"]),
    (Why::Architecture, &["no match for platform", "no matching manifest", "no image found in"]),
    (Why::Certificate, &["x509:", "tls: failed", "http response to https client"]),
    (Why::DiskFull, &["no space left on device"]),
    (
        Why::Unreachable,
        &[
            "dial tcp",
            "no such host",
            "i/o timeout",
            "connection refused",
            "connection reset",
            "handshake timeout",
            "client.timeout",
            "500 internal",
            "502 bad gateway",
            "503 service",
            "504 gateway",
        ],
    ),
    (Why::PrivateOrAbsent, &["pull access denied", "requested access to the resource is denied"]),
    (
        Why::Credentials,
        &[
            "unauthorized",
            "403 forbidden",
            "no basic auth",
            "authentication required",
            "authorization failed",
            "denied:",
        ],
    ),
    (Why::NotFound, &["not found", "manifest unknown", "name unknown"]),
];

pub fn classify(message: &str, image: &str) -> Why {
    // The name of an image, or a word that holds it with its registry, says nothing of the failure.
    let is_name = |word: &str| !image.is_empty() && word.contains(image) && word.contains(['/', '"']);
    let message =
        message.split(' ').map(|word| if is_name(word) { word.replace(image, "") } else { word.into() }).join(" ");
    PHRASES.iter().find(|(_, phrases)| says(&message, phrases)).map_or(Why::Unknown, |(why, _)| *why)
}

pub fn registry_of(image: &str) -> &str {
    let host = image.split_once('/').map(|(first, _)| first);
    host.filter(|host| host.contains(['.', ':']) || *host == "localhost").unwrap_or("docker.io")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runtime_s_words_come_to_one_reason() {
        for (message, why) in [
            ("rpc error: code = NotFound desc = r.io/app:1: not found", Why::NotFound),
            ("reading manifest 1 in r.io/app: manifest unknown", Why::NotFound),
            ("code = NotFound desc = no match for platform in manifest: not found", Why::Architecture),
            ("failed to authorize: failed to fetch oauth token: 401 Unauthorized", Why::Credentials),
            ("failed to authorize: Get \"https://r.io/token\": dial tcp: lookup r.io: no such host", Why::Unreachable),
            ("pull access denied, repository does not exist or may require authorization", Why::PrivateOrAbsent),
            ("429 Too Many Requests - Server message: toomanyrequests: unauthenticated pull", Why::RateLimit),
            ("tls: failed to verify certificate: x509: certificate has expired", Why::Certificate),
            ("Back-off pulling image \"r.io/unauthorized:1\"", Why::Unknown),
        ] {
            assert_eq!(classify(message, "r.io/unauthorized:1"), why, "{message}");
        }
    }

    #[test]
    fn a_short_name_takes_nothing_out_of_other_words() {
        assert_eq!(classify("pulling \"auth\": 401 unauthorized", "auth"), Why::Credentials);
    }

    #[test]
    fn an_image_without_a_host_is_from_docker_hub() {
        let registries = ["nginx:1", "acme/app", "localhost/app", "r.io:5000/a/b"].map(registry_of);
        assert_eq!(registries, ["docker.io", "docker.io", "localhost", "r.io:5000"]);
    }
}
