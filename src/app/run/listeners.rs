//! The addresses that the daemon serves.

use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use tracing::info;

use super::live_page::{LivePage, PageSources};
use super::routes;
use super::shared::Shared;
use crate::app::cli::Run;
use crate::web;

pub struct Listeners {
    metrics: Vec<TcpListener>,
    page: Option<TcpListener>,
    /// `--web.config.file`, if it turns TLS on.
    tls_config: Option<PathBuf>,
}

impl Listeners {
    /// Binds every address before anything else starts, so that a busy port fails at once.
    pub fn bind(flags: &Run) -> Result<Self> {
        let mut tls_config = None;
        if let Some(path) = &flags.web_config
            && web::config::load(path)?.is_some()
        {
            tls_config = Some(path.clone());
        }
        let mut metrics = Vec::new();
        for address in &flags.web_addresses {
            metrics.push(address.bind("--web.listen-address")?);
        }
        let page = flags
            .ui_address
            .as_ref()
            .map(|address| address.bind("--ui.listen-address"));
        Ok(Self {
            metrics,
            page: page.transpose()?,
            tls_config,
        })
    }

    /// Spawns the servers on the current runtime.
    pub fn serve(self, shared: &Arc<Shared>, sources: PageSources) -> Result<()> {
        for listener in self.metrics {
            info!(
                "metrics are at {}/metrics",
                url(&listener, self.tls_config.is_some())?
            );
            let shared = shared.clone();
            let respond = move |request| routes::respond(shared.clone(), request);
            tokio::spawn(web::serve(
                listener.try_into()?,
                self.tls_config.clone(),
                respond,
            ));
        }
        if let Some(listener) = self.page {
            let is_on_loopback = listener.local_addr()?.ip().to_canonical().is_loopback();
            // On loopback the page is reached through a tunnel, by a browser without a certificate.
            let tls_config = if is_on_loopback {
                None
            } else {
                self.tls_config
            };
            info!(
                "the live report is at {}/",
                url(&listener, tls_config.is_some())?
            );
            let page = Arc::new(LivePage::new(sources, is_on_loopback));
            let respond = move |request| page.clone().respond(request);
            tokio::spawn(web::serve(listener.try_into()?, tls_config, respond));
        }
        Ok(())
    }
}

fn url(listener: &TcpListener, is_secure: bool) -> Result<String> {
    let address = listener.local_addr()?;
    let scheme = if is_secure { "https" } else { "http" };
    Ok(if address.ip().is_unspecified() {
        format!("{scheme}://localhost:{}", address.port())
    } else {
        format!("{scheme}://{address}")
    })
}
