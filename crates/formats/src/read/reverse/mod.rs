//! Structures from samples: deriving one, widening it, and deriving it again.

mod changes;
mod nodes;
mod widen;

use std::sync::Arc;

use weft_model::{
    Diagnostic, Structure,
    format::{Format, ReadOptions},
    structure::Node,
};

pub use changes::{Change, Revised, again, remember};
pub use widen::widen;

use super::{
    Context, Extent, Meter, Source, TOP,
    block::{as_utf8, whole_characters},
    cut::BLOCK_BYTES,
    infer::{
        main_list::{Choice, main_list},
        reading::Inferrer,
    },
    input::{Input, format_of},
    parse::Syntax,
    plan::{Survey, root_reading},
    position::Position,
    tables::Tables,
};
use nodes::Nodes;

#[derive(Clone, Debug)]
pub struct Reversed {
    /// Its `origin.samples` is left for the caller, who knows the project's folder.
    pub structure: Structure,
    /// The types that were proposed from names and spellings, and what else the user should know.
    pub notes: Vec<Diagnostic>,
}

/// The structure of all that a source's files hold, read with its options. The files' order does not matter.
pub fn samples(source: &Source, meter: &Meter) -> Result<Reversed, Diagnostic> {
    let mut source = Source { files: source.files.clone(), options: source.options.clone(), ..Source::default() };
    source.files.sort_by(|a, b| a.path.cmp(&b.path));
    let first = source.files.first().ok_or_else(|| Diagnostic::error("there is no sample").advise("Choose a file."))?;
    let options = ReadOptions { format: Some(format_of(first, &source.options)?), ..source.options.clone() };
    let mut context = Context::new(&source, meter)?;
    context.style.strings = true;
    let mut reversed = if context.is_tables() {
        let fields = Tables::infer(&context, false)?.united.fields().clone();
        Reversed { structure: Structure { options, ..Structure::new(nodes::of_table(&fields)) }, notes: Vec::new() }
    } else {
        of_text(&Arc::new(context), options)?
    };
    remember(&mut reversed.structure);
    Ok(reversed)
}

fn of_text(context: &Arc<Context>, options: ReadOptions) -> Result<Reversed, Diagnostic> {
    let (survey, _) = Survey::of_source(context, Extent::Whole, &mut Default::default())?;
    let (shape, key) = (&survey.shape, survey.root_element.clone().unwrap_or_default());
    let mut inferrer = Inferrer::new(shape, &context.style, false);
    let reading = root_reading(&mut inferrer, shape, &key);
    let mut nodes = Nodes::new(inferrer, options.name_pattern.clone());
    nodes.is_xml = survey.root_element.is_some();
    let mut root = Node { list: shape.listed, ..nodes.node(&key, &reading, shape) };
    if survey.root_element.is_none() {
        root.name = if root.list { "row" } else { "document" }.into();
    }
    let mut structure =
        Structure { options, prefixes: survey.prefixes.iter().cloned().collect(), ..Structure::new(root) };
    // The samples' sizes may have chosen the main list, and next month's must not choose another.
    let main = main_list(&reading, shape, Choice::BySize);
    if structure.options.name_pattern.is_none() && main != main_list(&reading, shape, Choice::ByStructure) {
        structure.options.records.get_or_insert(if main.is_empty() { TOP.into() } else { main.join(".") });
    }
    note_layout(context, &mut structure)?;
    Ok(Reversed { structure, notes: survey.notes.iter().cloned().chain(nodes.inferrer.notes).collect() })
}

/// The separator that a source's CSV files share, unless it is a comma. Only their starts are read.
pub fn separator(source: &Source) -> Result<Option<String>, Diagnostic> {
    let mut table = Structure::default();
    table.options.format = (!source.files.is_empty()).then_some(Format::Csv);
    note_layout(&Context::new(source, &Meter::default())?, &mut table).map(|()| table.options.separator)
}

/// Saves what the first sample shows of a table's layout, for the files that will be read or written like it.
fn note_layout(context: &Context, structure: &mut Structure) -> Result<(), Diagnostic> {
    let Some(format @ (Format::Csv | Format::FixedWidth)) = structure.options.format else { return Ok(()) };
    let syntax_of = |file| {
        let mut start = Vec::new();
        Input::open(file, &context.options, BLOCK_BYTES, &Meter::default())?.fill(&mut start, BLOCK_BYTES)?;
        let text = as_utf8(whole_characters(&start), Position::START)?;
        Syntax::of(format, text, &context.options, None).map(|opening| opening.syntax)
    };
    let syntaxes: Vec<Syntax> = context.files.iter().take(20).map(syntax_of).collect::<Result<_, _>>()?;
    match &syntaxes[0] {
        Syntax::Csv(first) => {
            let is_shared =
                syntaxes.iter().all(|other| matches!(other, Syntax::Csv(other) if other.separator == first.separator));
            if is_shared && first.separator != b',' {
                let name = if first.separator == b'\t' { "tab".into() } else { char::from(first.separator).into() };
                structure.options.separator.get_or_insert(name);
            }
        }
        Syntax::FixedWidth(layout) if layout.widths.len() == structure.root.children.len() => {
            structure.root.children.iter_mut().zip(&layout.widths).for_each(|(node, width)| node.width = Some(*width));
            structure.options.widths.clear();
        }
        _ => {}
    }
    if structure.root.children.iter().zip(1..).all(|(node, number)| node.name == format!("column_{number}")) {
        structure.options.header.get_or_insert(structure.root.children.is_empty());
    }
    Ok(())
}
