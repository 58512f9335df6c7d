//! The `augment` commands.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use postedit::formats::{
    AlignedWriter, Document, Lines, Output, Unit, read_thesaurus, read_vectors,
};
use postedit::jobs::{Segment, SegmentError, Task, progress_bar};
use postedit::report::without_tags;
use postedit::tasks::augment::{self, Filter, Lexicon, Noise, Perturber, Rate, Vectors};
use postedit::text::{Markup, Outcome};

use super::files::{self, ParallelFiles, ReadArgs, spare};
use super::note;
use super::worker::TranslatorArgs;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make training data for an editor by translating the sources of parallel text
    #[command(after_help = "Examples:
  postedit augment triplets memory.tmx --from en --to de -o synthetic
  postedit augment triplets --src news.en --tgt news.de --from en --to de --max-ter 60 -o synthetic")]
    Triplets(TripletArgs),
    /// Make parallel text by translating text in the target language
    #[command(after_help = "Example, for training from German to English:
  postedit augment back-translate news.en --from en --to de --sample --seed 1 -o back")]
    BackTranslate(BackArgs),
    /// Add typos, blanks and stray synonyms to lines of text
    #[command(after_help = "Examples:
  postedit augment noise train.en --typos 0.05 --blanks 0.1 --seed 1 -o noisy.en
  postedit augment noise train.en --insertions 0.1 --thesaurus synonyms.txt")]
    Noise(NoiseArgs),
    /// Replace words by synonyms, by their neighbours among word vectors, or by common words
    #[command(after_help = "Examples:
  postedit augment substitute train.en --vectors glove.txt --rate 0.2 -o varied.en
  postedit augment substitute train.en --tf-idf")]
    Substitute(SubstituteArgs),
}

#[derive(clap::Args)]
pub struct TripletArgs {
    #[command(flatten)]
    files: ParallelFiles,
    /// Leave out drafts whose TER against the reference is over this many percent
    #[arg(long, value_name = "X")]
    max_ter: Option<u16>,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(clap::Args)]
pub struct BackArgs {
    /// Text in the --from language, which will be the target in training [default: standard input]
    file: Option<PathBuf>,
    /// Start each machine translation with this text, so that a model can tell it apart
    #[arg(long, value_name = "TEXT")]
    tag: Option<String>,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(clap::Args)]
struct ModelArgs {
    /// Write PATH.src, PATH.mt and PATH.pe; for back-translation, PATH.src and PATH.tgt
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    /// Leave out translations that fail a check, such as those that lose a number
    #[arg(long, conflicts_with = "raw")]
    drop_flagged: bool,
    #[command(flatten)]
    translator: TranslatorArgs,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("kinds").required(true).multiple(true))]
pub struct NoiseArgs {
    #[command(flatten)]
    lines: LineArgs,
    /// Chance that a word has a letter doubled, dropped, swapped or mistyped
    #[arg(long, value_name = "P", group = "kinds")]
    typos: Option<Rate>,
    /// Chance that a word becomes the blank token
    #[arg(long, value_name = "P", group = "kinds")]
    blanks: Option<Rate>,
    /// What stands for a blanked word
    #[arg(long, value_name = "TEXT", default_value = "_", requires = "blanks")]
    blank_token: String,
    /// Chance that a synonym of a word is inserted somewhere in its line
    #[arg(long, value_name = "P", group = "kinds", requires = "lexicon")]
    insertions: Option<Rate>,
}

#[derive(clap::Args)]
pub struct SubstituteArgs {
    #[command(flatten)]
    lines: LineArgs,
    /// Chance that a word is replaced, if it has a replacement
    #[arg(long, value_name = "P", default_value = "0.1")]
    rate: Rate,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("lexicon"))]
