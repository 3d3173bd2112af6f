//! What each answer of the collector, or its absence, does to the spans.

use std::io::Write;
use std::time::{Duration, SystemTime};

use opentelemetry_proto::tonic::trace::v1::Span;
use tonic::Code;

use crate::support::collector::{GRPC, HTTP};
use crate::support::disk::{self, append, rotate_as_kubelet};
use crate::support::exporter::POD_GLOB;
use crate::support::{Answer, Collector, Counts, Exporter, Node, Records, becomes, eventually};

/// An exporter with twenty spans to send.
fn start(collector: &Collector) -> (Exporter, Node, Counts) {
    // On a loaded machine a timeout would add a failure and a repeat that the test did not stage.
    let node = Node::sending_to(collector).with("OTEL_EXPORTER_OTLP_TIMEOUT", "0");
    let mut records = Records::default();
    append(&node.path("api.log"), records.some(5));
    (node.run("api.log"), node, records.counts)
}

/// Runs the cases side by side, as each mostly waits.
fn for_each_answer(
    cases: impl IntoIterator<Item = Answer>,
    test: impl Fn(&Collector, Answer) + Sync,
) {
    std::thread::scope(|scope| {
        for answer in cases {
            let protocol = if matches!(answer, Answer::Grpc(..) | Answer::RetryInfo(..)) {
                GRPC
            } else {
                HTTP
            };
            let test = &test;
            std::thread::Builder::new()
                .name(format!("{answer:?}"))
                .spawn_scoped(scope, move || test(&Collector::new(protocol), answer))
                .unwrap();
        }
    });
}

#[test]
fn metrics_never_wait_for_spans() {
    let collector = Collector::new(HTTP);
    let mut records = Records::default();
    collector.always(Answer::Never);
    let node = Node::sending_to(&collector).with("OTEL_EXPORTER_OTLP_TIMEOUT", "0");
    let exporter = node.run("api.log");
    append(&node.path("api.log"), records.some(1));
    collector.next_requests(1);
    append(&node.path("api.log"), records.some(2000));
    exporter.assert_exact(records.counts);
    exporter.reaches("spans_waiting", 4);
}

#[test]
fn spans_arrive_once_the_port_opens() {
    for protocol in [HTTP, GRPC] {
        let collector = Collector::closed(protocol, None);
        let (exporter, _node, counts) = start(&collector);
        exporter.says("is not taking spans: Connection refused");
        collector.open();
        collector.gets_each_once(counts);
        exporter.says("takes spans again");
        exporter.reaches("spans_sent_total", counts.spans());
        exporter.reaches("spans_waiting", 0);
    }
}

#[test]
fn spans_resume_after_the_last_acknowledgement_across_rotation_and_kill() {
    let collector = Collector::new(HTTP);
    let mut records = Records::default();
    let node = Node::sending_to(&collector);
    let live = node.pod_log(1, 0);
    append(&live, records.some_in_cri(5));
    let mut exporter = node.run(POD_GLOB);
    collector.gets_all(records.counts);
    eventually("the position is saved", || {
        node.state_file(".spans.json").is_some()
    });
    collector.always(Answer::Status(503));
    for turn in 0..4 {
        append(&live, records.some_in_cri(400));
        rotate_as_kubelet(&live, turn);
        exporter.assert_exact(records.counts);
        if turn % 2 == 0 {
            drop(exporter);
            exporter = node.run(POD_GLOB);
        }
    }
    collector.always(Answer::Accept);
    collector.gets_each_once(records.counts);
    exporter.assert_exact(records.counts);
}

#[test]
fn backlog_of_an_outage_takes_no_memory() {
    let collector = Collector::new(HTTP);
    let mut records = Records::default();
    collector.always(Answer::Status(503));
    let node = Node::sending_to(&collector);
    append(&node.path("api.log"), records.some(1000));
    let exporter = node.run("api.log");
    collector.next_requests(2);
    exporter.assert_exact(records.counts);
    let before = exporter.memory_kib("RssAnon");
    append(&node.path("api.log"), records.some(30_000));
    exporter.assert_exact(records.counts);
    eventually("the backlog shows", || {
        exporter.scrape().sum_of("exporter_behind_bytes", "spans") > 25 << 20
    });
    assert!(exporter.memory_kib("RssAnon") < before + 4096);
    collector.always(Answer::Accept);
    collector.gets_each_once(records.counts);
    assert!(exporter.memory_kib("RssAnon") < before + 4096);
}

