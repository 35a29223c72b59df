//! The history of runs, the newest first and with children as a tree, beside the details of the chosen one.

use std::collections::{HashMap, HashSet};

use egui::{Id, Sense, Ui, UiBuilder, vec2};
use egui_phosphor::regular as icon;
use weft_model::{
    Diagnostic,
    history::{ListedRun, NOT_KEPT, RunId, RunQuery, RunRecord},
    message::{Answer, Question},
    run::Progress,
};

use super::run_details::{self, look_of, times_of};
use crate::{
    action::ProjectAction,
    command::Command,
    theme::{colors, size, space, text},
    widgets::{
        Button, IconButton, Row, bar, caption, empty_state, icon_label, label, scrolled, short_label, switch,
        with_state,
    },
    wording::{counted, file_size},
    workspace::Workspace,
};

#[derive(Clone, Default)]
struct Panel {
    /// `None` follows the newest run.
    chosen: Option<RunId>,
    /// How many runs of this sitting had ended when it was chosen. The next to end takes its place.
    ended: usize,
    unfolded: HashSet<RunId>,
    /// How many pages past the first are listed, by parent.
    later_pages: HashMap<Option<RunId>, u32>,
    only_failures: bool,
}

/// A line of the tree, at its depth.
enum Line {
    Run(usize, Box<ListedRun>),
    More(usize, Option<RunId>, u32),
}

pub fn show(ui: &mut Ui, workspace: &Workspace) {
    let id = Id::unique(("runs", &workspace.folder, workspace.environment()));
    with_state(ui, id, |ui, panel: &mut Panel| panel.show(ui, workspace));
}

impl Panel {
    fn show(&mut self, ui: &mut Ui, workspace: &Workspace) {
        if std::mem::replace(&mut self.ended, workspace.runs.finished.len()) != self.ended {
            self.chosen = None;
        }
        let mut lines = self.not_kept(workspace);
        let listed = self.list(workspace, None, 0, &mut lines);
        if lines.is_empty() && workspace.runs.current.is_none() && !self.only_failures {
            return listed.into_iter().for_each(|listed| offer_a_run(ui, workspace, listed.err()));
        }
        let runs = || lines.iter().filter_map(|line| if let Line::Run(_, run) = line { Some(run) } else { None });
        let shown = runs().find(|run| Some(run.id) == self.chosen).or(runs().next());
        let room = ui.available_rect_before_wrap();
        let (left, right) = room.split_left_right_at_x(room.left() + (room.width() * 0.42).min(520.0));
        ui.painter().vline(right.left(), room.y_range(), (1.0, colors(ui).divider));
        scrolled(&mut ui.new_child(UiBuilder::new().max_rect(left)), "runs", space::S, |ui| {
            let filter = |ui: &mut Ui| self.only_failures ^= switch(ui, "Only failures", self.only_failures).clicked();
            bar(ui, size::ROW, filter, |ui| {
                ui.add_space(space::S);
                caption(ui, "History");
            });
            workspace.runs.current.iter().for_each(|(name, progress)| show_current(ui, name, progress));
            lines.iter().for_each(|line| self.show_line(ui, workspace, line, shown.map(|run| run.id)));
        });
        if let Some(run) = shown {
            let ui = &mut ui.new_child(UiBuilder::new().max_rect(right));
            scrolled(ui, run.id, space::M, |ui| run_details::show(ui, workspace, &run.record));
        }
    }

    /// The runs of this sitting that the history could not take.
    fn not_kept(&self, workspace: &Workspace) -> Vec<Line> {
        let finished = workspace.runs.finished.iter().enumerate().rev();
        let lost =
            finished.filter(|(_, (_, report))| report.diagnostics.iter().any(|it| it.cause.starts_with(NOT_KEPT)));
        let listed = lost.map(|(index, (started, report))| ListedRun {
            id: RunId { run: -1, child: index as i64 },
            children: 0,
            record: RunRecord { started: started.clone(), ..RunRecord::default() }.ended(report.clone()),
        });
        let wanted = listed.filter(|run| !self.only_failures || run.record.status.is_failure());
        wanted.map(|run| Line::Run(0, Box::new(run))).collect()
    }

