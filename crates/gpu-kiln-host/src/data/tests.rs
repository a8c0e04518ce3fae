use super::*;
use crate::resources::tests::{array, fields, scalar, vector};
use gpu_kiln::interface::Type;
use serde_json::Value;

fn ty(json: Value) -> Type {
    serde_json::from_value(json).unwrap()
}

fn slice(element: Value, stride: u32) -> Type {
    ty(array(element, stride, None))
}

fn bodies() -> Type {
    slice(
        fields(
            "a::Body<b::C>",
            &[("speed", 0, vector(3)), ("age", 16, scalar("i32"))],
        ),
        32,
    )
}

fn fill(text: &str, target: Target<'_>) -> Result<Filled, String> {
    (Source::parse(text, text.into()).and_then(|it| it.fill(target, "seed")))
        .map_err(|it| format!("{it:#}"))
}

fn shown(text: &str, ty: &Type) -> Result<String, String> {
    let shown = start_of(ty, &fill(text, Target::Value(ty))?.bytes);
    Ok(Vec::from_iter(shown.split_whitespace()).join(" "))
}

fn with_file<T>(name: &str, content: &[u8], work: impl FnOnce(&str) -> T) -> T {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join(name), content).unwrap();
    work(dir.path().join(name).to_str().unwrap())
}

/// A file as NumPy writes it.
fn npy(descr: &str, shape: &str, is_fortran: bool, data: &[u8]) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!(
        "{:117}\n",
        format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}")
    );
    [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), data].concat()
}

#[test]
fn a_literal_has_many_spellings_and_what_is_shown_reads_back() {
    let expected = "[ Body<C> { speed: Vec3(1.0, 1.0, 1.0), age: -16 }, Body<C> { speed: Vec3(1.0, 1.0, 1.0), age: -16 }, ]";
    for text in [
        expected,
        "1,1,1,-16, 1,1,1,-16",
        "[{age: -0x10, speed: Vec3::splat(1)}; 2]",
        "[([1; 3], -1_6i32), { \"speed\" = vec3(1.0f32, 1e0, +1.), age = -16.0 }]",
    ] {
        assert_eq!(shown(text, &bodies()).as_deref(), Ok(expected), "{text}");
    }
    assert_eq!(
        shown("inf, NaN, -0.0, 0.1", &slice(scalar("f32"), 4)).unwrap(),
        "[inf, NaN, -0.0, 0.1]"
    );
    assert_eq!(
        shown("18446744073709551615", &ty(scalar("u64"))).unwrap(),
        u64::MAX.to_string()
    );
    assert!(
        shown("zeros:1_000", &slice(scalar("u32"), 4))
            .unwrap()
            .ends_with("0, … 1000 in all]")
    );
}

