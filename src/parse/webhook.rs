//! Failed calls of admission and conversion webhooks.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::{Events, errors, structured};
use crate::model::{
    Conversion, ConversionOrigin, Event, Message, Outcome, Reason, Reporter, WebhookFailure,
};
use crate::text::split_at_byte;
use crate::time::Nanos;

/// The dispatcher's lines. A call that fails open prints a warning, then its error again.
pub fn admission(message: &Message<'_>, time: Nanos, out: &mut impl Events) -> Option<()> {
    let text = structured::unwrap_error(message.text);
    let (outcome, reporter, webhook, (reason, error)) =
        if let Some(rest) = text.strip_prefix("Failed calling webhook, failing ") {
            let (outcome, rest) = match split_at_byte(rest, b' ')? {
                ("open", rest) => (Outcome::FailedOpen, rest),
                ("closed", rest) => (Outcome::FailedClosed, rest),
                _ => return None,
            };
            let (webhook, rest) = split_at_byte(rest, b':')?;
            let error = split_call(rest.trim_ascii_start())
                .map_or(rest.trim_ascii_start(), |(_, error)| error);
            (
                outcome,
                Reporter::First,
                webhook,
                errors::of_webhook_call(error),
            )
        } else if let Some(rest) = text.strip_prefix("Context canceled when calling webhook ") {
            (
                Outcome::FailedOpen,
                Reporter::First,
                rest.split_ascii_whitespace().next()?,
                (Reason::Canceled, "context canceled".into()),
            )
        } else {
            // Controllers in the same process repeat such errors.
            let is_dispatcher = matches!(message.file, "dispatcher.go" | "admission.go" | "");
            let (webhook, error) = split_call(&text).filter(|_| is_dispatcher)?;
            (
                Outcome::FailedOpen,
                Reporter::Second,
                webhook,
                errors::of_webhook_call(error),
            )
        };
    out.event(
        time,
        Event::WebhookFailure(
            WebhookFailure {
                webhook,
                outcome,
                reason,
                error,
            },
            reporter,
        ),
    );
    Some(())
}

/// `failed calling webhook "NAME": ERROR`, with `admission` in it up to 1.12.
fn split_call(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix("failed calling ")?;
    let (webhook, error) = split_at_byte(
        rest.strip_prefix("admission ")
            .unwrap_or(rest)
            .strip_prefix("webhook \"")?,
        b'"',
    )?;
    Some((webhook, error.trim_start_matches([':', ' '])))
}

/// `conversion webhook for GROUP/VERSION, Kind=KIND failed`. The reflector's lines only repeat the cache's.
pub fn conversion<'a>(message: &Message<'a>) -> Option<Conversion<'a>> {
    const LEAD: &str = "conversion webhook for ";
    let origin = match message.file {
        "status.go" => ConversionOrigin::Client,
        "watcher.go" | "cacher.go" => ConversionOrigin::Cache,
        "" if message.text.starts_with("apiserver received an error") => ConversionOrigin::Client,
        "" if message.text.starts_with("failed to prepare")
            || message.text.starts_with("cacher (") =>
        {
            ConversionOrigin::Cache
        }
        _ => return None,
    };
    static FINDER: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(LEAD));
    let (group, rest) = split_at_byte(
        &message.text[FINDER.find(message.text.as_bytes())? + LEAD.len()..],
        b'/',
    )?;
    let (kind, _) = split_at_byte(split_at_byte(rest, b'=')?.1, b' ')?;
    (!group.contains(' ')).then_some(Conversion {
        group,
        kind,
        origin,
    })
}
