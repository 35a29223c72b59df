//! Which part of the canvas is on screen.

use egui::{Pos2, Rect, Vec2, vec2};

use crate::command::Command;

const ZOOMS: std::ops::RangeInclusive<f32> = 0.1..=2.0;
const ZOOM_STEP: f32 = 1.25;
/// Kept clear at the edges, where the toolbar and the badges are.
const MARGIN: Vec2 = vec2(20.0, 40.0);

#[derive(Clone)]
pub struct Camera {
    /// The point of the canvas that is at the top left of the screen's rectangle.
    origin: Pos2,
    pub zoom: f32,
    screen: Rect,
    wants_fit: bool,
}

impl Default for Camera {
    fn default() -> Self {
        let screen = Rect::from_min_size(Pos2::ZERO, vec2(800.0, 440.0));
        Self { origin: Pos2::ZERO, zoom: 1.0, screen, wants_fit: true }
    }
}

impl Camera {
    /// Begins a frame. `content` is all that is on the canvas; if it was in view, it stays so when the screen shrinks.
    pub fn frame(&mut self, screen: Rect, content: Rect) {
        let before = self.view();
        if std::mem::replace(&mut self.screen, screen).size() != screen.size() {
            self.wants_fit |= before.contains_rect(content) && !self.view().contains_rect(content);
        }
        if std::mem::take(&mut self.wants_fit) && content.is_positive() {
            self.zoom = ((screen.size() - 2.0 * MARGIN) / content.size()).min_elem().clamp(*ZOOMS.start(), 1.0);
            self.center_on(content.center() + vec2(0.0, MARGIN.y / 2.0));
        }
    }

    pub fn obey(&mut self, command: Command) {
        let factor = match command {
            Command::ZoomIn => ZOOM_STEP,
            Command::ZoomOut => 1.0 / ZOOM_STEP,
            Command::ActualSize => 1.0 / self.zoom,
            _ => return self.wants_fit = true,
        };
        self.zoom_by(factor, self.screen.center());
    }

    pub fn zoom_by(&mut self, factor: f32, around: Pos2) {
        let fixed = self.on_canvas(around);
        self.zoom = (self.zoom * factor).clamp(*ZOOMS.start(), *ZOOMS.end());
        self.origin += fixed - self.on_canvas(around);
    }

    pub fn pan(&mut self, on_screen: Vec2) {
        self.origin -= on_screen / self.zoom;
    }

    pub fn center_on(&mut self, point: Pos2) {
        self.origin = (point - self.screen.size() / self.zoom / 2.0).round();
    }

    /// Pans as little as will bring a rectangle of the canvas into view.
    pub fn reveal(&mut self, rect: Rect) {
        let (view, rect) = (self.view(), rect.expand2(vec2(2.0 * MARGIN.x, MARGIN.x)));
        self.origin += (rect.max - view.max).max(Vec2::ZERO) + (rect.min - view.min).min(Vec2::ZERO);
    }

    pub fn view(&self) -> Rect {
        Rect::from_min_size(self.origin, self.screen.size() / self.zoom)
    }

    pub fn on_canvas(&self, point: Pos2) -> Pos2 {
        self.origin + (point - self.screen.min) / self.zoom
    }

    pub fn on_screen(&self, point: Pos2) -> Pos2 {
        self.screen.min + (point - self.origin) * self.zoom
    }

    pub fn rect_on_screen(&self, rect: Rect) -> Rect {
        Rect::from_min_max(self.on_screen(rect.min), self.on_screen(rect.max))
    }
}
