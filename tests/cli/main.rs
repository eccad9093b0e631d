//! Drives the real binary against real git. One test binary keeps linking quick.

mod agent;
mod install;
mod review;
mod sandbox;
mod snapshot;
mod tasks;
