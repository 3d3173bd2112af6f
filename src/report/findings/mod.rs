//! What went wrong, in plain words. Each kind of trouble is one finding, however many webhooks or apiservers have it.

mod server;
mod slowness;
mod traffic;
mod webhooks;

use std::cmp::Reverse;

use compact_str::CompactString;
use serde::Serialize;

use super::collect::table::Named;
use super::document::{Apiserver, Report};
use super::units::Period;
use super::words::{Clock, list, number};

/// How many webhooks, clients or apiservers a finding names.
const NAMED: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Critical,
    Warning,
    Notice,
}

impl Level {
    fn critical_if(is_critical: bool) -> Self {
        if is_critical {
            Self::Critical
        } else {
            Self::Warning
        }
    }
}

/// Within a level, what is more often the root of the others comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    EtcdNoSpace,
    Panic,
    Fatal,
    StorageStalls,
    OtherStalls,
    EtcdErrors,
    WebhooksFailedClosed,
    Restarts,
    FloodingClient,
    SlowLeaderElection,
    ServerErrors,
    Throttling,
    WebhooksFailedOpen,
    FailedConversions,
    CertificateExpired,
    HealthCheck,
    AggregatedApi,
    SlowStorage,
    SlowWebhooks,
    SlowResponses,
    SlowOther,
    SlowUntraced,
    HandlerTimeout,
    TokenExpired,
    TracesOff,
    TlsHandshake,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub level: Level,
    pub kind: Kind,
    /// Those that have it. The title is about the first, which has it worst.
    pub apiservers: Vec<CompactString>,
    pub title: String,
    pub evidence: Vec<String>,
    pub check: String,
    /// Where to look on the timeline.
    pub period: Option<Period>,
    /// Orders the apiservers that have it.
    #[serde(skip)]
    weight: u64,
}

impl Finding {
    fn new(level: Level, kind: Kind, weight: u64, period: Option<Period>, title: String) -> Self {
        Self {
            level,
            kind,
            apiservers: Vec::new(),
            title,
            evidence: Vec::new(),
            check: String::new(),
            period,
            weight,
        }
    }

    fn evidence(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(lines);
        self
    }

    fn check(self, check: impl Into<String>) -> Self {
        Self {
            check: check.into(),
            ..self
        }
    }
}

/// One apiserver of a report.
struct Subject<'a> {
    report: &'a Report,
    index: usize,
    server: &'a Apiserver,
    clock: &'a Clock,
}

/// The worst first.
pub fn find(report: &Report) -> Vec<Finding> {
    let mut all = Vec::new();
    for (index, server) in report.apiservers.iter().enumerate() {
        let subject = Subject {
            report,
            index,
            server,
            clock: &report.clock,
        };
        let found = [server::find, slowness::find, traffic::find, webhooks::find]
            .into_iter()
            .flat_map(|find| find(&subject));
        all.extend(found.map(|finding| Finding {
            apiservers: vec![server.name.clone()],
            ..finding
        }));
    }
    all.sort_by_key(|finding| (finding.level, finding.kind, Reverse(finding.weight)));
    let mut findings: Vec<Finding> = Vec::new();
    for finding in all {
        let Some(lead) = findings.iter_mut().find(|lead| lead.kind == finding.kind) else {
            findings.push(finding);
            continue;
        };
        if lead.apiservers.len() < NAMED {
            lead.evidence.push(format!(
                "Also on {}: {}.",
                finding.apiservers[0], finding.title
            ));
        }
        lead.apiservers.extend(finding.apiservers);
    }
    for finding in findings
        .iter_mut()
        .filter(|finding| finding.apiservers.len() > NAMED)
    {
        finding.evidence.push(format!(
            "Also on {}.",
            list(&finding.apiservers[NAMED..], NAMED)
        ));
    }
    findings
}

/// `kubelet (12), Helm (3) and 2 more`, of the rows that have a count.
fn leaders<R>(rows: &[Named<R>], count: impl Fn(&R) -> u64) -> String {
    let mut rows: Vec<_> = rows.iter().filter(|named| count(&named.row) > 0).collect();
    rows.sort_by_key(|named| Reverse(count(&named.row)));
    list(
        rows.iter()
            .map(|named| format!("{} ({})", named.name, number(count(&named.row)))),
        NAMED,
    )
}
