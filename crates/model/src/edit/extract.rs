//! Moves some steps into a pipeline of their own, and leaves a Run pipeline step in their place.

use indexmap::IndexSet;

use crate::{
    AssetKind, Diagnostic, Pipeline, Port, Project, Settings, Step, StepId, Wire,
    field::{ValueType, free_name},
    pipeline::{IN, OUT, Position, REJECTS},
    preview::Summary,
    rename,
    setting::Expression,
    steps::{PipelineInput, PipelineOutput, RunPipeline, rows::RowsField, run_mapping::Argument},
};

/// How far from the extracted steps their Input and Output steps stand, and from each other.
const COLUMN: i32 = 280;
const ROW: i32 = 120;

impl Project {
    /// Gives the id of the step that runs the new pipeline, `name`.
    pub fn extract(&mut self, from: &str, steps: &[StepId], name: &str, known: &Summary) -> Result<StepId, Diagnostic> {
        rename::check_file_name(name, self.has_name(AssetKind::Pipeline, name))?;
        let mut parent = self.pipeline(from)?.clone();
        let mut child = Pipeline { schema: AssetKind::Pipeline.schema_link(), ..parent.excerpt(steps, &[]) };
        refuse_unfit(&parent, &child)?;
        let (id, corner) = (parent.free_id(name), child.corner());
        let crossing = |leaves: bool| -> Vec<Wire> {
            let crosses =
                |wire: &&Wire| steps.contains(&wire.from.step) == leaves && steps.contains(&wire.to.step) != leaves;
            parent.wires.iter().filter(crosses).cloned().collect()
        };
        let (entering, leaving) = (crossing(false), crossing(true));
        let right = child.canvas.positions.values().map(|position| position.x).max().unwrap_or_default();

        let inputs = add_inputs(&mut child, &parent, &entering, Position { x: corner.x - COLUMN, ..corner }, known);
        let outputs = add_outputs(&mut child, &leaving, Position { x: right + COLUMN, ..corner });
        for (from, port) in &outputs {
            let to = Port::new(id.clone(), port);
            rename::output(&mut parent, from, &to, known);
            let leaves = |wire: &&mut Wire| wire.from == *from && !steps.contains(&wire.to.step);
            parent.wires.iter_mut().filter(leaves).for_each(|wire| wire.from = to.clone());
        }
        parent.wires.retain(|wire| !steps.contains(&wire.to.step));
        parent.wires.extend(inputs.into_iter().map(|(from, port)| Wire { from, to: Port::new(id.clone(), port) }));

        let pass_on = |name: &String| Argument { name: name.clone(), value: Expression(format!("${name}")) };
        let parameters = child.parameters.keys().map(pass_on).collect();
        let mut call = Step::new(name, RunPipeline { parameters, ..RunPipeline::of(name, &child) });
        call.after = take_over_after_links(&mut parent, steps, &id);
        parent.steps.retain(|id, _| !steps.contains(id));
        parent.canvas.positions.retain(|id, _| !steps.contains(id));
        parent.steps.insert(id.clone(), call);
        parent.canvas.positions.insert(id.clone(), corner);
        if parent.in_order().len() < parent.steps.len() {
            return Err(Diagnostic::error("a step that is not selected lies between the selected ones")
                .advise("Select it too."));
        }
        self.pipelines.extend([(from.into(), parent), (name.into(), child)]);
        Ok(id)
    }

    /// Gives each Run pipeline step the ports that its child has now. A wire to a port that is gone stays, as a problem.
    pub fn follow_child_ports(&mut self) {
        let calls =
            self.pipelines.iter().flat_map(|(name, pipeline)| pipeline.steps.iter().map(move |step| (name, step)));
        let outdated = calls.filter_map(|(name, (id, step))| {
            let Settings::RunPipeline(call) = &step.settings else { return None };
            let mut current = call.clone();
            current.take_ports_of(self.pipelines.get(&*call.pipeline)?);
            (current != *call).then(|| (name.clone(), id.clone(), current))
        });
        for (name, id, call) in outdated.collect::<Vec<_>>() {
            self.pipelines.entry(name).and_modify(|pipeline| pipeline.steps[&id].settings = call.into());
        }
    }
}

