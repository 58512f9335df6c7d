//! Search on the host.
