//! Gives klog's clock a year and a zone: from the envelope or a trace header where one shows them, else from [`Calendar`].

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

use super::Calendar;
use crate::model::{EnvelopeTime, KlogTime, Stamp};
use crate::time::{DAY, HOUR, MINUTE, Nanos, SECOND, from_timestamp, parse_rfc3339, to_timestamp};

/// Every zone's offset is a multiple of this.
const ZONE_STEP: Nanos = 15 * MINUTE;
/// How long a runtime or a shipper may take to stamp a line.
const ENVELOPE_DELAY: Nanos = 20 * SECOND;
const WIDEST_OFFSET: Nanos = 14 * HOUR;

/// A clock reading taken as if it were UTC.
pub type Civil = Nanos;

pub fn civil(time: DateTime) -> Option<Civil> {
    from_timestamp(Offset::UTC.to_timestamp(time).ok()?)
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Clock {
    /// The time of the last record that had one.
    now: Option<Nanos>,
    /// The last offset that an envelope, or a trace header of up to 1.18, has shown.
    shown_offset: Option<Nanos>,
    /// The envelope's times are those of a later copying, as when a CI job prints the log at its end.
    is_envelope_late: bool,
    /// The day and minute last seen, and what turns a time of day within them into an instant.
    minute: Option<(i64, Nanos)>,
}

impl Clock {
    pub fn now(&self, calendar: &Calendar) -> Nanos {
        self.now.unwrap_or(calendar.latest)
    }

    #[inline(always)]
    pub fn read(&mut self, stamp: &Stamp<'_>, calendar: &Calendar) -> Nanos {
        let time = match (stamp.klog, self.minute) {
            (Some(klog), Some((key, base))) if key == minute_of(klog) => Some(base + klog.of_day),
            (Some(klog), _) => self.read_new_minute(klog, stamp.envelope, calendar),
            (None, _) => instant(stamp.envelope),
        };
        self.now = time.or(self.now);
        self.now(calendar)
    }

    /// Places a trace whose header shows local time with a year. The trace ended as its record was written.
    #[inline]
    pub fn place(
        &mut self,
        start: Civil,
        length: Nanos,
        stamp: Option<&Stamp<'_>>,
        calendar: &Calendar,
    ) -> Nanos {
        let end = start + length;
        let has_time =
            stamp.is_some_and(|stamp| stamp.klog.is_some() || instant(stamp.envelope).is_some());
        if let Some(offset) = offset_between(end, self.now(calendar)).filter(|_| has_time) {
            return start - offset;
        }
        // The year was a wrong guess, or the header stands alone.
        let offset = stamp.and_then(|stamp| offset_between(end, instant(stamp.envelope)?));
        let offset = offset.unwrap_or_else(|| self.offset_at(end, calendar));
        (self.now, self.minute) = (Some(end - offset), None);
        start - offset
    }

    pub fn show_offset(&mut self, offset: Nanos) {
        if self.shown_offset.replace(offset) != Some(offset) {
            self.minute = None;
        }
    }

    #[cold]
    fn read_new_minute(
        &mut self,
        klog: KlogTime,
        envelope: EnvelopeTime<'_>,
        calendar: &Calendar,
    ) -> Option<Nanos> {
        let shown = instant(envelope);
        let dated = match envelope {
            EnvelopeTime::Text(text) => shown.or_else(|| civil(text.parse().ok()?)),
            _ => shown,
        };
        // A log runs forwards, so a date a little before the last is rare and one far before it is next year's.
        let latest = match (dated, self.now) {
            (Some(dated), _) => dated + 2 * DAY,
            (None, Some(now)) => now + 300 * DAY,
            (None, None) => calendar.latest,
        };
        let year = Offset::UTC.to_datetime(to_timestamp(latest)).year();
        let midnights = (0..8).filter_map(|back| {
            civil(
                Date::new(
                    year - back,
                    (klog.date / 100) as i8,
                    (klog.date % 100) as i8,
                )
                .ok()?
                .into(),
            )
        });
        let local = midnights
            .map(|midnight| midnight + klog.of_day)
            .find(|&local| local <= latest)?;
        if let Some(shown) = shown.filter(|_| !self.is_envelope_late) {
            let offset = offset_between(local, shown)
                .filter(|offset| (local - offset - shown).abs() < ENVELOPE_DELAY);
            self.shown_offset = offset.or(self.shown_offset);
            self.is_envelope_late = self.shown_offset.is_none();
        }
        let time = local - self.offset_at(local, calendar);
        self.minute = Some((minute_of(klog), time - klog.of_day));
        Some(time)
    }

    /// When clocks go back an hour comes twice; the reading nearer to the last record is the right one.
    fn offset_at(&self, local: Civil, calendar: &Calendar) -> Nanos {
        self.shown_offset.unwrap_or_else(|| {
            let readings = calendar
                .zone
                .to_ambiguous_timestamp(Offset::UTC.to_datetime(to_timestamp(local)));
            let times = [readings.earlier(), readings.later()]
                .into_iter()
                .flatten()
                .filter_map(from_timestamp);
            let previous = self.now.unwrap_or(0);
            let distance = |time: &Nanos| {
                if *time < previous - 5 * SECOND {
                    HOUR + previous - time
                } else {
                    time - previous
                }
            };
            times.min_by_key(distance).map_or(0, |time| local - time)
        })
    }
}

#[inline(always)]
fn minute_of(klog: KlogTime) -> i64 {
    klog.date << 16 | (klog.of_day / MINUTE)
}

fn instant(time: EnvelopeTime<'_>) -> Option<Nanos> {
    match time {
        EnvelopeTime::Unknown => None,
        EnvelopeTime::Text(text) => parse_rfc3339(text),
        EnvelopeTime::Unix(nanos) => Some(nanos),
    }
}

/// The zone offset at which a local reading and an instant are about the same moment.
#[inline]
fn offset_between(local: Civil, instant: Nanos) -> Option<Nanos> {
    let offset = (local - instant + ZONE_STEP / 2).div_euclid(ZONE_STEP) * ZONE_STEP;
    (offset.abs() <= WIDEST_OFFSET).then_some(offset)
}
