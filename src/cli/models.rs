//! The `models` command.

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use postedit::model::catalogue::{
    self, BUILT_IN_EDITORS, BUILT_IN_ESTIMATOR, BuiltIn, Checked, Entry,
};
use postedit::model::{LoadOptions, store};
use serde_json::json;

const EXAMPLES: &str = "\
Examples:
  postedit models                              what is built in and what is downloaded
  postedit models list --from ko --to en       the catalogue's models for a pair
  postedit models pull --from ko --to en       download the pair's default
  postedit models inspect t5-small
  postedit models export wiki-en-de -o editor  a folder for a machine with no network
  postedit models remove t5-small";

/// More codes than this are shown as a count.
const SHOWN_LANGUAGES: usize = 4;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    list: ListArgs,
}

#[derive(Subcommand)]
enum Command {
    /// List the models on this machine, or the catalogue
    List(ListArgs),
    /// Download a model into the Hugging Face cache
    Pull(Choice),
    /// Check a model's files and show its languages and settings
    Inspect {
        /// A hub id, a folder or a built-in model
        model: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Copy a model, with all that it needs, into a folder
    Export {
        #[command(flatten)]
        choice: Choice,
        /// A new or empty folder
        #[arg(short, long, value_name = "DIR")]
        output: PathBuf,
    },
    /// Delete a model from the Hugging Face cache, which other programs share
    Remove {
        /// A hub id
        model: String,
    },
}

#[derive(clap::Args)]
struct ListArgs {
    /// List the whole catalogue
    #[arg(long)]
    all: bool,
    /// List the catalogue's models that read this language
    #[arg(long, value_name = "CODE")]
    from: Option<String>,
    /// List the catalogue's models that write this language
    #[arg(long, value_name = "CODE")]
    to: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
struct Choice {
    /// A hub id, a folder or a built-in editor
    #[arg(required_unless_present = "from", conflicts_with_all = ["from", "to"])]
    model: Option<String>,
    /// With --to, take the default translator of a pair
    #[arg(long, value_name = "CODE", requires = "to")]
    from: Option<String>,
    /// The pair's target language
    #[arg(long, value_name = "CODE", requires = "from")]
    to: Option<String>,
}

impl Choice {
    fn name(&self) -> Result<&str> {
        let [from, to] = [&self.from, &self.to].map(|code| code.as_deref().unwrap_or_default());
        Ok(self.model.as_deref().map_or_else(|| catalogue::default_translator(from, to), Ok)?)
    }
}

pub fn run(args: Args) -> Result<()> {
    let options = LoadOptions { progress: true, ..LoadOptions::default() };
    match args.command.unwrap_or(Command::List(args.list)) {
        Command::List(args) => list(&args)?,
        Command::Pull(choice) => {
            let name = choice.name()?;
            let folder = store::pull(name, &options)?;
            eprintln!("{name} is ready; its checkpoint is in {}", folder.display());
        }
        Command::Inspect { model, json } => inspect(&model, json)?,
        Command::Export { choice, output } => {
            store::export(choice.name()?, &output, &options)?;
            eprintln!("exported; use it with --model {}", output.display());
        }
        Command::Remove { model } => {
            let removed = store::remove(&model)?;
            eprintln!("removed {} ({})", removed.id, megabytes(removed.bytes));
        }
    }
    Ok(())
}

/// One line of the list.
#[derive(serde::Serialize)]
struct Row {
    model: String,
    task: &'static str,
    from: String,
    to: String,
    bytes: u64,
    licence: Option<String>,
    checked: Option<Checked>,
    place: &'static str,
}

impl Row {
    fn listed(entry: &Entry) -> Row {
        Row {
            model: entry.id.clone(),
            task: "translate",
            from: entry.from.clone(),
            to: entry.to.clone(),
            bytes: u64::from(entry.megabytes) * 1_000_000,
            licence: Some(entry.licence.clone()),
            checked: Some(entry.checked),
            place: "hub",
        }
    }

    fn built_in(model: &BuiltIn, task: &'static str, [from, to]: [String; 2]) -> Row {
        let (bytes, licence) = (model.bytes(), Some(model.licence.to_owned()));
        Row {
            model: model.name.to_owned(),
            task,
            from,
            to,
            bytes,
            licence,
            checked: Some(Checked::Run),
            place: "built in",
        }
    }

