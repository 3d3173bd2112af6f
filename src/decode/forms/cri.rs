//! The envelope of containerd and CRI-O: `2024-07-30T03:05:19.79844345Z stderr F text`. A `P` in
//! place of the `F` marks a piece that more of the line follows.

use memchr::memchr;

use crate::decode::envelope::Envelope;
use crate::decode::pieces::Piece;
use crate::decode::unwrap::Unwrapper;
use crate::model::EnvelopeTime;

const DATE_BYTES: usize = "2024-07-30".len();
const SHORTEST_TIME: usize = "2024-07-30T03:05:19Z".len();
const LONGEST_TIME: usize = "2024-07-30T03:05:19.798443451+00:00".len();

pub fn open(text: &str, envelope: &Envelope<'_>, unwrapper: &mut Unwrapper<'_>) -> bool {
    let Some(piece) = parse(text) else {
        return false;
    };
    if piece.is_last && unwrapper.memory.pieces.is_empty() {
        let mut envelope = *envelope;
        envelope.time = EnvelopeTime::Text(piece.time);
        unwrapper.line(piece.text, &envelope);
    } else {
        unwrapper.piece(piece, envelope.origin);
    }
    true
}

#[inline]
pub fn parse(line: &str) -> Option<Piece<'_>> {
    let bytes = line.as_bytes();
    if bytes.get(DATE_BYTES) != Some(&b'T') {
        return None;
    }
    let time_end = SHORTEST_TIME + memchr(b' ', bytes.get(SHORTEST_TIME..)?)?;
    if time_end > LONGEST_TIME {
        return None;
    }
    let (time, rest) = line.split_at(time_end);
    let (stream, rest) = rest.split_at_checked(" stderr ".len())?;
    let is_stdout = match stream {
        " stdout " => true,
        " stderr " => false,
        _ => return None,
    };
    let (tag, text) = rest.split_at_checked(1)?;
    let is_last = match tag {
        "F" => true,
        "P" => false,
        _ => return None,
    };
    Some(Piece {
        time,
        is_stdout,
        is_last,
        text: text.strip_prefix(' ').unwrap_or(text),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decode::testing::decode;

    #[test]
    fn the_time_may_have_any_precision_and_zone() {
        for time in [
            "2024-07-30T03:05:19Z",
            "2024-07-30T03:05:19.798443451+02:00",
        ] {
            let wanted = Piece {
                time,
                is_stdout: true,
                is_last: false,
                text: " a",
            };
            assert_eq!(parse(&format!("{time} stdout P  a")), Some(wanted));
            assert_eq!(parse(&format!("{time} stdin F a")), None);
        }
    }

    #[test]
    fn the_pieces_of_each_stream_are_joined_apart() {
        let log = ["stderr P Trace[1]: a", "stdout F Trace[2]: c", "stderr F b"]
            .map(|rest| format!("2024-07-30T03:05:19Z {rest}\n"));
        assert_eq!(decode(log.concat()), ["Trace[2]: c", "Trace[1]: ab"]);
    }
}