#[test]
fn file_deleted_during_an_outage_is_let_go_and_its_spans_are_counted() {
    let collector = Collector::new(HTTP);
    let mut records = Records::default();
    collector.always(Answer::Status(503));
    let node = Node::sending_to(&collector);
    append(&node.path("api.log"), records.some(1));
    let exporter = node.run("api.log");
    collector.next_requests(1);
    let mut deleted = Records::of_server(1);
    append(&node.path("api.log"), deleted.some(10));
    disk::remove(&node.path("api.log"));
    exporter.reaches("spans_lost_total", deleted.counts.spans());
    exporter.says("was deleted before the collector took its 40 spans");
    becomes(0, "deleted files held open", || {
        exporter.count_open("(deleted)")
    });
    append(&node.path("api.log"), records.some(1));
    collector.always(Answer::Accept);
    collector.gets_each_once(records.counts);
    assert_eq!(exporter.scrape().counts(), records.counts + deleted.counts);
}

#[test]
fn passing_faults_are_retried_with_growing_pauses() {
    let grpc = [
        Code::Cancelled,
        Code::DeadlineExceeded,
        Code::Aborted,
        Code::OutOfRange,
        Code::Unavailable,
        Code::DataLoss,
    ];
    let answers = [429, 502, 503, 504]
        .map(Answer::Status)
        .into_iter()
        .chain(grpc.map(|code| Answer::Grpc(code, "")));
    for_each_answer(answers.chain([Answer::HangUp]), |collector, answer| {
        collector.first(vec![answer; 3]);
        let (exporter, _node, counts) = start(collector);
        collector.gets_each_once(counts);
        let requests = collector.take_requests();
        for (pair, least) in requests.windows(2).zip([250, 500, 1000]) {
            assert!(pair[1].at - pair[0].at >= Duration::from_millis(least));
            assert_eq!(pair[1].body, pair[0].body);
        }
        exporter.reaches("export_failures_total", 3);
        assert_eq!(exporter.times_said("is not taking spans"), 1);
    });
}

#[test]
fn request_that_times_out_is_sent_again() {
    for protocol in [HTTP, GRPC] {
        let collector = Collector::new(protocol);
        let mut records = Records::default();
        collector.first([Answer::Never]);
        let node = Node::sending_to(&collector).with("OTEL_EXPORTER_OTLP_TIMEOUT", "500");
        append(&node.path("api.log"), records.some(1));
        let _exporter = node.run("api.log");
        collector.gets_all(records.counts);
    }
}

#[test]
fn retry_after_and_retry_info_are_obeyed() {
    let wait = Duration::from_secs(2);
    let answers = [
        Answer::RetryAfter(429, "2".into()),
        Answer::RetryAfter(503, "a date".into()),
        Answer::RetryInfo(Code::Unavailable, wait),
        Answer::RetryInfo(Code::ResourceExhausted, wait),
    ];
    for_each_answer(answers, |collector, answer| {
        let mut answer = Some(answer);
        collector.decide(move |_| match answer.take() {
            // A date has no fractions of a second.
            Some(Answer::RetryAfter(503, _)) => Answer::RetryAfter(
                503,
                httpdate::fmt_http_date(SystemTime::now() + wait * 3 / 2),
            ),
            answer => answer.unwrap_or(Answer::Accept),
        });
        let (exporter, _node, counts) = start(collector);
        collector.gets_each_once(counts);
        let requests = collector.take_requests();
        assert!(requests[1].at - requests[0].at >= wait);
        exporter.says("is not taking spans");
    });
}

/// Answers that are neither a success nor a passing fault.
fn refusals() -> Vec<Answer> {
    let mut answers = vec![Answer::WebPage];
    answers.extend([400, 401, 403, 404, 413, 500].map(Answer::Status));
    let codes = [
        Code::InvalidArgument,
        Code::Unauthenticated,
        Code::PermissionDenied,
        Code::Unimplemented,
        Code::Internal,
        Code::ResourceExhausted,
    ];
    answers.extend(codes.map(|code| Answer::Grpc(code, "")));
    answers
}

