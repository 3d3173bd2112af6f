//! `run`: starts the threads that follow, serve and send, and stops them in order.

mod board;
mod counted;
mod follower;
mod live_page;
mod metrics_reader;
mod notices;
mod pipe;
mod pusher;
mod routes;
mod span_queue;
mod span_reader;

use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use jiff::tz::TimeZone;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tracing::{info, warn};

use self::board::Board;
use self::live_page::LivePage;
use self::metrics_reader::MetricsReader;
use self::pipe::Pipe;
use self::span_reader::SpanReader;
use crate::cli::Run;
use crate::commands::Collector;
use crate::metrics::Health;
use crate::otlp::{Sender, settings};
use crate::state::Store;
use crate::{input, web};

/// Together, well within the 30 seconds that Kubernetes allows by default.
const FLUSH_TIME: Duration = Duration::from_secs(6);
const SAVE_TIME: Duration = Duration::from_secs(3);

pub fn run(flags: &Run, collector: Collector) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let _context = runtime.enter();
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    let is_secure = flags
        .web_config
        .as_deref()
        .map_or(Ok(None), web::config::load)?
        .is_some();
    let listeners: Vec<_> = flags
        .web_addresses
        .iter()
        .map(|address| address.bind("--web.listen-address"))
        .collect::<Result<_>>()?;
    let ui_listener = flags
        .ui_address
        .as_ref()
        .map(|address| address.bind("--ui.listen-address"))
        .transpose()?;

    let (board, nudges, span_nudges) = Board::new(Health::default().with_process());
    let store = Store::new(
        flags.state_dir.clone().unwrap_or_else(default_state_dir),
        board.health.clone(),
    );
    let paths = if flags.paths.is_empty() {
        input::USUAL_PATHS.map(PathBuf::from).into()
    } else {
        flags.paths.clone()
    };
    let (dating, apiserver) = (
        flags.reading.dating(TimeZone::system),
        flags.reading.apiserver.clone(),
    );
    let attributes: Arc<[_]> = collector.attributes.into();
    let outlet = collector
        .spans
        .is_some()
        .then(|| (Arc::default(), attributes.clone()));
    let pipes = input::discover(&paths, None).pipes.into_iter().map(|path| {
        let identity = input::pipe_identity(&path, apiserver.as_deref());
        Arc::new(Pipe::new(
            path,
            identity,
            board.clone(),
            dating.clone(),
            outlet.clone(),
            flags.ui_address.is_some(),
        ))
    });
    let pipes: Vec<_> = pipes.collect();
    let (watched, to_watch) = watch::channel(Vec::new());
    let mut reader = MetricsReader {
        board: board.clone(),
        paths,
        apiserver,
        dating: dating.clone(),
        store: store.clone(),
        pipes: pipes.clone(),
        watched,
        work: <_>::default(),
    };
    reader.start()?;

    // A worker holds a sender until it ends, even by a panic. The others end after the metrics reader's last pass.
    let (worker, mut workers) = tokio::sync::mpsc::unbounded_channel();
    let spawn = |work: Box<dyn FnOnce() + Send>| {
        let worker = Worker(worker.clone());
        thread::spawn(move || (work(), drop(worker)));
    };
    let mut last_calls = Vec::new();
    let mut last_call = || {
        let (sender, receiver) = mpsc::channel::<()>();
        last_calls.push(sender);
        receiver
    };
    if let Some((client, outlet)) = collector.spans.zip(outlet) {
        info!("sending spans to {}", client.address());
        let reader = SpanReader::new(
            Sender::new(client, board.health.clone()),
            board.clone(),
            dating.clone(),
            outlet,
            last_call(),
        );
        spawn(Box::new(move || reader.run(&span_nudges)));
    }
    if let Some(client) = collector.metrics {
        let (board, interval, last_call) =
            (board.clone(), settings::metric_interval()?, last_call());
        spawn(Box::new(move || {
            pusher::run(client, &board, &attributes, interval, &last_call)
        }));
    }
    let own = board.clone();
    spawn(Box::new(move || {
        reader.run(&nudges);
        drop(last_calls);
        own.wake_span_reader();
    }));
    drop(worker);
    for pipe in pipes.clone() {
        thread::spawn(move || pipe.follow());
    }

    let own = board.clone();
    runtime.spawn(input::wake::on_change(to_watch, move || {
        own.wake_metrics_reader()
    }));
    for listener in listeners {
        info!("metrics are at {}/metrics", url(&listener, is_secure)?);
        let board = board.clone();
        let respond = move |request| routes::respond(board.clone(), request);
        runtime.spawn(web::serve(
            listener.try_into()?,
            flags.web_config.clone().filter(|_| is_secure),
            respond,
        ));
    }
    if let Some(listener) = ui_listener {
        let is_on_loopback = listener.local_addr()?.ip().to_canonical().is_loopback();
        info!(
            "the live report is at {}/",
            url(&listener, is_secure && !is_on_loopback)?
        );
        let zone = flags.reading.timezone.clone().unwrap_or(TimeZone::UTC);
        let (board, pipes, latest) = (board.clone(), pipes.clone(), Arc::default());
        let page = Arc::new(LivePage {
            board,
            pipes,
            dating,
            zone,
            is_on_loopback,
            latest,
        });
        let config = flags.web_config.clone().filter(|_| !is_on_loopback);
        runtime.spawn(web::serve(listener.try_into()?, config, move |request| {
            page.clone().respond(request)
        }));
    }

    runtime.block_on(async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = workers.recv() => bail!("a thread of the exporter has failed"),
        }
        board.stop();
        let _ = tokio::time::timeout(FLUSH_TIME, async {
            while workers.recv().await.is_some() {}
        })
        .await;
        Ok(())
    })?;
    store.flush(SAVE_TIME);
    match board.health.spans_waiting.get() {
        0 => {}
        count if pipes.is_empty() => {
            info!("{count} spans were not delivered, and will be sent after the next start")
        }
        count => warn!("{count} spans were not delivered; those from a pipe are lost"),
    }
    Ok(())
}

/// Tells of its thread's end.
struct Worker(tokio::sync::mpsc::UnboundedSender<()>);

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.0.send(());
    }
}

fn default_state_dir() -> PathBuf {
    let of_user = || {
        dirs::state_dir()
            .or_else(dirs::data_local_dir)
            .unwrap_or_else(|| "/var/lib".into())
            .join(env!("CARGO_PKG_NAME"))
    };
    std::env::var_os("STATE_DIRECTORY").map_or_else(of_user, PathBuf::from)
}

fn url(listener: &TcpListener, is_secure: bool) -> Result<String> {
    let (address, scheme) = (
        listener.local_addr()?,
        if is_secure { "https" } else { "http" },
    );
    Ok(if address.ip().is_unspecified() {
        format!("{scheme}://localhost:{}", address.port())
    } else {
        format!("{scheme}://{address}")
    })
}
