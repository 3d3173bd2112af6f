//! Responses, and the negotiation of their form.

use std::io::{self, Read};

use bytes::{Buf, Bytes};
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE, VARY, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;

pub type Response = http::Response<UnsyncBoxBody<Bytes, io::Error>>;

pub fn plain(status: StatusCode, text: &'static str) -> Response {
    let mut response = whole("text/plain; charset=utf-8", text.into());
    *response.status_mut() = status;
    response
}

pub fn whole(content_type: &'static str, bytes: Bytes) -> Response {
    let mut response = Response::new(
        Full::new(bytes)
            .map_err(|never| match never {})
            .boxed_unsync(),
    );
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

/// A page that is held gzipped, so that a slow client pins a twentieth of its size.
#[derive(Clone)]
pub struct Page(Bytes);

impl Page {
    pub fn new(write: impl FnOnce(&mut GzEncoder<Vec<u8>>) -> io::Result<()>) -> io::Result<Self> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        write(&mut encoder)?;
        Ok(Self(encoder.finish()?.into()))
    }

    pub fn respond(self, content_type: &'static str, request: &HeaderMap) -> Response {
        let mut response = whole(content_type, self.0.clone());
        response
            .headers_mut()
            .insert(VARY, HeaderValue::from_static("accept, accept-encoding"));
        if quality(request, ACCEPT_ENCODING, |coding, _| coding == "gzip") > 0.0 {
            response
                .headers_mut()
                .insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        } else {
            let mut decoder = GzDecoder::new(self.0.reader());
            let frames = std::iter::from_fn(move || {
                let mut chunk = vec![0; 32 << 10];
                let read = decoder.read(&mut chunk).map(|count| {
                    (count > 0).then(|| Frame::data(Bytes::from(chunk).slice(..count)))
                });
                read.transpose()
            });
            *response.body_mut() =
                StreamBody::new(futures_util::stream::iter(frames)).boxed_unsync();
        }
        response
    }
}

/// The highest `q` among the header's entries that `is_wanted` takes, given their value and parameters in
/// lower case.
pub fn quality(
    headers: &HeaderMap,
    name: HeaderName,
    is_wanted: impl Fn(&str, &str) -> bool,
) -> f32 {
    let lists = headers
        .get_all(name)
        .into_iter()
        .filter_map(|value| value.to_str().ok());
    let entries = lists
        .flat_map(|list| list.split(','))
        .map(str::to_ascii_lowercase);
    let qualities = entries.filter_map(|entry| {
        let (value, parameters) = entry.split_once(';').unwrap_or((&entry, ""));
        is_wanted(value.trim(), parameters).then(|| {
            parameter(parameters, "q")
                .and_then(|q| q.parse().ok())
                .unwrap_or(1.0)
        })
    });
    qualities.fold(0.0, f32::max)
}

pub fn parameter<'a>(parameters: &'a str, name: &str) -> Option<&'a str> {
    let value = parameters
        .split(';')
        .find_map(|parameter| parameter.trim().strip_prefix(name)?.strip_prefix('='))?;
    Some(value.trim_matches('"'))
}
