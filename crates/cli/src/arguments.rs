//! What the command line accepts. The doc comments are its help.

use std::{
    env,
    path::{Path, PathBuf},
};

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use weft_model::{
    Diagnostic,
    diagnostic::{closest, unknown},
    format::{DecimalMark, Format, ReadOptions},
};

const EXIT_STATUSES: &str = "Exit status: 0 done, 1 the run or a test failed, 2 the call or the project is invalid, \
    3 done but rows were rejected and no wire took them.";

/// Design data pipelines, and run them anywhere.
#[derive(Parser)]
#[command(name = "weft", version, args_conflicts_with_subcommands = true, after_help = EXIT_STATUSES)]
pub struct Arguments {
    /// The project folder or bundle to open in the designer
    #[cfg(feature = "window")]
    pub project: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Option<Command>,
}

impl Arguments {
    /// Exits after printing help or what is wrong with the call.
    pub fn read() -> Result<Self, Diagnostic> {
        let (command, words) = (Self::command(), env::args_os().collect::<Vec<_>>());
        let names = || command.get_subcommands().map(clap::Command::get_name).chain(["help"]);
        let first = words.get(1).map(|word| word.to_string_lossy()).unwrap_or_default();
        // clap would take a mistyped command for a project, and then blame the next word.
        let is_stray = !first.starts_with('-') && !names().any(|name| name == first) && !Path::new(&*first).exists();
        if is_stray && (words.len() > 2 || closest(&first, names()).is_some()) {
            return Err(unknown("command", &first, names()));
        }
        Ok(Self::parse_from(words))
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a pipeline or a mapping
    Run(Run),
    /// List every problem of a project, without running it
    Check(OnProject),
    /// Run a project's tests
    Test(Test),
    /// Serve a project's tasks
    Serve(crate::serve::Serve),
    /// Create, list and revoke the tokens that callers need
    #[command(subcommand)]
    Token(crate::serve::TokenCommand),
    /// Write a page for each pipeline and mapping, with its picture and its fields
    Docs {
        #[command(flatten)]
        project: OnProject,
        /// The folder for the pages. By default, out/docs in the project
        #[arg(short, long, value_name = "FOLDER")]
        output: Option<PathBuf>,
    },
    /// Write a project and the files that it reads as one bundle
    Export {
        #[command(flatten)]
        project: OnProject,
        /// The bundle to write, such as sales.weft.json
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
    /// Unpack a bundle as a project folder
    Import {
        /// A file that `weft export` wrote
        bundle: PathBuf,
        /// The folder to fill. Nothing in it is written over
        folder: PathBuf,
    },
    /// List what a project's Watermark steps remember, or forget it
    Watermarks {
        #[command(flatten)]
        project: OnProject,
        /// Forget this watermark, so that the next run starts from the beginning
        #[arg(long, value_name = "NAME")]
        reset: Option<String>,
    },
    /// Show the structure of sample files, an XSD or a JSON Schema
    Reverse(Reverse),
    /// Convert a file to another format
    Convert(Convert),
    /// Query files as tables
    Sql(Sql),
}

#[derive(Args)]
pub struct OnProject {
    /// A project folder or a bundle
    pub project: PathBuf,
    /// The environment whose variables to use
    #[arg(long = "env", value_name = "NAME")]
    pub environment: Option<String>,
    /// Keep local state here, and not in the project's .weft folder
    #[arg(long, value_name = "DIR")]
    pub state: Option<PathBuf>,
}

#[derive(Args)]
pub struct Running {
    /// The memory budget, such as 2GiB. Larger sorts, joins and groups spill to disk
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub memory: Option<usize>,
    /// Write the outcome, the row counts, the problems and the child runs to this file, as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub project: OnProject,
    /// The pipeline's name
    pub name: String,
    /// A parameter's value. A path is relative to the current folder
    #[arg(short, long = "parameter", value_name = "KEY=VALUE", value_parser = pair)]
    pub parameters: Vec<(String, String)>,
    #[command(flatten)]
    pub running: Running,
}

#[derive(Args)]
pub struct Test {
    #[command(flatten)]
    pub project: OnProject,
    /// The tests to run [default: all]
    #[arg(value_name = "NAME")]
    pub names: Vec<String>,
    /// Write the results to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Let each test that differs expect what was found
    #[arg(long)]
    pub update: bool,
}

#[derive(Args)]
pub struct Reverse {
    /// Samples or masks, or an XSD or a JSON Schema
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<String>,
    /// Print a structure file, for a project's structures folder or for --structure
    #[arg(long)]
    pub json: bool,
    /// The schema's element or definition that a document starts with
    #[arg(long, value_name = "NAME")]
    pub root: Option<String>,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Convert {
    /// A file, a mask such as 'inbox/*.xml', or - for standard input
    #[arg(value_name = "IN")]
    pub input: String,
    /// A file, or - for standard output
    #[arg(value_name = "OUT")]
    pub output: String,
    /// The output's format [default: by its extension, or jsonl on standard output]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    pub to: Option<FormatName>,
    /// A saved structure, an XSD or a JSON Schema that the input must fit
    #[arg(long, value_name = "FILE")]
    pub structure: Option<PathBuf>,
    #[command(flatten)]
    pub running: Running,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Sql {
    /// One SELECT. orders.json is the table `orders`, and its list `lines` is the table `orders_lines`
    pub query: String,
    /// Files or masks, or - for the table `stdin`. NAME=FILE gives a table another name
    #[arg(value_name = "FILE")]
    pub files: Vec<String>,
    /// Write to this file
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    pub output: String,
    /// The output's format [default: by its extension, or csv, or a table on a terminal]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    pub to: Option<FormatName>,
    #[command(flatten)]
    pub running: Running,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
#[command(next_help_heading = "Reading (worked out from the file unless given)")]
pub struct Reading {
    /// The input's format
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    pub from: Option<FormatName>,
    /// The list whose items are the rows, such as orders.lines
    #[arg(long, value_name = "PATH")]
    records: Option<String>,
    /// Turn nodes whose names match into rows that carry the name
    #[arg(long, value_name = "REGEX")]
    name_pattern: Option<String>,
    /// The workbook's sheet
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Cells such as B3:F90, or the name of a table or range
    #[arg(long)]
    range: Option<String>,
    /// The table's first row is data
    #[arg(long)]
    no_header: bool,
    /// How many rows stand above the table
    #[arg(long, value_name = "COUNT")]
    skip_rows: Option<u32>,
    /// The character between values, or tab
    #[arg(long, value_name = "CHARACTER")]
    separator: Option<String>,
    /// The widths of a fixed-width file's columns, such as 8,20,10
    #[arg(long, value_delimiter = ',')]
    widths: Vec<u32>,
    /// Settles numbers such as 1,250
    #[arg(long, value_name = "MARK", value_parser = ["point", "comma"])]
    decimal_mark: Option<String>,
    /// Settles dates such as 03/04/2025, for example DD/MM/YYYY
    #[arg(long, value_name = "FORMAT")]
    date_format: Option<String>,
    /// Such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
}

impl Reading {
    pub fn options(&self) -> ReadOptions {
        let mark = |mark: &str| if mark == "comma" { DecimalMark::Comma } else { DecimalMark::Point };
        ReadOptions {
            format: self.from.map(FormatName::format),
            records: self.records.clone(),
            name_pattern: self.name_pattern.clone(),
            sheet: self.sheet.clone(),
            range: self.range.clone(),
            header: self.no_header.then_some(false),
            skip_rows: self.skip_rows,
            separator: self.separator.clone().or(self.from.and_then(FormatName::separator)),
            widths: self.widths.clone(),
            decimal_mark: self.decimal_mark.as_deref().map(mark),
            date_format: self.date_format.clone(),
            encoding: self.encoding.clone(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum FormatName {
    Csv,
    Tsv,
    #[value(alias = "geojson")]
    Json,
    #[value(alias = "ndjson")]
    Jsonl,
    Xml,
    #[value(alias = "excel")]
    Xlsx,
    Parquet,
    #[value(alias = "fixed_width", alias = "fwf")]
    FixedWidth,
}

impl FormatName {
    pub fn format(self) -> Format {
        match self {
            Self::Csv | Self::Tsv => Format::Csv,
            Self::Json => Format::Json,
            Self::Jsonl => Format::Jsonl,
            Self::Xml => Format::Xml,
            Self::Xlsx => Format::Excel,
            Self::Parquet => Format::Parquet,
            Self::FixedWidth => Format::FixedWidth,
        }
    }

    pub fn separator(self) -> Option<String> {
        (self == Self::Tsv).then(|| "tab".into())
    }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.into(), value.into()))
}

pub fn size(text: &str) -> Result<usize, &'static str> {
    let bytes = parse_size::parse_size(text).ok().and_then(|bytes| usize::try_from(bytes).ok());
    bytes.filter(|bytes| *bytes >= 1_000_000).ok_or("give a size of at least 1MB with its unit, such as 512MiB or 2GiB")
}
