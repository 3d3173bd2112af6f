//! What a collector's answer means for the data that was sent.

use std::error::Error;
use std::time::{Duration, SystemTime};

use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::response::Parts;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceResponse;
use prost::Message;
use tonic::Code;
use tonic_types::StatusExt;

use crate::text::{clip, printable};

#[derive(Debug)]
pub enum Verdict {
    /// Taken, but for `rejected` items, which must not be sent again.
    Accepted { rejected: u64, message: String },
    /// A passing fault.
    Unavailable {
        why: String,
        retry_after: Option<Duration>,
    },
    /// The address, the credentials or the collector is wrong. The data is not to blame, so it is kept.
    Misconfigured(String),
    /// The data is too large or not valid.
    Refused(String),
}

impl Verdict {
    /// The responses of all signals have the same layout.
    pub fn of_success(body: &[u8]) -> Self {
        let partial = ExportTraceServiceResponse::decode(body)
            .ok()
            .and_then(|response| response.partial_success)
            .unwrap_or_default();
        Self::Accepted {
            rejected: partial.rejected_spans.max(0) as u64,
            message: quote(&partial.error_message),
        }
    }

    pub fn of_error(error: &dyn Error) -> Self {
        let causes = std::iter::successors(Some(error), |&error| error.source());
        Self::Unavailable {
            why: quote(&causes.last().unwrap_or(error).to_string()),
            retry_after: None,
        }
    }

    pub fn of_http(response: &Parts, body: &[u8]) -> Self {
        let header = |name| {
            response
                .headers
                .get(name)
                .and_then(|value| value.to_str().ok())
        };
        let is_page = header(CONTENT_TYPE).is_some_and(|kind| kind.contains("html"))
            || body.trim_ascii_start().starts_with(b"<");
        let detail = tonic_types::Status::decode(body)
            .map(|status| quote(&status.message))
            .unwrap_or_default();
        let why = format!("HTTP {} {detail}", response.status)
            .trim_end()
            .to_owned();
        match response.status.as_u16() {
            200..300 if is_page && !body.is_empty() => {
                Self::Misconfigured("the answer is a web page, not an OTLP response".into())
            }
            200..300 => Self::of_success(body),
            408 | 429 | 502 | 503 | 504 => Self::Unavailable {
                why,
                retry_after: header(RETRY_AFTER).and_then(retry_after),
            },
            400 | 413 | 422 => Self::Refused(why),
            _ => Self::Misconfigured(why),
        }
    }

    pub fn of_grpc(status: &tonic::Status) -> Self {
        if let Some(error) = status.source() {
            return Self::of_error(error);
        }
        let why = format!("gRPC {:?} {}", status.code(), quote(status.message()));
        let retry_info = status.get_details_retry_info();
        let retry_after = retry_info.as_ref().and_then(|info| info.retry_delay);
        let is_about_size = ["larger than", "too large", "exceeds maximum size"]
            .iter()
            .any(|words| status.message().contains(words));
        match status.code() {
            Code::ResourceExhausted if retry_info.is_some() => {
                Self::Unavailable { why, retry_after }
            }
            Code::ResourceExhausted | Code::OutOfRange if is_about_size => Self::Refused(why),
            Code::Cancelled
            | Code::DeadlineExceeded
            | Code::Aborted
            | Code::OutOfRange
            | Code::Unavailable
            | Code::DataLoss => Self::Unavailable { why, retry_after },
            Code::InvalidArgument => Self::Refused(why),
            _ => Self::Misconfigured(why),
        }
    }
}

/// Seconds, or an HTTP date.
fn retry_after(value: &str) -> Option<Duration> {
    let until = || {
        httpdate::parse_http_date(value)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    };
    value
        .trim()
        .parse()
        .ok()
        .map(Duration::from_secs)
        .or_else(until)
}

fn quote(text: &str) -> String {
    printable(clip(text, 300)).into_owned()
}
