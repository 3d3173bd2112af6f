//! What is to be sent by OTLP, and where.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::cli::Otlp;
use crate::otlp::Client;
use crate::otlp::settings::{self, Settings, Signal};

/// Resource attributes from the `OTEL_*` variables.
pub type Attributes = Arc<[(String, String)]>;

pub struct Destinations {
    pub spans: Option<Client>,
    pub metrics: Option<Client>,
    pub attributes: Attributes,
}

impl Destinations {
    pub fn new(flags: &Otlp) -> Result<Self> {
        let mut metrics = None;
        if flags.pushes_metrics || settings::wants_metrics() {
            metrics = client(Signal::Metrics, flags)?;
        }
        ensure!(
            metrics.is_some() || !flags.pushes_metrics,
            "--otlp.metrics needs --otlp.endpoint or OTEL_EXPORTER_OTLP_ENDPOINT"
        );
        Ok(Self {
            spans: client(Signal::Traces, flags)?,
            metrics,
            attributes: settings::resource_attributes().into(),
        })
    }
}

fn client(signal: Signal, flags: &Otlp) -> Result<Option<Client>> {
    let settings = Settings::new(signal, flags.endpoint.as_deref(), flags.protocol)?;
    settings.map(Client::new).transpose()
}
