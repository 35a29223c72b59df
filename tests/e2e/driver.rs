//! Works the designer as a user does, by pointer and keyboard, on a real session and engine. It needs no display.
//! Controls are found by the labels that screen readers get.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use egui::{Event, Key, Modifiers, PointerButton, Pos2, Rect, vec2};
use egui_kittest::{
    Harness, Node,
    kittest::{NodeT, Queryable},
};
use tempfile::TempDir;
use weft_model::{Pipeline, Project, message};
use weft_ui::{Designer, Host};
use weft_workbench::Session;

/// Only a test that is going to fail waits this long.
const PATIENCE: Duration = Duration::from_secs(30);

struct Link(Session, mpsc::Receiver<message::Event>);

impl Host for Link {
    fn send(&self, request: message::Request) {
        self.0.send(request);
    }

    fn receive(&self) -> Option<message::Event> {
        self.1.try_recv().ok()
    }
}

#[derive(Debug)]
struct DroppedFile(PathBuf);

impl egui::DroppedFile for DroppedFile {
    fn path(&self) -> &Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        Err("the designer reads no file itself".into())
    }
}

pub struct Driver {
    pub harness: Harness<'static, Option<Designer>>,
    /// The user's own folder, with `projects` and `examples` in it.
    pub home: Arc<TempDir>,
    /// What was last copied.
    pub clipboard: String,
    /// Every event so far, in the gestures that they came in.
    pub gestures: Vec<Vec<Event>>,
}

impl Driver {
    /// Starts the designer for a new user, on a project that they trust or at the start screen.
    pub fn start(project: Option<&Path>) -> Self {
        let home = TempDir::new().unwrap();
        let trusted = Vec::from_iter(project.and_then(|project| project.canonicalize().ok()));
        std::fs::write(home.path().join("trusted.json"), serde_json::to_vec(&trusted).unwrap()).unwrap();
        Self::start_at_home(project, Arc::new(home))
    }

    pub fn start_at_home(project: Option<&Path>, home: Arc<TempDir>) -> Self {
        let (emit, events) = mpsc::channel();
        let session =
            Session::start(project.map(Into::into), home.path().into(), weft_server::for_designer, move |event| {
                _ = emit.send(event)
            });
        let mut link = Some(Link(session, events));
        let show = move |ui: &mut egui::Ui, designer: &mut Option<Designer>| {
            // The harness keeps a margin, which a window does not.
            let ui = &mut ui.new_child(egui::UiBuilder::new().max_rect(ui.content_rect()));
            ui.set_clip_rect(ui.content_rect());
            designer.get_or_insert_with(|| Designer::new(ui, Box::new(link.take().unwrap()))).show(ui);
        };
        let harness = Harness::builder()
            .allow_missing_glyphs()
            .with_size(vec2(1440.0, 1200.0))
            .with_step_dt(0.05)
            .build_ui_state(show, None);
        Self { harness, home, clipboard: String::new(), gestures: Vec::new() }
    }

    pub fn project(&self) -> &Project {
        self.harness.state().as_ref().and_then(Designer::project).expect("a project is open")
    }

    /// The project's first pipeline.
    pub fn pipeline(&self) -> &Pipeline {
        self.project().pipelines.values().next().expect("the project has a pipeline")
    }

    fn step(&mut self) {
        self.harness.step();
        for command in &self.harness.output().platform_output.commands {
            if let egui::OutputCommand::CopyText(text) = command {
                self.clipboard.clone_from(text);
            }
        }
    }

    /// Sends each event in a frame of its own, and lets the screen settle.
    pub fn send(&mut self, events: impl IntoIterator<Item = Event>) {
        let events = Vec::from_iter(events);
        self.gestures.extend((!events.is_empty()).then(|| events.clone()));
        for event in events {
            self.harness.event(event);
            self.step();
        }
        (0..3).for_each(|_| self.step());
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, is_so: impl Fn(&Self) -> bool) {
        let start = Instant::now();
        while !is_so(self) {
            assert!(start.elapsed() < PATIENCE, "waited in vain for {what}. On screen: {:?}", self.labels());
            std::thread::sleep(Duration::from_millis(10));
            self.step();
        }
    }

    /// A drag counts as one.
    pub fn clicks(&self) -> usize {
        self.gestures
            .iter()
            .flatten()
            .filter(|event| matches!(event, Event::PointerButton { pressed: true, .. }))
            .count()
    }

