//! The lines with which a process is stopped or dies, whoever prints them.

mod failures;
mod leases;
mod messages;
mod plain;
mod reasons;
mod records;
mod supervisors;

pub use failures::read as failure;
pub use leases::read as lost_lease;
pub use messages::{read as message, read_value as error_value};
pub use plain::crash;
pub use records::{in_order, is_command_error, is_last_error, read_bystander, read_plain};
