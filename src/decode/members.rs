//! Takes the members of a JSON object by name, in whichever of two ways suits the object.

use std::borrow::Cow;

use memchr::memchr2;

use super::json::{self, Object};
use super::scanner::Scanner;

/// Members are asked for in the order in which their program writes them.
pub trait Members<'a> {
    /// The value as JSON.
    fn value(&mut self, name: &str) -> Option<&'a str>;

    /// The value as [`json::string`] gives it.
    #[inline(always)]
    fn text(&mut self, name: &str) -> Option<Cow<'a, str>> {
        self.value(name).map(json::string)
    }

    /// [`Members::value`] for an object that seldom holds another.
    fn flat_object(&mut self, name: &str) -> Option<&'a str> {
        self.value(name)
    }

    /// Passes over a member that is not wanted.
    fn skip(&mut self, _name: &str) {}
}

impl<'a> Members<'a> for &Object<'a> {
    fn value(&mut self, name: &str) -> Option<&'a str> {
        self.get(name)
    }
}

/// Reads an object in one sweep, which takes half the time as no name has to be searched for. That
/// works if it has no white space, no other members and no other order. [`InOrder::is_whole`] tells.
pub struct InOrder<'a> {
    text: &'a str,
    /// The offset of the brace or the comma before the next member.
    at: usize,
}

impl<'a> InOrder<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// Whether the text is nothing but the members that have been asked for.
    pub fn is_whole(&self) -> bool {
        self.at > 0 && &self.text[self.at..] == "}"
    }

    /// Where the value starts, if the next member has this name.
    #[inline(always)]
    fn after_name(&self, name: &str) -> Option<usize> {
        let separator = if self.at == 0 { b"{\"" } else { b",\"" };
        let rest = self.text.as_bytes()[self.at..].strip_prefix(separator)?;
        let rest = rest.strip_prefix(name.as_bytes())?.strip_prefix(b"\":")?;
        Some(self.text.len() - rest.len())
    }
}

impl<'a> Members<'a> for InOrder<'a> {
    #[inline(always)]
    fn value(&mut self, name: &str) -> Option<&'a str> {
        let value = Scanner::new(self.text).value(self.after_name(name)?)?;
        self.at = value.end;
        Some(&self.text[value])
    }

    /// If its first brace closes it, the text between is not looked at. Should that brace stand in a
    /// string, no name can follow it and the object will not be whole.
    #[inline(always)]
    fn flat_object(&mut self, name: &str) -> Option<&'a str> {
        let start = self.after_name(name)?;
        if let [b'{', rest @ ..] = &self.text.as_bytes()[start..]
            && let Some(length) = memchr2(b'{', b'}', rest)
            && rest[length] == b'}'
        {
            self.at = start + length + 2;
            return Some(&self.text[start..self.at]);
        }
        self.value(name)
    }

    #[inline(always)]
    fn skip(&mut self, name: &str) {
        self.value(name);
    }
}