    fn cells(&self) -> [String; 7] {
        let languages = |codes: &str| match codes.split_whitespace().count() {
            0 => "-".to_owned(),
            1..=SHOWN_LANGUAGES => codes.to_owned(),
            count => format!("{count} languages"),
        };
        let doubt = matches!(self.checked, Some(Checked::Nothing)) && self.place == "hub";
        [
            self.model.clone(),
            self.task.to_owned(),
            languages(&self.from),
            languages(&self.to),
            megabytes(self.bytes),
            self.licence.clone().unwrap_or("-".into()),
            if doubt { "hub (name not confirmed)" } else { self.place }.to_owned(),
        ]
    }
}

fn rows(args: &ListArgs) -> Result<Vec<Row>> {
    let (from, to) = (args.from.as_deref(), args.to.as_deref());
    let by_pair = from.is_some() || to.is_some();
    let mut rows = Vec::new();
    for editor in &BUILT_IN_EDITORS {
        let config = editor.config()?;
        if config.serves(from, to) {
            rows.push(Row::built_in(editor, "edit", [config.from, config.to]));
        }
    }
    rows.extend(
        (!by_pair).then(|| Row::built_in(&BUILT_IN_ESTIMATOR, "estimate", Default::default())),
    );
    let mut cached = store::cached();
    for entry in catalogue::entries().iter().filter(|entry| entry.serves(from, to)) {
        match cached.extract_if(.., |model| model.id == entry.id).next() {
            Some(model) => {
                rows.push(Row { bytes: model.bytes, place: "cache", ..Row::listed(entry) })
            }
            None if args.all || by_pair => rows.push(Row::listed(entry)),
            None => {}
        }
    }
    rows.extend(cached.into_iter().filter(|_| !by_pair).map(|model| Row {
        model: model.id,
        task: "-",
        from: String::new(),
        to: String::new(),
        bytes: model.bytes,
        licence: None,
        checked: None,
        place: "cache",
    }));
    Ok(rows)
}

fn list(args: &ListArgs) -> Result<()> {
    let rows = rows(args)?;
    if let (Some(from), Some(to)) = (&args.from, &args.to) {
        eprintln!("the default translator is {}", catalogue::default_translator(from, to)?);
    }
    if args.json {
        return Ok(writeln!(stdout(), "{:#}", json!(rows))?);
    }
    let header = ["MODEL", "TASK", "FROM", "TO", "SIZE", "LICENCE", "WHERE"].map(str::to_owned);
    print_columns(&[header].into_iter().chain(rows.iter().map(Row::cells)).collect::<Vec<_>>())?;
    if !args.all && args.from.is_none() && args.to.is_none() {
        eprintln!("`postedit models --all` adds the models that can be downloaded");
    }
    Ok(())
}

fn inspect(name: &str, json: bool) -> Result<()> {
    let model = store::describe(name)?;
    if json {
        return Ok(writeln!(stdout(), "{:#}", serde_json::to_value(&model)?)?);
    }
    let [source_tokens, target_tokens] = model.vocabularies;
    let adapter = if model.adapter { " with a LoRA adapter" } else { "" };
    let mut facts = vec![
        ("model", model.name),
        ("architecture", format!("{}{adapter}", model.architecture)),
        ("checkpoint", model.checkpoint.display().to_string()),
        ("files", format!("{} ({})", model.files.join(", "), megabytes(model.bytes))),
        ("tokens", format!("{source_tokens} source, {target_tokens} target")),
    ];
    match model.editor {
        Some(editor) => facts.extend([
            ("edits", format!("{} to {}", editor.from, editor.to)),
            ("template", editor.template),
            ("beam", editor.beam.to_string()),
            ("edit penalty", editor.edit_penalty.to_string()),
            ("conservativeness", editor.conservativeness.to_string()),
            ("margin", editor.margin.to_string()),
        ]),
        None => {
            facts.push(("languages", model.languages.unwrap_or("not declared".into())));
            let beams = model.generation.and_then(|generation| generation.beams);
            facts.extend(beams.map(|beams| ("beam", beams.to_string())));
        }
    }
    facts.extend(model.warnings.into_iter().map(|warning| ("warning", warning)));
    print_columns(
        &facts.into_iter().map(|(name, fact)| [name.to_owned(), fact]).collect::<Vec<_>>(),
    )
}

fn megabytes(bytes: u64) -> String {
    format!("{} MB", bytes.div_ceil(1_000_000))
}

fn print_columns<const N: usize>(lines: &[[String; N]]) -> Result<()> {
    let widths: [usize; N] = std::array::from_fn(|column| {
        lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0)
    });
    let mut output = stdout().lock();
    for line in lines {
        let cells = line.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}"));
        writeln!(output, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    Ok(())
}