struct LineArgs {
    /// Lines of text [default: standard input]
    file: Option<PathBuf>,
    /// File to write, with a line for each line [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// With a line's number, decides its random draws
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Encoding of text that is not UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Synonyms: a set on each line, or a MyThes .dat file
    #[arg(long, value_name = "FILE", group = "lexicon", help_heading = "New words")]
    thesaurus: Option<PathBuf>,
    /// Word vectors as text, from word2vec, fastText or GloVe
    #[arg(long, value_name = "FILE", group = "lexicon", help_heading = "New words")]
    vectors: Option<PathBuf>,
    /// Common words, in place of words with a low TF-IDF; counted in FILE, or in --tf-idf=CORPUS
    #[arg(long, value_name = "CORPUS", require_equals = true)]
    #[arg(group = "lexicon", help_heading = "New words")]
    tf_idf: Option<Option<PathBuf>>,
    /// Choose among this many nearest words
    #[arg(long, value_name = "N", default_value = "5", requires = "vectors")]
    #[arg(help_heading = "New words")]
    neighbours: NonZeroUsize,
    /// The least cosine of a neighbour
    #[arg(long, value_name = "X", default_value_t = 0.5, requires = "vectors")]
    #[arg(allow_negative_numbers = true, help_heading = "New words")]
    min_similarity: f32,
    /// Read only this many vectors, which are those of the commonest words
    #[arg(long, value_name = "N", default_value = "100000", requires = "vectors")]
    #[arg(help_heading = "New words")]
    max_vectors: NonZeroUsize,
    /// Encoding of a thesaurus or vectors that are not UTF-8
    #[arg(long, value_name = "NAME", help_heading = "New words")]
    lexicon_encoding: Option<String>,
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Triplets(args) => triplets(&args),
        Command::BackTranslate(args) => back_translate(&args),
        Command::Noise(NoiseArgs { lines, typos, blanks, blank_token, insertions }) => {
            ensure!(!blank_token.contains(char::is_control), "--blank-token must stay on its line");
            let [typos, blanks, insertions] =
                [typos, blanks, insertions].map(Option::unwrap_or_default);
            lines.perturb(Noise { typos, blanks, blank_token, insertions, ..Noise::default() })
        }
        Command::Substitute(SubstituteArgs { lines, rate }) => {
            lines.perturb(Noise { substitutions: rate, ..Noise::default() })
        }
    }
}

fn triplets(args: &TripletArgs) -> Result<()> {
    let filter =
        Filter { drop_flagged: args.model.drop_flagged, max_ter: args.max_ter.map(f64::from) };
    let writer = AlignedWriter::create(&args.model.output, ["src", "mt", "pe"])?;
    writer.outputs().iter().try_for_each(|output| spare(output, args.files.paths()))?;
    args.model.synthesise(args.files.open()?, writer, |units, translate| {
        let pairs = units.iter().filter_map(|unit| Some((&unit.source, unit.draft()?)));
        let pairs = pairs.map(|(source, target)| (without_tags(source), without_tags(target)));
        let triplets = augment::triplets(pairs.collect(), filter, translate)?;
        Ok(triplets.into_iter().map(|one| [one.src, one.mt, one.pe]).collect())
    })
}

fn back_translate(args: &BackArgs) -> Result<()> {
    let filter = Filter { drop_flagged: args.model.drop_flagged, max_ter: None };
    let writer = AlignedWriter::create(&args.model.output, ["src", "tgt"])?;
    writer.outputs().iter().try_for_each(|output| spare(output, [args.file.as_ref()]))?;
    let tag = args.tag.as_ref().map(|tag| format!("{tag} ")).unwrap_or_default();
    let document = Document::open(args.file.as_deref(), &args.read.options())?;
    args.model.synthesise(document, writer, |units, translate| {
        let texts = units.iter().map(|unit| without_tags(&unit.source)).collect();
        let pairs = augment::back_translate(texts, filter, translate)?;
        Ok(pairs.into_iter().map(|(source, target)| [format!("{tag}{source}"), target]).collect())
    })
}

type Translate<'a> = &'a mut dyn FnMut(&[Markup]) -> Result<Vec<Outcome>>;

