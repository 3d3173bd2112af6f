//! One request and its answer, over HTTP or gRPC.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use flate2::write::GzEncoder;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http::{HeaderValue, Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use opentelemetry_http::HttpError;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::metrics_service_client::MetricsServiceClient;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_client::TraceServiceClient;
use prost::Message;
use tonic::Status;
use tonic::body::Body;
use tonic::codec::CompressionEncoding::Gzip;
use tonic::metadata::MetadataMap;

use super::connection::Pool;
use super::settings::{Protocol, Settings};
use super::verdict::Verdict;

const RESPONSE_BYTES: usize = 4 << 20;

#[derive(Clone, Debug)]
pub struct Transport {
    pub settings: Arc<Settings>,
    pub pool: Pool,
}

impl Transport {
    pub async fn send_spans(&self, request: ExportTraceServiceRequest) -> Verdict {
        match self.settings.protocol {
            Protocol::Http => self.post(request.encode_to_vec().into()).await,
            Protocol::Grpc => self.call(self.call_trace_service(request)).await,
        }
    }

    pub async fn send_metrics(&self, request: ExportMetricsServiceRequest) -> Verdict {
        match self.settings.protocol {
            Protocol::Http => self.post(request.encode_to_vec().into()).await,
            Protocol::Grpc => self.call(self.call_metrics_service(request)).await,
        }
    }

    /// Sends an encoded export request over HTTP.
    pub async fn post(&self, body: Bytes) -> Verdict {
        match tokio::time::timeout(self.settings.timeout, self.exchange(body)).await {
            Ok(Ok(response)) => Verdict::of_http(&response, SystemTime::now()),
            Ok(Err(error)) => Verdict::of_error(&*error),
            Err(timeout) => Verdict::of_error(&timeout),
        }
    }

    async fn exchange(&self, mut body: Bytes) -> Result<Response<Bytes>, HttpError> {
        let mut headers = self.settings.headers.clone();
        let protobuf = HeaderValue::from_static("application/x-protobuf");
        headers.insert(CONTENT_TYPE, protobuf);
        if self.settings.is_gzipped {
            headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
            body = gzip(&body)?;
        }
        let mut request = Request::post(&self.settings.uri).body(Body::new(Full::new(body)))?;
        *request.headers_mut() = headers;

        let (head, body) = self.pool.request(request).await?.into_parts();
        let body = match Limited::new(body, RESPONSE_BYTES).collect().await {
            Ok(body) => body.to_bytes(),
            // The status is the answer even if its body is cut short.
            Err(_) => Bytes::new(),
        };
        Ok(Response::from_parts(head, body))
    }

    async fn call(&self, call: impl Future<Output = Result<Verdict, Status>>) -> Verdict {
        match tokio::time::timeout(self.settings.timeout, call).await {
            Ok(Ok(verdict)) => verdict,
            Ok(Err(status)) => Verdict::of_grpc(&status),
            Err(timeout) => Verdict::of_error(&timeout),
        }
    }

    async fn call_trace_service(
        &self,
        request: ExportTraceServiceRequest,
    ) -> Result<Verdict, Status> {
        let origin = self.settings.uri.clone();
        let mut service = TraceServiceClient::with_origin(&self.pool, origin);
        service = service.accept_compressed(Gzip);
        if self.settings.is_gzipped {
            service = service.send_compressed(Gzip);
        }
        let response = service.export(self.with_headers(request)).await?;
        let partial = response.into_inner().partial_success.unwrap_or_default();
        let rejected = partial.rejected_spans;
        Ok(Verdict::accepted(rejected, &partial.error_message))
    }

    async fn call_metrics_service(
        &self,
        request: ExportMetricsServiceRequest,
    ) -> Result<Verdict, Status> {
        let origin = self.settings.uri.clone();
        let mut service = MetricsServiceClient::with_origin(&self.pool, origin);
        service = service.accept_compressed(Gzip);
        if self.settings.is_gzipped {
            service = service.send_compressed(Gzip);
        }
        let response = service.export(self.with_headers(request)).await?;
        let partial = response.into_inner().partial_success.unwrap_or_default();
        let rejected = partial.rejected_data_points;
        Ok(Verdict::accepted(rejected, &partial.error_message))
    }

    fn with_headers<T>(&self, message: T) -> tonic::Request<T> {
        let mut request = tonic::Request::new(message);
        *request.metadata_mut() = MetadataMap::from_headers(self.settings.headers.clone());
        request
    }
}

fn gzip(bytes: &[u8]) -> io::Result<Bytes> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?.into())
}
