//! Where and how to send, from the flags and the standard `OTEL_*` variables. Flags win.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::ValueEnum;
use http::header::{PROXY_AUTHORIZATION, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use opentelemetry_otlp::{
    OTEL_EXPORTER_OTLP_PROTOCOL_GRPC, OTEL_EXPORTER_OTLP_PROTOCOL_HTTP_PROTOBUF,
    OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT,
};

use super::endpoint;
use super::proxy::Proxy;
use super::variables::{
    BOOLEAN, ENVIRONMENT, PAIRS, POSITIVE, Variables, boolean, pairs, positive,
};

const AGENT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));
const DEFAULT_METRIC_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Protocol {
    #[value(name = OTEL_EXPORTER_OTLP_PROTOCOL_HTTP_PROTOBUF)]
    Http,
    #[value(name = OTEL_EXPORTER_OTLP_PROTOCOL_GRPC)]
    Grpc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Traces,
    Metrics,
}

impl Signal {
    pub fn name(self) -> &'static str {
        match self {
            Self::Traces => "traces",
            Self::Metrics => "metrics",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub protocol: Protocol,
    pub uri: Uri,
    pub proxy: Option<Proxy>,
    pub headers: HeaderMap,
    pub timeout: Duration,
    pub is_gzipped: bool,
    /// The certificates to trust in place of the system's.
    pub trusted_file: Option<PathBuf>,
    pub client_files: Option<ClientFiles>,
    pub spans_per_request: usize,
}

/// What the exporter shows to a collector that asks for a client certificate.
#[derive(Clone, Debug)]
pub struct ClientFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl Settings {
    /// Returns `None` when the signal is not to be sent.
    pub fn new(
        signal: Signal,
        endpoint: Option<&str>,
        protocol: Option<Protocol>,
    ) -> Result<Option<Self>> {
        let variables = ENVIRONMENT;
        SignalVariables { variables, signal }.settings(endpoint, protocol)
    }
}

pub fn wants_metrics() -> bool {
    ENVIRONMENT.exports_otlp("OTEL_METRICS_EXPORTER") == Some(true)
}

pub fn metric_interval() -> Duration {
    match ENVIRONMENT.parse("OTEL_METRIC_EXPORT_INTERVAL", POSITIVE, positive) {
        Some(millis) => Duration::from_millis(millis as u64),
        None => DEFAULT_METRIC_INTERVAL,
    }
}

/// `OTEL_RESOURCE_ATTRIBUTES`, then `OTEL_SERVICE_NAME`. Of two values for a key, the later holds.
pub fn resource_attributes() -> Vec<(String, String)> {
    let given = ENVIRONMENT.parse("OTEL_RESOURCE_ATTRIBUTES", PAIRS, pairs);
    let mut attributes = given.unwrap_or_default();
    if let Some(name) = ENVIRONMENT.get("OTEL_SERVICE_NAME") {
        attributes.push(("service.name".into(), name));
    }
    attributes
}

/// The variables as one signal sees them.
struct SignalVariables<'a> {
    variables: Variables<'a>,
    signal: Signal,
}