impl ModelArgs {
    /// Writes the rows that `work` makes of each window of units.
    fn synthesise<const N: usize>(
        &self,
        mut document: Document,
        mut writer: AlignedWriter<N>,
        work: impl Fn(&[Unit], Translate) -> Result<Vec<[String; N]>>,
    ) -> Result<()> {
        let mut worker = self.translator.load(document.languages())?;
        let name = document.name().to_owned();
        let bar = progress_bar(document.counts().map(|counts| counts.units));
        let (mut read, mut written) = (0, 0);
        for units in document.windows(worker.window())? {
            let units = units?;
            let rows = work(&units, &mut |sources| {
                let segment =
                    |source: &Markup| Segment { source: source.clone(), ..Segment::default() };
                let segments: Vec<_> = sources.iter().map(segment).collect();
                worker.run(&segments, &mut |done| bar.inc(done as u64)).map_err(|error| {
                    let Some(SegmentError { index, source }) = error.downcast_ref() else {
                        return anyhow!(error);
                    };
                    let is_it = |unit: &&Unit| without_tags(&unit.source) == sources[*index].text;
                    let line = units.iter().find(is_it).map_or(0, |unit| unit.line);
                    anyhow!("{name}, line {line}: {source}")
                })
            })?;
            (read, written) = (read + units.len(), written + rows.len());
            bar.set_position(read as u64);
            rows.into_iter().try_for_each(|row| writer.row(row))?;
        }
        drop(bar);
        ensure!(
            written > 0,
            "{name}: every segment is blank or was left out, so nothing was written"
        );
        let names = writer.outputs().iter().map(Output::name).collect::<Vec<_>>().join(", ");
        writer.into_outputs().into_iter().try_for_each(Output::finish)?;
        note(format!("{written} of {read} segments written to {names}"));
        Ok(())
    }
}

impl LineArgs {
    fn perturb(&self, noise: Noise) -> Result<()> {
        let mut output = files::output(self.output.as_deref())?;
        let corpus = self.tf_idf.as_ref().and_then(Option::as_ref);
        spare(
            &output,
            [self.file.as_ref(), self.thesaurus.as_ref(), self.vectors.as_ref(), corpus],
        )?;
        let lines = Lines::open(self.file.as_deref(), self.encoding.as_deref())?;
        let mut perturber = Perturber::new(noise, self.lexicon()?, self.seed)
            .context("give --thesaurus, --vectors or --tf-idf")?;
        let (mut read, mut changed) = (0, 0);
        for line in lines {
            let line = line?;
            let new = perturber.perturb(read, &line);
            (read, changed) = (read + 1, changed + u64::from(new != line));
            writeln!(output, "{new}")?;
        }
        output.finish()?;
        note(format!("{changed} of {read} lines changed"));
        Ok(())
    }

    fn lexicon(&self) -> Result<Option<Lexicon>> {
        let encoding = self.lexicon_encoding.as_deref();
        Ok(Some(if let Some(path) = &self.thesaurus {
            Lexicon::Thesaurus(read_thesaurus(path, encoding)?)
        } else if let Some(path) = &self.vectors {
            ensure!(self.min_similarity.abs() <= 1.0, "--min-similarity must be from -1 to 1");
            let vectors = Vectors::new(self.neighbours.get(), self.min_similarity);
            Lexicon::Vectors(read_vectors(path, encoding, self.max_vectors.get(), vectors)?)
        } else if let Some(corpus) = &self.tf_idf {
            let path = corpus.as_deref().or(self.file.as_deref().filter(|path| path.is_file()));
            let path = path.context("--tf-idf reads its input twice; name a file, or a CORPUS")?;
            let lines = Lines::open(Some(path), self.encoding.as_deref())?;
            Lexicon::Frequencies(lines.collect::<Result<_, _>>()?)
        } else {
            return Ok(None);
        }))
    }
}
