//! Takes the records that are none of the apiserver's own log calls, yet may tell how it ended.

use super::{leases, plain, reasons, supervisors};
use crate::model::{
    Event, ExitLine, ExitReason, Flaw, Lifecycle, Message, Printer, Record, Severity,
};

/// Emits the events of a line of no known form.
pub fn read_plain(line: &str, mut emit: impl FnMut(Event<'_>)) {
    let Some(event) = plain::read(line) else {
        emit(Event::Flaw(Flaw::UnrecognizedLine));
        return;
    };
    // A log may hold nothing but such lines, so they count as its records.
    if is_own(&event) {
        emit(Event::Line(Severity::Error));
    }
    emit(Event::Lifecycle(event));
}

/// Whether a line of no known form is the apiserver's own last error.
pub fn is_last_error(line: &str) -> bool {
    plain::read(line).is_some_and(|event| is_own(&event))
}

fn is_own(event: &Lifecycle<'_>) -> bool {
    matches!(event, Lifecycle::Exit(line) if !line.is_ambiguous)
}

/// Emits what a record of another program in the same process, or of the process's supervisor, says
/// about the process.
pub fn read_bystander(record: &Record<'_>, mut emit: impl FnMut(Lifecycle<'_>)) {
    match record {
        Record::Message(message) => read_other_program(message, emit),
        Record::Unrecognized(line, _) => {
            if let Some(event) = supervisors::read(line) {
                emit(event);
            }
        }
        _ => {}
    }
}

fn read_other_program(message: &Message<'_>, mut emit: impl FnMut(Lifecycle<'_>)) {
    if !leases::read(message, &mut emit) && message.severity == Severity::Fatal {
        emit(Lifecycle::Exit(ExitLine {
            reason: ExitReason::OtherProgram,
            waited_for: None,
            ..reasons::exit_line(Printer::FatalRecord, message.text)
        }));
    }
}
