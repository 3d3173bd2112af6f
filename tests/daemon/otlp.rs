//! What goes over the wire, and the flags and variables that set it up.

use std::collections::BTreeMap;

use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value};
use opentelemetry_proto::tonic::metrics::v1::{metric::Data, number_data_point};
use prost::Message;

use crate::support::collector::{GRPC, HTTP, Request};
use crate::support::disk::{append, write_old};
use crate::support::page::Page;
use crate::support::pki::{Authority, REMOTE_NAME, self_signed_server};
use crate::support::proxy::Proxy;
use crate::support::records::SAMPLE;
use crate::support::{Answer, Collector, Node, Records, eventually};

/// Replays twenty spans.
#[track_caller]
fn replay(node: &Node, flags: &str, code: i32, words: &[&str]) -> String {
    std::fs::write(node.path("api.log"), Records::default().some(5)).unwrap();
    node.assert_exit(&format!("replay api.log {flags}"), code, words)
        .messages()
}

fn texts(attributes: &[KeyValue]) -> impl Iterator<Item = (&str, &str)> {
    attributes.iter().map(
        |pair| match pair.value.as_ref().and_then(|value| value.value.as_ref()) {
            Some(any_value::Value::StringValue(text)) => (&*pair.key, &**text),
            other => panic!("{} is {other:?}", pair.key),
        },
    )
}

#[test]
fn both_protocols_send_headers_and_gzip_when_asked() {
    let routes = [
        (HTTP, "/v1/traces", "application/x-protobuf"),
        (
            GRPC,
            "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
            "application/grpc",
        ),
    ];
    for (protocol, path, content_type) in routes {
        for compression in ["", "none", "gzip"] {
            let collector = Collector::new(protocol);
            let node = Node::new()
                .with("OTEL_EXPORTER_OTLP_COMPRESSION", compression)
                .with(
                    "OTEL_EXPORTER_OTLP_HEADERS",
                    "authorization=Bearer%20s3cret, x-tenant=a=b",
                );
            let flags = format!(
                "--otlp.endpoint {} --otlp.protocol {protocol} --log.level debug",
                collector.url
            );
            assert!(!replay(&node, &flags, 0, &[]).contains("s3cret"));
            let request = &collector.take_requests()[0];
            assert_eq!(request.path, path);
            assert_eq!(request.spans.len(), 20);
            assert_eq!(request.was_gzipped, compression == "gzip");
            let agent = concat!("apiserver-log-exporter/", env!("CARGO_PKG_VERSION"));
            let sent = ["content-type", "authorization", "x-tenant", "user-agent"]
                .map(|name| &request.headers[name]);
            assert_eq!(sent, [content_type, "Bearer s3cret", "a=b", agent]);
        }
    }
}

fn with_tls(protocol: &'static str, authority: &Authority) -> (Collector, Node) {
    let collector = Collector::closed(protocol, Some(authority.server()));
    collector.open();
    let node = Node::sending_to(&collector).with("OTEL_EXPORTER_OTLP_CERTIFICATE", "ca.pem");
    (collector, node)
}

fn with_client_certificate(node: Node) -> Node {
    node.with("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", "cert.pem")
        .with("OTEL_EXPORTER_OTLP_CLIENT_KEY", "key.pem")
}

#[test]
fn tls_with_a_client_certificate() {
    for protocol in [HTTP, GRPC] {
        let authority = Authority::new();
        let (collector, node) = with_tls(protocol, &authority);
        authority.install(&node);
        append(&node.path("api.log"), Records::default().some(5));
        node.run("api.log").says("is not taking spans");
        assert_eq!(collector.taken(), 0);
        replay(&with_client_certificate(node), "", 0, &[]);
        assert_eq!(collector.taken(), 20);
    }
}

#[test]
fn untrusted_collector_gets_nothing_until_the_certificates_are_renewed() {
    for protocol in [HTTP, GRPC] {
        let authority = Authority::new();
        let mut records = Records::default();
        let (collector, node) = with_tls(protocol, &authority);
        let node = with_client_certificate(node);
        Authority::new().install(&node);
        append(&node.path("api.log"), records.some(5));
        let exporter = node.run("api.log");
        exporter.says("invalid peer certificate");
        assert_eq!(collector.taken(), 0);
        authority.install(&node);
        collector.gets_each_once(records.counts);
    }
}

