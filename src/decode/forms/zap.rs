//! etcd's records from 3.5 on, and of 3.4 with `--logger=zap`: JSON, or with `--log-format=console`
//! columns between tabs. Many programs log with zap, so only the caller shows that one is etcd's.

use crate::decode::entry::{epoch, severity};
use crate::decode::envelope::Envelope;
use crate::decode::json::Object;
use crate::decode::unwrap::Unwrapper;
use crate::model::{DatastoreLine, EnvelopeTime, Product, Record, Stamp};
use crate::text::split_at_byte;

/// What comes before the fields of a record.
struct Header<'a> {
    time: &'a str,
    level: &'a str,
    /// Most records have none.
    logger: &'a str,
    caller: &'a str,
    message: &'a str,
}

pub fn object(object: &Object<'_>, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    let header = Header {
        time: &object.string("ts"),
        level: &object.string("level"),
        logger: &object.string("logger"),
        caller: &object.string("caller"),
        message: &object.string("msg"),
    };
    emit(&header, object, envelope, unwrapper)
}

pub fn console(text: &str, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    if !text.starts_with(|first: char| first.is_ascii_digit()) {
        return false;
    }
    let Some((header, fields)) = split_columns(text) else {
        return false;
    };
    let fields = Object::parse(fields).unwrap_or_default();
    emit(&header, &fields, envelope, unwrapper)
}

fn split_columns(text: &str) -> Option<(Header<'_>, &str)> {
    let mut columns = text.split('\t');
    let time = columns.next().filter(|time| !time.contains(' '))?;
    let level = columns.next()?;
    let mut logger = "";
    let mut caller = columns.next()?;
    if !caller.contains(".go:") {
        logger = caller;
        caller = columns.next()?;
    }
    let header = Header {
        time,
        level,
        logger,
        caller,
        message: columns.next()?,
    };
    Some((header, columns.next().unwrap_or_default()))
}

fn emit(
    header: &Header<'_>,
    fields: &Object<'_>,
    envelope: &Envelope<'_>,
    unwrapper: &mut Unwrapper<'_>,
) -> bool {
    if header.time.is_empty() || header.level.is_empty() || !is_of_etcd(header) {
        return false;
    }
    let time = epoch(header.time).map_or(EnvelopeTime::Text(header.time), EnvelopeTime::Unix);
    let line = DatastoreLine {
        product: Product::Etcd,
        severity: severity(header.level),
        stamp: Stamp {
            klog: None,
            envelope: time,
        },
        year: None,
        message: header.message,
        fields: fields.as_slice(),
    };
    unwrapper
        .out
        .record(&envelope.origin, Record::Datastore(&line));
    true
}

fn is_of_etcd(header: &Header<'_>) -> bool {
    let Some((package, file)) = split_at_byte(header.caller, b'/') else {
        return false;
    };
    let stem = file.split('.').next().unwrap_or_default();
    match package {
        _ if header.logger == "etcd-client" => false,
        "embed" | "etcdhttp" | "etcdmain" | "etcdserver" | "mvcc" | "rafthttp" | "traceutil"
        | "v3alarm" | "v3compactor" | "v3rpc" => true,
        // Other programs have packages of these names too.
        "api" => stem == "capability",
        "apply" => matches!(stem, "apply" | "backend" | "uber_applier"),
        "auth" => matches!(stem, "store" | "simple_token" | "range_perm_cache"),
        "backend" => matches!(stem, "backend" | "batch_tx"),
        "fileutil" => matches!(stem, "purge" | "fileutil"),
        "flags" => stem == "flag",
        "lease" => stem == "lessor",
        "membership" => matches!(stem, "cluster" | "store" | "storev2"),
        "netutil" => stem == "netutil",
        "osutil" => stem == "interrupt_unix",
        "raft" => matches!(stem, "raft" | "node" | "log" | "log_unstable"),
        "read" => stem == "read",
        "schema" => matches!(stem, "membership" | "migration"),
        "snap" => matches!(stem, "db" | "snapshotter"),
        "storage" => matches!(stem, "backend" | "quota"),
        "txn" => matches!(stem, "txn" | "util"),
        "version" => matches!(stem, "manager" | "monitor"),
        "wal" => matches!(stem, "wal" | "repair" | "file_pipeline"),
        // From 3.6 raft is a module of its own, whose folder is named after its version.
        _ => header.logger == "raft" && package.starts_with("v3@"),
    }
}

#[cfg(test)]
mod tests {
    use crate::decode::testing::decode;

    fn json(caller: &str) -> String {
        format!(r#"{{"level":"warn","ts":"t","caller":"{caller}:7","msg":"slow","took":"2s"}}"#)
    }

    #[test]
    fn only_etcds_callers_make_a_record_etcds() {
        assert_eq!(decode(json("wal/wal.go")), ["etcd warning slow took=2s"]);
        for caller in ["storage/bucket.go", "main.go", "v3@v3.5.9/maintenance.go"] {
            let line = json(caller);
            assert_eq!(decode(&line), [format!("unrecognized {line}")]);
        }
    }

    #[test]
    fn a_record_is_found_in_a_journal_and_in_a_line_of_k0s() {
        let line = json("txn/util.go");
        let journal = format!("Jan  2 09:35:47 cp k3s[1]: {line}");
        assert_eq!(decode(journal), ["cp: etcd warning slow took=2s"]);
        let k0s = format!(r#"time="2027-01-02 09:35:47" level=info msg={line:?} component=etcd"#);
        assert_eq!(decode(k0s), ["foreign etcd warning slow took=2s"]);
    }

    #[test]
    fn the_console_format_may_name_a_logger() {
        let log = "2027-01-02T09:35:47.1Z\twarn\twal/wal.go:8\tslow\t{\"took\": \"2s\"}\n\
                   [pod/p/c] 2027-01-02T09:35:47.1Z\tinfo\traft\tv3@v3.6.0/node.go:3\tlost leader";
        assert_eq!(
            decode(log),
            ["etcd warning slow took=2s", "p: etcd info lost leader"]
        );
    }
}
