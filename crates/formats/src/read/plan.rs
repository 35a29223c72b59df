//! From what has been seen of a source to how it is read.

use std::sync::Arc;

use arrow::datatypes::DataType;
use weft_model::{Diagnostic, diagnostic::Fix};

use super::{
    Context, Extent,
    block::{Block, Locator, Path},
    infer::{
        declared::Declared,
        main_list::{Choice, main_list, pattern_list},
        reading::{Inferrer, Member, Part, Reading},
        shape::Shape,
    },
    parse::cells::{Cells, Key, Kind, ROOTS, Tie},
    pipeline::{Framing, Pipeline, Stop},
    records::{self, Records},
};

/// More notes than this about single files are counted, and not listed.
const MOST_NOTES: usize = 20;

/// What some blocks held.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    pub shape: Shape,
    pub root_element: Option<Key>,
    /// XML namespaces, with the prefix that each was first given.
    pub prefixes: Vec<(String, String)>,
    pub streamed: Vec<Path>,
    pub notes: Vec<Diagnostic>,
    unlisted_notes: usize,
}

impl Survey {
    pub fn of(block: &Block, cells: &Cells, context: &Context) -> Self {
        let mut survey = Self {
            shape: Shape::of(cells, ROOTS, &block.body(), &context.style),
            root_element: cells.root_element.clone(),
            streamed: block.streamed.clone(),
            notes: block.notes.clone(),
            ..Self::default()
        };
        let mut locator = Locator::new(block, context);
        survey.notes.extend(cells.notes.iter().map(|(offset, note)| locator.mark(*offset, note.clone())));
        // An element repeats even if each block has room for only one.
        for list in block.streamed.iter().filter(|_| cells.root_element.is_some()) {
            let items = list.iter().try_fold(&mut survey.shape, |shape, key| shape.children.get_mut(key));
            items.into_iter().for_each(|items| items.repeated = true);
        }
        cells.scopes.declarations.iter().for_each(|declared| survey.add_prefix(&declared.uri, &declared.prefix));
        survey
    }