    pub fn labels(&self) -> Vec<String> {
        let nodes = self.harness.root().children_recursive().map(|node| node.accesskit_node());
        nodes
            .filter(|node| node.role() != egui::accesskit::Role::TextRun)
            .filter_map(|node| node.label().or(node.value()))
            .collect()
    }

    /// The topmost control with this label.
    fn find<'a>(&'a self, label: &'a str) -> Option<Node<'a>> {
        self.harness.query_all_by_label(label).last()
    }

    pub fn value(&self, label: &str) -> Option<String> {
        self.find(label)?.value()
    }

    pub fn sees(&self, part: &str) -> bool {
        self.labels().iter().any(|label| label.contains(part))
    }

    /// Waits for any label that holds this text.
    #[track_caller]
    pub fn expect(&mut self, part: &str) {
        self.wait_until(part, |driver| driver.sees(part));
    }

    #[track_caller]
    pub fn expect_value(&mut self, label: &str, value: &str) {
        let has_value = |driver: &Self| driver.value(label).as_deref() == Some(value);
        self.wait_until(&format!("{label} to be {value}"), has_value);
    }

    #[track_caller]
    pub fn rect(&mut self, label: &str) -> Rect {
        self.wait_until(label, |driver| driver.find(label).is_some());
        self.send([]);
        self.find(label).unwrap().rect()
    }

    /// A point of the canvas, in fractions of its width and height.
    pub fn canvas(&mut self, x: f32, y: f32) -> Pos2 {
        self.rect("Canvas").lerp_inside([x, y])
    }

    #[track_caller]
    pub fn click(&mut self, label: &str) {
        let point = self.rect(label).center();
        self.click_at(point);
    }

    #[track_caller]
    pub fn double_click(&mut self, label: &str) {
        let point = self.rect(label).center();
        self.send(
            [Event::PointerMoved(point)]
                .into_iter()
                .chain([true, false, true, false].map(|pressed| button(point, pressed))),
        );
    }

    pub fn click_at(&mut self, point: Pos2) {
        self.send([Event::PointerMoved(point), button(point, true), button(point, false)]);
    }

    #[track_caller]
    pub fn right_click(&mut self, label: &str) {
        let pos = self.rect(label).center();
        let button = |pressed| Event::PointerButton {
            pos,
            button: PointerButton::Secondary,
            pressed,
            modifiers: Modifiers::NONE,
        };
        self.send([Event::PointerMoved(pos), button(true), button(false)]);
    }

    pub fn drag(&mut self, from: Pos2, to: Pos2) {
        let way = [0.3, 0.6, 1.0, 1.0].map(|part| Event::PointerMoved(from.lerp(to, part)));
        self.send([Event::PointerMoved(from), button(from, true)].into_iter().chain(way).chain([button(to, false)]));
    }

    #[track_caller]
    pub fn drag_onto(&mut self, from: &str, to: &str) {
        let (from, to) = (self.rect(from).center(), self.rect(to).center());
        self.drag(from, to);
    }

    pub fn press(&mut self, modifiers: Modifiers, key: Key) {
        let event = |pressed| Event::Key { key, physical_key: None, pressed, repeat: false, modifiers };
        self.send([event(true), event(false)]);
    }

    pub fn key(&mut self, key: Key) {
        self.press(Modifiers::NONE, key);
    }

    pub fn type_text(&mut self, text: &str) {
        self.send(text.chars().map(|letter| Event::Text(letter.into())));
    }

    /// Types over what a box holds.
    #[track_caller]
    pub fn fill(&mut self, label: &str, text: &str) {
        self.click(label);
        self.press(Modifiers::COMMAND, Key::A);
        self.type_text(text);
    }

    /// Picks an item from the list that a control opens.
    #[track_caller]
    pub fn choose(&mut self, label: &str, item: &str) {
        self.click(label);
        self.click(&format!("Choose {item}"));
    }

    /// Types in a search box that has the keyboard, and takes the first match.
    pub fn search(&mut self, text: &str) {
        self.type_text(text);
        self.key(Key::Enter);
    }

    pub fn command(&mut self, name: &str) {
        self.press(Modifiers::COMMAND, Key::K);
        self.search(name);
    }

    pub fn drop_file(&mut self, file: &Path, at: Pos2) {
        self.send([Event::PointerMoved(at)]);
        self.harness.input_mut().dropped_files.push(Arc::new(DroppedFile(file.into())));
        self.send([]);
    }
}

fn button(pos: Pos2, pressed: bool) -> Event {
    Event::PointerButton { pos, button: PointerButton::Primary, pressed, modifiers: Modifiers::NONE }
}
