//! The lines of kine and dqlite, and those in which k3s reports on its etcd:
//! `time="2027-01-02T08:52:06Z" level=info msg="Slow SQL: …" duration=1.4s`.
//!
//! Many programs log with logrus, which names no caller. Only the wording shows whose a line is.

use smallvec::SmallVec;

use crate::decode::entry::severity;
use crate::decode::envelope::Envelope;
use crate::decode::unwrap::Unwrapper;
use crate::limits::LINE_FIELDS;
use crate::model::{DatastoreLine, EnvelopeTime, Product, Record, Stamp};
use crate::text::{split_at_byte, split_quoted, unescape};

/// How the messages begin. dqlite's server is derived from kine, and shares many with it.
const WORDINGS: &[(&str, Product)] = &[
    ("Slow SQL", Product::Kine),
    ("COMPACT ", Product::Kine),
    ("Compact failed: ", Product::Kine),
    ("Kine available at ", Product::Kine),
    ("error in txn", Product::Kine),
    ("error while range on ", Product::Kine),
    ("failed to list /", Product::Kine),
    ("started dqlite", Product::Dqlite),
    ("Started dqlite", Product::Dqlite),
    ("Connected to etcd v", Product::Etcd),
    ("Errors present on etcd cluster", Product::Etcd),
];

pub fn open(text: &str, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    let Some(rest) = text.strip_prefix("time=\"") else {
        return false;
    };
    let (time, rest) = split_quoted(rest);
    let Some((level, rest)) = split_level(rest) else {
        return false;
    };
    let (message, rest) = split_quoted(rest);
    let Some(product) = product(message, envelope.origin.program) else {
        return false;
    };
    let line = DatastoreLine {
        product,
        severity: severity(level),
        stamp: Stamp {
            klog: None,
            envelope: EnvelopeTime::Text(time),
        },
        year: None,
        message: &unescape(message),
        fields: &fields(rest),
    };
    unwrapper
        .out
        .record(&envelope.origin, Record::Datastore(&line));
    true
}

/// Returns the level, and what follows the opening quote of the message.
fn split_level(text: &str) -> Option<(&str, &str)> {
    let (level, rest) = split_at_byte(text.strip_prefix(" level=")?, b' ')?;
    Some((level, rest.strip_prefix("msg=\"")?))
}

fn product(message: &str, program: &str) -> Option<Product> {
    if program.ends_with("k8s-dqlite") {
        return Some(Product::Dqlite);
    }
    if program == "kine" {
        return Some(Product::Kine);
    }
    let mut wordings = WORDINGS.iter();
    let (_, product) = wordings.find(|(start, _)| message.starts_with(start))?;
    Some(*product)
}

fn fields(mut text: &str) -> SmallVec<[(&str, &str); 4]> {
    let mut fields = SmallVec::new();
    while let Some((name, rest)) = split_at_byte(text.trim_ascii_start(), b'=')
        && fields.len() < LINE_FIELDS
    {
        text = match rest.strip_prefix('"') {
            Some(quoted) => split_quoted(quoted).1,
            None => rest.trim_start_matches(|character| character != ' '),
        };
        fields.push((name, &rest[..rest.len() - text.len()]));
    }
    fields
}

#[cfg(test)]
mod tests {
    use crate::decode::testing::decode;

    fn logrus(message: &str) -> String {
        format!(r#"time="2027-01-02T08:52:06Z" level=warning msg="{message}" a=1s b="c d""#)
    }

    #[test]
    fn a_line_is_known_by_its_wording_or_its_program() {
        assert_eq!(
            decode(logrus("Slow SQL: x")),
            ["kine warning Slow SQL: x a=1s b=c d"]
        );
        let other = logrus("Starting k3s");
        assert_eq!(decode(&other), [format!("unrecognized {other}")]);
        let dqlite = format!("Jan  2 08:52:06 cp microk8s.daemon-k8s-dqlite[1]: {other}");
        assert_eq!(
            decode(dqlite),
            ["foreign cp: dqlite warning Starting k3s a=1s b=c d"]
        );
    }

    #[test]
    fn k0s_wraps_kines_line_in_one_of_its_own() {
        let line = logrus("Slow SQL: x");
        let k0s = format!(r#"time="2027-01-02 08:52:06" level=info msg={line:?} component=kine"#);
        assert_eq!(decode(k0s), ["foreign kine warning Slow SQL: x a=1s b=c d"]);
    }
}
