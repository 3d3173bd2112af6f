//! What log stores and shippers call the parts of an entry.

use smallvec::SmallVec;

use super::json::Object;

/// What a named value tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Message,
    Time,
    Cluster,
    Host,
    Namespace,
    Pod,
    Program,
    Severity,
    File,
    Stream,
    // The rest belong to an audit event that a store has taken apart.
    AuditId,
    Stage,
    Uri,
    Verb,
    User,
    UserAgent,
    SourceIp,
    Status,
    Received,
    Staged,
    Annotations,
    Service,
    Method,
    Resource,
    IsFirst,
    IsLast,
}

/// The parts that say who wrote an entry.
pub const ORIGIN_PARTS: [Part; 5] = [
    Part::Cluster,
    Part::Host,
    Part::Namespace,
    Part::Pod,
    Part::Program,
];

/// Each part's names as [`normalized`] spells them, the most trusted first.
#[rustfmt::skip]
pub const NAMES: [(Part, &[&str]); 26] = [
    (Part::Message, &["log", "message", "textpayload", "logs", "logmessage", "msg", "raw", "body",
        "line", "original", "properties"]),
    (Part::Time, &["time", "timestamp", "timegenerated", "realtimetimestamp", "date"]),
    (Part::Cluster, &["cluster", "clustername", "loggroup", "loggroupname", "resourceid"]),
    // GKE names no host, but each replica of a control plane runs in a zone of its own.
    (Part::Host, &["nodename", "hostname", "host", "node", "computer", "componentlocation"]),
    (Part::Namespace, &["namespace", "namespacename", "podnamespace"]),
    (Part::Pod, &["pod", "podname", "pods", "logstreamname", "logstream"]),
    (Part::Program, &["containername", "container", "componentname", "component", "category",
        "syslogidentifier"]),
    (Part::Severity, &["severity", "level"]),
    (Part::File, &["file"]),
    (Part::Stream, &["stream"]),
    (Part::AuditId, &["auditid", "operationid", "insertid"]),
    (Part::Stage, &["stage"]),
    (Part::Uri, &["requesturi"]),
    (Part::Verb, &["verb"]),
    (Part::User, &["username", "principalemail", "user"]),
    (Part::UserAgent, &["useragent", "callersupplieduseragent"]),
    (Part::SourceIp, &["sourceips", "callerip"]),
    (Part::Status, &["responsestatuscode", "responsestatus", "statuscode"]),
    (Part::Received, &["requestreceivedtime", "requestreceivedtimestamp"]),
    (Part::Staged, &["stagereceivedtime", "stagetimestamp"]),
    (Part::Annotations, &["annotations"]),
    (Part::Service, &["servicename"]),
    (Part::Method, &["methodname"]),
    (Part::Resource, &["resourcename"]),
    (Part::IsFirst, &["operationfirst"]),
    (Part::IsLast, &["operationlast"]),
];

/// Names that mean something only together with their parent's, as in `kubernetes.pod.name`.
const GENERIC: [&str; 5] = ["name", "id", "code", "first", "last"];

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Meaning {
    pub part: Part,
    /// The name's place among the part's names. The lowest is trusted most.
    pub rank: usize,
}

/// Looks up the name of a member or a column, which may be a dotted path. `parent_name` is that of
/// the object around it, or empty.
pub fn meaning(parent_name: &str, name: &str) -> Option<Meaning> {
    // Azure's portal puts the zone after a column's name: `TimeGenerated [UTC]`.
    let path = name.split_once(" [").map_or(name, |(path, _)| path);
    let mut parent = "";
    let mut name = parent_name;
    for segment in path.split('.') {
        parent = name;
        name = segment;
        if is_about_request(parent, name) {
            return None;
        }
    }
    let letters = normalized(parent, name);
    NAMES.iter().find_map(|&(part, names)| {
        let rank = names
            .iter()
            .position(|known| known.as_bytes() == &*letters)?;
        Some(Meaning { part, rank })
    })
}

/// The letters and digits of a name in lower case, without a leading `k8s` or `kubernetes`.
fn normalized(parent: &str, name: &str) -> SmallVec<[u8; 32]> {
    // To Logs Insights this is the log group, and not the message.
    let name = if name == "@log" { "loggroup" } else { name };
    let qualifier = if GENERIC.contains(&name) { parent } else { "" };
    let mut letters: SmallVec<_> = qualifier
        .bytes()
        .chain(name.bytes())
        .filter(u8::is_ascii_alphanumeric)
        .map(|byte| byte.to_ascii_lowercase())
        .collect();
    for prefix in ["k8s", "kubernetes"] {
        if letters.starts_with(prefix.as_bytes()) {
            letters.drain(..prefix.len());
        }
    }
    letters
}

pub fn first_name(part: Part) -> &'static str {
    let (_, names) = NAMES[part as usize];
    names[0]
}

/// Whether a member holds the body of an audited request or response.
pub fn is_body(parent: &str, name: &str) -> bool {
    name.eq_ignore_ascii_case("requestObject")
        || name.eq_ignore_ascii_case("responseObject")
        || (matches!(name, "request" | "response") && parent == "protoPayload")
}

/// Whether a member tells of the object of a request, whose names are not those of the server.
pub fn is_about_request(parent: &str, name: &str) -> bool {
    is_body(parent, name) || name.eq_ignore_ascii_case("objectRef")
}

/// The list that names the cells of a wrapper's rows, as JSON.
pub fn columns<'a>(wrapper: &Object<'a>) -> Option<&'a str> {
    wrapper.get("columns").or_else(|| wrapper.get("Columns"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_known_however_a_store_spells_it() {
        for (parent, name, wanted) in [
            ("", "TimeGenerated [UTC]", Some(Part::Time)),
            ("", "log_s", Some(Part::Message)),
            ("", "@log", Some(Part::Cluster)),
            ("", "k8s_pod_name", Some(Part::Pod)),
            ("", "kubernetes.container.name", Some(Part::Program)),
            ("node", "name", Some(Part::Host)),
            ("", "name", None),
            ("", "objectRef.namespace", None),
            ("protoPayload", "response.message", None),
        ] {
            assert_eq!(
                meaning(parent, name).map(|found| found.part),
                wanted,
                "{name}"
            );
        }
    }

    #[test]
    fn the_table_is_in_the_order_of_the_parts() {
        for (index, (part, _)) in NAMES.iter().enumerate() {
            assert_eq!(*part as usize, index);
        }
    }
}
