//! A further line of a trace, which has no header: `Trace[12]: [1.2s] [1.2s] END`.

use crate::decode::envelope::Envelope;
use crate::decode::unwrap::{Records, Unwrapper};
use crate::model::Record;

pub fn open(text: &str, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    read(text, envelope, unwrapper.out)
}

/// [`open`] for a caller that knows the type of `out`, and so saves a dynamic call.
#[inline]
pub fn read(text: &str, envelope: &Envelope<'_>, out: &mut (impl Records + ?Sized)) -> bool {
    if !text.starts_with("Trace[") {
        return false;
    }
    out.record(&envelope.origin, Record::TraceLine(text.trim_ascii_end()));
    true
}

#[cfg(test)]
mod tests {
    use crate::decode::testing::decode;

    #[test]
    fn a_line_loses_its_indentation_and_trailing_space() {
        assert_eq!(
            decode("Trace[1]: a \n  Trace[1]: b"),
            ["Trace[1]: a", "Trace[1]: b"]
        );
    }
}
