//! The line that each finished request leaves up to 1.18: `GET /api: (1ms) 200 [AGENT ADDRESS]`.

use super::kind::{Emit, LineKind};
use crate::model::{Event, Message, Request, RequestLog};
use crate::parse::duration::{self, split_digits};
use crate::parse::request::{LoggedRequest, SWITCHING_PROTOCOLS, without_port};
use crate::text::starts_with_any;
use crate::time::Nanos;

pub const KIND: LineKind = LineKind {
    read,
    problems: &[],
};

const STARTS: [&str; 5] = ["GET /", "PUT /", "POST /", "PATCH /", "DELETE /"];

fn read(message: &Message<'_>, time: Nanos, emit: Emit<'_>) -> bool {
    if !starts_with_any(message.text, &STARTS) {
        return false;
    }
    let Some(request) = request(message.text, time) else {
        return false;
    };
    emit(Event::Request(request));
    true
}

fn request(text: &str, end: Nanos) -> Option<Request<'_>> {
    let (verb, rest) = text.split_once(' ')?;
    let (uri, rest) = rest.split_once(": (")?;
    let (duration, rest) = duration::parse(rest)?;
    let rest = rest.strip_prefix(") ")?;
    let code = match split_digits(rest) {
        Some((digits, _)) => digits.parse().ok(),
        None if rest.starts_with("hijacked") => Some(SWITCHING_PROTOCOLS),
        None => return None,
    };
    // After an error a stack comes first, and the client is on a later line.
    let client = rest.split_once(" [").map_or("", |(_, client)| client);
    let (user_agent, address) = client.rsplit_once(' ').unwrap_or_default();
    let logged = LoggedRequest {
        log: RequestLog::Httplog,
        verb,
        uri,
        code,
        end,
        duration,
    };
    Some(Request {
        user_agent: user_agent.trim_matches(['[', ']']),
        address: without_port(address),
        ..logged.into_request()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::MILLI;

    #[test]
    fn the_agent_has_brackets_of_its_own_in_some_versions() {
        for agent in ["[kubelet/v1.14.3 (linux)]", "kubelet/v1.14.3 (linux)"] {
            let text = format!("GET /api/v1/pods?limit=5: (2ms) 429 [{agent} 192.0.2.1:4120]");
            let request = request(&text, 0).unwrap();
            assert_eq!(request.path, "/api/v1/pods");
            assert_eq!(request.code, Some(429));
            assert_eq!(request.duration, 2 * MILLI);
            assert_eq!(request.user_agent, "kubelet/v1.14.3 (linux)");
            assert_eq!(request.address, "192.0.2.1");
        }
    }

    #[test]
    fn a_client_s_own_debug_line_is_no_request() {
        assert!(request("GET /api 200 OK in 3 milliseconds", 0).is_none());
    }
}
