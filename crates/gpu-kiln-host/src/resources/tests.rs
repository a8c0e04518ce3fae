//! Interfaces are written as their JSON, so these need no compiler.

use super::*;
use crate::data::start_of;
use serde_json::{Value, json};

pub(crate) fn scalar(name: &str) -> Value {
    json!({ "kind": "scalar", "scalar": name })
}

pub(crate) fn vector(length: u32) -> Value {
    json!({ "kind": "vector", "scalar": "f32", "length": length })
}

pub(crate) fn array(element: Value, stride: u32, length: Option<u32>) -> Value {
    json!({ "kind": "array", "element": element, "stride": stride, "length": length })
}

pub(crate) fn fields(name: &str, fields: &[(&str, u32, Value)]) -> Value {
    let fields = fields
        .iter()
        .map(|(name, offset, ty)| json!({ "name": name, "offset": offset, "type": ty }));
    json!({ "kind": "struct", "name": name, "fields": Vec::from_iter(fields) })
}

pub(crate) fn uniform(name: &str, ty: Value) -> (&str, Value) {
    (name, json!({ "kind": "uniform_buffer", "type": ty }))
}

fn storage<'a>(name: &'a str, access: &str, ty: Value) -> (&'a str, Value) {
    (
        name,
        json!({ "kind": "storage_buffer", "access": access, "type": ty }),
    )
}

pub(crate) fn entry(bindings: &[(&str, Value)]) -> EntryPoint {
    let bindings = (bindings.iter().enumerate()).map(
        |(index, (name, it))| json!({ "set": 0, "binding": index, "name": name, "resource": it }),
    );
    let entry = json!({ "name": "main", "stage": "compute", "workgroup_size": [8, 8, 1], "bindings": Vec::from_iter(bindings) });
    serde_json::from_value(entry).unwrap()
}

pub(crate) fn assignments(all: &[&str]) -> Vec<Assignment> {
    Vec::from_iter(all.iter().map(|it| it.parse().unwrap()))
}

fn kernel() -> EntryPoint {
    let light = fields(
        "a::Light",
        &[("place", 0, vector(3)), ("gain", 12, scalar("f32"))],
    );
    let params = fields(
        "a::Params",
        &[
            ("gain", 0, scalar("f32")),
            ("count", 4, scalar("u32")),
            ("_pad", 8, vector(2)),
            ("sun", 16, light.clone()),
            ("lamps", 32, array(light, 16, Some(2))),
        ],
    );
    let image = json!({ "dimension": "2d", "scalar": "f32", "arrayed": false, "multisampled": false, "depth": false });
    entry(&[
        uniform("params", params),
        storage("bytes", "read", array(scalar("u8"), 1, None)),
        storage("values", "read_write", array(scalar("f32"), 4, None)),
        storage("total", "read_write", scalar("u32")),
        ("photo", json!({ "kind": "sampled_image", "image": image })),
        ("sampler", json!({ "kind": "sampler" })),
    ])
}

fn with(more: &[&str]) -> Result<Resources, String> {
    let all = [
        &["bytes=zeros:4", "values=zeros:4x2", "photo=random:2x2"],
        more,
    ]
    .concat();
    Resources::new(&kernel(), &assignments(&all), None).map_err(|it| format!("{it:#}"))
}

#[test]
fn a_field_is_found_by_the_end_of_its_path_and_wins_over_the_whole() {
    let resources = with(&[
        "count=3",
        "lamps[1].place.y=2",
        "sun.gain=4",
        "params=zeros",
        "values[1]=9",
    ])
    .unwrap();
    let shown = |index: usize| {
        start_of(
            resources.slots[index].ty().unwrap(),
            &resources.slots[index].bytes,
        )
    };
    let light = |y, gain| format!("Light {{ place: Vec3(0.0, {y}.0, 0.0), gain: {gain}.0 }}");
    let (sun, first, second) = (light(0, 4), light(0, 0), light(2, 0));
    assert_eq!(
        shown(0),
        format!("Params {{ gain: 0.0, count: 3, sun: {sun}, lamps: [{first}, {second}] }}")
    );
    assert_eq!((&shown(2)[..14], &*shown(3)), ("[0.0, 9.0, 0.0", "0"));
    assert_eq!(resources.threads(), Some(Size([4, 2, 1])));
}

#[test]
fn the_examples_of_errors_work() {
    for first in [&[][..], &["params.gain=1", "sun.place.x=1"]] {
        let (mut given, mut rounds) = (Vec::from_iter(first.iter().map(ToString::to_string)), 0);
        let attempt = |given: &[String]| {
            Resources::new(
                &kernel(),
                &assignments(&Vec::from_iter(given.iter().map(String::as_str))),
                Some(Size([7, 1, 1])),
            )
        };
        while let Err(error) = attempt(&given) {
            let examples = error.to_string();
            let examples = examples
                .lines()
                .filter_map(|it| it.strip_prefix("help: for example, `--set "));
            given.extend(examples.map(|it| it.trim_matches(['`', '\'']).to_owned()));
            rounds += 1;
            assert!(rounds < 8, "{error}");
        }
        assert!(given.contains(&"values=zeros:7".to_owned()), "{given:?}");
    }
}

#[test]
fn a_mistake_names_its_cause() {
    for (mistake, cause) in [
        (
            "gain=1",
            "several fields are called `gain`\nhelp: name one of `params.gain`, `params.sun.gain`",
        ),
        (
            "value=1",
            "no binding, constant or field `value`\nhelp: name one of `params`, ",
        ),
        ("params.size=1", "`params` has no field `size`"),
        ("lamps[2]=zeros", "`params.lamps` has 2 elements"),
        (
            "count=-1",
            "-1 is not a value of `u32`\nnote: `params.count` has the type `u32`, in a uniform buffer of `Params`, at set 0, binding 0",
        ),
        ("count=1,5", "it has 1 numbers, not 2"),
        ("values=zeros", "it needs a size"),
        (
            "values=zeros:4000000000x4000000000",
            "more than the limit of 2 GiB",
        ),
        ("values=gone.npy", "gone.npy"),
        ("bytes=1,2,3", "must be a multiple of 4"),
        ("photo=1", "an image comes from"),
        ("photo=zeros:2x2x2", "more dimensions than the image"),
        ("sampler=cubic", "`linear` or `nearest`"),
    ] {
        let error = with(&["params=zeros", mistake]).unwrap_err();
        assert!(error.contains(cause), "{mistake}: {error}");
    }
}
