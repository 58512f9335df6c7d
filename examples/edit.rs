//! Corrects one draft with the built-in English to German editor.

use postedit::tasks::{Editor, TaskError};

fn main() -> Result<(), TaskError> {
    let mut editor = Editor::load("en", "de")?;
    let source = "The hall covers 900 m² and has a wooden roof.";
    let outcome = editor.edit_text(source, "Die Halle umfasst 900 m² und hat ein wooden Dach.")?;
    println!("{}", outcome.target.text);
    outcome.flags.iter().for_each(|flag| eprintln!("{}", flag.message));
    Ok(())
}
