//! Puts new steps and notes on the canvas, wired and clear of what is there.

use egui::{Pos2, Rect, vec2};
use weft_model::{
    Diagnostic, Pipeline, Step, StepId, Wire,
    edit::Edit,
    pipeline::Note,
    steps::{Family, ReadFile},
};

use super::Workspace;
use crate::{
    action::{Link, Placement, Selection},
    canvas::{
        Canvas,
        layout::{self, PITCH, STEP},
    },
    wording::file_name,
};

impl Workspace {
    pub(super) fn canvas(&mut self) -> Option<&mut Canvas> {
        let name = self.pipeline()?.0.to_owned();
        Some(self.canvases.entry(name).or_default())
    }

    pub(super) fn reveal_selection(&mut self) {
        let step = self.selection.steps.first().cloned();
        self.canvas().into_iter().for_each(|canvas| canvas.to_reveal.clone_from(&step));
    }

    pub(super) fn add_readers(&mut self, paths: &[String], mut placement: Placement) -> Result<(), Diagnostic> {
        for path in paths {
            let name = file_name(path).split('.').find(|part| !part.is_empty()).unwrap_or_default();
            let settings = ReadFile { path: self.relative(path).as_str().into(), ..ReadFile::default() };
            self.add_step(Step::new(name, settings), placement.clone())?;
            placement.at.iter_mut().for_each(|at| at.y += PITCH.y);
        }
        Ok(())
    }

    pub(super) fn add_step(&mut self, mut step: Step, Placement { at, link }: Placement) -> Result<(), Diagnostic> {
        if self.mapping().is_some() {
            return self.add_end(step);
        }
        if self.pipeline().is_none() {
            self.new_pipeline()?;
        }
        let view = self.canvas().map_or(Rect::ZERO, |canvas| canvas.camera.view());
        let Some((_, pipeline)) = self.pipeline() else { return Ok(()) };
        let follows = at.is_none() && step.settings.kind().about().family != Family::Source;
        let link = link.or_else(|| self.link_of_selection().filter(|_| follows));
        let corner = match (at, &link) {
            (None, _) => free_corner(pipeline, link.as_ref(), view),
            (Some(center), Some(Link::Within(_))) => center - STEP / 2.0,
            (Some(center), _) => layout::clear_below(pipeline, Rect::from_center_size(center, STEP)),
        };
        step.name = pipeline.free_step_name(&step.name);
        let id = pipeline.free_id(&step.name);
        self.edit_now(Edit::Add { id: id.clone(), step: Box::new(step), position: layout::snapped(corner) })?;
        let edits = link.zip(self.pipeline()).map(|(link, (_, pipeline))| linking(pipeline, &id, link));
        edits.into_iter().flatten().try_for_each(|edit| self.edit_now(edit))?;
        self.set_selection(Selection::of_step(&id));
        self.reveal_selection();
        Ok(())
    }

    fn link_of_selection(&self) -> Option<Link> {
        let after_step = || self.pipeline()?.1.main_output(self.selection.only_step()?).map(Link::After);
        self.selection.wire.clone().map(Link::Within).or_else(after_step)
    }

    pub(super) fn add_note(&mut self) -> Result<(), Diagnostic> {
        let index = self.pipeline().map_or(0, |(_, pipeline)| pipeline.canvas.notes.len());
        let Some(canvas) = self.canvas() else { return Ok(()) };
        let position = layout::snapped(canvas.pointer.unwrap_or(canvas.camera.view().lerp_inside([0.4, 0.08])));
        canvas.edit_note(index);
        self.edit_now(Edit::SetNote { index, note: Some(Note { text: String::new(), position }) })
    }

    /// Pastes at a point, or else below the originals, and selects the copies.
    pub(super) fn paste(&mut self, excerpt: Pipeline, at: Option<Pos2>) -> Result<(), Diagnostic> {
        let Some((_, pipeline)) = self.pipeline() else { return Ok(()) };
        let (steps, notes) = (pipeline.steps.len(), pipeline.canvas.notes.len());
        let bounds = layout::bounds(layout::step_rects(&excerpt).into_values());
        let original = Rect::from_min_size(layout::point(excerpt.corner()), bounds.size().max(STEP));
        let corner = at.unwrap_or_else(|| layout::clear_below(pipeline, original.translate(vec2(0.0, PITCH.y))));
        self.edit_now(Edit::Paste { excerpt: Box::new(excerpt), position: layout::snapped(corner) })?;
        if let Some((_, pipeline)) = self.pipeline() {
            let (steps, notes) = (pipeline.steps.keys().skip(steps).cloned(), notes..pipeline.canvas.notes.len());
            self.set_selection(Selection { steps: steps.collect(), notes: notes.collect(), wire: None });
        }
        self.reveal_selection();
        Ok(())
    }
}

fn free_corner(pipeline: &Pipeline, link: Option<&Link>, view: Rect) -> Pos2 {
    let rects = layout::step_rects(pipeline);
    let beside = |step: &StepId, side: f32| rects.get(step).map(|rect| rect.min + vec2(side * PITCH.x, 0.0));
    let wanted = match link {
        Some(Link::After(port)) => beside(&port.step, 1.0),
        Some(Link::Before(port)) => beside(&port.step, -1.0),
        // The steps behind it will make room.
        Some(Link::Within(wire)) => {
            let level = rects.get(&wire.to.step).map(Rect::top);
            return beside(&wire.from.step, 1.0).zip(level).map_or(view.center(), |(corner, y)| Pos2 { y, ..corner });
        }
        None => rects.values().map(|rect| rect.min).min_by(|a, b| a.x.total_cmp(&b.x)),
    };
    let first = view.left_center() + vec2(STEP.y, -PITCH.y);
    layout::clear_below(pipeline, Rect::from_min_size(wanted.unwrap_or(first), STEP))
}

fn linking(pipeline: &Pipeline, step: &StepId, link: Link) -> Vec<Edit> {
    match link {
        Link::After(from) => Vec::from_iter(pipeline.open_input(step).map(|to| Edit::Connect(Wire { from, to }))),
        Link::Before(to) => Vec::from_iter(pipeline.main_output(step).map(|from| Edit::Connect(Wire { from, to }))),
        Link::Within(wire) => {
            let corner = pipeline.canvas.positions.get(step).copied().unwrap_or_default();
            vec![
                Edit::Move(layout::room_for(pipeline, step, layout::point(corner), &wire)),
                Edit::Splice { step: step.clone(), wire },
            ]
        }
    }
}
