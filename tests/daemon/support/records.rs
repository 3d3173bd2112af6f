//! Writes apiserver log records, and keeps its own count of what they must add up to.

use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};

/// A capture from a real apiserver.
pub const SAMPLE: &str = include_str!("../../data/sample.log");

/// Recent, so that lines without a year get the same one however the files are cut.
static START: LazyLock<Timestamp> =
    LazyLock::new(|| Timestamp::from_second(Timestamp::now().as_second() - 12 * 3600).unwrap());

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub lines: u64,
    pub traces: u64,
    pub failures: u64,
}

impl Counts {
    /// A block here has a root, a nested trace and a step.
    pub fn spans(self) -> usize {
        (3 * self.traces + self.failures) as usize
    }
}

impl std::ops::Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            lines: self.lines + other.lines,
            traces: self.traces + other.traces,
            failures: self.failures + other.failures,
        }
    }
}

/// No two records are alike, nor are those of two servers.
#[derive(Default)]
pub struct Records {
    server: u32,
    millis: i64,
    pub counts: Counts,
}

impl Records {
    pub fn of_server(server: u32) -> Self {
        Self {
            server,
            ..Self::default()
        }
    }

    pub fn skip_hours(&mut self, hours: i64) {
        self.millis += hours * 3_600_000;
    }

    #[allow(dead_code)]
    pub fn skip_millis(&mut self, millis: i64) {
        self.millis += millis;
    }

    pub fn time(&self, millis_ago: i64) -> Timestamp {
        *START + SignedDuration::from_millis(self.millis - millis_ago)
    }

    pub fn message(&mut self, severity: char, place: &str, text: &str) -> String {
        self.millis += 1;
        self.counts.lines += 1;
        format!(
            "{severity}{} {:7} {place}] {text}\n",
            self.time(0).strftime("%m%d %H:%M:%S%.6f"),
            self.server + 1
        )
    }

    pub fn line(&mut self) -> String {
        self.message(
            'I',
            "controller.go:615",
            "quota admission added evaluator for: leases.coordination.k8s.io",
        )
    }

    pub fn start(&mut self, version: &str) -> String {
        self.message('I', "server.go:150", &format!("Version: {version}"))
    }

    pub fn crd(&mut self, name: &str) -> String {
        self.message(
            'I',
            "controller.go:231",
            &format!("Updating CRD OpenAPI spec because {name} changed"),
        )
    }

    /// It fails open, so that it makes no incident.
    pub fn failure(&mut self) -> String {
        self.failure_of(&format!("policy-{}.example.com", self.server))
    }

    pub fn failure_of(&mut self, webhook: &str) -> String {
        self.counts.failures += 1;
        let text = format!(
            "Failed calling webhook, failing open {webhook}: failed calling webhook \"{webhook}\": failed to call \
             webhook: Post \"https://policy.svc:443/admit?timeout=10s\": service \"policy\" not found"
        );
        self.message('W', "dispatcher.go:225", &text)
    }

    /// All of one client and resource, so that they make no stall.
    pub fn trace(&mut self) -> String {
        self.trace_of("kubelet", "leases")
    }

    pub fn trace_of(&mut self, client: &str, resource: &str) -> String {
        self.counts.traces += 1;
        let trace = format!("Trace[{}]:", self.counts.traces);
        let audit = format!(
            "audit-id:{:08x}-0000-4000-8000-{:012x}",
            self.server, self.counts.traces
        );
        // The header below moves the clock on by a millisecond.
        let clock = |millis_ago: i64| self.time(millis_ago - 1).strftime("%H:%M:%S%.3f");
        let (start, nested, end) = (
            self.time(699).strftime("%d-%b-%Y %H:%M:%S%.3f"),
            clock(690),
            clock(0),
        );
        let header = format!(
            "{trace} \"Update\" {audit},client:10.0.0.7,protocol:HTTP/2.0,resource:{resource},scope:resource,\
             url:/api/v1/{resource}/a,user-agent:{client}/v1.34.3,verb:PUT ({start}) (total time: 700ms):\n\
             {trace} [\"GuaranteedUpdate etcd3\" {audit},key:/{resource}/a,resource:{resource} 690ms ({nested})\n\
             {trace}  ---\"Txn call completed\" 690ms ({end})]\n\
             {trace} [700.1ms] [700.1ms] END"
        );
        self.message('I', "trace.go:236", &header)
    }

    /// A line of `-v=3`.
    pub fn request_of(&mut self, client: &str, resource: &str) -> String {
        let text = format!(
            "\"HTTP\" verb=\"GET\" URI=\"/api/v1/{resource}/a\" latency=\"3ms\" userAgent=\"{client}/v1.0\" resp=200"
        );
        self.message('I', "httplog.go:132", &text)
    }

    /// So many times a line, a block and a webhook failure: about 1 KiB and four spans each.
    pub fn some(&mut self, times: usize) -> String {
        (0..times)
            .flat_map(|_| [self.line(), self.trace(), self.failure()])
            .collect()
    }

    /// The text as a container runtime stores it, with lines cut into pieces of at most `piece` bytes.
    pub fn in_cri(&self, text: &str, piece: usize) -> String {
        let (time, mut out) = (format!("{:.9}", self.time(0)), String::new());
        for mut line in text.lines() {
            while let Some((first, rest)) = line
                .split_at_checked(piece)
                .filter(|(_, rest)| !rest.is_empty())
            {
                out.extend([&time, " stderr P ", first, "\n"]);
                line = rest;
            }
            out.extend([&time, " stderr F ", line, "\n"]);
        }
        out
    }

    pub fn some_in_cri(&mut self, times: usize) -> String {
        let text = self.some(times);
        self.in_cri(&text, 16 << 10)
    }
}

/// The text cut after its first `lines` lines.
pub fn after_lines(text: &str, lines: usize) -> (&str, &str) {
    text.split_at(text.split_inclusive('\n').take(lines).map(str::len).sum())
}
