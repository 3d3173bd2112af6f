//! An ordinary request, as an entry holds it.
//!
//! Nearly every event of a large log is a request that was quick and was served. Here its texts
//! stand together, so they are checked as one, and that makes it several times cheaper to take
//! back than through `serde`.

use crate::model::{Request, RequestLog, Times, Verb};
use crate::time::Nanos;

const TEXTS: usize = 9;
/// The log, the verb, whether it is long-running, and the code.
const FLAG_BYTES: usize = 5;

/// Returns false, and writes nothing, for a request that has more to say or does not end at `end`.
#[inline]
pub fn encode(payload: &mut Vec<u8>, end: Nanos, request: &Request<'_>) -> bool {
    let &Request {
        log,
        verb,
        path,
        resource,
        namespace,
        deprecated_api: None,
        is_long_running,
        code: Some(code),
        start,
        duration,
        audit_id,
        user,
        user_agent,
        address,
        priority_level,
        flow_schema,
        ref latencies,
        ref times,
        untimed_webhooks: 0,
        is_from_timed_log: true,
        rejection: None,
    } = request
    else {
        return false;
    };
    let texts: [&str; TEXTS] = [
        path,
        resource,
        namespace,
        audit_id,
        user,
        user_agent,
        address,
        priority_level,
        flow_schema,
    ];
    let is_ordinary = start + duration == end
        && latencies.is_empty()
        && times.iter().all(|&time| time == 0)
        && texts.iter().all(|text| u8::try_from(text.len()).is_ok());
    if !is_ordinary {
        return false;
    }
    let [low, high] = code.to_le_bytes();
    let flags: [u8; FLAG_BYTES] = [log as u8, verb as u8, is_long_running.into(), low, high];
    payload.extend_from_slice(&flags);
    payload.extend_from_slice(&duration.to_le_bytes());
    payload.extend_from_slice(&texts.map(|text| text.len() as u8));
    for text in texts.into_iter().filter(|text| !text.is_empty()) {
        payload.extend_from_slice(text.as_bytes());
    }
    true
}

/// Also returns what follows the request.
#[inline]
pub fn decode(payload: &[u8], end: Nanos) -> Option<(Request<'_>, &[u8])> {
    let (&[log, verb, is_long_running, low, high], rest) =
        payload.split_first_chunk::<FLAG_BYTES>()?;
    let (duration, rest) = rest.split_first_chunk()?;
    let (lengths, rest) = rest.split_first_chunk::<TEXTS>()?;
    let (texts, rest) = rest.split_at_checked(lengths.iter().copied().map(usize::from).sum())?;
    let mut texts = simdutf8::basic::from_utf8(texts).ok()?;
    let mut lengths = lengths.iter();
    let mut next_text = || {
        let text;
        (text, texts) = texts.split_at_checked(usize::from(*lengths.next()?))?;
        Some(text)
    };
    let duration = Nanos::from_le_bytes(*duration);
    let request = Request {
        log: RequestLog::ALL[usize::from(log)],
        verb: Verb::ALL[usize::from(verb)],
        is_long_running: is_long_running != 0,
        code: Some(u16::from_le_bytes([low, high])),
        start: end - duration,
        duration,
        path: next_text()?,
        resource: next_text()?,
        namespace: next_text()?,
        audit_id: next_text()?,
        user: next_text()?,
        user_agent: next_text()?,
        address: next_text()?,
        priority_level: next_text()?,
        flow_schema: next_text()?,
        deprecated_api: None,
        latencies: Vec::new(),
        times: Times::default(),
        untimed_webhooks: 0,
        is_from_timed_log: true,
        rejection: None,
    };
    Some((request, rest))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Event, Rejection};
    use crate::order::entry;

    fn ordinary() -> Request<'static> {
        Request {
            log: RequestLog::Audit,
            verb: Verb::Watch,
            path: "/päth",
            resource: "resource",
            namespace: "",
            deprecated_api: None,
            is_long_running: true,
            code: Some(404),
            start: 30,
            duration: 70,
            audit_id: "id",
            user: "user",
            user_agent: "agent",
            address: "address",
            priority_level: "level",
            flow_schema: "schema",
            latencies: Vec::new(),
            times: Times::default(),
            untimed_webhooks: 0,
            is_from_timed_log: true,
            rejection: None,
        }
    }

    #[test]
    fn every_request_comes_back_whole_whether_it_is_ordinary_or_not() {
        assert!(encode(&mut Vec::new(), 100, &ordinary()));
        let long = "x".repeat(256);
        let mut requests: [Request<'_>; 8] = std::array::from_fn(|_| ordinary());
        requests[1].user_agent = &long;
        requests[2].code = None;
        requests[3].start = 31;
        requests[4].times[1] = 5;
        requests[5].latencies.push(("total", "1s"));
        requests[6].rejection = Some(Rejection::Queue);
        let events = requests.map(|request| (100, Event::Request(request)));
        let mut payload = Vec::new();
        entry::begin(&mut payload, None);
        for (time, event) in &events {
            entry::encode(&mut payload, *time, event);
        }
        let decoded: Vec<_> = entry::decode(&payload).collect();
        assert_eq!(format!("{decoded:?}"), format!("{events:?}"));
    }
}
