//! What git does for a landing.