    /// Adds a run's children, or else the top runs. `None` while the answer is on its way.
    fn list(
        &self,
        workspace: &Workspace,
        parent: Option<RunId>,
        depth: usize,
        lines: &mut Vec<Line>,
    ) -> Option<Result<(), Diagnostic>> {
        let (environment, only_failures) = (workspace.environment().map(String::from), self.only_failures);
        let mut unlisted = 0;
        for offset in (0..=self.later_pages.get(&parent).copied().unwrap_or(0)).map(|page| page * RunQuery::PAGE) {
            let query = RunQuery { environment: environment.clone(), parent, only_failures, offset };
            let page = match &*workspace.outbox.ask(Question::Runs(query))? {
                Ok(Answer::Runs(page)) => page.clone(),
                other => return other.clone().err().map(Err),
            };
            unlisted = page.total.saturating_sub(offset + RunQuery::PAGE);
            for run in page.runs {
                let id = run.id;
                lines.push(Line::Run(depth, Box::new(run)));
                if self.unfolded.contains(&id) {
                    self.list(workspace, Some(id), depth + 1, lines);
                }
            }
        }
        lines.extend((unlisted > 0).then_some(Line::More(depth, parent, unlisted)));
        Some(Ok(()))
    }

    fn show_line(&mut self, ui: &mut Ui, workspace: &Workspace, line: &Line, shown: Option<RunId>) {
        // Past this depth, further indents would leave no room for names.
        const DEEPEST: usize = 8;
        let (Line::Run(depth, _) | Line::More(depth, ..)) = line;
        let (_, rect) = ui.allocate_space(vec2(ui.available_width(), size::ROW));
        let indent = rect.left() + (*depth).min(DEEPEST) as f32 * space::L;
        let (caret, rest) = rect.with_min_x(indent).split_left_right_at_x(indent + size::SMALL_CONTROL);
        let ui = &mut ui.new_child(UiBuilder::new().max_rect(rest));
        match line {
            Line::More(_, parent, count) => {
                let detail = counted((*count).into(), "more run");
                if Row::new("Show more").icon(icon::DOTS_THREE).detail(&detail).show(ui).clicked() {
                    *self.later_pages.entry(*parent).or_default() += 1;
                }
            }
            Line::Run(_, run) => {
                self.show_caret(ui, caret.center(), run);
                self.show_run(ui, workspace, run, shown == Some(run.id));
            }
        }
    }

    fn show_caret(&mut self, ui: &Ui, center: egui::Pos2, run: &ListedRun) {
        let is_open = self.unfolded.contains(&run.id);
        let (glyph, verb) = if is_open { (icon::CARET_DOWN, "Hide") } else { (icon::CARET_RIGHT, "Show") };
        let words = format!("{verb} {}", counted(run.children.into(), "child run"));
        let is_clicked = || IconButton::new(glyph, &words).small().show_at(ui, center, Id::unique(run.id)).clicked();
        if run.children > 0 && is_clicked() && !self.unfolded.remove(&run.id) {
            self.unfolded.insert(run.id);
        }
    }

    fn show_run(&mut self, ui: &mut Ui, workspace: &Workspace, run: &ListedRun, is_shown: bool) {
        let record = &run.record;
        let ((glyph, color, outcome), times) = (look_of(record.status, colors(ui)), times_of(record));
        let row = Row::new(&record.pipeline).icon(glyph).icon_color(color).detail(&times).selected(is_shown);
        if row.spoken(format!("{outcome}: {}", record.pipeline)).show(ui).clicked() {
            self.chosen = Some(run.id);
            let failing = record.diagnostics.iter().find(|problem| problem.is_error());
            failing.into_iter().for_each(|problem| workspace.act(ProjectAction::Reveal(problem.place.clone())));
        }
    }
}

fn offer_a_run(ui: &mut Ui, workspace: &Workspace, problem: Option<Diagnostic>) {
    let (title, advice) = match problem {
        Some(problem) => ("No history", crate::wording::explained(&problem)),
        None => {
            ("Nothing has run yet", "The preview writes nothing. A run reads every row and writes the files.".into())
        }
    };
    if empty_state(ui, icon::PLAY, title, &advice, Some(Button::new("Run it").icon(icon::PLAY))) {
        workspace.act(Command::Run);
    }
}

fn show_current(ui: &mut Ui, name: &str, Progress { bytes_read, bytes_to_read, .. }: &Progress) {
    let colors = colors(ui);
    let read = format!("{} of {} read", file_size(*bytes_read), file_size(*bytes_to_read));
    bar(
        ui,
        size::SMALL_CONTROL,
        |ui| _ = label(ui, &read, text::body(), colors.weak),
        |ui| {
            icon_label(ui, icon::PLAY_CIRCLE, colors.accent);
            label(ui, "Running", text::strong(), colors.text);
            short_label(ui, name, text::body(), colors.text);
        },
    );
    let (track, _) = ui.allocate_exact_size(vec2(ui.available_width(), space::XS), Sense::hover());
    ui.painter().rect_filled(track, 2.0, colors.hover);
    let share = (*bytes_read as f32 / (*bytes_to_read).max(1) as f32).min(1.0);
    ui.painter().rect_filled(track.split_left_right_at_fraction(share).0, 2.0, colors.accent);
}