    fn add_prefix(&mut self, uri: &str, prefix: &str) {
        const MOST: usize = 200;
        let is_new = !self.prefixes.iter().any(|(known, taken)| known == uri || taken == prefix);
        if is_new && !uri.is_empty() && self.prefixes.len() < MOST {
            self.prefixes.push((uri.into(), prefix.into()));
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.shape.merge(&other.shape);
        self.root_element = self.root_element.take().or_else(|| other.root_element.clone());
        other.prefixes.iter().for_each(|(uri, prefix)| self.add_prefix(uri, prefix));
        let streamed: Vec<Path> = other.streamed.iter().filter(|path| !self.streamed.contains(path)).cloned().collect();
        self.streamed.extend(streamed);
        let room = MOST_NOTES.saturating_sub(self.notes.len());
        self.notes.extend(other.notes.iter().take(room).cloned());
        self.unlisted_notes += other.notes.len().saturating_sub(room);
    }

    /// Surveys a source, or its first block. Returns whether that was all of it.
    pub fn of_source(
        context: &Arc<Context>,
        extent: Extent,
        framing: &mut Framing,
    ) -> Result<(Self, bool), Diagnostic> {
        'again: loop {
            let (shared, sample) = (context.clone(), extent == Extent::Sample);
            let work = Arc::new(move |block: &Block, cells: &Cells| Ok(Self::of(block, cells, &shared)));
            framing.skeletons.clear();
            let mut pipeline = Pipeline::new(context.clone(), Arc::new(framing.clone()), sample, work);
            let mut survey = Self::default();
            for block in pipeline.by_ref().take(if sample { 1 } else { usize::MAX }) {
                match block {
                    Ok(block) => survey.merge(&block),
                    Err(Stop::Failed(problem)) => return Err(problem),
                    Err(Stop::Declare(path)) => {
                        framing.declared.push(path);
                        continue 'again;
                    }
                    Err(Stop::Misfit) => unreachable!("a survey expects nothing"),
                }
            }
            let complete = pipeline.is_finished();
            framing.skeletons = pipeline.late;
            return Ok((survey, complete));
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub reading: Reading,
    pub records: Records,
    /// The columns along the record path, as far as the reading has them.
    pub keys: Path,
}

/// A plan, and what the user should know of it.
pub struct Planned {
    pub plan: Plan,
    /// The type of a top-level item, before the record path leaves anything out.
    pub root_type: DataType,
    pub notes: Vec<Diagnostic>,
    /// The paths that the structure lacks.
    pub lacking: Option<Diagnostic>,
}

impl Planned {
    pub fn new(context: &Context, survey: &Survey) -> Result<Self, Diagnostic> {
        let (shape, root_key) = (&survey.shape, survey.root_element.clone().unwrap_or_default());
        let mut inferrer = Inferrer::new(shape, &context.style, context.as_spelled);
        let (mut reading, mut notes, lacking) = match &context.structure {
            Some(structure) => {
                let mut declared = Declared::new(structure, inferrer);
                let reading = declared.reading(&structure.root, Some(shape))?;
                (reading, declared.inferrer.notes, lacking_note(context, &declared.lacking))
            }
            None => (root_reading(&mut inferrer, shape, &root_key), inferrer.notes, None),
        };
        let root_type = reading.data_type();
        let by_pattern = pattern_list(&reading).filter(|_| context.options.name_pattern.is_some());
        let choice = if context.structure.is_some() { Choice::ByStructure } else { Choice::BySize };
        let main = by_pattern.unwrap_or_else(|| main_list(&reading, shape, choice));
        let chosen = context.options.records.as_deref().filter(|path| !path.is_empty());
        let root_name = survey.root_element.as_ref().map(|key| &*key.name);
        let path = chosen.map_or(Ok(main.clone()), |typed| records::resolve(&root_type, typed, root_name))?;
        let is_main = path == main || path == main_list(&reading, shape, Choice::BySize);
        let keeps_parents = chosen.is_none();

        let whole = Records::new(&root_type, path.clone(), is_main, keeps_parents);
        notes.extend(whole.note());
        let keys = prune(&mut reading, &whole, 0);
        let records = Records::new(&reading.data_type(), path, true, keeps_parents);
        notes.splice(0..0, survey.notes.iter().cloned());
        if survey.unlisted_notes > 0 {
            notes
                .push(Diagnostic::note(format!("{} more notes on single files are not listed", survey.unlisted_notes)));
        }
        Ok(Self { plan: Plan { reading, records, keys }, root_type, notes, lacking })
    }
}

impl Plan {
    /// The same rows, in which the records' own fields that are not wanted are nulls.
    pub fn narrowed(&self, is_wanted: impl Fn(&str) -> bool) -> Self {
        fn members_of(reading: &mut Reading) -> &mut [Member] {
            if let Reading::Object(members) = reading { members } else { &mut [] }
        }
        let mut reading = self.reading.clone();
        let own = self.records.path.iter().try_fold(members_of(&mut reading), |members, name| {
            Some(members_of(&mut members.iter_mut().find(|member| member.name == *name)?.reading))
        });
        for member in own.into_iter().flatten().filter(|member| !is_wanted(&member.name)) {
            if matches!(&member.part, Part::One(key) | Part::Many(key) if key.tie != Tie::Name) {
                member.reading = Reading::Null;
            }
        }
        Self { records: self.records.retyped(&reading.data_type()), reading, keys: self.keys.clone() }
    }

    /// Whether each of a list's items gives rows of its own, so that its blocks can be read one by one.
    pub fn passes_through(&self, list: &Path) -> bool {
        self.keys.starts_with(list)
    }

    /// Changes `framing` if the rows cannot be made from blocks that are cut as the survey's were.
    pub fn reframe(&self, survey: &Survey, framing: &mut Framing) -> bool {
        for list in &survey.streamed {
            let mut shape = Some(&survey.shape);
            let repeated_ancestor = (1..list.len()).find(|depth| {
                shape = shape.and_then(|shape| shape.children.get(&list[depth - 1]));
                shape.is_some_and(|shape| shape.repeated)
            });
            let outer = repeated_ancestor.map(|depth| list[..depth].to_vec());
            if let Some(outer) = outer.filter(|outer| !framing.declared.contains(outer)) {
                framing.declared.retain(|declared| !declared.starts_with(&outer));
                framing.declared.push(outer);
                return true;
            }
            if !self.passes_through(list) && self.needs(list) {
                *framing = Framing { uncut: true, ..Framing::default() };
                return true;
            }
        }
        false
    }

    /// Whether any field is made from a list.
    fn needs(&self, list: &Path) -> bool {
        let mut reading = &self.reading;
        for key in list {
            let members = reading.members();
            if members.is_empty() || members.iter().any(|member| member.reading == Reading::Markup) {
                return true;
            }
            let Some(member) = members.iter().find(|member| member.part.key() == Some(key)) else { return false };
            reading = &member.reading;
        }
        true
    }
}

pub fn root_reading(inferrer: &mut Inferrer, shape: &Shape, key: &Key) -> Reading {
    // A table with no rows still has its header, and `<orders/>` has no orders.
    if shape.listed && shape.has_only(&[]) && !shape.has(Kind::Null) {
        let columns = shape.children.iter().filter(|(key, _)| key.tie == Tie::Child);
        return Reading::Object(inferrer.members(&columns.collect::<Vec<_>>(), key));
    }
    let is_hollow = shape.has_only(&[Kind::Plain]) && !shape.values.any_filled && shape.children.is_empty();
    match inferrer.reading(shape, key) {
        _ if is_hollow && !shape.listed && !key.name.is_empty() => Reading::Null,
        Reading::Null if shape.has(Kind::Null) => Reading::Json,
        reading => reading,
    }
}

/// Takes out of a reading what the rows leave out, and returns the keys along their path.
fn prune(reading: &mut Reading, records: &Records, level: usize) -> Path {
    let (Reading::Object(members), Some(name)) = (reading, records.path.get(level)) else { return Path::new() };
    members.retain(|member| !records.left_out.iter().any(|(at, name)| *at == level && *name == member.name));
    let Some(member) = members.iter_mut().find(|member| member.name == *name) else { return Path::new() };
    member.part.key().cloned().into_iter().chain(prune(&mut member.reading, records, level + 1)).collect()
}

fn lacking_note(context: &Context, lacking: &[(String, u64)]) -> Option<Diagnostic> {
    const LISTED: usize = 50;
    let times = |count: u64| if count == 1 { "once".into() } else { format!("{count} times") };
    let mut paths: Vec<String> =
        lacking.iter().take(LISTED).map(|(path, count)| format!("`{path}` ({})", times(*count))).collect();
    paths.extend((lacking.len() > LISTED).then(|| format!("and {} more", lacking.len() - LISTED)));
    let warning = Diagnostic::warning(format!("left out, because the structure lacks them: {}", paths.join(", ")));
    (!lacking.is_empty())
        .then(|| warning.advise("Widen the structure to read them.").offer(widening(context, 0..context.files.len())))
}

/// The caller knows the structure's name, and fills it in.
pub fn widening(context: &Context, files: std::ops::Range<usize>) -> Fix {
    let files = context.files[files].iter().map(|file| file.path.to_string_lossy().into_owned()).collect();
    Fix::WidenStructure { structure: String::new(), files }
}

/// All that a read of text goes by.
#[derive(Debug)]
pub struct Basis {
    pub plan: Plan,
    pub survey: Survey,
    pub framing: Arc<Framing>,
}

impl Basis {
    /// Also returns whether it holds for the whole source.
    pub fn infer(context: &Arc<Context>, mut extent: Extent) -> Result<(Self, Planned, bool), Diagnostic> {
        let mut framing = Framing::default();
        loop {
            let (survey, complete) = Survey::of_source(context, extent, &mut framing)?;
            match Planned::new(context, &survey) {
                Ok(planned) if planned.plan.reframe(&survey, &mut framing) => {}
                Ok(planned) => {
                    let basis = Self { plan: planned.plan.clone(), survey, framing: Arc::new(framing) };
                    return Ok((basis, planned, complete));
                }
                // The record path may lead to a list that comes later.
                Err(_) if !complete => extent = Extent::Whole,
                Err(problem) => return Err(problem.in_file(context.files.first().map_or("", |file| &file.name))),
            }
        }
    }
}
