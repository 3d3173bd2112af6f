//! The resource of a span, which describes the apiserver that logged it.

use std::collections::BTreeMap;

use opentelemetry::KeyValue;

use super::group::Resource;
use crate::limits::TEXT_BYTES;
use crate::model::Server;
use crate::text::clip;

/// It is not the apiserver's own `apiserver`, or a backend that has both would count requests twice.
const SERVICE_NAME: &str = "kube-apiserver-log";

/// The `given` attributes win over what the log says. A file's name stays out, because the same
/// log under another name must give the same spans.
pub fn describe(server: &Server, given: &[(String, String)]) -> Resource {
    let mut attributes = BTreeMap::new();
    attributes.insert("service.name", SERVICE_NAME);
    // A host name tells Jaeger that the spans of a trace share a clock.
    attributes.insert("host.name", "kube-apiserver");
    if let Some(version) = &server.version {
        attributes.insert("service.version", version);
    }
    if server.is_named {
        attributes.insert("service.instance.id", &server.name);
        attributes.insert("host.name", &server.name);
    }
    if let Some(pod) = &server.pod {
        attributes.insert("k8s.pod.name", &pod.name);
        if !pod.namespace.is_empty() {
            attributes.insert("k8s.namespace.name", &pod.namespace);
        }
        if !pod.container.is_empty() {
            attributes.insert("k8s.container.name", &pod.container);
        }
    }
    for (key, value) in given {
        attributes.insert(key, value);
    }
    attributes
        .into_iter()
        .map(|(key, value)| KeyValue::new(key.to_owned(), clip(value, TEXT_BYTES).to_owned()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Pod;

    fn pairs(server: &Server, given: &[(String, String)]) -> Vec<String> {
        let resource = describe(server, given);
        let pairs = resource.iter();
        pairs
            .map(|pair| format!("{}={}", pair.key, pair.value))
            .collect()
    }

    #[test]
    fn file_name_stays_out() {
        let server = Server {
            name: "copy-of-api.log".into(),
            ..Server::default()
        };
        let expected = [
            "host.name=kube-apiserver",
            "service.name=kube-apiserver-log",
        ];
        assert_eq!(pairs(&server, &[]), expected);
    }

    #[test]
    fn pod_is_described_as_far_as_it_is_known_and_given_attributes_win() {
        let server = Server {
            name: "api-1".into(),
            is_named: true,
            pod: Some(Pod {
                namespace: "kube-system".into(),
                name: "api-1".into(),
                container: "".into(),
            }),
            version: Some("v1.34.3".into()),
            ..Server::default()
        };
        assert_eq!(
            pairs(&server, &[("service.name".into(), "mine".into())]),
            [
                "host.name=api-1",
                "k8s.namespace.name=kube-system",
                "k8s.pod.name=api-1",
                "service.instance.id=api-1",
                "service.name=mine",
                "service.version=v1.34.3",
            ]
        );
    }
}
