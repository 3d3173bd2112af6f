//! Failed calls of conversion webhooks: `conversion webhook for GROUP/VERSION, Kind=KIND failed`.

use super::kind::{Emit, LineKind};
use crate::model::{Conversion, ConversionOrigin, Event, Message};
use crate::text::{after, split_at_byte};
use crate::time::Nanos;

pub const KIND: LineKind = LineKind {
    read,
    problems: &[],
};

fn read(message: &Message<'_>, _time: Nanos, emit: Emit<'_>) -> bool {
    if !message.may_be_error() {
        return false;
    }
    let Some(conversion) = conversion(message) else {
        return false;
    };
    emit(Event::ConversionFailure(conversion));
    true
}

fn conversion<'a>(message: &Message<'a>) -> Option<Conversion<'a>> {
    let origin = origin(message)?;
    let rest = after(message.text, "conversion webhook for ")?;
    let (group, rest) = split_at_byte(rest, b'/')?;
    let (_, rest) = split_at_byte(rest, b'=')?;
    let (kind, _) = split_at_byte(rest, b' ')?;
    if group.contains(' ') {
        return None;
    }
    Some(Conversion {
        group,
        kind,
        origin,
    })
}

/// The reflector's lines only repeat the cache's, so they have no origin.
fn origin(message: &Message<'_>) -> Option<ConversionOrigin> {
    let starts = |start| message.text.starts_with(start);
    match message.file {
        "status.go" => Some(ConversionOrigin::Client),
        "watcher.go" | "cacher.go" => Some(ConversionOrigin::Cache),
        "" if starts("apiserver received an error") => Some(ConversionOrigin::Client),
        "" if starts("failed to prepare") || starts("cacher (") => Some(ConversionOrigin::Cache),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Severity;

    fn failures(file: &str) -> Vec<String> {
        let text = "cacher (carts): conversion webhook for shop.io/v1, Kind=Cart failed: EOF";
        KIND.map_events(Severity::Error, file, text, |event| {
            let Event::ConversionFailure(failure) = event else {
                panic!("{event:?} is no failure");
            };
            format!(
                "{} {} {}",
                failure.group,
                failure.kind,
                failure.origin.label()
            )
        })
    }

    #[test]
    fn the_file_or_else_the_wording_says_whom_the_call_was_for() {
        assert_eq!(failures("status.go"), ["shop.io Cart client"]);
        assert_eq!(failures("cacher.go"), ["shop.io Cart cache"]);
        assert_eq!(failures(""), ["shop.io Cart cache"]);
        assert!(failures("reflector.go").is_empty());
    }
}
