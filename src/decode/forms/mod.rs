//! Every envelope and every kind of record, each in a file of its own.

mod audit;
mod crash;
pub mod cri;
pub mod csv;
mod decoration;
mod docker;
mod export;
mod json;
pub mod klog;
mod klog_json;
mod list;
mod prefix;
mod pretty_json;
mod split_header;
pub mod trace_line;

use super::unwrap::Form;

/// The forms in the order in which they are tried. One that goes on with earlier lines comes before
/// any that could mistake its line, and one that searches a line comes after those that know theirs.
pub const FORMS: &[Form] = &[
    Form::FileLine(pretty_json::next_line),
    Form::FileLine(csv::next_line),
    Form::Text(trace_line::open),
    Form::Text(klog::open),
    Form::FileLine(decoration::byte_order_mark),
    Form::Line(decoration::colours),
    Form::Line(klog::value_line),
    Form::Text(json::open),
    Form::Text(list::open),
    Form::Text(cri::open),
    Form::Text(crash::open),
    Form::Line(prefix::open),
    Form::FileLine(csv::header),
    Form::FileLine(pretty_json::first_line),
    Form::Object(audit::open),
    Form::Object(klog_json::open),
    Form::Object(export::object),
    Form::Object(list::wrapper),
    Form::Entry(split_header::open),
    Form::Entry(docker::open),
    Form::Entry(export::message),
];