#[test]
fn self_signed_certificate_is_trusted_when_it_is_named() {
    for protocol in [HTTP, GRPC] {
        let node = Node::new().with("OTEL_EXPORTER_OTLP_CERTIFICATE", "ca.pem");
        let collector = Collector::closed(protocol, Some(self_signed_server(&node)));
        collector.open();
        let flags = format!(
            "--otlp.endpoint {} --otlp.protocol {protocol}",
            collector.url
        );
        replay(&node, &flags, 0, &["sent 20 spans"]);
    }
}

const PROXY_CREDENTIALS: &str = "proxy-authorization: basic bwu6cznjcmv0";

/// Only the mock proxy knows the way to this name.
fn named_remotely(node: Node, collector: &Collector) -> Node {
    let address = collector.address.to_string();
    let url = collector
        .url
        .replace(&address, &format!("{REMOTE_NAME}:4318"));
    node.with("OTEL_EXPORTER_OTLP_ENDPOINT", &url)
}

#[test]
fn plain_http_is_forwarded_by_the_proxy() {
    let collector = Collector::new(HTTP);
    let proxy = Proxy::new(&collector);
    let url = format!("http://me:s3cret@{}", proxy.address);
    let node = named_remotely(Node::sending_to(&collector), &collector).with("http_proxy", &url);
    let messages = replay(&node, "", 0, &["through the proxy"]);
    assert!(!messages.contains("s3cret"));
    assert_eq!(collector.taken(), 20);
    let head = &proxy.heads()[0];
    assert!(head.starts_with(&format!("post http://{REMOTE_NAME}:4318/v1/traces ")));
    assert!(head.contains(PROXY_CREDENTIALS));
}

#[test]
fn tls_and_grpc_go_through_a_tunnel() {
    let authority = Authority::new();
    let plain = Collector::new(GRPC);
    let plain_node = Node::sending_to(&plain);
    for (variable, (collector, node)) in [
        ("HTTP_PROXY", (plain, plain_node)),
        ("HTTPS_PROXY", with_tls(HTTP, &authority)),
        ("HTTPS_PROXY", with_tls(GRPC, &authority)),
    ] {
        authority.install(&node);
        let proxy = Proxy::new(&collector);
        let url = format!("http://me:s3cret@{}", proxy.address);
        let node = named_remotely(with_client_certificate(node), &collector).with(variable, &url);
        replay(&node, "", 0, &["sent 20 spans"]);
        let head = &proxy.heads()[0];
        assert!(head.starts_with(&format!("connect {REMOTE_NAME}:4318 ")));
        assert!(head.contains(PROXY_CREDENTIALS));
        let request = &collector.take_requests()[0];
        assert!(!request.headers.contains_key("proxy-authorization"));
    }
}

#[test]
fn a_collector_on_loopback_is_reached_directly() {
    for protocol in [HTTP, GRPC] {
        let collector = Collector::new(protocol);
        let proxy = Proxy::new(&collector);
        let node = Node::sending_to(&collector).with("HTTP_PROXY", &proxy.address.to_string());
        replay(&node, "", 0, &["sent 20 spans"]);
        assert_eq!(proxy.heads().len(), 0);
    }
}

#[test]
fn grpc_endpoint_without_a_scheme_is_tls_unless_marked_insecure() {
    let collector = Collector::new(GRPC);
    let address = collector.url.trim_start_matches("http://");
    let node = Node::sending_to(&collector).with("OTEL_EXPORTER_OTLP_ENDPOINT", address);
    Authority::new().install(&node);
    let node = node.with("OTEL_EXPORTER_OTLP_CERTIFICATE", "ca.pem");
    node.run("api.log")
        .says(&format!("sending spans to https://{address}"));
    replay(
        &node.with("OTEL_EXPORTER_OTLP_INSECURE", "true"),
        "",
        0,
        &["sent 20 spans"],
    );
}