/// The collector gives `answer` to each request that holds a span that `is_bad`.
fn refuse_spans(collector: &Collector, answer: Answer, is_bad: fn(&Span) -> bool) {
    collector.decide(move |request| {
        if request.spans.iter().any(|(_, span)| is_bad(span)) {
            answer.clone()
        } else {
            Answer::Accept
        }
    });
}

#[test]
fn while_everything_is_refused_the_position_holds_and_attempts_are_slow() {
    for_each_answer(refusals(), |collector, answer| {
        // This one accepts a request without spans, as a collector with a broken backend can.
        refuse_spans(collector, answer, |_| true);
        let (exporter, _node, counts) = start(collector);
        exporter.says("check --otlp.endpoint, --otlp.protocol and OTEL_EXPORTER_OTLP_HEADERS");
        let search = collector.take_requests();
        assert!(search.len() <= 30, "{} requests", search.len());
        let second_round = collector.next_requests(2);
        let pause = second_round[0].at - search.last().unwrap().at;
        assert!(pause >= Duration::from_millis(2500));
        collector.always(Answer::Accept);
        collector.gets_each_once(counts);
        exporter.reaches("spans_sent_total", counts.spans());
        exporter.reaches("spans_rejected_total", 0);
    });
}

#[test]
fn refusal_that_passes_loses_and_repeats_nothing() {
    for_each_answer(refusals(), |collector, answer| {
        collector.first([answer]);
        let (exporter, _node, counts) = start(collector);
        collector.gets_each_once(counts);
        exporter.reaches("spans_sent_total", counts.spans());
    });
}

#[test]
fn spans_that_were_refused_with_all_others_are_sent_after_a_restart() {
    let collector = Collector::new(HTTP);
    let words = "Client sent an HTTP request to an HTTPS server.\n";
    collector.always(Answer::Text(400, words));
    let (mut exporter, node, counts) = start(&collector);
    exporter.says("HTTP 400 Bad Request Client sent an HTTP request to an HTTPS server.; check");
    exporter.terminate();
    collector.always(Answer::Accept);
    let _exporter = node.run("api.log");
    collector.gets_each_once(counts);
}

#[test]
fn credentials_that_the_collector_repeats_are_not_logged() {
    let answers = [
        Answer::Text(401, "token s3cret has expired"),
        Answer::Grpc(Code::Unauthenticated, "token s3cret has expired"),
    ];
    for_each_answer(answers, |collector, answer| {
        collector.always(answer);
        let headers = "authorization=Bearer%20s3cret";
        let node = Node::sending_to(collector).with("OTEL_EXPORTER_OTLP_HEADERS", headers);
        append(&node.path("api.log"), Records::default().some(1));
        node.assert_exit("replay api.log", 1, &["token [redacted] has expired"]);
    });
}

#[test]
fn batch_that_is_too_large_is_split() {
    let too_large = Answer::Grpc(
        Code::ResourceExhausted,
        "grpc: received message larger than max",
    );
    for_each_answer([Answer::Status(413), too_large], |collector, answer| {
        collector.decide(move |request| {
            if request.spans.len() > 3 {
                answer.clone()
            } else {
                Answer::Accept
            }
        });
        let (exporter, _node, counts) = start(collector);
        collector.gets_each_once(counts);
        exporter.reaches("spans_sent_total", counts.spans());
    });
}

#[test]
fn span_that_is_refused_while_others_pass_is_dropped_and_counted() {
    for_each_answer(refusals(), |collector, answer| {
        refuse_spans(collector, answer, |span| span.name == "Update leases");
        let (exporter, _node, counts) = start(collector);
        exporter.reaches("spans_rejected_total", 5);
        exporter.reaches("spans_sent_total", counts.spans() - 5);
        exporter.reaches("spans_waiting", 0);
        assert_eq!(collector.taken(), counts.spans() - 5);
        assert_eq!(exporter.times_said("rejected 1 of 1 spans"), 1);
    });
}

