//! From an endpoint as the user wrote it to the URL that requests go to.

use anyhow::{Result, bail, ensure};
use http::Uri;

/// Adds the signal's path to an HTTP endpoint that serves all signals. People often give the path
/// of traces there, so that is taken off first.
pub fn with_signal_path(endpoint: &str, signal: &str) -> String {
    let query_start = endpoint.find('?').unwrap_or(endpoint.len());
    let (base, query) = endpoint.split_at(query_start);
    let base = base.trim_end_matches('/').trim_end_matches("/v1/traces");
    format!("{base}/v1/{signal}{query}")
}

/// A gRPC endpoint may be a bare `host:port`.
pub fn with_scheme(endpoint: &str, is_insecure: bool) -> String {
    if endpoint.contains("://") {
        return endpoint.to_owned();
    }
    let scheme = if is_insecure { "http" } else { "https" };
    format!("{scheme}://{endpoint}")
}

/// Checks `url`, which was made from `endpoint`. No error quotes a password or a query.
pub fn parse(url: &str, endpoint: &str) -> Result<Uri> {
    ensure!(
        !url.contains('@'),
        "the OTLP endpoint must not hold credentials: put them in OTEL_EXPORTER_OTLP_HEADERS"
    );
    if let Ok(uri) = url.parse::<Uri>()
        && matches!(uri.scheme_str(), Some("http" | "https"))
        && uri.host().is_some()
    {
        return Ok(uri);
    }
    let shown = endpoint.split('?').next().unwrap_or_default();
    bail!("the OTLP endpoint {shown:?} is not a URL such as http://localhost:4318")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signal_path_is_added_once_and_before_the_query() {
        for (endpoint, expected) in [
            ("http://c", "http://c/v1/metrics"),
            ("http://c/otlp/", "http://c/otlp/v1/metrics"),
            ("http://c/v1/traces", "http://c/v1/metrics"),
            ("http://c/?token=a/b", "http://c/v1/metrics?token=a/b"),
        ] {
            assert_eq!(with_signal_path(endpoint, "metrics"), expected);
        }
    }

    #[test]
    fn bare_address_is_secure_unless_marked() {
        assert_eq!(with_scheme("c:4317", false), "https://c:4317");
        assert_eq!(with_scheme("c:4317", true), "http://c:4317");
        assert_eq!(with_scheme("https://c:4317", true), "https://c:4317");
    }

    #[test]
    fn errors_keep_secrets() {
        for url in ["ftp://c/?token=s3cret", "http://me:s3cret@c"] {
            let error = parse(url, url).unwrap_err().to_string();
            assert!(!error.contains("s3cret"), "{error}");
        }
    }
}
