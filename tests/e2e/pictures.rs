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
            let pixels = Vec::from_iter(
                self.paint(width.into(), height.into()).iter().flat_map(|pixel| [pixel.r(), pixel.g(), pixel.b()]),
            );
            let file = Path::new(&folder).join(format!("{name}-{theme:?}-{width}.png").to_lowercase());
            image::save_buffer(file, &pixels, width.into(), height.into(), image::ColorType::Rgb8).unwrap();
        }
        self.harness.set_size(size).ctx.set_theme(theme);
        self.send([]);
    }

    fn paint(&self, width: usize, height: usize) -> Vec<Color32> {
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
        screen.pixels
    }
}

fn fill(screen: &mut ColorImage, [a, b, c]: [Vertex; 3], clip: Rect, atlas: &ColorImage) {
    let cross = |u: egui::Vec2, v: egui::Vec2| u.x * v.y - u.y * v.x;
    let (area, bounds) =
        (cross(b.pos - a.pos, c.pos - a.pos), Rect::from_points(&[a.pos, b.pos, c.pos]).intersect(clip));
    let is_flat = a.color == b.color && a.color == c.color && a.uv == b.uv;
    for y in bounds.top().round() as usize..bounds.bottom().round() as usize {
        for x in bounds.left().round() as usize..bounds.right().round() as usize {
            // A little off centre, so that an edge between two triangles runs through no pixel.
            let point = pos2(x as f32 + 0.501, y as f32 + 0.503);
            let (wa, wb) = (cross(b.pos - point, c.pos - point) / area, cross(c.pos - point, a.pos - point) / area);
            if wa >= 0.0 && wb >= 0.0 && wa + wb <= 1.0 {
                let mix = |a: f32, b: f32, c: f32| a * wa + b * wb + c * (1.0 - wa - wb);
                let texel = |axis: usize| {
                    ((mix(a.uv[axis], b.uv[axis], c.uv[axis]) * atlas.size[axis] as f32) as usize)
                        .min(atlas.size[axis] - 1)
                };
                let channel = |at: usize| mix(a.color[at].into(), b.color[at].into(), c.color[at].into()).round() as u8;
                let shaded = || {
                    Color32::from_rgba_premultiplied(channel(0), channel(1), channel(2), channel(3))
                        * atlas[(texel(0), texel(1))]
                };
                screen[(x, y)] = screen[(x, y)].blend(if is_flat { a.color } else { shaded() });
            }
        }
    }
}
