//! The `completions` command.

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

const EXAMPLES: &str = "\
Examples:
  postedit completions bash > ~/.local/share/bash-completion/completions/postedit
  postedit completions fish > ~/.config/fish/completions/postedit.fish
  postedit completions zsh > \"${fpath[1]}/_postedit\"";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell to write for
    shell: Shell,
}

pub fn run(Args { shell }: Args) -> Result<()> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut super::Cli::command(), "postedit", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
