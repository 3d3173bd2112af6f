//! The addresses that the daemon serves.

use std::net::TcpListener;
use std::sync::Arc;

use anyhow::Result;
use tracing::info;

use super::live_page::{LivePage, PageSources};
use super::routes;
use super::shared::Shared;
use crate::app::cli::Run;
use crate::web::{self, Access};

pub struct Listeners {
    metrics: Vec<TcpListener>,
    page: Option<TcpListener>,
    access: Arc<Access>,
}

impl Listeners {
    /// Binds every address before anything else starts, so that a busy port fails at once.
    pub fn bind(flags: &Run) -> Result<Self> {
        let access = match &flags.web_config {
            Some(path) => Access::from_file(path)?,
            None => Access::open(),
        };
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
            access,
        })
    }

    /// Spawns the servers on the current runtime.
    pub fn serve(self, shared: &Arc<Shared>, sources: PageSources) -> Result<()> {
        for listener in self.metrics {
            info!(
                "metrics are at {}/metrics",
                url(&listener, self.access.has_tls())?
            );
            let shared = shared.clone();
            let respond = move |request| routes::respond(shared.clone(), request);
            tokio::spawn(web::serve(
                listener.try_into()?,
                self.access.clone(),
                routes::PROBES,
                respond,
            ));
        }
        if let Some(listener) = self.page {
            let is_on_loopback = listener.local_addr()?.ip().to_canonical().is_loopback();
            // On loopback the page is reached through a tunnel, by a browser without a certificate.
            let access = if is_on_loopback {
                Access::open()
            } else {
                self.access
            };
            info!(
                "the live report is at {}/",
                url(&listener, access.has_tls())?
            );
            let page = Arc::new(LivePage::new(sources, is_on_loopback));
            let respond = move |request| page.clone().respond(request);
            tokio::spawn(web::serve(listener.try_into()?, access, &[], respond));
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
