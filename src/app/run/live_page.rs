//! What `--ui.listen-address` serves: the report, built from the logs when it is asked for.

use std::io::{BufWriter, Write};
use std::net::IpAddr;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, HOST, REFRESH};
use http::request::Parts;
use http::uri::Authority;
use http::{HeaderMap, HeaderValue, StatusCode};
use jiff::tz::TimeZone;
use tokio::sync::{Mutex, oneshot};
use tokio::time::timeout;

use super::live_log::LiveLog;
use super::page_logs::PageLogs;
use super::shared::Shared;
use crate::checkpoint::Position;
use crate::input::Pump;
use crate::input::bundle::SavedSource;
use crate::input::{FollowedFiles, Source};
use crate::limits::PIPE_HISTORY_BYTES;
use crate::model::Identity;
use crate::parse::TimeDefaults;
use crate::report::{Report, page};
use crate::summary::Summary;
use crate::time::{self, HOUR};
use crate::web::response::{Page, Response, plain};

/// How long a request waits for a build before the browser is told to come back.
const PATIENCE: Duration = Duration::from_secs(15);
/// A page is served again for this many times as long as it took to build, which bounds the share of a core.
const REST: u32 = 3;
/// The metrics of more logs than this leave little memory for the page.
const MANY_LOGS: usize = 100;
/// A journal may hold months, where a log's rotations hold hours.
const JOURNAL_HOURS: i64 = 24;
const NICENESS: i32 = 10;

/// What the page is made from.
pub struct PageSources {
    pub shared: Arc<Shared>,
    pub pipes: Vec<(Identity, Arc<Pump>)>,
    pub time_defaults: TimeDefaults,
    /// The zone in which times are shown.
    pub zone: TimeZone,
}

pub struct LivePage {
    sources: PageSources,
    is_on_loopback: bool,
    /// Locked throughout a build, so there is one at a time. No scrape needs it.
    latest: Arc<Mutex<Option<Built>>>,
}

struct Built {
    page: Page,
    fresh_until: Instant,
}

impl LivePage {
    pub fn new(sources: PageSources, is_on_loopback: bool) -> Self {
        Self {
            sources,
            is_on_loopback,
            latest: Arc::default(),
        }
    }

    pub async fn respond(self: Arc<Self>, request: Parts) -> Response {
        // A web page can point a name of its own at loopback, and would then be allowed to read the answer.
        if self.is_on_loopback && !names_loopback(&request.headers) {
            return plain(
                StatusCode::FORBIDDEN,
                "This page answers only to localhost and loopback addresses.\n",
            );
        }
        if request.uri.path() != "/" {
            return plain(StatusCode::NOT_FOUND, "Not found. The report is at /.\n");
        }
        let mut response = match timeout(PATIENCE, self.page()).await {
            Ok(Some(page)) => page.respond("text/html; charset=utf-8", &request.headers),
            Ok(None) => plain(
                StatusCode::INTERNAL_SERVER_ERROR,
                "The page could not be built.\n",
            ),
            Err(_) => {
                let mut response = plain(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "Still reading the logs. This page will reload.\n",
                );
                response
                    .headers_mut()
                    .insert(REFRESH, HeaderValue::from_static("1"));
                response
            }
        };
        response
            .headers_mut()
            .insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        response.headers_mut().insert(
            CONTENT_SECURITY_POLICY,
            HeaderValue::from_static("frame-ancestors 'none'"),
        );
        response
    }

    async fn page(self: Arc<Self>) -> Option<Page> {
        let asked = Instant::now();
        let mut latest = self.latest.clone().lock_owned().await;
        if let Some(built) = latest.take_if(|built| built.fresh_until >= asked) {
            return Some(latest.insert(built).page.clone());
        }
        *latest = None;
        // The thread holds the lock, so a client that leaves cannot start a second build, nor hold up the exit.
        let (sender, receiver) = oneshot::channel();
        let build = move || {
            let began = Instant::now();
            if let Ok(page) = self.sources.build() {
                *latest = Some(Built {
                    page: page.clone(),
                    fresh_until: Instant::now() + REST * began.elapsed(),
                });
                let _ = sender.send(page);
            }
        };
        thread::Builder::new().spawn(build).ok()?;
        receiver.await.ok()
    }
}

impl PageSources {
    fn build(&self) -> Result<Page> {
        let now = time::now();
        let mut summary = Summary::default();
        summary.set_live(now);
        let mut logs = PageLogs::new(self.time_defaults.clone());
        let sources = self.shared.sources.lock().clone();
        if sources.len() > MANY_LOGS {
            summary.economize();
        }
        for (identity, pump) in &self.pipes {
            let text = recent_text(identity, pump, &mut summary);
            logs.add_saved(&SavedSource::of_bytes(identity.clone(), pump.name(), text));
        }
        // On Linux this lowers only the thread, which from here on takes no lock that another needs.
        if cfg!(target_os = "linux") {
            let _ = rustix::process::nice(NICENESS);
        }
        for claimed in sources.iter() {
            match &claimed.log {
                LiveLog::Files(source) => {
                    let input = FollowedFiles::new(Source::clone(source), Position::Beginning);
                    logs.add(source.identity.clone(), source.key.clone(), input);
                }
                LiveLog::Journal { journal, .. } => {
                    match SavedSource::of_journal(journal, Some(now - JOURNAL_HOURS * HOUR)) {
                        Ok(source) => logs.add_saved(&source),
                        Err(error) => summary.remark(format!("{error:#}")),
                    }
                    summary.remark(format!(
                        "Anything before the last {JOURNAL_HOURS} hours of {journal}: \
                         `report --journal` reads all of it."
                    ));
                }
            }
        }
        logs.summarize(&mut summary, now);
        let report = Report::new(summary, self.zone.clone());
        Ok(Page::new(|out| {
            let mut out = BufWriter::new(out);
            page::write(&report, Some(now), &mut out)?;
            out.flush()
        })?)
    }
}

fn recent_text(identity: &Identity, pump: &Pump, summary: &mut Summary) -> Vec<u8> {
    let mut history = pump.history();
    if history.len() >= PIPE_HISTORY_BYTES {
        let first_line_end = memchr::memchr(b'\n', &history);
        history.drain(..first_line_end.map_or(0, |end| end + 1));
        summary.remark(format!(
            "Anything before the last {} MiB of {}: no more of a pipe is kept.",
            PIPE_HISTORY_BYTES >> 20,
            identity.name
        ));
    }
    history
}

/// The port may be any, as it differs through a tunnel.
fn names_loopback(headers: &HeaderMap) -> bool {
    let authority = headers
        .get(HOST)
        .and_then(|host| Authority::try_from(host.as_bytes()).ok());
    authority.is_some_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost")
            || host
                .parse()
                .is_ok_and(|address: IpAddr| address.is_loopback())
    })
}
