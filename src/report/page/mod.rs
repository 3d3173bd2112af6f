//! The report as one HTML file that needs nothing else.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA256, digest};
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::document::{Report, Timeline};
use crate::summary::Time;
use crate::time::Nanos;

const BODY: &str = include_str!("body.html");
const STYLE: &str = include_str!("style.css");
/// One script, in the order in which its parts need one another.
const SCRIPT: &str = concat!(
    include_str!("data.js"),
    include_str!("dom.js"),
    include_str!("view.js"),
    include_str!("summary.js"),
    include_str!("timeline.js"),
    include_str!("pointer.js"),
    include_str!("requests.js"),
    include_str!("main.js"),
);

#[derive(Serialize)]
struct Data<'a> {
    report: &'a Report,
    timeline: Timeline<'a>,
    live_at: Option<Time>,
}

/// Writes the page. For a live page, `live_at` is when it was built.
pub fn write(report: &Report, live_at: Option<Nanos>, out: &mut impl Write) -> io::Result<()> {
    let script_hash = sha256(SCRIPT);
    let style_hash = sha256(STYLE);
    write!(
        out,
        "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n\
         <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; \
         script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'; img-src data:; \
         base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'\">\n\
         <style>{STYLE}</style>\n{BODY}<script type=application/json id=data>"
    )?;
    let data = Data {
        report,
        timeline: Timeline::from(&report.summary),
        live_at: live_at.map(Time),
    };
    data.serialize(&mut Serializer::with_formatter(&mut *out, WithoutMarkup))?;
    write!(
        out,
        "</script>\n<script type=module>{SCRIPT}</script>\n</html>\n"
    )
}

/// A hash in the form that a content security policy takes.
fn sha256(text: &str) -> String {
    BASE64_STANDARD.encode(digest(&SHA256, text.as_bytes()))
}

/// JSON with no `<`, so that no text can end the element that holds it.
struct WithoutMarkup;

impl Formatter for WithoutMarkup {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        for (index, part) in fragment.split('<').enumerate() {
            if index > 0 {
                out.write_all(br"\u003c")?;
            }
            out.write_all(part.as_bytes())?;
        }
        Ok(())
    }
}
