//! Clients that were refused for their token or certificate, or that failed the TLS handshake.

use super::kind::{Emit, LineKind};
use super::patterns::{Patterns, Rule};
use crate::model::{Explanation, Gravity, Message, Problem};
use crate::time::Nanos;

pub const KIND: LineKind = LineKind {
    read,
    problems: &[
        TOKEN_EXPIRED,
        CERTIFICATE_EXPIRED,
        TLS_HANDSHAKE,
        HTTP2_PREFACE,
    ],
};

const TOKEN_EXPIRED: Problem = Problem {
    label: "token_expired",
    explanation: Some(Explanation {
        gravity: Gravity::WarningIfPersistent,
        title: "An expired token was refused",
        meaning: "A client does not read its service account token again.",
        check: "who gets 401 in the audit log. Restart it, then update its client library.",
    }),
};

const CERTIFICATE_EXPIRED: Problem = Problem {
    label: "certificate_expired",
    explanation: Some(Explanation {
        gravity: Gravity::Warning,
        title: "An expired certificate was refused",
        meaning: "Whoever shows it cannot connect.",
        check: "kubeadm certs check-expiration, the kubelets' client certificates, and the clocks.",
    }),
};

const TLS_HANDSHAKE: Problem = Problem {
    label: "tls_handshake",
    explanation: Some(Explanation {
        gravity: Gravity::Notice,
        title: "A TLS handshake failed",
        meaning: "A client has the wrong CA, speaks plain HTTP, or only probes the port.",
        check: "the addresses in lines with \"TLS handshake error\".",
    }),
};

const HTTP2_PREFACE: Problem = Problem {
    label: "http2_preface",
    explanation: Some(Explanation {
        gravity: Gravity::Notice,
        title: "A connection ended before its first request",
        meaning: "A load balancer or a probe only tests the port, or a client gave up waiting.",
        check: "what runs at those addresses.",
    }),
};

/// Go says "has expired or is not yet valid" of both, and then which side of now the limit is on.
const NOT_YET_VALID: &str = r"current time \S+ is before";

static AUTHENTICATION: Patterns = Patterns::for_errors(
    &["authentication.go"],
    &[
        Rule::noise(NOT_YET_VALID),
        Rule::first(&CERTIFICATE_EXPIRED, "certificate has expired"),
        Rule::first(&TOKEN_EXPIRED, "[Tt]oken (has|is) expired"),
    ],
);

static HTTP_SERVER: Patterns = Patterns::for_all_lines(
    &["log.go", "secure_serving.go"],
    &[
        Rule::first(&HTTP2_PREFACE, "^http2: server: error reading preface"),
        Rule::first(&TLS_HANDSHAKE, NOT_YET_VALID),
        Rule::first(
            &CERTIFICATE_EXPIRED,
            "certificate has expired|tls: expired certificate",
        ),
        Rule::first(&TLS_HANDSHAKE, "^http: TLS handshake error"),
    ],
);

fn read(message: &Message<'_>, _time: Nanos, emit: Emit<'_>) -> bool {
    AUTHENTICATION.read(message, emit) || HTTP_SERVER.read(message, emit)
}

#[cfg(test)]
mod tests {
    use super::KIND;

    #[test]
    fn an_expired_token_is_told_from_an_invalid_one() {
        let refused = |error| KIND.problems_of("authentication.go", error);
        assert_eq!(refused("[Token has expired.]"), ["token_expired First"]);
        assert!(refused("invalid bearer token").is_empty());
    }

    #[test]
    fn a_certificate_that_is_not_yet_valid_has_not_expired() {
        let refused = |side: &str| {
            let text =
                format!("certificate has expired or is not yet valid: current time A {side}");
            KIND.problems_of("authentication.go", &text)
        };
        assert_eq!(refused("is after B"), ["certificate_expired First"]);
        assert!(refused("is before B").is_empty());
    }

    #[test]
    fn a_handshake_that_fails_on_expiry_counts_as_expiry() {
        let handshake = |error: &str| {
            let text = format!("http: TLS handshake error from 192.0.2.9:1: {error}");
            KIND.problems_of("log.go", &text)
        };
        assert_eq!(handshake("EOF"), ["tls_handshake First"]);
        assert_eq!(
            handshake("tls: expired certificate"),
            ["certificate_expired First"]
        );
    }
}
