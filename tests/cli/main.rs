//! Drives the real binary against real git. One test binary keeps linking quick.

mod agent;
mod check;
mod faults;
mod install;
mod manual;
#[allow(dead_code, reason = "not all of it is used yet")]
mod player;
mod review;
mod sandbox;
mod snapshot;
mod staging;
mod tasks;
