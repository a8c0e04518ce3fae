//! Decides for each uniform and push constant field whether the preview supplies it, or the user.

use crate::data::{Cell, Number, Rows, Size, type_name};
use crate::resources::{Kind, Part, Place, Resources};
use anyhow::Result;
use gpu_kiln::interface::{Scalar, Type};
use serde::Serialize;

/// Fields beyond this many keep their first values.
const MAX_CONTROLS: usize = 256;

/// Something that the preview supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Supplied {
    Time,
    Delta,
    Frame,
    Width,
    Height,
    Aspect,
    MouseX,
    MouseY,
    /// 1 while a button is down.
    Pressed,
    Zero,
    One,
}

/// The usual names, in lower case and without `_`, and what the components of such a field get.
const NAMES: &[(&[&str], &[Supplied])] = {
    use Supplied::*;
    &[
        (&["time", "seconds", "elapsed", "elapsedtime"], &[Time]),
        (&["dt", "deltatime", "timedelta"], &[Delta]),
        (
            &["frame", "frameindex", "framecount", "framenumber"],
            &[Frame],
        ),
        (
            &[
                "resolution",
                "size",
                "screensize",
                "viewport",
                "viewportsize",
            ],
            &[Width, Height, One],
        ),
        (&["width"], &[Width]),
        (&["height"], &[Height]),
        (&["aspect", "aspectratio"], &[Aspect]),
        (
            &["mouse", "cursor", "mouseposition"],
            &[MouseX, MouseY, Pressed, Zero],
        ),
        (&["mousex", "cursorx"], &[MouseX]),
        (&["mousey", "cursory"], &[MouseY]),
        (&["mousedown", "mousepressed"], &[Pressed]),
    ]
};

/// How the page offers a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Widget {
    /// A number for each component. A float has a slider too.
    Numbers,
    Colour,
    Checkbox,
    /// The preview supplies it.
    None,
}

/// A number or a vector in a uniform buffer or the push constants.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Control {
    /// Its full name.
    pub name: String,
    /// The index of its slot.
    pub slot: usize,
    pub scalar: Scalar,
    /// The offset of each component.
    pub offsets: Vec<usize>,
    /// The first value of each.
    pub values: Vec<f64>,
    pub widget: Widget,
    /// What each gets, if the preview supplies it.
    pub supplied: &'static [Supplied],
}

/// Gives each field that has no value its first one, and returns the controls.
pub(super) fn fill(resources: &mut Resources, size: Size, time: f64) -> Result<Vec<Control>> {
    let mut controls = Vec::new();
    for (index, slot) in resources.slots.iter_mut().enumerate() {
        if !matches!(slot.kind, Kind::Uniform(_)) || matches!(slot.place, Place::Constant(_)) {
            continue;
        }
        let mut fields = Vec::new();
        add_fields(Part::whole(slot), None, &mut fields);
        for (part, column) in fields {
            let cells = part
                .ty
                .as_ref()
                .map(Rows::of)
                .map_or(Vec::new(), |it| it.cells);
            let Some(&(_, cell)) = cells.first() else {
                continue;
            };
            let offsets = Vec::from_iter(cells.iter().map(|(offset, _)| part.offset + offset));
            let name = part
                .path
                .rsplit('.')
                .next()
                .unwrap_or_default()
                .to_lowercase();
            let is_set = offsets.iter().any(|it| slot.is_given(*it));
            let supplied = supplied(&name, offsets.len())
                .filter(|_| !is_set)
                .unwrap_or_default();
            let widget = if supplied.is_empty() {
                widget(&name, cell, offsets.len())
            } else {
                Widget::None
            };
            for (component, offset) in offsets.iter().enumerate() {
                let value = match supplied.get(component) {
                    _ if slot.is_given(*offset) => continue,
                    Some(supplied) => first_value(*supplied, size, time),
                    // A matrix is the identity, a colour is white, and a lone float is 1.
                    None => f64::from(u8::from(column.map_or(
                        widget == Widget::Colour || (cell.is_float() && offsets.len() == 1),
                        |it| it == component,
                    ))),
                };
                let mut bytes = vec![0; cell.size()];
                cell.write(
                    Number::Float(if cell.is_float() {
                        value
                    } else {
                        value.trunc()
                    }),
                    &mut bytes,
                )?;
                slot.set(*offset, &bytes);
            }
            let values = Vec::from_iter(
                offsets
                    .iter()
                    .map(|it| cell.show(&slot.bytes[*it..]).parse().unwrap_or_default()),
            );
            controls.push(Control {
                name: part.path,
                slot: index,
                scalar: cell.scalar(),
                offsets,
                values,
                widget,
                supplied,
            });
        }
    }
    let mut shown = 0;
    controls.retain(|it| {
        shown += usize::from(it.widget != Widget::None);
        it.widget == Widget::None || shown <= MAX_CONTROLS
    });
    Ok(controls)
}

