//! Facts to spans. A span depends on its record alone, so the same log gives the same spans, live or replayed.

mod batch;
mod describe;
mod wire;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use batch::Batch;

use self::wire::{Span, field};
use crate::model::{Fact, Server, Sink};
use crate::time::Nanos;

/// Not the apiserver's own `apiserver`, or a backend that has both would count requests twice.
const SERVICE_NAME: &str = "kube-apiserver-log";

/// The sink that adds spans to a batch.
pub struct Spans {
    /// From the `OTEL_*` variables. They win over what the log says.
    attributes: Arc<[(String, String)]>,
    /// The last server that had a span, and its resource.
    resource: Option<(Server, Arc<[u8]>)>,
    span: Span,
    pub batch: Batch,
}

impl Sink for Spans {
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
            _ => {}
        }
    }
}

impl Spans {
    pub fn new(attributes: Arc<[(String, String)]>) -> Self {
        Self {
            attributes,
            resource: None,
            span: Span::default(),
            batch: Batch::default(),
        }
    }

    fn add(&mut self, server: &Server, describe: impl FnOnce(&mut Span)) {
        self.resource.take_if(|(known, _)| known != server);
        let (_, resource) = self
            .resource
            .get_or_insert_with(|| (server.clone(), resource(server, &self.attributes)));
        describe(&mut self.span);
        self.batch.push(resource, &self.span);
    }
}

/// Describes the apiserver. A file's name stays out, as the same log under another name must give the same spans.
fn resource(server: &Server, given: &[(String, String)]) -> Arc<[u8]> {
    let pod_name = server.pod.as_ref().map(|pod| pod.name.as_str());
    let pod = server.pod.as_ref().filter(|pod| !pod.namespace.is_empty());
    let instance = pod_name.or(server.is_named.then_some(server.name.as_str()));
    let version = server.version.as_deref();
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
