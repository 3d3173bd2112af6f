//! Known trouble counts once for each event, and noise not at all.

use crate::support::*;

fn etcd(attempt: u8, error: &str) -> String {
    format!(
        "{{\"level\":\"warn\",\"ts\":\"2026-06-15T12:00:00.000100Z\",\"logger\":\"etcd-client\",\"caller\":\"v3@v3.5.16/retry_interceptor.go:63\",\
         \"msg\":\"retrying of unary invoker failed\",\"attempt\":{attempt},\"error\":\"rpc error: code = {error}\"}}\n"
    )
}

fn error(file: &str, text: &str) -> String {
    line('E', 0, file, text)
}

#[test]
fn each_event_counts_once() {
    let status = |text| {
        error(
            "status.go",
            &format!("apiserver received an error that is not an metav1.Status: {text}"),
        )
    };
    let changed = "Unavailable desc = etcdserver: leader changed";
    for (log, problem) in [
        (
            etcd(0, changed) + &etcd(1, changed) + &status("etcdserver: leader changed"),
            "etcd_leader_changed",
        ),
        (status("etcdserver: request timed out"), "etcd_timeout"),
        (
            etcd(0, "DeadlineExceeded desc = context deadline exceeded"),
            "etcd_timeout",
        ),
        (
            etcd(
                0,
                "ResourceExhausted desc = etcdserver: mvcc: database space exceeded",
            ),
            "etcd_no_space",
        ),
        (
            etcd(
                0,
                "Unavailable desc = dial tcp: connect: connection refused",
            ),
            "etcd_unavailable",
        ),
        (
            error(
                "writers.go",
                "apiserver was unable to write a JSON response: http: Handler timeout",
            ) + &status("http: Handler timeout")
                + &error(
                    "writers.go",
                    "apiserver was unable to write a fallback JSON response: http: Handler timeout",
                )
                + &error(
                    "finisher.go",
                    "FinishRequest: post-timeout activity - time-elapsed: 1ms",
                )
                + &error(
                    "timeout.go",
                    "\"Post-timeout activity\" timeElapsed=\"1ms\"",
                ),
            "handler_timeout",
        ),
        (
            error(
                "remote_available_controller.go",
                "\"Unhandled Error\" err=\"v1beta1.metrics.k8s.io failed with: EOF\"",
            ),
            "aggregated_api",
        ),
        (
            error(
                "authentication.go",
                "\"Unable to authenticate the request\" err=\"[service account token has expired]\"",
            ),
            "token_expired",
        ),
        (
            error(
                "authentication.go",
                "\"Unable to authenticate the request\" err=\"x509: certificate has expired\"",
            ),
            "certificate_expired",
        ),
        (
            line(
                'I',
                0,
                "log.go",
                "http: TLS handshake error from 192.0.2.9:1: EOF",
            ),
            "tls_handshake",
        ),
        (
            line(
                'I',
                0,
                "healthz.go",
                "etcd,informer-sync check failed: readyz",
            ) + "[-]etcd failed: timeout\n",
            "health_check",
        ),
        (
            error("runtime.go", "Observed a panic: nil map")
                + &error("wrap.go", "\"apiserver panic'd\" method=\"GET\""),
            "panic",
        ),
        (
            error("runtime.go", "Observed a panic: nil map") + "panic: nil map [recovered]\n",
            "panic",
        ),
        (
            start(0, "v1.34.3") + "fatal error: concurrent map writes\n",
            "panic",
        ),
    ] {
        assert_eq!(
            read(&log).by("problems_total", &["problem"]),
            sums([(problem, 1)]),
            "{log}"
        );
    }
}

#[test]
fn noise_is_left_out() {
    let log = [
        line(
            'W',
            0,
            "logging.go",
            "grpc: addrConn.createTransport failed to connect: connection refused",
        ),
        line(
            'I',
            0,
            "healthz.go",
            "informer-sync,poststarthook/rbac/bootstrap-roles check failed: readyz",
        ),
        error(
            "available_controller.go",
            "v1.a failed with: Operation cannot be fulfilled on apiservices",
        ),
        error("runtime.go", "Observed a panic: net/http: abort Handler"),
        error(
            "status.go",
            "conversion webhook for a/v1, Kind=A failed: etcdserver: request timed out",
        ),
        etcd(0, "Canceled desc = context canceled"),
    ];
    assert_eq!(
        read(log.concat()).by("problems_total", &["problem"]),
        sums([])
    );
}