#[test]
fn refused_span_that_waits_alone_does_not_block_later_ones() {
    let answers = [Answer::Status(500), Answer::Grpc(Code::Internal, "")];
    for_each_answer(answers, |collector, answer| {
        refuse_spans(collector, answer, |span| span.name == "Webhook failure");
        let node = Node::sending_to(collector);
        let mut records = Records::default();
        append(&node.path("api.log"), records.failure());
        let exporter = node.run("api.log");
        exporter.reaches("spans_rejected_total", 1);
        let requests = collector.take_requests();
        let mut spans = requests.iter().flat_map(|request| &request.spans);
        assert!(spans.any(|(_, span)| span.name == "Probe"));

        append(&node.path("api.log"), records.trace());
        exporter.reaches("spans_sent_total", 3);

        // From here on the probe is a span that the collector has already.
        let distinct = collector.distinct();
        append(&node.path("api.log"), records.failure());
        exporter.reaches("spans_rejected_total", 2);
        assert_eq!(collector.distinct(), distinct);
    });
}

#[test]
fn partial_success_is_counted_and_not_retried() {
    for protocol in [HTTP, GRPC] {
        let collector = Collector::new(protocol);
        collector.always(Answer::Partial(2));
        let (mut exporter, _node, counts) = start(&collector);
        exporter.reaches("spans_rejected_total", 2);
        exporter.reaches("spans_sent_total", counts.spans() - 2);
        exporter.says("rejected 2 of 20 spans: too old");
        exporter.terminate();
        assert_eq!(collector.take_requests().len(), 1);
    }
}

#[test]
fn queue_of_standard_input_is_bounded_and_drops_are_counted() {
    let collector = Collector::new(HTTP);
    let mut records = Records::default();
    collector.always(Answer::Status(503));
    let node = Node::sending_to(&collector);
    let mut exporter = node.run("-");
    let before = exporter.memory_kib("RssAnon");
    exporter
        .input()
        .write_all(records.some(40_000).as_bytes())
        .unwrap();
    exporter.says("standard input has ended");
    let page = exporter.scrape();
    assert_eq!(page.counts(), records.counts);
    let lost = page.sum("exporter_spans_lost_total") as usize;
    let waiting = page.sum("exporter_spans_waiting") as usize;
    assert!(
        lost > waiting && waiting > 0,
        "{lost} lost, {waiting} waiting"
    );
    let incidents = page.sum("incidents_total") as usize;
    assert_eq!(lost + waiting, records.counts.spans() + incidents);
    assert!(exporter.memory_kib("RssAnon") < before + (16 << 10));
    assert_eq!(
        exporter.times_said("the queue of spans from a pipe is full"),
        1
    );
    collector.always(Answer::Accept);
    becomes(waiting, "spans from the queue", || collector.taken());
}

#[test]
fn replay_exits_0_only_if_every_span_was_delivered() {
    let cases = [
        (vec![Answer::Status(503)], 0, "sent 20 spans"),
        (
            vec![Answer::Status(401); 100],
            1,
            "20 of 20 spans were not delivered",
        ),
        (
            vec![Answer::Partial(3)],
            1,
            "3 of 20 spans were not delivered",
        ),
        (vec![Answer::Status(400); 5], 0, "sent 20 spans"),
        (
            vec![Answer::RetryAfter(429, "3000".into())],
            1,
            "20 of 20 spans were not delivered",
        ),
    ];
    for (answers, code, words) in cases {
        let collector = Collector::new(HTTP);
        collector.first(answers);
        let node = Node::sending_to(&collector);
        append(&node.path("api.log"), Records::default().some(5));
        node.assert_exit("replay api.log", code, &[words]);
    }
}

#[test]
fn replay_goes_on_past_a_refused_span_and_exits_1() {
    let collector = Collector::new(HTTP);
    refuse_spans(&collector, Answer::Status(500), |span| {
        span.name == "Update leases"
    });
    let node = Node::sending_to(&collector);
    append(&node.path("api.log"), Records::default().some(5));
    node.assert_exit("replay api.log", 1, &["5 of 20 spans were not delivered"]);
}

#[test]
fn replay_gives_up_on_a_collector_that_is_down() {
    let collector = Collector::closed(HTTP, None);
    let node = Node::sending_to(&collector);
    append(&node.path("api.log"), Records::default().some(5));
    node.assert_exit(
        "replay api.log",
        1,
        &["Connection refused", "20 of 20 spans were not delivered"],
    );
}
