//! The addresses that the daemon serves.

use std::net::TcpListener;
use std::sync::Arc;

use anyhow::Result;
use tracing::info;

use super::routes;
use super::shared::Shared;
use crate::app::cli::Run;
use crate::app::site::{self, Builder};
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
    pub fn serve(self, shared: &Arc<Shared>, page: Builder) -> Result<()> {
        let page_url = self
            .page
            .map(|listener| site::serve(listener, self.access.clone(), page))
            .transpose()?;
        let landing = routes::landing(page_url.as_deref());
        for listener in self.metrics {
            let url = web::url(&listener, self.access.has_tls())?;
            info!("metrics are at {url}/metrics");
            let shared = shared.clone();
            let landing = landing.clone();
            let respond = move |request| routes::respond(shared.clone(), landing.clone(), request);
            tokio::spawn(web::serve(
                listener.try_into()?,
                self.access.clone(),
                routes::PROBES,
                respond,
            ));
        }
        if let Some(url) = page_url {
            info!("the live report is at {url}");
        }
        Ok(())
    }
}
