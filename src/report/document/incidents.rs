//! An incident, as the JSON has it.

use compact_str::CompactString;
use serde::Serialize;

use crate::model::{self, HitClient, RootCause};
use crate::report::clock::Clock;
use crate::report::incidents::{advice, followed, title};
use crate::summary::{Duration, Time};

#[derive(Serialize)]
pub struct Incident<'a> {
    /// The id of its span, and that of the span's trace.
    id: String,
    trace_id: String,
    start: Time,
    end: Time,
    seconds: Duration,
    cause: RootCause,
    title: String,
    subjects: &'a [CompactString],
    apiservers: &'a [CompactString],
    evidence: Vec<Evidence<'a>>,
    hit: Hit<'a>,
    followed: Vec<String>,
    check: Vec<String>,
    /// The trace ids of the first requests that it held.
    requests: Vec<String>,
}

#[derive(Serialize)]
struct Evidence<'a> {
    time: Time,
    source: &'a str,
    line: &'a str,
}

#[derive(Serialize)]
struct Hit<'a> {
    slow: u64,
    failed: u64,
    etcd_calls: u64,
    clients: Vec<Client<'a>>,
}

#[derive(Serialize)]
struct Client<'a> {
    name: &'a str,
    requests: u64,
}

impl<'a> Incident<'a> {
    pub fn new(incident: &'a model::Incident, clock: &Clock) -> Self {
        let evidence = incident.evidence.iter().map(|testimony| Evidence {
            time: Time(testimony.time),
            source: &testimony.source,
            line: &testimony.line,
        });
        let client = |client: &'a HitClient| Client {
            name: &client.name,
            requests: client.requests,
        };
        let requests = incident.requests.iter();
        Self {
            id: incident.ids.span().to_string(),
            trace_id: incident.ids.trace().to_string(),
            start: Time(incident.start),
            end: Time(incident.end),
            seconds: Duration(incident.end - incident.start),
            cause: incident.cause,
            title: title(incident),
            subjects: &incident.subjects,
            apiservers: &incident.apiservers,
            evidence: evidence.collect(),
            hit: Hit {
                slow: incident.hit.slow,
                failed: incident.hit.failed,
                etcd_calls: incident.hit.calls,
                clients: incident.hit.clients.iter().map(client).collect(),
            },
            followed: followed(incident, clock),
            check: advice(incident),
            requests: requests.map(|ids| ids.trace().to_string()).collect(),
        }
    }
}
