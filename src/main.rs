//! The `postedit` command.

mod cli;

fn main() -> std::process::ExitCode {
    // Without a desktop, Mesa's device-selection layer prints errors while it looks for one.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    cli::main()
}