impl SignalVariables<'_> {
    fn settings(
        &self,
        endpoint: Option<&str>,
        protocol: Option<Protocol>,
    ) -> Result<Option<Settings>> {
        let variable = self.text("ENDPOINT");
        let Some(given) = endpoint.or(variable.as_deref()) else {
            return Ok(None);
        };
        if self.is_switched_off() {
            return Ok(None);
        }
        let protocol = match protocol {
            Some(flag) => flag,
            None => self.protocol(),
        };
        let own_endpoint = self.variables.get(&self.own_name("ENDPOINT"));
        let is_own_endpoint = endpoint.is_none() && own_endpoint.is_some();
        let url = match protocol {
            Protocol::Http if is_own_endpoint => given.to_owned(),
            Protocol::Http => endpoint::with_signal_path(given, self.signal.name()),
            Protocol::Grpc => endpoint::with_scheme(given, self.is_insecure()),
        };
        let uri = endpoint::parse(&url, given)?;
        let proxy = Proxy::find(self.variables, &uri, protocol == Protocol::Http);
        Ok(Some(Settings {
            protocol,
            uri,
            headers: self.headers(proxy.as_ref()),
            proxy,
            timeout: self.timeout(),
            is_gzipped: self.is_gzipped(),
            trusted_file: self.text("CERTIFICATE").map(PathBuf::from),
            client_files: self.client_files()?,
            spans_per_request: self.spans_per_request(),
        }))
    }

    fn own_name(&self, option: &str) -> String {
        let signal = self.signal.name().to_uppercase();
        format!("OTEL_EXPORTER_OTLP_{signal}_{option}")
    }

    /// The signal's own form of an option wins over the general one.
    fn option<T>(&self, option: &str, expected: &str, parse: fn(&str) -> Option<T>) -> Option<T> {
        let names = [
            self.own_name(option),
            format!("OTEL_EXPORTER_OTLP_{option}"),
        ];
        names
            .iter()
            .find_map(|name| self.variables.parse(name, expected, parse))
    }

    fn text(&self, option: &str) -> Option<String> {
        self.option(option, "text", |text| Some(text.to_owned()))
    }

    fn is_switched_off(&self) -> bool {
        let exporters = format!("OTEL_{}_EXPORTER", self.signal.name().to_uppercase());
        self.variables.parse("OTEL_SDK_DISABLED", BOOLEAN, boolean) == Some(true)
            || self.variables.exports_otlp(&exporters) == Some(false)
    }

    fn is_insecure(&self) -> bool {
        self.option("INSECURE", BOOLEAN, boolean).unwrap_or(false)
    }

    fn protocol(&self) -> Protocol {
        let given = self.option("PROTOCOL", "http/protobuf or grpc", protocol);
        given.unwrap_or(Protocol::Http)
    }

    fn headers(&self, proxy: Option<&Proxy>) -> HeaderMap {
        let mut headers = self.option("HEADERS", PAIRS, headers).unwrap_or_default();
        let agent = HeaderValue::from_static(AGENT);
        headers.entry(USER_AGENT).or_insert(agent);
        // Inside a tunnel the header would reach the collector.
        if let Some(proxy) = proxy
            && proxy.forwards
            && let Some(authorization) = &proxy.authorization
        {
            headers.insert(PROXY_AUTHORIZATION, authorization.clone());
        }
        headers
    }

    fn timeout(&self) -> Duration {
        let given = self.option("TIMEOUT", "milliseconds", timeout);
        given.unwrap_or(OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT)
    }

    fn is_gzipped(&self) -> bool {
        let given = self.option("COMPRESSION", "gzip or none", is_gzip);
        given.unwrap_or(false)
    }

    fn client_files(&self) -> Result<Option<ClientFiles>> {
        match (self.text("CLIENT_CERTIFICATE"), self.text("CLIENT_KEY")) {
            (Some(certificate), Some(key)) => Ok(Some(ClientFiles {
                certificate: certificate.into(),
                key: key.into(),
            })),
            (None, None) => Ok(None),
            _ => bail!(
                "OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE must be given together with \
                 OTEL_EXPORTER_OTLP_CLIENT_KEY"
            ),
        }
    }

    fn spans_per_request(&self) -> usize {
        let name = "OTEL_BSP_MAX_EXPORT_BATCH_SIZE";
        let given = self.variables.parse(name, POSITIVE, positive);
        given.unwrap_or(usize::MAX)
    }
}

fn protocol(name: &str) -> Option<Protocol> {
    let ignore_case = true;
    Protocol::from_str(name, ignore_case).ok()
}

fn headers(list: &str) -> Option<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs(list)? {
        let mut value = HeaderValue::try_from(value).ok()?;
        value.set_sensitive(true);
        headers.append(HeaderName::try_from(name).ok()?, value);
    }
    Some(headers)
}