fn refuse_unfit(parent: &Pipeline, child: &Pipeline) -> Result<(), Diagnostic> {
    if child.steps.is_empty() {
        return Err(Diagnostic::error("no step is selected").advise("Select the steps to extract."));
    }
    if !child.input_ports().is_empty() || !child.output_ports().is_empty() {
        return Err(Diagnostic::error("Input and Output steps are this pipeline's own ports")
            .advise("Leave them out of the selection."));
    }
    // A child commits on its own, so it would remove a file before the rest of the run has succeeded.
    let stays = |id: &&StepId| !child.steps.contains_key(*id);
    let removes = |step: &Step| matches!(step.settings, Settings::MoveFile(_) | Settings::DeleteFile(_));
    if child.steps.iter().any(|(id, step)| removes(step) && parent.part_of(id).iter().any(stays)) {
        return Err(Diagnostic::error("a child would move or delete files before the steps that stay have succeeded")
            .advise("Leave that step out of the selection, or select all that is wired to it."));
    }
    Ok(())
}

/// Each port that the wires come from, with the name of the child's port for it.
fn ports_for(wires: &[Wire], first: &str) -> Vec<(Port, String)> {
    let mut ports: Vec<(Port, String)> = Vec::new();
    for from in wires.iter().map(|wire| &wire.from).collect::<IndexSet<_>>() {
        let is_taken = |name: &str| name == REJECTS || ports.iter().any(|(_, port)| port == name);
        let name = if ports.is_empty() { first.into() } else { free_name(&from.input_name(), is_taken) };
        ports.push((from.clone(), name));
    }
    ports
}

fn add_inputs(
    child: &mut Pipeline,
    parent: &Pipeline,
    entering: &[Wire],
    at: Position,
    known: &Summary,
) -> Vec<(Port, String)> {
    let ports = ports_for(entering, IN);
    let mut ids = Vec::new();
    for (place, (from, port)) in (0..).zip(&ports) {
        // Queries and joins know an input by this id.
        let id = StepId(free_name(&from.input_name(), |id| child.steps.contains_key(&StepId::from(id))));
        let port = if place == 0 { String::new() } else { port.clone() };
        let input =
            PipelineInput { port, fields: sample_fields(from, known).unwrap_or_default(), ..Default::default() };
        child.steps.shift_insert(place as usize, id.clone(), Step::new("", input));
        child.canvas.positions.insert(id.clone(), Position { y: at.y + place * ROW, ..at });
        ids.push((from, id));
    }
    // The wires keep their places, on which the order of a Union's rows depends.
    let kept = parent.wires.iter().filter(|wire| entering.contains(wire) || child.wires.contains(wire));
    let rewired = kept.map(|wire| match ids.iter().find(|(from, _)| **from == wire.from) {
        Some((_, id)) => Wire { from: Port::new(id.clone(), OUT), to: wire.to.clone() },
        None => wire.clone(),
    });
    child.wires = rewired.collect();
    ports
}

/// `None` if they are unknown, or hold what cannot be typed into a cell.
fn sample_fields(port: &Port, known: &Summary) -> Option<Vec<RowsField>> {
    let fields = known.port(port)?.fields.as_ref()?.iter();
    fields
        .map(|field| {
            Some(RowsField { name: field.name.as_str().into(), kind: Some(ValueType::of(field.kind)?), value: None })
        })
        .collect()
}

fn add_outputs(child: &mut Pipeline, leaving: &[Wire], at: Position) -> Vec<(Port, String)> {
    let ports = ports_for(leaving, OUT);
    for (place, (from, port)) in (0..).zip(&ports) {
        let name = child.free_step_name("Output");
        let (id, port) = (child.free_id(&name), if place == 0 { String::new() } else { port.clone() });
        child.steps.insert(id.clone(), Step::new(name, PipelineOutput { port, ..Default::default() }));
        child.canvas.positions.insert(id.clone(), Position { y: at.y + place * ROW, ..at });
        child.wires.push(Wire { from: from.clone(), to: Port::new(id, IN) });
    }
    ports
}

/// Lets what waited for the steps wait for `call`, and gives what they waited for.
fn take_over_after_links(parent: &mut Pipeline, steps: &[StepId], call: &StepId) -> Vec<StepId> {
    let mut awaited = IndexSet::new();
    for (id, step) in &mut parent.steps {
        if steps.contains(id) {
            awaited.extend(step.after.iter().filter(|first| !steps.contains(first)).cloned());
        } else if step.after.iter().any(|first| steps.contains(first)) {
            step.after.retain(|first| !steps.contains(first));
            step.after.push(call.clone());
        }
    }
    awaited.into_iter().collect()
}
