//! What git does for a private checkout.
