//! The values that a report is made of, and their forms in JSON.

use std::fmt;
use std::ops::{AddAssign, Index, IndexMut};

use serde::{Serialize, Serializer};

use crate::model::Cause;
use crate::time::{HOUR, MILLI, Nanos, SECOND, seconds, to_timestamp};

/// RFC 3339 in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub Nanos);

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:.6}", to_timestamp(self.0)))
    }
}

/// Seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Length(pub Nanos);

impl Serialize for Length {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(seconds(self.0))
    }
}

impl AddAssign for Length {
    fn add_assign(&mut self, other: Self) {
        self.0 = self.0.saturating_add(other.0);
    }
}

impl fmt::Display for Length {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            nanos if nanos < SECOND => write!(out, "{} ms", nanos / MILLI),
            nanos if nanos < 200 * SECOND => write!(out, "{:.1} s", seconds(nanos)),
            nanos if nanos < 2 * HOUR => write!(out, "{:.1} min", seconds(nanos) / 60.0),
            nanos => write!(out, "{:.1} h", seconds(nanos) / 3600.0),
        }
    }
}

/// How often something happened, and between which times.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Seen {
    pub count: u64,
    #[serde(flatten)]
    pub period: Option<Period>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Period {
    pub first: Time,
    pub last: Time,
}

impl Period {
    pub fn new(first: Nanos, last: Nanos) -> Self {
        Self {
            first: Time(first),
            last: Time(last),
        }
    }

    pub fn length(self) -> Length {
        Length(self.last.0 - self.first.0)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.first <= other.last && other.first <= self.last
    }

    #[inline]
    pub fn union(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        match (one, other) {
            (Some(one), Some(other)) => Some(Self {
                first: one.first.min(other.first),
                last: one.last.max(other.last),
            }),
            _ => one.or(other),
        }
    }
}

impl Seen {
    #[inline]
    pub fn once(time: Nanos) -> Self {
        Self {
            count: 1,
            period: Some(Period::new(time, time)),
        }
    }
}

impl AddAssign for Seen {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = Self {
            count: self.count + other.count,
            period: Period::union(self.period, other.period),
        };
    }
}

impl std::iter::Sum for Seen {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum += part);
        sum
    }
}

/// An object with a key for each cause.
#[derive(Clone, Copy, Debug, Default)]
pub struct ByCause<T>(pub [T; 4]);

impl<T: Serialize> Serialize for ByCause<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(Cause::ALL.iter().zip(&self.0))
    }
}

impl<T> Index<Cause> for ByCause<T> {
    type Output = T;

    fn index(&self, cause: Cause) -> &T {
        &self.0[cause as usize]
    }
}

impl<T> IndexMut<Cause> for ByCause<T> {
    fn index_mut(&mut self, cause: Cause) -> &mut T {
        &mut self.0[cause as usize]
    }
}

impl<T: AddAssign> AddAssign for ByCause<T> {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.0
            .iter_mut()
            .zip(other.0)
            .for_each(|(own, other)| *own += other);
    }
}
