//! Finished requests, from `"HTTP"` lines and audit events.

use super::structured::Pairs;
use super::{Events, duration, route};
use crate::model::{AuditEvent, Event, Request, RequestLog};
use crate::text::unescape;
use crate::time::{LONGEST, Nanos, parse_rfc3339};

const SWITCHING_PROTOCOLS: u16 = 101;

fn request<'a>(
    log: RequestLog,
    uri: &'a str,
    verb: &str,
    end: Nanos,
    length: Nanos,
) -> Request<'a> {
    let route::Route {
        verb,
        path,
        resource,
        is_long_running,
    } = route::parse(uri, route::verb(verb));
    Request {
        log,
        verb,
        path,
        resource,
        is_long_running,
        code: None,
        start: end - length,
        duration: length,
        audit_id: "",
        user: "",
        user_agent: "",
        address: "",
        priority_level: "",
        flow_schema: "",
        latencies: Vec::new(),
    }
}

/// What follows `"HTTP"`.
pub fn httplog(pairs: &str, time: Nanos, out: &mut impl Events) -> Option<()> {
    let [
        mut verb,
        mut uri,
        mut latency,
        mut agent,
        mut audit_id,
        mut address,
        mut priority_level,
        mut flow_schema,
    ] = [""; 8];
    let mut code = None;
    for (key, value) in Pairs(pairs) {
        match key {
            "verb" => verb = value,
            "URI" => uri = value,
            "latency" => latency = value,
            "userAgent" => agent = value,
            "audit-ID" => audit_id = value,
            "srcIP" => {
                address = value
                    .rsplit_once(':')
                    .map_or(value, |(host, _)| host.trim_matches(['[', ']']))
            }
            "apf_pl" => priority_level = value,
            "apf_fs" => flow_schema = value,
            "hijacked" => code = Some(SWITCHING_PROTOCOLS),
            "resp" => {
                code = value.parse().ok();
                // A stack and the response's body may follow.
                break;
            }
            _ => {}
        }
    }
    let (length, _) = duration::parse(unescape(latency).as_bytes())?;
    let (uri, user_agent) = (unescape(uri), &*unescape(agent));
    let request = request(RequestLog::Httplog, &uri, verb, time, length);
    let is_long_running = request.is_long_running || code == Some(SWITCHING_PROTOCOLS);
    let request = Request {
        code,
        is_long_running,
        audit_id,
        user_agent,
        address,
        priority_level,
        flow_schema,
        ..request
    };
    out.event(time, Event::Request(request));
    Some(())
}

/// A request counts at its last stage.
pub fn audit(event: &AuditEvent<'_>, out: &mut impl Events) -> Option<()> {
    if !matches!(&*event.stage, "ResponseComplete" | "Panic") {
        return Some(());
    }
    let (start, end) = (
        parse_rfc3339(&event.received)?,
        parse_rfc3339(&event.staged)?,
    );
    let request = request(
        RequestLog::Audit,
        &event.uri,
        &event.verb,
        end,
        (end - start).clamp(0, LONGEST),
    );
    let request = Request {
        code: event.code,
        is_long_running: request.is_long_running || event.code == Some(SWITCHING_PROTOCOLS),
        audit_id: &event.id,
        user: &event.user,
        user_agent: &event.user_agent,
        address: &event.source_ip,
        latencies: event
            .latencies
            .iter()
            .map(|(key, value)| (&**key, &**value))
            .collect(),
        ..request
    };
    out.event(end, Event::Request(request));
    Some(())
}