#[test]
fn no_number_is_wrapped_cut_or_dropped() {
    for (text, scalar_name, cause) in [
        ("256", "u8", "256 is not a value of `u8`"),
        ("1.5", "i32", "1.5 is not a value of `i32`"),
        ("NaN", "u32", "not a value"),
        ("1e39", "f32", "too large"),
        ("1 2", "f32", "`,` is missing before `2`"),
        ("[1", "f32", "`,` or `]` is missing at its end"),
        ("one", "f32", "`one` is not a number"),
        ("", "f32", "it is empty"),
        (&"[".repeat(100_000), "f32", "nests too deeply"),
    ] {
        let error = shown(text, &ty(scalar(scalar_name))).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    assert!(
        shown("1,2,3", &bodies())
            .unwrap_err()
            .contains("an element has 4 numbers")
    );
    assert!(
        shown("[{speed: 1}]", &bodies())
            .unwrap_err()
            .contains("`age` is missing")
    );
}

#[test]
fn random_numbers_repeat_and_stay_in_their_range() {
    let ty = bodies();
    let numbers = |text| {
        Vec::from_iter(
            Rows::of(&ty)
                .numbers(&fill(text, Target::Value(&ty)).unwrap().bytes)
                .map(Number::as_float),
        )
    };
    let all = numbers("random:500:-2..3");
    assert_eq!(all, numbers("random:500:-2..3"));
    assert!(
        all.iter().all(|it| (-2.0..3.0).contains(it)) && all.contains(&-2.0) && all.contains(&2.0)
    );
    assert!(
        numbers("random:50")
            .chunks(4)
            .all(|it| (0.0..1.0).contains(&it[0]) && it[3].abs() > 1000.0)
    );
}

#[test]
fn a_numpy_file_gives_the_same_numbers_in_any_type_order_and_endianness() {
    let (ty, values) = (slice(vector(3), 16), [1_u8, 2, 3, 4, 5, 6]);
    let transposed = [1, 4, 2, 5, 3, 6];
    for file in [
        npy(
            "<f4",
            "(2, 3)",
            false,
            values.map(|it| f32::from(it).to_le_bytes()).as_flattened(),
        ),
        npy(
            ">f8",
            "(6,)",
            false,
            values.map(|it| f64::from(it).to_be_bytes()).as_flattened(),
        ),
        npy(
            "<i8",
            "(2, 3)",
            true,
            transposed.map(i64::to_le_bytes).as_flattened(),
        ),
        npy("|u1", "(1, 2, 3)", false, &values),
    ] {
        let shown = with_file("a b.NPY", &file, |path| shown(path, &ty));
        assert_eq!(
            shown.as_deref(),
            Ok("[Vec3(1.0, 2.0, 3.0), Vec3(4.0, 5.0, 6.0)]")
        );
    }
    for (file, cause) in [
        (
            npy("|u1", "(3, 2)", false, &values),
            "must be the last axis",
        ),
        (npy("<f4", "(2, 3)", false, &values), "cut short"),
        (npy("<f4", "(4000000000, 3)", false, &values), "cut short"),
        (npy("<c8", "(3,)", false, &[0; 24]), "not plain numbers"),
        (b"1, 2, 3".to_vec(), "not a NumPy file"),
    ] {
        let error = with_file("a.npy", &file, |path| shown(path, &ty)).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn what_is_saved_reads_back() {
    let formats = ["Rgba8", "Rg16f", "R32ui", "Rgba8Snorm"].map(|it| Format::named(it).unwrap());
    let types = [bodies(), slice(scalar("u32"), 4), slice(scalar("i64"), 8)];
    let images = formats
        .iter()
        .map(|it| (Target::Image(it, 2), FileKind::Npy));
    let buffers = types
        .iter()
        .flat_map(|it| [FileKind::Npy, FileKind::Bin].map(|kind| (Target::Value(it), kind)));
    let pictures =
        [Target::Image(&formats[0], 2), Target::Value(&types[1])].map(|it| (it, FileKind::Png));
    for (target, kind) in images.chain(buffers).chain(pictures) {
        let first = fill("random:3x2", target).unwrap();
        let file = kind.encode(target, &first.bytes, first.size).unwrap();
        let second = with_file(&format!("a.{kind:?}"), &file, |path| fill(path, target)).unwrap();
        assert_eq!(
            (first.bytes, first.size.filter(|_| kind != FileKind::Bin)),
            (second.bytes, second.size),
            "{kind:?}"
        );
    }
}

#[test]
fn a_picture_gives_the_same_pixels_however_it_is_stored() {
    use png::{BitDepth::*, ColorType::*};
    for (colour, depth, samples) in [
        (Rgba, Eight, &[0, 0, 0, 255, 255, 255, 255, 255][..]),
        (
            Rgb,
            Sixteen,
            &[0, 0, 0, 0, 0, 0, 255, 255, 255, 255, 255, 255],
        ),
        (Grayscale, One, &[0b0100_0000]),
        (GrayscaleAlpha, Eight, &[0, 255, 255, 255]),
        (Indexed, Eight, &[1, 0]),
    ] {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, 2, 1);
        encoder.set_color(colour);
        encoder.set_depth(depth);
        if colour == Indexed {
            encoder.set_palette(&[255, 255, 255, 0, 0, 0][..]);
        }
        encoder
            .write_header()
            .unwrap()
            .write_image_data(samples)
            .unwrap();
        let as_type = |ty: Type| with_file("a.png", &file, |path| shown(path, &ty)).unwrap();
        assert_eq!(
            as_type(slice(vector(4), 16)),
            "[Vec4(0.0, 0.0, 0.0, 1.0), Vec4(1.0, 1.0, 1.0, 1.0)]"
        );
        assert_eq!(as_type(slice(scalar("f32"), 4)), "[0.0, 1.0]");
        assert_eq!(
            as_type(slice(scalar("u32"), 4)),
            format!("{:?}", [0xff00_0000, u32::MAX])
        );
    }
}
