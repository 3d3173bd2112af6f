//! Facts to spans. A span depends on its record alone, so the same log gives the same spans, live or replayed.

mod batch;
mod describe;
mod wire;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use batch::Batch;

use self::wire::{Span, field};
use crate::limits::LABEL_BYTES;
use crate::model::{Fact, Identity, Server, Sink};
use crate::text::clip;
use crate::time::Nanos;

/// Not the apiserver's own `apiserver`, or a backend that has both would count requests twice.
const SERVICE_NAME: &str = "kube-apiserver-log";

/// What the spans of one log need to remember: each server's version.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Versions {
    by_server: BTreeMap<usize, String>,
    #[serde(skip)]
    resources: Vec<Option<Arc<[u8]>>>,
    #[serde(skip)]
    span: Span,
}

/// The sink that adds spans to a batch.
pub struct Spans<'a> {
    pub identity: &'a Identity,
    /// From the `OTEL_*` variables. They win over what the log says.
    pub attributes: &'a [(String, String)],
    pub versions: &'a mut Versions,
    pub batch: &'a mut Batch,
}

impl Sink for Spans<'_> {
    #[inline]
    fn accept(&mut self, server: &Server, time: Nanos, fact: &Fact<'_>) {
        match *fact {
            Fact::Trace(trace) => {
                for index in 0..trace.block.items.len() {
                    self.add(server, |span| describe::item(span, trace, index));
                }
            }
            Fact::Stall(stall) => self.add(server, |span| describe::stall(span, stall)),
            Fact::WebhookFailure(failure, ids) => self.add(server, |span| {
                describe::webhook_failure(span, failure, ids, time)
            }),
            Fact::Request {
                request,
                client,
                resource,
            } => {
                if let Some(ids) = request.ids() {
                    self.add(server, |span| {
                        describe::request(span, request, ids, client, resource)
                    });
                }
            }
            Fact::Start { version } => {
                self.versions
                    .by_server
                    .insert(server.index, clip(version, LABEL_BYTES).into());
                self.versions.resources.clear();
            }
            _ => {}
        }
    }
}

impl Spans<'_> {
    #[inline]
    fn add(&mut self, server: &Server, describe: impl FnOnce(&mut Span)) {
        let Versions {
            by_server,
            resources,
            span,
        } = &mut *self.versions;
        if resources.len() <= server.index {
            resources.resize(server.index + 1, None);
        }
        let version = || by_server.get(&server.index).map(String::as_str);
        let resource = resources[server.index]
            .get_or_insert_with(|| resource(self.identity, server, version(), self.attributes));
        describe(span);
        self.batch.push(resource, span);
    }
}

/// Describes the apiserver. A file's name stays out, as the same log under another name must give the same spans.
#[cold]
fn resource(
    identity: &Identity,
    server: &Server,
    version: Option<&str>,
    given: &[(String, String)],
) -> Arc<[u8]> {
    let pod = identity.pod.as_ref().filter(|_| server.name.is_empty());
    let pod_name = pod
        .map(|pod| pod.name.as_str())
        .or(server.is_pod.then_some(server.name.as_str()));
    let is_named = identity.given.is_some() || !server.name.is_empty();
    let instance = pod_name.or(is_named.then(|| identity.label(server)));
    let known = [
        ("service.name", Some(SERVICE_NAME)),
        ("service.version", version),
        ("service.instance.id", instance),
        // With it Jaeger knows that a trace's spans share a clock.
        ("host.name", Some(instance.unwrap_or("kube-apiserver"))),
        ("k8s.namespace.name", pod.map(|pod| pod.namespace.as_str())),
        ("k8s.pod.name", pod_name),
        ("k8s.container.name", pod.map(|pod| pod.container.as_str())),
    ];
    let known = known
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?)));
    let attributes: BTreeMap<_, _> = known
        .chain(
            given
                .iter()
                .map(|(key, value)| (key.as_str(), value.as_str())),
        )
        .collect();
    let mut out = Vec::new();
    attributes.iter().for_each(|(key, value)| {
        wire::text_attribute(&mut out, field::RESOURCE_ATTRIBUTE, key, value)
    });
    out.into()
}
