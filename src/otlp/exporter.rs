//! The first attempt to send a group of spans.
//!
//! Over HTTP that is the job of `opentelemetry-otlp`'s exporter. It folds every failure into one
//! string and reports a partial success as a success, which is too little to decide between
//! holding, splitting and dropping. So it gets an [`HttpClient`] that notes the real answer. Its
//! gRPC exporter has no such hook, so there the spans go through `opentelemetry-proto`'s transform
//! and client.
//!
//! Both take the spans by value, and a copy of each span would cost as much as making it. What is
//! kept for another attempt is the encoded request, which is decoded only after a failure.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response};
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{RetryPolicy, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SpanExporter as _;
use parking_lot::Mutex;
use prost::Message;

use super::settings::Protocol;
use super::transport::Transport;
use super::verdict::Verdict;
use crate::spans::Group;

#[derive(Debug)]
pub struct Attempt {
    pub verdict: Verdict,
    pub request: EncodedRequest,
}

#[derive(Debug)]
pub struct EncodedRequest(Bytes);

impl EncodedRequest {
    pub fn decode(self) -> ExportTraceServiceRequest {
        Message::decode(self.0).expect("prost decodes what it has encoded")
    }
}

pub struct Exporter {
    http: SpanExporter,
    hook: Arc<Hook>,
}

impl Exporter {
    pub fn new(transport: Transport) -> Result<Self> {
        let endpoint = transport.settings.uri.to_string();
        let hook = Arc::new(Hook {
            transport,
            attempt: Mutex::new(None),
        });
        let http = SpanExporter::builder()
            .with_http()
            .with_endpoint(endpoint)
            .with_protocol(opentelemetry_otlp::Protocol::HttpBinary)
            .with_retry_policy(RetryPolicy::disabled())
            .with_shared_http_client(hook.clone())
            .build()?;
        Ok(Self { http, hook })
    }

    pub fn transport(&self) -> &Transport {
        &self.hook.transport
    }

    pub async fn export(&mut self, group: Group) -> Attempt {
        match self.transport().settings.protocol {
            Protocol::Http => self.export_over_http(group).await,
            Protocol::Grpc => {
                let message = group.into_request();
                let request = EncodedRequest(message.encode_to_vec().into());
                let verdict = self.transport().send_spans(message).await;
                Attempt { verdict, request }
            }
        }
    }

    async fn export_over_http(&mut self, group: Group) -> Attempt {
        let attributes = group.resource.iter().cloned();
        let resource = Resource::builder_empty().with_attributes(attributes);
        self.http.set_resource(&resource.build());
        let result = self.http.export(group.spans).await;
        // The exporter fails before it sends only for a request of over 64 MiB.
        result.expect("a group is far below the exporter's limit");
        let attempt = self.hook.attempt.lock().take();
        attempt.expect("the exporter has called its client")
    }
}

/// Sends the exporter's request as the transport sends all others, and notes what came of it.
#[derive(Debug)]
struct Hook {
    transport: Transport,
    attempt: Mutex<Option<Attempt>>,
}

#[async_trait]
impl HttpClient for Hook {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let body = request.into_body();
        let verdict = self.transport.post(body.clone()).await;
        let request = EncodedRequest(body);
        *self.attempt.lock() = Some(Attempt { verdict, request });
        // The sender acts on the verdict, so the exporter has nothing left to do.
        Ok(Response::default())
    }
}