/// The numbers and vectors in `part`, each with its index if it is a matrix's column.
fn add_fields(part: Part, column: Option<usize>, fields: &mut Vec<(Part, Option<usize>)>) {
    let name = part.ty.as_ref().map(type_name).unwrap_or_default();
    // An array that is named like a vector counts as one.
    let is_short = matches!(&part.ty, Some(Type::Array { length: Some(2..=4), element, .. }) if matches!(**element, Type::Scalar { .. }));
    if matches!(part.ty, Some(Type::Scalar { .. } | Type::Vector { .. })) || name == "Vec3A" {
        return fields.push((part, column));
    }
    if is_short {
        let cells = part.ty.as_ref().map(Rows::of);
        let scalar = cells
            .as_ref()
            .filter(|it| it.stride == it.cells[0].1.size())
            .map(|it| it.cells[0].1.scalar());
        if let Some((scalar, length)) = scalar.zip(cells.and_then(|it| it.count)) {
            return fields.push((
                Part {
                    ty: Some(Type::Vector {
                        scalar,
                        length: length as u32,
                    }),
                    ..part
                },
                column,
            ));
        }
    }
    let is_matrix =
        name.starts_with("Mat") && name[3..].starts_with(|it: char| it.is_ascii_digit());
    for (index, child) in part.children().into_iter().enumerate() {
        add_fields(child, is_matrix.then_some(index), fields);
    }
}

/// What a field of this name gets. Shadertoy's `i` and GLSL's `u` may come first.
fn supplied(name: &str, components: usize) -> Option<&'static [Supplied]> {
    let name = name.replace('_', "");
    let is_it = |usual: &&str| {
        name.strip_suffix(usual)
            .is_some_and(|it| ["", "i", "u"].contains(&it))
    };
    let (_, supplied) = NAMES.iter().find(|(names, _)| names.iter().any(is_it))?;
    // A lone `size` is that of something else.
    supplied
        .get(..components)
        .filter(|_| (components == 1) == (supplied.len() == 1))
}

fn first_value(supplied: Supplied, size: Size, time: f64) -> f64 {
    let [width, height, _] = size.0.map(f64::from);
    match supplied {
        Supplied::Time => time,
        Supplied::Width => width,
        Supplied::Height => height,
        Supplied::Aspect => width / height,
        Supplied::One => 1.0,
        _ => 0.0,
    }
}

fn widget(name: &str, cell: Cell, components: usize) -> Widget {
    let is_colour = ["color", "colour", "tint", "albedo", "rgb"]
        .iter()
        .any(|it| name.contains(it));
    let is_switch = ["is_", "has_", "use_", "show_", "enable"]
        .iter()
        .any(|it| name.starts_with(it));
    match (cell.is_float(), components) {
        (true, 3 | 4) if is_colour => Widget::Colour,
        (false, 1) if is_switch => Widget::Checkbox,
        _ => Widget::Numbers,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resources::tests::{assignments, entry, fields, scalar, uniform, vector};

    #[test]
    fn usual_names_are_supplied_unless_they_are_set_and_all_else_gets_a_control() {
        let ty = fields(
            "Frame",
            &[
                ("i_resolution", 0, vector(2)),
                ("time", 8, scalar("f32")),
                ("size", 12, scalar("f32")),
                ("sky_colour", 16, vector(3)),
                ("is_lit", 28, scalar("u32")),
                ("frame", 32, scalar("u32")),
                ("_pad", 36, scalar("u32")),
                (
                    "turn",
                    40,
                    fields(
                        "glam::Mat2",
                        &[("x_axis", 0, vector(2)), ("y_axis", 8, vector(2))],
                    ),
                ),
            ],
        );
        let mut resources = Resources::assigned(
            &entry(&[uniform("f", ty)]),
            &assignments(&["frame=7"]),
            None,
        )
        .unwrap();
        let controls = fill(&mut resources, Size([4, 2, 1]), 1.5).unwrap();
        let shown = controls
            .iter()
            .map(|it| format!("{} {:?} {:?}", it.name, it.widget, it.values));
        let expected = [
            "f.i_resolution None [4.0, 2.0]",
            "f.time None [1.5]",
            "f.size Numbers [1.0]",
            "f.sky_colour Colour [1.0, 1.0, 1.0]",
            "f.is_lit Checkbox [0.0]",
            "f.frame Numbers [7.0]",
            "f.turn.x_axis Numbers [1.0, 0.0]",
            "f.turn.y_axis Numbers [0.0, 1.0]",
        ];
        assert_eq!(Vec::from_iter(shown), expected);
        resources.complete().unwrap();
    }
}
