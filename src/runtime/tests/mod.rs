//! The runtime's rules, on a backend whose work ends only when a test says so.

mod fake;
mod garbage;
mod groups;
mod lifetimes;
mod order;
mod waits;
