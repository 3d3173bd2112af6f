//! Gathers the lines of a pretty-printed JSON object into one.

use crate::checkpoint::PrettyJson;
use crate::limits::RECORD_BYTES;

/// No entry has a list of objects this early. An audit event's come after its own members.
const WRAPPER_BYTES: usize = 300;

#[derive(Clone, Debug, Default)]
pub struct Pretty {
    text: String,
    /// Of the line that opened the object.
    indent: usize,
}

pub enum Gathered {
    /// The line is part of an object, or of the list around it.
    Taken,
    Object(String),
    /// The line is not JSON, so the brace above it opened no object.
    Refused,
}

impl Pretty {
    pub fn is_open(&self) -> bool {
        !self.text.is_empty()
    }

    /// Opens an object if the line does.
    pub fn open(&mut self, line: &str) -> bool {
        if !matches!(line.trim(), "{" | "[{") {
            return false;
        }
        self.text = "{".into();
        self.indent = indent(line);
        true
    }

    pub fn add(&mut self, line: &str) -> Gathered {
        let member = line.trim();
        let is_outside = indent(line) <= self.indent;
        if is_outside && member.starts_with('}') {
            let object = std::mem::take(&mut self.text) + "}";
            // Some printers open the next element on the same line.
            if member.ends_with('{') {
                self.text.push('{');
            }
            return Gathered::Object(object);
        }
        let opens_early_list = self.text.len() < WRAPPER_BYTES && self.text.ends_with('[');
        if opens_early_list && matches!(member, "{" | "[") {
            // The object is only a wrapper, of any size, around the entries.
            self.text.clear();
            self.open(line);
            return Gathered::Taken;
        }
        let is_other_text = is_outside && !member.is_empty() && !member.starts_with('"');
        if is_other_text || self.text.len() > RECORD_BYTES {
            self.text = String::new();
            return Gathered::Refused;
        }
        self.text.push_str(member);
        Gathered::Taken
    }

    pub fn save(&self) -> Option<PrettyJson> {
        if !self.is_open() {
            return None;
        }
        Some(PrettyJson {
            text: self.text.clone(),
            indent: self.indent,
        })
    }

    pub fn restore(saved: PrettyJson) -> Self {
        Self {
            text: saved.text,
            indent: saved.indent,
        }
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
