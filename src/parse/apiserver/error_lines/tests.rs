use super::*;
use crate::model::{KlogTime, Stamp};

/// Each error of a line, as its topic, reason, name and address.
fn errors_at(severity: Severity, file: &str, text: &str) -> Vec<String> {
    let klog = KlogTime {
        date: 101,
        of_day: 0,
    };
    let message = Message {
        severity,
        stamp: Stamp {
            klog: Some(klog),
            ..Stamp::default()
        },
        file,
        text,
    };
    let mut errors = Vec::new();
    read(&message, false, &mut |event| {
        let Event::Error(error, _) = event else {
            panic!("{event:?} is no error");
        };
        assert!(!format!("{error:?}").contains("hunter2"), "{error:?}");
        let topic = match error.topic {
            Topic::Dependency(dependency) => dependency.label().into(),
            topic => format!("{topic:?}"),
        };
        let parts = [&topic, error.reason.label(), error.name, error.address];
        let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        errors.push(parts.join(" "));
    });
    errors
}

/// Each case is a file, a line and its errors, one under the other.
fn check(cases: &str) {
    let lines: Vec<_> = cases.trim().lines().map(str::trim).collect();
    for case in lines.chunks(2) {
        let (file, text) = case[0].split_once("] ").unwrap();
        let errors = errors_at(Severity::Error, file, text).join(", ");
        assert_eq!(format!("=> {errors}").trim(), case[1], "{text}");
    }
}

#[test]
fn a_dependency_is_named_with_its_reason_and_address() {
    check(
        r#"
        logging.go] grpc: addrConn.createTransport failed to connect to {Addr: "e1:2379", }. Err: x509: certificate has expired
        => etcd certificate_expired e1:2379
        logging.go] grpc: addrConn.createTransport failed to connect to {Addr: "kine.sock", }. Err: dial unix kine.sock: no such file
        => datastore socket_missing kine.sock
        retry_interceptor.go] "retrying of unary invoker failed" attempt=0 error="read tcp a:1->e2:2379: connection timed out"
        => etcd timeout e2:2379
        retry_interceptor.go] "retrying of unary invoker failed" attempt=1 error="etcdserver: no leader"
        =>
        status.go] rpc error: code = Unknown desc = exec (try: 500): database is locked
        => datastore database
        remote_available_controller.go] "Unhandled Error" err="v1.a.io failed with: Get \"https://b:443/apis?k=hunter2\": No agent available"
        => konnectivity no_agent b:443, aggregated_api no_agent v1.a.io b:443
        handler_proxy.go] error resolving shop/api: no endpoints available for service "api"
        => aggregated_api no_endpoints shop/api
        oidc.go] oidc authenticator: initializing plugin: Get "https://id.io/a": x509: certificate signed by unknown authority
        => oidc unknown_authority id.io
        webhook.go] Failed to make webhook authenticator request: Post "https://u:hunter2@a/b": EOF
        => authentication_webhook connection_reset a
        webhook.go] Failed to make webhook authorizer request: an error on the server ("hunter2")
        => authorization_webhook http_status
        metrics.go] Error in audit plugin 'buffered' affecting 1 audit events: audit buffer queue blocked
        => audit_backend overloaded buffered
        status.go] error dialing backend: dial tcp n1:10250: i/o timeout
        => kubelet timeout n1:10250
        "#,
    );
}

#[test]
fn a_storage_error_names_its_resource() {
    check(
        r#"
        cacher.go] cacher (*core.Secret): unexpected ListAndWatch error: unable to transform key "/registry/secrets/a": KMS provider: dial unix /k.sock: connection refused
        => kms connection_refused /k.sock, Storage encryption Secret
        cacher.go] cacher (carts.shop.io): unexpected ListAndWatch error: failed to list shop.io/v1, Kind=Cart: etcdserver: no leader
        => Storage no_leader carts.shop.io
        reflector.go] storage/cacher.go:/secrets: failed to list *core.Secret: KMS provider: EOF
        =>
        checker.go] "Cache consistency check failed" group="" resource="pods"
        => Storage cache_inconsistent pods
        status.go] etcdserver: request is too large
        => Storage too_large
        "#,
    );
}

#[test]
fn a_refusal_has_its_reason() {
    check(
        r#"
        authentication.go] Unable to authenticate the request: certificate has expired or is not yet valid: current time A is before B, verifying certificate SN=17, SKID=
        => Credential certificate_not_yet_valid SN=17
        authentication.go] Unable to authenticate the request: [invalid bearer token, pods "a" not found]
        => Credential token_revoked
        authentication.go] Unable to authenticate the request: invalid bearer token
        => Credential invalid_token
        authentication.go] Unable to authenticate the request: [invalid bearer token, oidc: get keys failed Get "https://id.io/k": EOF]
        => oidc connection_reset id.io
        dispatcher.go] rejected by webhook "a.io": Message:"hunter2 etcdserver: no leader"
        => Denial(Apiserver) other a.io
        "#,
    );
}

#[test]
fn noise_is_named_and_the_rest_is_unexplained() {
    check(
        r#"
        logging.go] grpc: addrConn.createTransport failed to connect to {Addr: "e:2379"}. Err: operation was canceled
        => Harmless other canceled_dial
        logging.go] grpc: addrConn.createTransport failed to connect to {Addr: "c:4317"}. Err: connection refused
        => Unexplained other logging.go
        status.go] &errors.errorString{s:"context canceled"}
        => Harmless other client_left
        novel.go] login with password=hunter2 failed
        => Unexplained other novel.go
        "#,
    );
    assert!(errors_at(Severity::Info, "novel.go", "etcdserver: no leader").is_empty());
}

#[test]
fn only_the_start_of_a_status_message_names_a_denial() {
    let message = r#"admission webhook "a.io" denied the request: no"#;
    assert_eq!(denial(message).unwrap().name, "a.io");
    assert!(denial(&format!("invalid name: {message}")).is_none());
}
