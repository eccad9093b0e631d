//! Drives the real binary against real git. One test binary keeps linking quick.

mod agent;
mod check;
mod checkout;
mod faults;
mod history;
mod install;
mod landing;
mod manual;

mod player;
mod released;
mod review;
mod sandbox;
mod snapshot;
mod staging;
mod tasks;
