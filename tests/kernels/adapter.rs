//! Finds the GPU to test on. The library's own tests share this file.

use std::io::Write;

use super::{Adapter, DeviceChoice};

/// The best adapter. Without one the test skips, unless `POSTEDIT_REQUIRE_GPU` is set.
pub fn or_skip() -> Option<Adapter> {
    let adapter = DeviceChoice::Gpu.adapter();
    if let Err(error) = &adapter {
        assert!(std::env::var_os("POSTEDIT_REQUIRE_GPU").is_none(), "{error}");
        skip(&error.to_string());
    }
    adapter.ok()
}

/// Says why the running test checks nothing. The harness would hide an `eprintln!`.
pub fn skip(cause: &str) {
    let thread = std::thread::current();
    writeln!(std::io::stderr(), "skipping {}: {cause}", thread.name().unwrap_or_default()).ok();
}
