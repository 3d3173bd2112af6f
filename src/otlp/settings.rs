//! Where and how to send, from the flags and the standard `OTEL_*` variables. Flags win; an empty variable is unset.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use opentelemetry_otlp::{
    Compression, OTEL_EXPORTER_OTLP_PROTOCOL_GRPC, OTEL_EXPORTER_OTLP_PROTOCOL_HTTP_PROTOBUF,
    OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT,
};
use percent_encoding::percent_decode_str;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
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
    pub signal: Signal,
    pub protocol: Protocol,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub timeout: Duration,
    pub is_gzipped: bool,
    pub authority_file: Option<PathBuf>,
    /// A certificate and its key.
    pub client_files: Option<(PathBuf, PathBuf)>,
    pub batch_spans: usize,
}

impl Settings {
    /// `None` when nothing is to be sent.
    pub fn new(
        signal: Signal,
        endpoint: Option<&str>,
        protocol: Option<Protocol>,
    ) -> Result<Option<Self>> {
        let upper = signal.name().to_uppercase();
        let own = |name: &str| variable(&format!("OTEL_EXPORTER_OTLP_{upper}_{name}"));
        let general = |name: &str| variable(&format!("OTEL_EXPORTER_OTLP_{name}"));
        let either = |name: &str| own(name).or_else(|| general(name));
        let wrong = |name: &str, expected: &str| {
            format!("OTEL_EXPORTER_OTLP_{name} (or its _{upper}_ form) must be {expected}")
        };

        let is_off = is(variable("OTEL_SDK_DISABLED"), "true")
            || is(variable(&format!("OTEL_{upper}_EXPORTER")), "none");
        let (endpoint, is_base) = match (endpoint, own("ENDPOINT"), general("ENDPOINT")) {
            (Some(flag), ..) if !is_off => (flag.to_owned(), true),
            (None, Some(own), _) if !is_off => (own, false),
            (None, None, Some(general)) if !is_off => (general, true),
            _ => return Ok(None),
        };
        let protocol = match (protocol, either("PROTOCOL")) {
            (Some(flag), _) => flag,
            (None, Some(name)) => clap::ValueEnum::from_str(&name, true)
                .map_err(|_| anyhow!(wrong("PROTOCOL", "http/protobuf or grpc")))?,
            (None, None) => Protocol::Http,
        };
        let compression = either("COMPRESSION")
            .map(|name| name.to_lowercase())
            .filter(|name| name != "none");
        let is_gzipped = compression.map(|name| {
            name.parse()
                .is_ok_and(|kind: Compression| kind == Compression::Gzip)
        });
        ensure!(
            is_gzipped != Some(false),
            wrong("COMPRESSION", "gzip or none")
        );
        let timeout = either("TIMEOUT")
            .map(|millis| millis.parse())
            .transpose()
            .context(wrong("TIMEOUT", "milliseconds"))?;
        let client_files = match (either("CLIENT_CERTIFICATE"), either("CLIENT_KEY")) {
            (Some(certificate), Some(key)) => Some((certificate.into(), key.into())),
            (None, None) => None,
            _ => bail!(wrong(
                "CLIENT_CERTIFICATE",
                "given together with OTEL_EXPORTER_OTLP_CLIENT_KEY"
            )),
        };
        Ok(Some(Self {
            signal,
            protocol,
            uri: uri(
                &endpoint,
                protocol,
                is_base.then_some(signal),
                is(either("INSECURE"), "true"),
            )?,
            // Header values are secrets, so the message does not quote them.
            headers: headers(&either("HEADERS").unwrap_or_default())
                .context(wrong("HEADERS", "key=value pairs joined by commas"))?,
            timeout: timeout.map_or(OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, |millis| {
                if millis == 0 {
                    Duration::MAX
                } else {
                    Duration::from_millis(millis)
                }
            }),
            is_gzipped: is_gzipped.is_some(),
            authority_file: either("CERTIFICATE").map(PathBuf::from),
            client_files,
            batch_spans: positive("OTEL_BSP_MAX_EXPORT_BATCH_SIZE")?.unwrap_or(usize::MAX),
        }))
    }
}

pub fn wants_metrics() -> bool {
    is(variable("OTEL_METRICS_EXPORTER"), "otlp")
}

pub fn metric_interval() -> Result<Duration> {
    Ok(Duration::from_millis(
        positive("OTEL_METRIC_EXPORT_INTERVAL")?.unwrap_or(60_000) as u64,
    ))
}

/// `OTEL_RESOURCE_ATTRIBUTES`, then `OTEL_SERVICE_NAME`. Of two values for a key, the later holds.
pub fn resource_attributes() -> Result<Vec<(String, String)>> {
    let mut attributes = pairs(&variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default())
        .context("OTEL_RESOURCE_ATTRIBUTES must be key=value pairs joined by commas")?;
    attributes.extend(variable("OTEL_SERVICE_NAME").map(|name| ("service.name".into(), name)));
    Ok(attributes)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

fn is(value: Option<String>, word: &str) -> bool {
    value.is_some_and(|value| value.eq_ignore_ascii_case(word))
}

fn positive(name: &str) -> Result<Option<usize>> {
    let number = variable(name)
        .map(|value| value.parse::<std::num::NonZeroUsize>())
        .transpose();
    Ok(number
        .with_context(|| format!("{name} must be a positive number"))?
        .map(usize::from))
}

fn pairs(list: &str) -> Option<Vec<(String, String)>> {
    let pair = |pair: &str| {
        let (key, value) = pair.split_once('=')?;
        Some((
            key.trim().to_owned(),
            percent_decode_str(value.trim())
                .decode_utf8()
                .ok()?
                .into_owned(),
        ))
    };
    list.split(',')
        .filter(|pair| !pair.trim().is_empty())
        .map(pair)
        .collect()
}

fn headers(list: &str) -> Option<HeaderMap> {
    let header = |(key, value): (String, String)| {
        let mut value = HeaderValue::try_from(value).ok()?;
        value.set_sensitive(true);
        Some((HeaderName::try_from(key).ok()?, value))
    };
    pairs(list)?.into_iter().map(header).collect()
}

/// Over HTTP a base endpoint gets the signal's path, unless it has it already.
fn uri(
    endpoint: &str,
    protocol: Protocol,
    base_of: Option<Signal>,
    is_insecure: bool,
) -> Result<Uri> {
    ensure!(
        !endpoint.contains('@'),
        "the OTLP endpoint must not hold credentials: put them in OTEL_EXPORTER_OTLP_HEADERS"
    );
    let full = match (protocol, base_of) {
        (Protocol::Grpc, _) if !endpoint.contains("://") => {
            format!("http{}://{endpoint}", if is_insecure { "" } else { "s" })
        }
        (Protocol::Http, Some(signal)) => {
            let (base, query) = endpoint.split_at(endpoint.find('?').unwrap_or(endpoint.len()));
            format!(
                "{}/v1/{}{query}",
                base.trim_end_matches('/').trim_end_matches("/v1/traces"),
                signal.name()
            )
        }
        _ => endpoint.to_owned(),
    };
    let uri = full
        .parse::<Uri>()
        .ok()
        .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some());
    let shown = endpoint.split('?').next().unwrap_or_default();
    uri.with_context(|| {
        format!("the OTLP endpoint {shown:?} is not a URL such as http://localhost:4318")
    })
}