#[test]
fn flag_beats_the_traces_variable_which_beats_the_general_one() {
    let collector = Collector::new(HTTP);
    let url = &collector.url;
    let path = || collector.take_requests().remove(0).path;
    let node = Node::new()
        .with("OTEL_EXPORTER_OTLP_ENDPOINT", &format!("{url}/general/"))
        .with("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "");
    replay(&node, "", 0, &[]);
    assert_eq!(path(), "/general/v1/traces");
    let node = node
        .with(
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
            &format!("{url}/exact?token=s3cret"),
        )
        .with("OTEL_EXPORTER_OTLP_PROTOCOL", GRPC)
        .with("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", HTTP);
    assert!(!replay(&node, "", 0, &[]).contains("s3cret"));
    assert_eq!(path(), "/exact?token=s3cret");
    let node = node.with("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", GRPC);
    replay(
        &node,
        &format!("--otlp.endpoint {url}/flag --otlp.protocol {HTTP}"),
        0,
        &[],
    );
    assert_eq!(path(), "/flag/v1/traces");
}

#[test]
fn variables_switch_sending_off() {
    let collector = Collector::new(HTTP);
    for (variable, value) in [
        ("OTEL_SDK_DISABLED", "TRUE"),
        ("OTEL_TRACES_EXPORTER", "none"),
    ] {
        replay(
            &Node::sending_to(&collector).with(variable, value),
            "",
            0,
            &[],
        );
    }
    assert_eq!(collector.take_requests().len(), 0);
}

#[test]
fn variables_set_the_resource() {
    let collector = Collector::new(HTTP);
    let node = Node::sending_to(&collector)
        .with(
            "OTEL_RESOURCE_ATTRIBUTES",
            "k8s.cluster.name=eu%2C1,service.name=loses",
        )
        .with("OTEL_SERVICE_NAME", "wins");
    replay(&node, "", 0, &[]);
    let (resource, _) = &collector.take_requests()[0].spans[0];
    let attributes: BTreeMap<_, _> = texts(&resource.attributes).collect();
    assert_eq!(attributes["k8s.cluster.name"], "eu,1");
    assert_eq!(attributes["service.name"], "wins");
}

#[test]
fn batches_are_cut_by_size_and_by_the_variable() {
    let collector = Collector::new(GRPC);
    let mut records = Records::default();
    let node = Node::sending_to(&collector);
    append(&node.path("long.log"), records.some(5000));
    node.assert_exit("replay long.log", 0, &[]);
    collector.gets_each_once(records.counts);
    for request in collector.take_requests() {
        assert!(request.body.len() < 1 << 20);
    }
    let node = node.with("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "8");
    replay(&node, "", 0, &[]);
    let requests = collector.take_requests();
    let sizes: Vec<_> = requests.iter().map(|request| request.spans.len()).collect();
    assert_eq!(sizes, [8, 8, 4]);
}

#[test]
fn unsupported_value_is_ignored_with_a_warning() {
    let collector = Collector::new(HTTP);
    for (variable, value, words) in [
        (
            "OTEL_EXPORTER_OTLP_PROTOCOL",
            "http/json",
            "must be http/protobuf or grpc",
        ),
        (
            "OTEL_EXPORTER_OTLP_COMPRESSION",
            "zstd",
            "must be gzip or none",
        ),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "10s", "must be milliseconds"),
        (
            "OTEL_EXPORTER_OTLP_HEADERS",
            "Bearer s3cret",
            "must be key=value pairs",
        ),
        ("OTEL_SDK_DISABLED", "1", "must be true or false"),
        ("OTEL_TRACES_EXPORTER", "zipkin", "must be otlp or none"),
        ("OTEL_METRICS_EXPORTER", "console", "must be otlp or none"),
        (
            "OTEL_RESOURCE_ATTRIBUTES",
            "eu-1",
            "must be key=value pairs",
        ),
        (
            "OTEL_BSP_MAX_EXPORT_BATCH_SIZE",
            "0",
            "must be a positive number",
        ),
    ] {
        let node = Node::sending_to(&collector).with(variable, value);
        let messages = replay(&node, "", 0, &[variable, words, "sent 20 spans"]);
        assert!(!messages.contains("s3cret"));
    }
}

#[test]
fn client_key_without_its_certificate_is_an_error() {
    let collector = Collector::new(HTTP);
    let variable = "OTEL_EXPORTER_OTLP_CLIENT_KEY";
    let node = Node::sending_to(&collector).with(variable, "key.pem");
    replay(&node, "", 1, &[variable, "given together"]);
}

#[test]
fn wrong_endpoint_is_refused_without_quoting_its_secrets() {
    let collector = Collector::new(HTTP);
    let address = collector.url.trim_start_matches("http://");
    for (endpoint, words) in [
        (format!("{address}/?token=s3cret"), "is not a URL such as"),
        (
            format!("http://me:s3cret@{address}"),
            "put them in OTEL_EXPORTER_OTLP_HEADERS",
        ),
    ] {
        let flags = format!("--otlp.endpoint {endpoint}");
        let messages = replay(&Node::new(), &flags, 1, &[words]);
        assert!(!messages.contains("s3cret"));
    }
}

/// The pushed points as `/metrics` would print them.
fn as_page(request: &Request) -> Page {
    let mut text = String::new();
    let groups = ExportMetricsServiceRequest::decode(&*request.body)
        .unwrap()
        .resource_metrics;
    for metric in groups
        .into_iter()
        .flat_map(|group| group.scope_metrics)
        .flat_map(|scope| scope.metrics)
    {
        let mut sample =
            |suffix: &str, attributes: &[KeyValue], bound: Option<&str>, value: f64| {
                let labels = texts(attributes).chain(bound.map(|bound| ("le", bound)));
                let labels: Vec<_> = labels
                    .map(|(key, value)| format!("{key}={value:?}"))
                    .collect();
                text += &format!("{}{suffix}{{{}}} {value}\n", metric.name, labels.join(","));
            };
        let (numbers, histograms) = match metric.data.unwrap() {
            Data::Sum(sum) => (sum.data_points, Vec::new()),
            Data::Gauge(gauge) => (gauge.data_points, Vec::new()),
            Data::Histogram(histogram) => (Vec::new(), histogram.data_points),
            other => panic!("{other:?}"),
        };
        for point in numbers {
            let Some(number_data_point::Value::AsDouble(value)) = point.value else {
                panic!("{point:?}")
            };
            sample("", &point.attributes, None, value);
        }
        for point in histograms {
            let bounds = point
                .explicit_bounds
                .iter()
                .map(|bound| format!("{bound:?}"))
                .chain(["+Inf".into()]);
            for (index, bound) in bounds.enumerate() {
                sample(
                    "_bucket",
                    &point.attributes,
                    Some(&bound),
                    point.bucket_counts[..=index].iter().sum::<u64>() as f64,
                );
            }
            sample("_sum", &point.attributes, None, point.sum.unwrap());
            sample("_count", &point.attributes, None, point.count as f64);
        }
    }
    Page::parse(&text)
}

#[test]
fn pushed_metrics_equal_the_page() {
    for protocol in [HTTP, GRPC] {
        let collector = Collector::new(protocol);
        let node = Node::sending_to(&collector).with("OTEL_TRACES_EXPORTER", "none");
        write_old(&node.path("api.log"), SAMPLE);
        let mut exporter = node.run("api.log --otlp.metrics");
        let page = exporter.scrape().of_log();
        exporter.terminate();
        assert_eq!(
            as_page(&collector.take_requests().pop().unwrap()).of_log(),
            page
        );
    }
}

#[test]
fn pushed_metrics_name_their_instance() {
    let collector = Collector::new(HTTP);
    let instance = |node: &Node| {
        replay(node, "--otlp.metrics", 0, &[]);
        let body = collector.take_requests().pop().unwrap().body;
        let mut request = ExportMetricsServiceRequest::decode(&*body).unwrap();
        let resource = request.resource_metrics.remove(0).resource.unwrap();
        let attributes: BTreeMap<_, _> = texts(&resource.attributes).collect();
        attributes["service.instance.id"].to_owned()
    };
    let node = Node::sending_to(&collector).with("OTEL_TRACES_EXPORTER", "none");
    let host = rustix::system::uname();
    assert_eq!(instance(&node), host.nodename().to_str().unwrap());
    let node = node.with("NODE_NAME", "cp-1");
    assert_eq!(instance(&node), "cp-1");
    let node = node.with("OTEL_RESOURCE_ATTRIBUTES", "service.instance.id=mine");
    assert_eq!(instance(&node), "mine");
}

#[test]
fn metrics_are_pushed_only_when_asked_for_and_at_their_interval() {
    let collector = Collector::new(HTTP);
    let node = Node::sending_to(&collector).with("OTEL_METRIC_EXPORT_INTERVAL", "50");
    node.run("api.log").terminate();
    assert_eq!(collector.take_requests().len(), 0);
    let node = node.with("OTEL_METRICS_EXPORTER", "otlp");
    let exporter = node.run("api.log");
    assert!(
        collector
            .next_requests(3)
            .iter()
            .all(|request| request.path == "/v1/metrics")
    );
    collector.always(Answer::Status(404));
    eventually("failures are counted", || {
        exporter
            .scrape()
            .sum_of("exporter_export_failures_total", "metrics")
            > 2
    });
    assert_eq!(exporter.times_said("cannot push metrics"), 1);
}
