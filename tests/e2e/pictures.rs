//! Pictures of the designer, painted without a graphics card. They are taken only where `WEFT_PICTURES` names a folder.

use std::path::Path;

use egui::{
    Color32, ColorImage, Rect, Theme,
    epaint::{Primitive, Vertex},
    pos2, vec2,
};

use crate::driver::Driver;

const SIZES: [(u16, u16); 2] = [(1280, 720), (1920, 1080)];

impl Driver {
    /// Saves the screen in light and dark, at each size.
    pub fn picture(&mut self, name: &str) {
        let Some(folder) = std::env::var_os("WEFT_PICTURES") else { return };
        let (size, theme) = (self.harness.ctx.content_rect().size(), self.harness.ctx.theme());
        for ((width, height), theme) in SIZES.into_iter().flat_map(|size| [(size, Theme::Light), (size, Theme::Dark)]) {
            self.harness.set_size(vec2(width.into(), height.into())).ctx.set_theme(theme);
            (0..4).for_each(|_| self.send([]));
            let screen = self.paint(width.into(), height.into());
            let file = Path::new(&folder).join(format!("{name}-{theme:?}-{width}.png").to_lowercase());
            image::save_buffer(file, screen.as_raw(), width.into(), height.into(), image::ColorType::Rgba8).unwrap();
        }
        self.harness.set_size(size).ctx.set_theme(theme);
        self.send([]);
    }

    fn paint(&self, width: usize, height: usize) -> ColorImage {
        let ctx = &self.harness.ctx;
        let (meshes, atlas) =
            (ctx.tessellate(self.harness.output().shapes.clone(), 1.0), ctx.fonts(|fonts| fonts.image()));
        let mut screen = ColorImage::filled([width, height], Color32::BLACK);
        for clipped in meshes {
            let Primitive::Mesh(mesh) = clipped.primitive else { continue };
            for corners in mesh.triangles() {
                let clip = clipped.clip_rect.intersect(ctx.content_rect());
                fill(&mut screen, corners.map(|index| mesh.vertices[index as usize]), clip, &atlas);
            }
        }
        screen
    }
}

fn fill(screen: &mut ColorImage, [a, b, c]: [Vertex; 3], clip: Rect, atlas: &ColorImage) {
    let cross = |u: egui::Vec2, v: egui::Vec2| u.x * v.y - u.y * v.x;
    let (area, bounds) = (cross(b.pos - a.pos, c.pos - a.pos), Rect::from_points(&[a.pos, b.pos, c.pos]));
    // The pixels whose centres lie in a range. A centre on its start is within, and one on its end is not.
    let pixels = |from: f32, to: f32| (from - 0.5).ceil() as usize..(to - 0.5).ceil() as usize;
    let is_flat = a.color == b.color && a.color == c.color && a.uv == b.uv;
    let shade = |point: egui::Pos2| {
        let (wa, wb) = (cross(b.pos - point, c.pos - point) / area, cross(c.pos - point, a.pos - point) / area);
        let mix = |a: f32, b: f32, c: f32| a * wa + b * wb + c * (1.0 - wa - wb);
        let texel = |axis: usize| {
            ((mix(a.uv[axis], b.uv[axis], c.uv[axis]) * atlas.size[axis] as f32) as usize).min(atlas.size[axis] - 1)
        };
        let channel = |at: usize| mix(a.color[at].into(), b.color[at].into(), c.color[at].into()).round() as u8;
        Color32::from_rgba_premultiplied(channel(0), channel(1), channel(2), channel(3)) * atlas[(texel(0), texel(1))]
    };
    for y in pixels(bounds.top().max(clip.top()), bounds.bottom().min(clip.bottom())) {
        let level = y as f32 + 0.5;
        let (mut left, mut right) = (f32::MAX, f32::MIN);
        for (p, q) in [(a.pos, b.pos), (b.pos, c.pos), (c.pos, a.pos)] {
            let (top, bottom) = if p.y < q.y { (p, q) } else { (q, p) };
            if top.y <= level && level < bottom.y {
                let x = top.x + (level - top.y) / (bottom.y - top.y) * (bottom.x - top.x);
                (left, right) = (left.min(x), right.max(x));
            }
        }
        let (span, start) = (pixels(left.max(clip.left()), right.min(clip.right())), y * screen.size[0]);
        let row = &mut screen.pixels[start..];
        if is_flat && a.color.is_opaque() && !span.is_empty() {
            row[span].fill(a.color);
        } else {
            span.for_each(|x| {
                row[x] = row[x].blend(if is_flat { a.color } else { shade(pos2(x as f32 + 0.5, level)) })
            });
        }
    }
}