/// Zero means no limit.
fn timeout(millis: &str) -> Option<Duration> {
    match millis.parse().ok()? {
        0 => Some(Duration::MAX),
        millis => Some(Duration::from_millis(millis)),
    }
}

fn is_gzip(compression: &str) -> Option<bool> {
    match compression.to_lowercase().as_str() {
        "gzip" => Some(true),
        "none" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The names leave out `OTEL_`.
    fn read(signal: Signal, flag: Option<&str>, set: &[(&str, &str)]) -> Result<Option<Settings>> {
        let lookup = |name: &str| {
            let name = name.strip_prefix("OTEL_")?;
            let (_, value) = set.iter().find(|(key, _)| *key == name)?;
            Some(value.to_string())
        };
        let variables = Variables(&lookup);
        SignalVariables { variables, signal }.settings(flag, None)
    }

    fn traces(set: &[(&str, &str)]) -> Settings {
        read(Signal::Traces, Some("http://c"), set)
            .unwrap()
            .unwrap()
    }

    #[test]
    fn defaults() {
        let settings = traces(&[]);
        assert_eq!(settings.protocol, Protocol::Http);
        assert_eq!(settings.uri, "http://c/v1/traces");
        assert_eq!(settings.timeout, Duration::from_secs(10));
        assert_eq!(settings.headers[USER_AGENT], AGENT);
        assert!(!settings.is_gzipped);
    }

    #[test]
    fn flag_beats_the_own_endpoint_which_beats_the_general_one() {
        let set = [
            ("EXPORTER_OTLP_ENDPOINT", "http://general"),
            ("EXPORTER_OTLP_TRACES_ENDPOINT", "http://own/exact"),
        ];
        let uri = |signal, flag| read(signal, flag, &set).unwrap().unwrap().uri;
        assert_eq!(uri(Signal::Traces, Some("http://f")), "http://f/v1/traces");
        assert_eq!(uri(Signal::Traces, None), "http://own/exact");
        assert_eq!(uri(Signal::Metrics, None), "http://general/v1/metrics");
    }

    #[test]
    fn each_signal_is_switched_off_alone() {
        let set = [("TRACES_EXPORTER", "None")];
        let is_sent = |signal| read(signal, Some("http://c"), &set).unwrap().is_some();
        assert!(!is_sent(Signal::Traces));
        assert!(is_sent(Signal::Metrics));
    }

    #[test]
    fn options_are_read_in_any_case() {
        let settings = traces(&[
            ("EXPORTER_OTLP_PROTOCOL", "GRPC"),
            ("EXPORTER_OTLP_COMPRESSION", "Gzip"),
            ("EXPORTER_OTLP_TIMEOUT", "5"),
            ("EXPORTER_OTLP_TRACES_TIMEOUT", "0"),
        ]);
        assert_eq!(settings.protocol, Protocol::Grpc);
        assert!(settings.is_gzipped);
        assert_eq!(settings.timeout, Duration::MAX);
    }

    #[test]
    fn unsupported_value_counts_as_unset() {
        let settings = traces(&[
            ("EXPORTER_OTLP_TRACES_PROTOCOL", "http/json"),
            ("EXPORTER_OTLP_PROTOCOL", "grpc"),
            ("EXPORTER_OTLP_TIMEOUT", "-1"),
            ("SDK_DISABLED", "1"),
        ]);
        assert_eq!(settings.protocol, Protocol::Grpc);
        assert_eq!(settings.timeout, Duration::from_secs(10));
    }

    #[test]
    fn header_values_are_hidden_from_debug_output() {
        let settings = traces(&[("EXPORTER_OTLP_HEADERS", "authorization=Bearer%20s3cret")]);
        assert_eq!(settings.headers["authorization"], "Bearer s3cret");
        assert!(!format!("{settings:?}").contains("s3cret"));
    }
}
