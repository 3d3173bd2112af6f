use super::*;
use crate::model::ExitReason::{InvalidConfiguration, Other, OtherProgram, Panic, PostStartHook};
use crate::model::Printer::{Command, FatalRecord, GoRuntime, Main, Supervisor};
use crate::time::FOREVER;

#[derive(Clone, Copy)]
enum Step {
    Launch,
    Version,
    Serving,
    Stop,
    Exit(Printer, ExitReason),
    Record,
}

#[derive(Default)]
struct Told {
    exits: Vec<String>,
    streaks: Vec<u32>,
}

/// Plays steps at their seconds. The state passes through its stored form after each.
fn play(steps: &[(Nanos, Step)]) -> Told {
    let mut told = Told::default();
    let mut out = |_, fact: &Fact<'_>| match *fact {
        Fact::Exit(exit) => {
            let when = if exit.is_failed_start { "start " } else { "" };
            told.exits.push(format!("{when}{}", exit.reason.label()));
        }
        Fact::ExitStreak(streak) => told.streaks.push(streak.count),
        _ => {}
    };
    let mut process = Process::default();
    let mut time = 0;
    for &(seconds, step) in steps {
        time = seconds * SECOND;
        process.record(time);
        process.advance(time, 0, &mut out);
        match step {
            Step::Launch => process.launch(time, &mut out),
            Step::Version => process.version(time, &mut out),
            Step::Serving => process.serving(time, &mut out),
            Step::Stop => process.event(time, Lifecycle::Stop, &mut out),
            Step::Exit(printer, reason) => {
                let line = ExitLine {
                    printer,
                    reason,
                    ..ExitLine::default()
                };
                process.event(time, Lifecycle::Exit(line), &mut out);
            }
            Step::Record => {}
        }
        let stored = serde_json::to_string(&process.save()).unwrap();
        process = Process::restore(serde_json::from_str(&stored).unwrap());
    }
    process.advance(time, FOREVER, &mut out);
    told
}

fn after_serving(steps: &[(Nanos, Step)]) -> Told {
    let start = [(0, Step::Launch), (0, Step::Version), (1, Step::Serving)];
    play(&[&start, steps].concat())
}

const BAD_FLAG: Step = Step::Exit(Command, InvalidConfiguration);

#[test]
fn a_start_is_a_kill_only_if_no_end_came_before_it() {
    assert_eq!(after_serving(&[(9, Step::Launch)]).exits, ["killed"]);
    let restart = [(8, Step::Stop), (8, Step::Stop), (9, Step::Launch)];
    assert_eq!(after_serving(&restart).exits, ["stopped"]);
    assert!(
        play(&[(0, Step::Record), (15, Step::Launch)])
            .exits
            .is_empty()
    );
    assert_eq!(
        play(&[(0, Step::Record), (600, Step::Launch)]).exits,
        ["killed"]
    );
}

#[test]
fn the_version_may_come_before_the_launch() {
    let start = [(0, Step::Version), (0, Step::Launch), (1, Step::Serving)];
    assert!(play(&start).exits.is_empty());
    assert_eq!(play(&[start, start].concat()).exits, ["killed"]);
}

#[test]
fn the_same_error_twice_is_two_exits_and_its_repetitions_are_none() {
    let run = [
        (0, BAD_FLAG),
        (0, Step::Exit(Main, InvalidConfiguration)),
        (0, Step::Exit(Supervisor, Other)),
    ];
    assert_eq!(
        play(&[run, run].concat()).exits,
        ["start invalid_configuration"; 2]
    );
    let sorted: Vec<_> = run.iter().flat_map(|&line| [line, line]).collect();
    assert_eq!(play(&sorted).exits, ["start invalid_configuration"; 2]);
    let panic = (5, Step::Exit(GoRuntime, Panic));
    assert_eq!(after_serving(&[panic, panic]).exits, ["panic"]);
}

#[test]
fn a_flag_error_after_serving_is_the_next_process() {
    assert_eq!(
        after_serving(&[(9, BAD_FLAG)]).exits,
        ["killed", "start invalid_configuration"]
    );
    assert_eq!(
        after_serving(&[(8, Step::Stop), (9, BAD_FLAG)]).exits,
        ["stopped", "start invalid_configuration"]
    );
}

#[test]
fn a_flag_error_that_another_program_owns_up_to_is_not_the_apiservers() {
    let steps = [(9, BAD_FLAG), (9, Step::Exit(FatalRecord, OtherProgram))];
    assert_eq!(after_serving(&steps).exits, ["other_program"]);
}

#[test]
fn a_hook_that_a_stop_interrupts_is_no_failed_start() {
    let steps = [
        (0, Step::Launch),
        (1, Step::Stop),
        (5, Step::Serving),
        (5, Step::Exit(FatalRecord, PostStartHook)),
        (5, Step::Exit(Supervisor, Other)),
    ];
    assert_eq!(play(&steps).exits, ["stopped"]);
}

#[test]
fn serving_ends_a_streak_of_failed_starts_at_once() {
    let steps = [
        (0, BAD_FLAG),
        (5, BAD_FLAG),
        (9, Step::Launch),
        (10, Step::Serving),
        (11, Step::Exit(GoRuntime, Panic)),
    ];
    assert_eq!(play(&steps).streaks, [1, 2, 0, 1]);
}

#[test]
fn a_streak_of_crashes_ends_only_after_a_long_run() {
    let crash = Step::Exit(GoRuntime, Panic);
    let steps = [
        (60, crash),
        (70, Step::Launch),
        (71, Step::Serving),
        (130, crash),
        (140, Step::Launch),
        (141, Step::Serving),
        (900, crash),
    ];
    assert_eq!(after_serving(&steps).streaks, [1, 2, 0, 1]);
}
