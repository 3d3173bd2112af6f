//! What a request's method and URI mean, by the apiserver's own rules, so that every log agrees.

use crate::model::Verb;
use crate::text::split_at_byte;

#[derive(Debug, PartialEq, Eq)]
pub struct Route<'a> {
    pub verb: Verb,
    pub path: &'a str,
    pub resource: &'a str,
    pub is_long_running: bool,
}

/// An HTTP method, or a verb of traces, `"HTTP"` lines or audit events.
#[inline]
pub fn verb(name: &str) -> Verb {
    match name {
        "GET" | "get" | "HEAD" | "head" => Verb::Get,
        "LIST" | "list" => Verb::List,
        "WATCH" | "watch" => Verb::Watch,
        "POST" | "post" | "create" => Verb::Post,
        "PUT" | "put" | "update" => Verb::Put,
        "PATCH" | "patch" => Verb::Patch,
        "APPLY" => Verb::Apply,
        "DELETE" | "delete" | "deletecollection" => Verb::Delete,
        "CONNECT" | "proxy" => Verb::Connect,
        _ => Verb::Other,
    }
}

pub fn parse(uri: &str, verb: Verb) -> Route<'_> {
    let (path, query) = split_at_byte(uri, b'?').unwrap_or((uri, ""));
    let mut parts = [""; 9];
    parts
        .iter_mut()
        .zip(path.split('/').skip(1))
        .for_each(|(slot, part)| *slot = part);
    let rest = match &parts[..] {
        ["api", _, rest @ ..] | ["apis", _, _, rest @ ..] if !rest[0].is_empty() => rest,
        _ => {
            let resource = match parts[0] {
                "api" | "apis" => "discovery",
                "healthz" | "livez" | "readyz" => "health",
                "openapi" | "metrics" | "version" => parts[0],
                _ => "other",
            };
            let verb = if verb == Verb::List { Verb::Get } else { verb };
            return Route {
                verb,
                path,
                resource,
                is_long_running: path.starts_with("/debug/pprof/"),
            };
        }
    };
    let (is_watch_path, rest) = if rest[0] == "watch" {
        (true, &rest[1..])
    } else {
        (false, rest)
    };
    let is_namespaced = rest[0] == "namespaces" && !matches!(rest[2], "" | "status" | "finalize");
    let rest = if is_namespaced { &rest[2..] } else { rest };
    let (resource, name, subresource) = (rest[0], rest[1], rest[2]);
    // There a metric's name, which often holds an object's, stands where the resource would.
    let resource = if parts[1] == "external.metrics.k8s.io" {
        "externalmetrics"
    } else {
        resource
    };
    let asks_watch = || {
        query
            .split('&')
            .any(|pair| matches!(pair, "watch=true" | "watch=1" | "watch=True"))
    };
    let verb = match verb {
        _ if matches!(
            subresource,
            "exec" | "attach" | "portforward" | "proxy" | "log"
        ) =>
        {
            Verb::Connect
        }
        Verb::Get | Verb::List if is_watch_path || (name.is_empty() && asks_watch()) => Verb::Watch,
        Verb::Get | Verb::List if name.is_empty() => Verb::List,
        // The audit log cannot tell an apply from a patch.
        Verb::Apply => Verb::Patch,
        verb => verb,
    };
    Route {
        verb,
        path,
        resource,
        is_long_running: matches!(verb, Verb::Watch | Verb::Connect),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_logs_give_the_same_verb_and_resource() {
        for (uri, http, audit, want, resource) in [
            (
                "/api/v1/namespaces/a/pods?limit=5",
                "GET",
                "list",
                Verb::List,
                "pods",
            ),
            (
                "/api/v1/namespaces/a",
                "GET",
                "get",
                Verb::Get,
                "namespaces",
            ),
            (
                "/api/v1/namespaces/a/finalize",
                "PUT",
                "update",
                Verb::Put,
                "namespaces",
            ),
            (
                "/apis/apps/v1/deployments?watch=true",
                "GET",
                "watch",
                Verb::Watch,
                "deployments",
            ),
            (
                "/apis/apps/v1/watch/namespaces/a/deployments/b",
                "GET",
                "watch",
                Verb::Watch,
                "deployments",
            ),
            (
                "/apis/apps/v1/namespaces/a/deployments/b",
                "APPLY",
                "patch",
                Verb::Patch,
                "deployments",
            ),
            (
                "/api/v1/namespaces/a/pods",
                "DELETE",
                "deletecollection",
                Verb::Delete,
                "pods",
            ),
            (
                "/api/v1/namespaces/a/pods/b/exec?command=x",
                "CONNECT",
                "create",
                Verb::Connect,
                "pods",
            ),
            (
                "/api/v1/namespaces/a/pods/log",
                "GET",
                "get",
                Verb::Get,
                "pods",
            ),
            ("/apis/apps/v1", "GET", "get", Verb::Get, "discovery"),
            (
                "/apis/external.metrics.k8s.io/v1beta1/namespaces/a/s0-orders",
                "LIST",
                "list",
                Verb::List,
                "externalmetrics",
            ),
            ("/wp-admin/x", "POST", "post", Verb::Post, "other"),
        ] {
            let route = parse(uri, verb(http));
            assert_eq!((route.verb, route.resource), (want, resource), "{uri}");
            assert_eq!(route, parse(uri, verb(audit)), "{uri}");
        }
    }
}
