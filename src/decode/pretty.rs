//! Pretty-printed JSON, as the cloud providers' commands write it: gathers each entry's lines into one.

use serde::{Deserialize, Serialize};

use crate::limits::RECORD_BYTES;

/// No entry has a list of objects this early; an audit event's come with its request, after its own members.
const WRAPPER_BYTES: usize = 300;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
        let opens = matches!(line.trim(), "{" | "[{");
        if opens {
            *self = Self {
                text: "{".into(),
                indent: indent(line),
            };
        }
        opens
    }

    pub fn add(&mut self, line: &str) -> Gathered {
        let member = line.trim();
        if indent(line) <= self.indent && member.starts_with('}') {
            let object = std::mem::take(&mut self.text) + "}";
            // Some printers open the next element on the same line.
            self.text
                .push_str(if member.ends_with('{') { "{" } else { "" });
            return Gathered::Object(object);
        }
        if self.text.len() < WRAPPER_BYTES
            && self.text.ends_with('[')
            && matches!(member, "{" | "[")
        {
            // The object is only a wrapper, of any size, around the entries.
            self.text.clear();
            self.open(line);
        } else if self.text.len() > RECORD_BYTES
            || (indent(line) <= self.indent && !member.is_empty() && !member.starts_with('"'))
        {
            self.text = String::new();
            return Gathered::Refused;
        } else {
            self.text.push_str(member);
        }
        Gathered::Taken
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
