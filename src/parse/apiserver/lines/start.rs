//! The lines of a start: the flags, the version, and the moment at which the server is ready.

use super::kind::{Emit, LineKind};
use crate::model::{Event, Message};
use crate::time::Nanos;

pub const KIND: LineKind = LineKind {
    read,
    problems: &[],
};

fn read(message: &Message<'_>, _time: Nanos, emit: Emit<'_>) -> bool {
    let text = message.text;
    let event = if let Some(rest) = text.strip_prefix("Version: ") {
        start(message.file, rest)
    } else if let Some(rest) = text.strip_prefix("FLAG: --v=\"") {
        verbosity(rest)
    } else if let Some(rest) = text.strip_prefix("FLAG: --vmodule=\"") {
        verbosity_of_traces(rest)
    } else if text.starts_with("external host was not specified") {
        Some(Event::Preamble)
    } else if text.starts_with("Serving securely on ") {
        Some(Event::Serving)
    } else {
        return false;
    };
    if let Some(event) = event {
        emit(event);
    }
    true
}

/// Reads `v1.34.3`, perhaps with a distribution's suffix.
fn start<'a>(file: &str, text: &'a str) -> Option<Event<'a>> {
    if !matches!(file, "server.go" | "") {
        return None;
    }
    let version = text.split_ascii_whitespace().next()?;
    let minor = version.strip_prefix("v1.")?.split('.').next()?;
    Some(Event::Start {
        version,
        minor: minor.parse().ok()?,
    })
}

fn verbosity(text: &str) -> Option<Event<'_>> {
    let level = text.split('"').next()?;
    Some(Event::Verbosity(level.parse().ok()?))
}

/// Reads `trace=2,controller=2"`. klog matches `trace` against the name of the file that logs them.
fn verbosity_of_traces(text: &str) -> Option<Event<'_>> {
    let mut settings = text.split('"').next()?.split(',');
    verbosity(settings.find_map(|setting| setting.strip_prefix("trace="))?)
}

#[cfg(test)]
mod tests {
    use super::KIND;

    #[test]
    fn a_start_gives_its_verbosity_version_and_readiness() {
        for (file, text, event) in [
            ("flags.go", r#"FLAG: --v="2""#, "Verbosity(2)"),
            (
                "flags.go",
                r#"FLAG: --vmodule="httplog=3,trace=2""#,
                "Verbosity(2)",
            ),
            (
                "server.go",
                "Version: v1.30.2+k3s1",
                r#"Start { version: "v1.30.2+k3s1", minor: 30 }"#,
            ),
            ("secure_serving.go", "Serving securely on :6443", "Serving"),
        ] {
            assert_eq!(KIND.events_of_info(file, text), [event]);
        }
    }

    #[test]
    fn the_version_of_something_else_is_no_start() {
        assert!(KIND.events_of_info("main.go", "Version: v1.2.3").is_empty());
        assert!(KIND.events_of_info("server.go", "Version: 3.5").is_empty());
    }
}
